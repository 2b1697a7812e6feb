"""`follow`, as a book keeps it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.market import Market
from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints
from regretless.data import Prices, Targets, by_asset
from regretless.jobs.follow.desk import LEADER
from regretless.jobs.follow.inputs import Inputs
from regretless.jobs.follow.kernel import Record
from regretless.jobs.follow.result import FollowResult
from regretless.jobs.follow.run import FollowRun, Trail
from regretless.jobs.follow.settings import FollowSettings
from regretless.jobs.follow.strategies import Source, sees_future
from regretless.live.events import DIVIDEND, HOLDINGS, RETIRE_ASSET, SPLIT, Event
from regretless.live.keepers.base import Keeper, Series
from regretless.live.settings import Settings
from regretless.live.storage.specs import describe, revive

MOST_TRAIL = 5000


def describe_follow(run: FollowRun) -> dict[str, Any]:
    return {
        "follower": describe(run.followers[0], run.assets),
        "strategies": {name: describe_strategy(name, each, run.assets) for name, each in run.sources.items()},
        "terms": dict(run.settings),
    }


def describe_strategy(name: str, source: Source, assets: Any) -> dict[str, Any] | None:
    if sees_future(source):
        raise InputError(
            f"the strategy {name} sees the future (foresight or hindsight), so it cannot go live"
        )
    return None if source is None else describe(source, assets)


def follow_series(first: int, log: Record, trail: Trail) -> Series:
    return {**log._asdict(), "trail.rows": first + trail.rows, "trail.positions": trail.positions}


class FollowKeeper(Keeper):
    run: FollowRun

    def __init__(self, settings: Settings) -> None:
        own, blank = settings.run, settings.blank
        strategies = {name: revive(each) for name, each in own["strategies"].items()}
        terms, follower = FollowSettings(own["terms"], blank.assets), revive(own["follower"])
        self.run = FollowRun(terms, [follower], strategies, blank.patience, blank.dated)
        self.given, self.book = [*self.run.strategies.given], len(strategies)
        self.accounts = self.run.desk.accounts
        self.open_orders()

    @property
    def market(self) -> Market:
        return self.run.desk.market

    def open_orders(self) -> None:
        self._orders = np.zeros(len(self.run.assets))

    def orders(self) -> Floats:
        return self._orders

    def feed(self, first: int, prices: Floats, clock: Ints, targets: Mapping[str, Targets]) -> Series:
        planned = self.accounts.planned[self.book]
        before = planned.copy()
        history = self.run.feed(prices, clock, targets)
        # One row's move leaves out cancellations and settlements, which no one orders.
        self._orders += self.accounts.moves[self.book] if len(prices) == 1 else planned - before
        self._orders[~self.market.listed] = 0.0
        return follow_series(first, *history)

    def apply(self, event: Event, prices: Floats) -> None:
        limits = self.run.desk.limits
        if event.kind in (DIVIDEND, SPLIT):
            self._rebase(self.column(event), event.factor())
        if event.kind == SPLIT:
            self._split(self.column(event), event.value)
        elif event.kind == HOLDINGS:
            self._hold(by_asset(event.value, self.run.assets, "holdings", 0.0), prices)
        elif event.kind == RETIRE_ASSET:
            limits.low[self.column(event)] = limits.high[self.column(event)] = 0.0
            limits.steady[0] = False

    def _rebase(self, asset: int, factor: float) -> None:
        self.run.rebase(asset, factor)

    def _split(self, asset: int, ratio: float) -> None:
        desk, accounts = self.run.desk, self.accounts
        for shares in (accounts.held, accounts.planned, accounts.pending, desk.targets, self._orders):
            shares[..., asset] *= ratio
        desk.limits.covariance[asset] /= ratio
        desk.limits.covariance[:, asset] /= ratio
        desk.limits.steady[0] = False

    def _hold(self, holdings: Floats, prices: Floats) -> None:
        for j in np.flatnonzero((holdings != 0) & ~self.market.listed & ~(prices > 0)):
            raise InputError(f"holdings: {self.run.assets[j]} is held, but it is unlisted and has no price")
        held, planned = self.accounts.held[self.book], self.accounts.planned[self.book]
        if not np.allclose(holdings, held, rtol=1e-12, atol=0):
            planned[:], held[:] = holdings + (planned - held), holdings
            self.run.desk.limits.steady[0] = False
        self.open_orders()

    def standing(self) -> dict[str, dict[str, float]]:
        held, planned = self.accounts.held[self.book], self.accounts.planned[self.book]
        pending = {"pending": self.by_name(planned - held)} if self.accounts.delay else {}
        return {"positions": self.by_name(held), **pending}

    def winding_down(self) -> Flags:
        return (self.accounts.held[self.book] != 0) | (self.accounts.planned[self.book] != 0)

    def inherit(self, old: "FollowKeeper", journal: Series, replayed: Series) -> Series:
        desk, mine, real = self.run.desk, self.accounts, old.accounts
        assets, leader = len(old.run.assets), desk.counts[self.book, LEADER]
        # What the real account earned less than the replayed one counts as a cost of pursuit.
        desk.pursuit_costs[self.book] += (mine.pnl + mine.owed)[self.book] - (real.pnl + real.owed)[old.book]
        for name in ("held", "planned", "moves", "pending"):
            shares = getattr(mine, name)[..., self.book, :]
            shares[..., :assets], shares[..., assets:] = getattr(real, name)[..., old.book, :], 0.0
        for name in ("pnl", "payoffs", "owed", "paid"):
            getattr(mine, name)[self.book] = getattr(real, name)[old.book]
        desk.counts[self.book] = old.run.desk.counts[old.book]
        desk.counts[self.book, LEADER] = leader
        desk.limits.steady[0] = False

        slots = pd.Index([*self.run.sources]).get_indexer([*old.run.sources])
        replayed["pnl"][:, 0] = journal["pnl"][:, 0]
        return replayed | {
            "positions": np.pad(journal["positions"], [(0, 0), (0, len(self.run.assets) - assets)]),
            "leaders": np.append(slots, -1)[journal["leaders"]].astype(journal["leaders"].dtype),
            "usage": journal["usage"],
            "outcomes": journal["outcomes"],
        }

    def result(self, prices: Prices, journal: Series, events: Sequence[Event]) -> FollowResult:
        log, rows = Record(*(journal[name] for name in Record._fields)), journal["trail.rows"]
        sample: Any = slice(None)
        if len(rows) > MOST_TRAIL:
            sample = np.unique(rows.searchsorted(np.linspace(0, rows[-1], MOST_TRAIL)))
        trail = Trail(rows[sample], journal["trail.positions"][sample])
        result = FollowResult(self.run, log, trail, Inputs(prices), lambda baseline: (self.run, log))
        result.baselines = {}

        # A trade starts from what was really held, so a split is none.
        before = np.vstack([self.run.settings.array("holdings", 0.0), log.positions])
        for event in events:
            if event.kind == SPLIT:
                before[event.row, self.column(event)] *= event.value
            elif event.kind == HOLDINGS:
                before[event.row] = [event.value.get(name, 0.0) for name in self.names]
        result.trades = pd.DataFrame(log.positions - before[:-1], prices.index, self.run.assets)
        return result
