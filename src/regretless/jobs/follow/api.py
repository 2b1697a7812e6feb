"""`rl.follow`: one book that tracks the best of several strategies, within limits."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from regretless.algorithms.followers import FOLLOWERS, Follower
from regretless.algorithms.followers.blend import Blend
from regretless.algorithms.strategies.signals import Flat
from regretless.core.errors import InputError
from regretless.core.memory import require_memory
from regretless.data import Prices, load_prices, load_targets
from regretless.jobs.follow.options import DEFAULT_FOLLOWER, name_strategies, read_config, split_options
from regretless.jobs.follow.result import FollowResult
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import Terms
from regretless.jobs.follow.summary import diameter
from regretless.live.saving import plan_follow


def follow(
    prices: Any = None, strategies: Any = None, *, config: str | Path | None = None, **options: Any
) -> FollowResult:
    """Run one book that does nearly as well as whichever strategy turns out best.

    `strategies` maps names to frames or files of target positions in shares, or to specs such as
    "momentum:window=60". A list of specs and files names itself. The keywords:

    - Limits: `max_vol`, and `max_trade` or `max_trade_value`; then `max_asset_trade`, `max_position`,
      `max_gross`, `long_only`, `lot`.
    - Risk: `risk` ("rolling" or "fixed"), `warmup`, `half_life`, `covariance`.
    - Costs and fills: `fee`, `impact`, `borrow`, `delay`, `multiplier`, `holdings`, `capital`.
    - The run: `follower` ("blend"), `seed`, `out`, `save`, and those of `rl.read_prices`.

    `config` is a TOML file of the same keys, which keywords override.
    """
    given = {"prices": prices, "strategies": strategies, **options}
    settings = read_config(config) | {key: value for key, value in given.items() if value is not None}
    return _follow(**settings)


def _follow(
    prices: Any = None,
    strategies: Any = None,
    follower: Any = DEFAULT_FOLLOWER,
    seed: int = 0,
    out: str | Path | None = None,
    save: str | Path | None = None,
    **options: Any,
) -> FollowResult:
    given, reading = split_options(options, also=("prices", "strategies", "follower", "seed", "out", "save"))
    chosen, (sources, inputs) = FOLLOWERS.parse(follower), name_strategies(strategies)
    if prices is None:
        raise InputError("give the prices: a file, a frame or an array")
    table = load_prices(prices, **reading)
    terms = given.checked(table.assets)
    refuse_impossible(terms, table)
    rows, assets = table.values.shape
    require_memory(8 * rows * (4 * assets + 2 * len(sources) + 4), f"following over {rows:,} rows")
    targets = {name: load_targets(source, table, name) for name, source in inputs.items()}

    followers = [size_follower(chosen, terms, table)]
    run = FollowRun(terms, followers, sources, table.assets, table.patience, table.dated, seed, future=table)
    store = None if save is None else plan_follow(save, table, reading, run, inputs)
    history = run.new_history(rows)
    run.feed(table.values, table.clock, targets, history)
    result = FollowResult(run, history, table.index, table.missing(), table.notes)
    if out is not None:
        result.write(out, [prices, inputs, given.covariance, given.holdings])
    if store:
        store(history)
    return result


def refuse_impossible(terms: Terms, prices: Prices) -> None:
    """Refuse a run in which nothing, or some asset, could ever be traded."""
    rows = len(prices.index)
    if terms.covariance is None and rows <= terms.warmup:
        raise InputError(
            f"too little history: there are {rows} rows, and the first {terms.warmup} only measure risk. "
            "Give more rows, a shorter warmup, or a covariance"
        )
    if terms.lot:
        cheapest = (
            np.fmin.reduce(prices.values) * terms.lot * terms.array("multiplier", len(prices.assets), 1.0)
        )
        for name in ("max_trade_value", "max_gross"):
            for j in np.flatnonzero(cheapest > (getattr(terms, name) or math.inf)):
                raise InputError(f"one lot of {prices.assets[j]} is never worth as little as {name}")


def size_follower(follower: Follower, terms: Terms, prices: Prices) -> Follower:
    """Tell a follower that asks how large the region is, which the warm-up settles before anything trades."""

    def measure() -> tuple[float, float]:
        if terms.risk != "fixed":
            return math.inf, math.inf
        probe = FollowRun(terms, [Blend()], {"flat": Flat()}, prices.assets, prices.patience, prices.dated)
        opening = probe.desk.risk.warmup + 1
        probe.feed(prices.values[:opening], prices.clock[:opening], {})
        width = diameter(probe)
        return width, width if terms.long_only or terms.holdings else width / 2

    return follower.sized(measure)
