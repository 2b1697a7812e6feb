"""`forecast`: prediction with expert advice."""
