"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

OUTPUT = "Output"

PriceFiles = Annotated[list[Path], Argument(help="A table of prices, or one file of bars per asset.")]
Out = Annotated[
    Path | None,
    Option(help="A folder for CSV files, summary.json and report.html.", rich_help_panel=OUTPUT),
]
Strategies = Annotated[
    list[str] | None,
    Option("--strategy", help="A file of targets, or a spec from `regretless list`. Repeat it."),
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.", rich_help_panel=OUTPUT)]
