"""Trials: the run of `follow`, over and over, on windows of one table of prices.

A trial depends only on its setting, its first row and its key, so trials can run in any order and in any place.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.algorithms.followers import Follower
from regretless.core.state import Floats, Ints
from regretless.data import Prices, Targets
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import FollowSettings
from regretless.jobs.follow.strategies import Source

# What a trial leaves for each follower. `best` is the best strategy's number.
FIGURES = ("pnl", "regret", "pursuit_share", "switches", "fees", "rows_over_limit", "best")


class Setting(NamedTuple):
    """One point of a study's grid."""

    labels: dict[str, Any]  # The variance, and each option that has several values.
    desk: FollowSettings
    strategies: dict[str, Source]
    followers: dict[str, Follower]


@dataclass(frozen=True, eq=False)
class Design:
    """All that a worker needs. Runs are numbered through every trial of one setting, then of the next."""

    prices: Prices
    targets: Mapping[str, Targets]  # With no gaps: see `carried_forward`.
    settings: Sequence[Setting]
    length: int
    seed: int
    starts: Ints  # Each trial's first row, and the key to its random draws. Every setting shares them.
    keys: Any

    @property
    def runs(self) -> int:
        return len(self.settings) * len(self.starts)

    @property
    def followers(self) -> list[str]:
        return list(self.settings[0].followers)


def run_trials(design: Design, numbers: Iterable[int]) -> Iterator[tuple[int, list[tuple[float, ...]]]]:
    """Yield each number with its run's figures, a row for each follower."""
    bench = None
    for number in numbers:
        setting, trial = divmod(number, len(design.starts))
        if bench is None or bench.setting is not design.settings[setting]:
            bench = Bench(design, design.settings[setting])
        yield number, bench.trial(trial)


class Bench:
    """One run, rewound for each trial: that takes microseconds, and building it anew would outlast the trial."""

    def __init__(self, design: Design, setting: Setting) -> None:
        self.design, self.setting, prices = design, setting, design.prices
        followers = list(setting.followers.values())
        self.run = FollowRun(
            setting.desk, followers, setting.strategies, prices.patience, prices.dated, prices, recorded=False
        )
        self.run.mark_start()

    def trial(self, number: int) -> list[tuple[float, ...]]:
        design, prices = self.design, self.design.prices
        start, key = int(design.starts[number]), int(design.keys[number])
        rows = slice(start, start + design.length + 1)
        self.run.rewind(key, lambda: replace(prices, values=prices.values[rows], index=prices.index[rows]))
        given = {name: _within(targets, rows) for name, targets in design.targets.items()}
        self.run.advance(prices.values[rows], prices.clock[rows], given)
        return self.run.totals()


def run_batch(design: Design, numbers: range) -> Floats:
    """Return the figures of some runs, as (runs, followers, figures)."""
    return np.array([figures for _, figures in run_trials(design, numbers)])


def carried_forward(targets: Targets) -> Targets:
    """Fill each gap with the target before it, so that a window can open on any row."""
    if not np.isnan(targets.values).any():
        return targets
    return targets._replace(values=pd.DataFrame(targets.values).ffill().to_numpy())


def _within(targets: Targets, rows: slice) -> Targets:
    """Return a window's targets, beginning with the one in force as it opens."""
    if targets.rows is None:
        return Targets(None, targets.values[rows])
    after, stop = targets.rows.searchsorted([rows.start + 1, rows.stop])
    part = slice(max(after - 1, 0), stop)
    return Targets(np.maximum(targets.rows[part] - rows.start, 0), targets.values[part])
