"""`rl.FollowLearner`: the run of `follow`, a row at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless.algorithms.followers import FOLLOWERS
from regretless.algorithms.strategies.signals import signal
from regretless.core.compiled import bound, kernel
from regretless.core.errors import InputError, unknown
from regretless.core.state import Floats
from regretless.data import Targets
from regretless.jobs.allocate.learner import AllocateRows
from regretless.jobs.follow.options import DEFAULT_FOLLOWER, name_strategies, split_options
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.summary import verdict
from regretless.live.learner import Learner, Rows


@kernel
def any_infinite(table: Floats) -> bool:
    found = False
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            found |= math.isinf(table[i, j])
    return found


class FollowRows(Rows):
    def __init__(self, run: FollowRun) -> None:
        self.run, assets, sources = run, len(run.assets), run.sources
        self._clock, block = np.zeros(1, np.int64), np.zeros((1, assets))
        targets = np.zeros((1, len(run.strategies), assets))
        self._prices, self._targets, self._rows = block[0], targets[0], int(run.desk.risk.rows[0])
        self._multiplier = run.terms.multiplier and np.array(run.terms.multiplier)
        slots = [*sources.given.values()]
        self._slots = slice(len(slots)) if slots == [*range(len(slots))] else np.array(slots)
        self._portfolios = {slot: AllocateRows(each) for slot, each in sources.portfolios.items()}
        self._signal = sources.signals and bound(signal, sources.signals, block, targets)
        # With a log, the loop is the one that a backtest has compiled.
        self._trade = bound(run.loop, run.desk, run.crew, self._clock, block, targets, run.new_history(1).log)
        self._checked_rows = 0, run.desk.risk.warmup
        self._planned = run.desk.accounts.planned[len(run.strategies)]

    def step(self, prices: Floats, time: int, given: Floats) -> Floats:
        """`given` has a row for each strategy whose targets the user gives."""
        self._clock[0] = time
        if self._rows in self._checked_rows:  # The batch's way, which may refuse the holdings or the warm-up.
            tables = zip(self.run.sources.given, given[:, None], strict=True)
            targets = {name: Targets(None, row) for name, row in tables}
            self.run.feed(prices[None], self._clock, targets, self.run.new_history(1))
        else:
            self._prices[:] = prices if self._multiplier is None else prices * self._multiplier
            self._targets[self._slots] = given
            if self._signal:
                self._signal()
            for slot, portfolio in self._portfolios.items():
                self._targets[slot] = self.run.sources.shares(
                    portfolio.step(self._prices, time), self._prices
                )
            self._trade()
        self._rows += 1
        return self._planned.copy()


class FollowLearner(Learner):
    """`rl.follow`, a row at a time, with its keywords for limits, risk and costs.

    `strategies` is a list of specs, or a mapping from names to specs. A name that maps to None is a strategy
    whose targets you give to `step`.
    """

    def __init__(
        self,
        assets: int | Sequence[Any],
        strategies: Any,
        *,
        follower: Any = DEFAULT_FOLLOWER,
        seed: int = 0,
        zero: str | None = None,
        delist_after: int | None = None,
        **terms: Any,
    ) -> None:
        (self._terms, reading), (self._sources, tables) = split_options(terms), name_strategies(strategies)
        for key in reading:
            raise InputError(f"a learner takes prices as numbers, so it has no {key}")
        for name in (name for name, table in tables.items() if table is not None):
            raise InputError(
                f"a learner takes targets a row at a time: map {name!r} to None, and give them to step"
            )
        self._follower, self._seed = FOLLOWERS.parse(follower).sized(lambda: (math.inf, math.inf)), seed
        super().__init__(assets, zero, delist_after)
        self.assets = self._labels
        self._given = {name: i for i, name in enumerate(tables)}
        self._targets = np.empty((len(tables), len(self.assets)))
        self._any_infinite = bound(any_infinite, self._targets)

    def _start(self, dated: bool) -> None:
        super()._start(dated)
        terms = self._terms.checked(self._labels)
        run = FollowRun(
            terms, [self._follower], self._sources, self._labels, self._patience, dated, self._seed
        )
        self._rows = FollowRows(run)

    def step(self, prices: Any, targets: Any = None, time: Any = None) -> Floats:
        """Take in a row, and return the shares to hold, in the order of `assets`. With a delay, pending orders count.

        `targets` maps your strategies' names to shares by asset, or is an array with a row for each. NaN, or a name
        left out, carries the last target on. Without `time`, `delist_after` and `borrow` count rows.
        """
        if isinstance(targets, np.ndarray) and targets.shape == self._targets.shape:
            self._targets[:] = targets
        else:
            self._fill_targets({} if targets is None else targets)
        if self._given and self._any_infinite():
            raise InputError("a target is infinite")
        tick = self._take(prices, time)
        return self._rows.step(self._prices, tick, self._targets)

    def _fill_targets(self, targets: Any) -> None:
        if not isinstance(targets, Mapping):
            if not isinstance(targets, np.ndarray | list | tuple) or len(targets) != len(self._given):
                raise InputError(f"targets must go by name, or have a row for each of {[*self._given]}")
            targets = dict(zip(self._given, targets, strict=True))
        self._targets.fill(np.nan)
        for name, shares in targets.items():
            if name not in self._given:
                raise unknown("strategy with targets of yours", name, self._given)
            self._fill(self._targets[self._given[name]], shares, f"the targets of {name}")

    def summary(self) -> dict[str, Any]:
        """Return the P&L, regret and bound so far, as in the summary of `rl.follow`."""
        return verdict(self._rows.run)
