"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

READING, OUTPUT = "Reading prices", "Output"

PriceFiles = Annotated[list[Path], Argument(help="A table of prices, or one file of bars per asset.")]
Kind = Annotated[
    str | None,
    Option(help="What the numbers are: prices, returns, percent or relatives.", rich_help_panel=READING),
]
Assets = Annotated[str | None, Option(help="The assets to keep, as A,B.", rich_help_panel=READING)]
Column = Annotated[
    str | None, Option(help="The column that holds the price, by name or number.", rich_help_panel=READING)
]
DateFormat = Annotated[
    str | None, Option(help="How dates are written, such as %d/%m/%Y.", rich_help_panel=READING)
]
Zero = Annotated[
    str | None, Option(help="What a price of zero means: missing or bankrupt.", rich_help_panel=READING)
]
DelistAfter = Annotated[
    int | None,
    Option(
        help="Days (rows, without dates) with no price before an asset is settled. Default 30.",
        rich_help_panel=READING,
    ),
]
Seed = Annotated[int, Option(help="The seed of every random draw.")]
Out = Annotated[
    Path | None,
    Option(help="A folder for CSV files, summary.json and report.html.", rich_help_panel=OUTPUT),
]
Save = Annotated[
    Path | None, Option(metavar="BOOK", help="Store the run, for `regretless step`.", rich_help_panel=OUTPUT)
]
Strategies = Annotated[
    list[str] | None,
    Option("--strategy", help="A file of targets, or a spec from `regretless list`. Repeat it."),
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.", rich_help_panel=OUTPUT)]
