"""What every keeper does."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless.algorithms.market import Market
from regretless.core.state import Flags, Floats, Ints
from regretless.data import Prices, Targets
from regretless.live.events import Event
from regretless.live.storage.arrays import Array
from regretless.output.result import Result

Series = dict[str, Array]  # Rows for the journal, by the name of its array.


class Keeper:
    run: Any
    given: Sequence[str] = ()  # The strategies whose targets the user gives.

    def advance(
        self, first: int, prices: Floats, clock: Ints, targets: Mapping[str, Targets], events: Sequence[Event]
    ) -> Series:
        """Take in the rows from number `first` on, each after its events. The last goes alone, for its orders."""
        count, due = len(prices), defaultdict(list)
        for event in events:
            due[event.row - first].append(event)
        parts = []
        for start, stop in itertools.pairwise(sorted({0, *due, max(count - 1, 0), count})):
            for event in due[start]:
                self.apply(event, prices[start])
            own = {name: _between(each, start, stop) for name, each in targets.items()}
            parts.append(self.feed(first + start, prices[start:stop], clock[start:stop], own))
        for event in due[count]:
            self.apply(event, np.full(prices.shape[1], np.nan))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}

    def column(self, event: Event) -> int:
        return self.names.index(str(event.name))

    @property
    def names(self) -> list[str]:
        return [*map(str, self.run.assets)]

    def by_name(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, (values + 0.0).tolist(), strict=True))

    @property
    def market(self) -> Market:
        raise NotImplementedError

    def open_orders(self) -> None:
        """Start counting `orders` from what is held now."""
        raise NotImplementedError

    def feed(self, first: int, prices: Floats, clock: Ints, targets: Mapping[str, Targets]) -> Series:
        raise NotImplementedError

    def apply(self, event: Event, prices: Floats) -> None:
        """Act on an event. `prices` are those of the row that follows it."""
        raise NotImplementedError

    def orders(self) -> Floats:
        raise NotImplementedError

    def standing(self) -> dict[str, dict[str, float]]:
        """Return what the book holds now, and anything else that a step prints."""
        raise NotImplementedError

    def winding_down(self) -> Flags:
        """Say which assets would still need prices if they were retired."""
        raise NotImplementedError

    def inherit(self, old: Any, journal: Series, replayed: Series) -> Series:
        """After replaying a book under new settings, take over its real account. Return the new journal."""
        raise NotImplementedError

    def result(self, prices: Prices, journal: Series, events: Sequence[Event]) -> Result:
        """Return the whole history as the original command's result."""
        raise NotImplementedError


def rebase(market: Market, asset: int, factor: float) -> None:
    market.price[asset] *= factor
    market.previous[asset] *= factor


def _between(targets: Targets, start: int, stop: int) -> Targets:
    assert targets.rows is not None
    part = slice(*targets.rows.searchsorted([start, stop]))
    return Targets(targets.rows[part] - start, targets.values[part])
