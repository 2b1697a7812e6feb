"""A desk's limits: what each one bounds, the risk that is measured, and legal steps within them."""
