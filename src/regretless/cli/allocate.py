"""`regretless allocate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from regretless.cli import options, terminal
from regretless.cli.progress import bars


def allocate(
    prices: options.PriceFiles,
    algo: Annotated[
        list[str], Option(metavar="SPEC", help="An algorithm; repeat it to compare. See `regretless list`.")
    ] = ["up"],  # noqa: B006
    fee: Annotated[float, Option(help="One-way, a fraction of the value traded: 0.001 is 10 bp.")] = 0.0,
    cash: Annotated[bool, Option("--cash", help="Add an asset, cash, whose price never moves.")] = False,
    side: Annotated[
        Path | None, Option(help="Side information for up: a table of times and numbered states.")
    ] = None,
    seed: options.Seed = 0,
    kind: options.Kind = None,
    assets: options.Assets = None,
    column: options.Column = None,
    date_format: options.DateFormat = None,
    zero: options.Zero = None,
    delist_after: options.DelistAfter = None,
    out: options.Out = None,
    save: options.Save = None,
    json: options.Json = False,
) -> None:
    """Invest a capital of 1 by portfolio algorithms, and compare them.

    Examples:

    regretless allocate prices.csv --algo up --algo bah --algo bcrp --fee 0.001 --out run

    regretless allocate prices.csv --algo crp:weights=SPY=0.6+cash=0.4 --cash

    regretless allocate nyse.csv --kind relatives --assets iroqu,kinar --algo up:grid=21 --json
    """
    keywords = {name: value for name, value in locals().items() if name != "json"}
    from regretless.jobs.allocate.api import compare

    with bars() as progress:
        result = compare(**keywords, progress=progress)
    terminal.print_result(result, json)
