"""`allocate`: a capital invested by a portfolio algorithm."""
