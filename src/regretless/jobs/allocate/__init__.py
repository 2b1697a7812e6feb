"""`allocate`: a capital shared among assets by a portfolio algorithm."""
