"""The risk model: what it keeps, which rows count as evidence, and the covariance that they give."""
