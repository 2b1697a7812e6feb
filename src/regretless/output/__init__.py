"""What every job shares in showing a result: statistics, charts, the page and the files of `--out`."""
