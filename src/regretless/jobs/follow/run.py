"""Followers at work on named assets and strategies."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers import Follower
from regretless.algorithms.market import Patience
from regretless.algorithms.strategies import Style
from regretless.core.errors import InputError, whole
from regretless.core.random import stream
from regretless.core.state import Floats, Ints, compiled_for
from regretless.data import Prices, Targets
from regretless.jobs.follow.kernel import Desk, Followers, Log, trade
from regretless.jobs.follow.settings import LARGEST, Terms, open_desk
from regretless.jobs.follow.strategies import Source, Sources, SourcesState, copy_rows, style_of

BLOCK_CELLS = 2**16  # A block's targets stay in the processor's cache.
LEADERS = 0  # The purpose of the followers' random streams. It is shared, so one selector makes one choice.


class Trail(NamedTuple):
    """The strategies' positions on a sample of rows, for pictures."""

    rows: Ints
    positions: Floats  # (rows, strategies, assets).


class History(NamedTuple):
    log: Log
    trail: Trail


class FollowState(NamedTuple):
    desk: Desk
    crew: Any
    sources: SourcesState


class FollowRun:
    """Takes rows of prices in any pieces. All that changes is in `state`."""

    def __init__(
        self,
        terms: Terms,
        followers: Sequence[Follower],
        strategies: Mapping[str, Source],
        assets: Any,
        patience: Patience,
        dated: bool,
        seed: int = 0,
        future: Prices | None = None,
        unlimited: bool = True,
    ) -> None:
        """`terms` are checked. With `unlimited`, each strategy is also booked as it would be with no limits."""
        self.terms, self.followers, self.strategies = terms, followers, strategies
        self.assets, self.seed = assets, whole("seed", seed)
        self.sources = Sources(strategies, assets, patience, terms.capital, seed, future)
        styles = [*map(style_of, strategies.values())]
        styles += [Style.WAIT if follower.waits else Style.TARGET for follower in followers]
        self.desk = open_desk(terms, len(assets), styles, len(followers), patience, dated, unlimited)
        shape = len(strategies), len(assets)
        self.books = [each.start(*shape, self.desk.step, stream(seed, LEADERS)) for each in followers]
        self.crew = functools.reduce(lambda rest, first: Followers(first, rest), reversed(self.books), None)
        self.loop = compiled_for(self.crew, trade)
        self._multiplier = None if terms.multiplier is None else np.array(terms.multiplier)

    @property
    def state(self) -> FollowState:
        return FollowState(self.desk, self.crew, self.sources.state)

    def feed(
        self, prices: Floats, clock: Ints, given: Mapping[str, Targets], history: History | None = None
    ) -> None:
        """Take in new rows, with the user's targets for them, and write what happened into `history`."""
        strategies, assets = len(self.strategies), len(self.assets)
        size = min(len(prices), max(16, BLOCK_CELLS // (strategies * assets)))
        targets = np.empty((size, strategies, assets))
        before = int(self.desk.risk.rows[0])
        if before == 0 and self.terms.holdings:
            self._refuse_unpriced_holdings(prices[0])
        for start in range(0, len(prices), size):
            block = self._in_money(prices[start : start + size + 1])
            times = np.require(clock[start : start + size], np.int64, ["C", "W"])
            rows, stop = len(times), start + len(times)
            self.sources.fill(targets[:rows], block, times, given, start)
            log = history and Log(*(column[start:stop] for column in history.log))
            self.loop(self.desk, self.crew, times, block[:rows], targets[:rows], log)
            if history:
                first, last = history.trail.rows.searchsorted([start, stop])
                history.trail.positions[first:last] = targets[history.trail.rows[first:last] - start]
        for j in np.flatnonzero(self.desk.highest[:assets] > LARGEST):
            raise InputError(
                f"a price of {self.assets[j]} is above {LARGEST:g}, too large to measure its risk"
            )
        if self.terms.risk == "fixed" and before <= self.desk.risk.warmup < before + len(prices):
            self._refuse_unmeasured_assets()

    def new_history(self, rows: int) -> History:
        strategies, assets = len(self.strategies), len(self.assets)
        log = Log(
            positions=np.empty((rows, assets)),
            pnl=np.empty((rows, 1 + strategies)),
            usage=np.empty((rows, 2), np.float32),
            leaders=np.empty(rows, np.int32),
            outcomes=np.empty(rows, np.uint8),
        )
        # No larger than the log, however many strategies there are.
        room = max(2**18, rows * (assets + strategies)) // (strategies * assets)
        sample = np.arange(0, rows, math.ceil(rows / min(max(room, 1), 5000)))
        return History(log, Trail(sample, np.empty((len(sample), strategies, assets))))

    def _in_money(self, prices: Floats) -> Floats:
        """Return prices times their multipliers, as the one kind of array that kernels are compiled for."""
        if self._multiplier is None and prices.flags.carray and prices.dtype == float:
            return prices
        block = np.empty(prices.shape)
        copy_rows(prices, block)
        return block if self._multiplier is None else block * self._multiplier

    def _refuse_unpriced_holdings(self, prices: Floats) -> None:
        for j in np.flatnonzero((self.desk.accounts.held[0] != 0) & ~(prices > 0)):
            raise InputError(f"holdings: {self.assets[j]} is held, but has no price on the first row")

    def _refuse_unmeasured_assets(self) -> None:
        risk, unmeasured = self.desk.risk, self.desk.limits.covariance.diagonal() == 0
        if risk.shrinks:
            unmeasured |= risk.weight < 2
        if unmeasured.any():
            names = ", ".join(str(self.assets[j]) for j in np.flatnonzero(unmeasured))
            cause = (
                f"no prices, or none that move, in the {risk.warmup} rows of warm-up"
                if risk.shrinks
                else "no price on the first row"
            )
            raise InputError(
                f'risk="fixed" cannot measure the risk of {names}: {cause}. '
                'Use risk="rolling", which gives each asset its own warm-up'
            )
