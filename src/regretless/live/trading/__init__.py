"""What the books of `follow` and `allocate` share: rows of prices come in, and orders go out."""
