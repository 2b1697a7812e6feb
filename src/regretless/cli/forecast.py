"""`regretless forecast`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from regretless.cli import options, terminal
from regretless.cli.declared import given, takes
from regretless.cli.progress import bars
from regretless.jobs.forecast.options import TABLE, AllOptions


@takes(AllOptions, repeats=["rule"])
def forecast(
    file: Annotated[Path, Argument(help="A table with a column for each expert, and one of outcomes.")],
    target: Annotated[str, Option(help="The column of outcomes.", rich_help_panel=TABLE)],
    json: options.Json = False,
    **typed: Any,
) -> None:
    """Combine experts' forecasts, learning from each outcome which of them to trust.

    Examples:

    regretless forecast load.csv --target actual --by region --out run

    regretless forecast prices.csv --target price --by hour --batch 1D --save prices.book

    regretless forecast rain.csv --target rained --loss log --rule ewa --rule mlpoly:gradient=true
    """
    from regretless.jobs.forecast.api import forecast

    with bars() as progress:
        result = forecast(file, target=target, progress=progress, **given(typed))
    terminal.print_result(result, json)
