"""`follow`: one book over several strategies, within limits."""
