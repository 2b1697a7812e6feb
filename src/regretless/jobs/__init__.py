"""A folder for each job: its options, kernel, run, result and report."""
