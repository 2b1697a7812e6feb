"""`study`: runs over many random windows and a grid of settings."""
