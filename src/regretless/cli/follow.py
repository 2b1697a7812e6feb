"""`regretless follow`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from regretless.cli import options, terminal
from regretless.cli.declared import given, takes
from regretless.cli.progress import bars
from regretless.jobs.follow.options import FollowOptions


@takes(FollowOptions)
def follow(
    prices: Annotated[list[Path] | None, Argument(help="A table of prices, or one file per asset.")] = None,
    strategies: options.Strategies = None,
    json: options.Json = False,
    **keywords: Any,
) -> None:
    """Run one book over several strategies, inside the limits that you state.

    Examples:

    regretless follow prices.csv --strategy a.csv --strategy b.csv --units weights --capital 1e7 --target-vol 0.1

    regretless follow returns.csv --kind returns --strategy each --capital 1e7 --target-vol 0.1 --out run

    regretless follow prices.csv --strategy carry.csv --strategy momentum:window=60 --max-vol 1000 --max-trade 50

    regretless follow --config desk.toml
    """
    from regretless.jobs.follow.api import follow

    with bars() as progress:
        result = follow(prices or None, strategies or None, progress=progress, **given(keywords))
    terminal.print_result(result, json)
