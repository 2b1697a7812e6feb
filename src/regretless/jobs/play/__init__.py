"""`play`: the general game of pursuit."""
