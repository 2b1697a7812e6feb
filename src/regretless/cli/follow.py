"""`regretless follow`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretless.cli import desk, options, terminal


def follow(
    prices: Annotated[list[Path] | None, Argument(help="A table of prices, or one file per asset.")] = None,
    strategies: desk.Strategies = None,
    follower: Annotated[str | None, Option(help="blend (the default), pewr or cfll, as a spec.")] = None,
    seed: Annotated[int | None, Option(help="The seed of every random draw. Default 0.")] = None,
    config: desk.Config = None,
    max_vol: desk.MaxVol = None,
    max_trade: desk.MaxTrade = None,
    max_trade_value: desk.MaxTradeValue = None,
    max_asset_trade: desk.MaxAssetTrade = None,
    max_position: desk.MaxPosition = None,
    max_gross: desk.MaxGross = None,
    long_only: desk.LongOnly = None,
    lot: desk.Lot = None,
    risk: desk.Risk = None,
    warmup: desk.Warmup = None,
    half_life: desk.HalfLife = None,
    covariance: desk.Covariance = None,
    fee: desk.Fee = None,
    impact: desk.Impact = None,
    borrow: desk.Borrow = None,
    multiplier: desk.Multiplier = None,
    delay: desk.Delay = None,
    holdings: desk.Holdings = None,
    capital: desk.Capital = None,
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
    """Run one book that tracks the best of several strategies, within limits.

    Examples:

    regretless follow prices.csv --strategy carry.csv --strategy momentum:window=60 --max-vol 1000 --max-trade 50

    regretless follow prices.csv --strategy up --strategy crp --capital 1e6 --max-vol 9000 --max-trade-value 5e4

    regretless follow --config desk.toml --out run
    """
    keywords = {name: value for name, value in locals().items() if name != "json" and value != []}
    from regretless.jobs.follow.api import follow

    terminal.print_result(follow(**keywords), json)
