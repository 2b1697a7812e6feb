"""`regretless forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretless.cli import options, terminal


def forecast(
    file: Annotated[Path, Argument(help="A table with a column for each expert, and one of outcomes.")],
    target: Annotated[str, Option(help="The column of outcomes.")],
    loss: Annotated[str, Option(help="square, log or absolute.")] = "square",
    rule: Annotated[str, Option(help="ewa, adahedge, fixed-share, mlpoly or boa, as a spec.")] = "ewa",
    range: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="Where the advice and the outcomes lie.")
    ] = (0, 1),
    date_format: options.DateFormat = None,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Combine experts' forecasts so as to lose little more than the best of them.

    Examples:

    regretless forecast rain.csv --target rained --loss log

    regretless forecast load.csv --target actual --range 0 90000 --rule mlpoly --out run
    """
    from regretless.jobs.forecast.api import forecast

    result = forecast(file, None, loss, rule, range, target=target, date_format=date_format, out=out)
    terminal.print_result(result, json)
