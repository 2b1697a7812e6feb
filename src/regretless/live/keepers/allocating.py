"""`allocate`, as a book keeps it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless.algorithms.market import Market, exhaust_patience
from regretless.algorithms.portfolios import Record
from regretless.core.errors import InputError
from regretless.core.options import only
from regretless.core.state import Flags, Floats, Ints
from regretless.data import Prices, Targets, by_asset
from regretless.jobs.allocate.hindsight import Hindsight
from regretless.jobs.allocate.options import RunOptions
from regretless.jobs.allocate.result import AllocateResult, Comparison
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings, uses_hindsight
from regretless.live.events import DIVIDEND, HOLDINGS, RETIRE_ASSET, SPLIT, Event
from regretless.live.keepers.base import Keeper, Series, rebase
from regretless.live.settings import Settings
from regretless.live.storage.specs import describe, revive


def describe_allocate(name: str, run: AllocateRun) -> dict[str, Any]:
    if uses_hindsight(run.portfolio):
        raise InputError(f"{name} uses hindsight, so it cannot go live")
    algo, settings = describe(run.portfolio, run.assets), run.settings
    return {"name": name, "algo": algo, **settings.options()}


def rebalancing(values: Floats, idle: float, weights: Floats) -> Floats:
    """Return the trades, as fractions of wealth, from an account with these values to `weights`."""
    wealth = values.sum() + idle
    return weights - values / wealth if wealth > 0 else weights


def growth(before: Floats, after: Floats) -> Floats:
    return np.divide(after, before, where=before > 0, out=np.ones_like(before))


def idle_share(weights: Floats) -> float:
    return idle if (idle := 1 - float(weights.sum())) > 1e-13 else 0.0


class AllocateKeeper(Keeper):
    run: AllocateRun

    def __init__(self, settings: Settings) -> None:
        own, blank = settings.run, settings.blank
        chosen = AllocateSettings(revive(own["algo"]), **only(RunOptions, own))
        self.name, self.run = own["name"], AllocateRun.on(blank, chosen)
        self.open_orders()

    @property
    def market(self) -> Market:
        return self.run.state.market

    @property
    def weights(self) -> Floats:
        return self.run.state.account.ledger.weights

    def open_orders(self) -> None:
        self._values, self._idle, self._money = self.weights.copy(), idle_share(self.weights), 1.0

    def orders(self) -> Floats:
        return self._money * rebalancing(self._values, self._idle, self.weights)

    def feed(self, first: int, prices: Floats, clock: Ints, targets: Mapping[str, Targets]) -> Series:
        before = self.market.price.copy()
        record = self.run.feed(prices, clock)
        self._values *= growth(before, self.market.price)
        return record._asdict()

    def apply(self, event: Event, prices: Floats) -> None:
        if event.kind in (DIVIDEND, SPLIT):
            rebase(self.market, self.column(event), event.factor())
        elif event.kind == HOLDINGS:
            self._hold(by_asset(event.value, self.run.assets, "holdings", 0.0), prices)
        elif event.kind == RETIRE_ASSET:  # The next row then delists it.
            exhaust_patience(self.market, self.column(event))

    def _hold(self, values: Floats, prices: Floats) -> None:
        """Set the weights that the next row's moves will turn into `values`."""
        for j in np.flatnonzero((values < 0) | ((values > 0) & ~self.market.listed)):
            cause = "negative, and a portfolio is never short" if values[j] < 0 else "held, but is unlisted"
            raise InputError(f"holdings: {self.run.assets[j]} is {cause}")
        earlier, moved = values.copy(), np.flatnonzero(prices > 0)
        earlier[moved] *= self.market.price[moved] / prices[moved]
        self.weights[:] = earlier / (earlier.sum() or 1.0)
        self.open_orders()
        self._money = values.sum() or 1.0

    def standing(self) -> dict[str, dict[str, float]]:
        return {"weights": self.by_name(self.weights)}

    def winding_down(self) -> Flags:
        return np.zeros(self.run.risky, np.bool_)

    def inherit(self, old: "AllocateKeeper", journal: Series, replayed: Series) -> Series:
        weights = np.insert(journal["weights"], old.run.risky, 0.0, axis=1)
        self.weights[:] = weights[-1]
        self.run.state.account.ledger.log_wealth[0] = journal["log_wealth"][-1]
        return {name: journal[name] for name in Record._fields} | {"weights": weights}

    def result(self, prices: Prices, journal: Series, events: Sequence[Event]) -> Comparison:
        run, disturbed = self.run, any(event.kind == HOLDINGS for event in events)
        market = Hindsight.of(prices, run.settings, disturbed)
        record = Record(*(journal[name] for name in Record._fields))
        return Comparison({self.name: AllocateResult(self.name, run.portfolio, record, market, run.findings)})
