"""Where strategies' targets come from: the user, the built-in strategies, and portfolio algorithms."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.market import Patience
from regretless.algorithms.portfolios import Portfolio
from regretless.algorithms.strategies import Strategy, Style
from regretless.algorithms.strategies.foresight import Foresight, foresee
from regretless.algorithms.strategies.signals import Signal, signal, start_signals
from regretless.core.errors import InputError
from regretless.core.random import stream
from regretless.core.state import Floats, Ints
from regretless.data import Prices, Targets
from regretless.jobs.allocate.hindsight import Hindsight
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings, uses_hindsight

Source = Strategy | Portfolio | None  # None: the user gives the targets.
NOISE = 1  # The purpose of the strategies' random streams.


def style_of(source: Source) -> Style:
    return source.style if isinstance(source, Strategy) else Style.TARGET


def sees_future(source: Source) -> bool:
    return isinstance(source, Foresight) or (isinstance(source, Portfolio) and uses_hindsight(source))


class SourcesState(NamedTuple):
    signals: Any
    seers: tuple[Any, ...]
    portfolios: tuple[Any, ...]


class Sources:
    """Fills blocks of targets, (rows, strategies, assets), in the order of `sources`."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        assets: Any,
        patience: Patience,
        capital: float | None,
        seed: int,
        future: Prices | None,
    ) -> None:
        """`future` is the whole table, without which strategies that see it are refused."""
        self.capital, self.given, self.seers, self._algorithms = capital or 0.0, {}, [], {}
        signals = {}
        for slot, (name, source) in enumerate(sources.items()):
            if future is None and sees_future(source):
                raise InputError(f"the strategy {name} sees the future, so it cannot take rows as they come")
            if isinstance(source, Signal):
                signals[slot] = source
            elif isinstance(source, Foresight) and future:
                self.seers.append(source.start(slot, future.values, stream(seed, NOISE, slot)))
            elif isinstance(source, Portfolio):
                if capital is None:
                    raise InputError(
                        f"the strategy {name} gives weights: set capital to turn them into shares"
                    )
                self._algorithms[slot] = AllocateSettings(source, seed=seed)
            else:
                self.given[name] = slot
        self.signals = start_signals(signals, assets) if signals else None
        self.start_portfolios(assets, patience, future)

    def start_portfolios(self, assets: Any, patience: Patience, future: Prices | None) -> None:
        """Start the portfolio algorithms afresh. Unlike the others' state, theirs can grow."""
        self.portfolios = {}
        for slot, settings in self._algorithms.items():
            ahead = Hindsight(future, 0.0, False).relatives if future and sees_future(settings.algo) else None
            self.portfolios[slot] = AllocateRun(settings, assets, patience, ahead)

    @property
    def state(self) -> SourcesState:
        return SourcesState(
            self.signals, tuple(self.seers), tuple(run.state for run in self.portfolios.values())
        )

    def fill(
        self, targets: Floats, prices: Floats, clock: Ints, given: Mapping[str, Targets], start: int
    ) -> None:
        """`prices` may have one more row, for foresight. `start` is the block's first row among `given`."""
        rows = len(targets)
        for name, slot in self.given.items():
            _place(given.get(name), start, targets[:, slot])
        if self.signals:
            signal(self.signals, prices[:rows], targets)
        for seer in self.seers:
            foresee(seer, prices, targets)
        for slot, run in self.portfolios.items():
            targets[:, slot] = self.shares(run.feed(prices[:rows], clock).weights, prices[:rows])

    def shares(self, weights: Floats, prices: Floats) -> Floats:
        return self.capital * weights / np.where(prices > 0, prices, np.nan)


def _place(given: Targets | None, start: int, block: Floats) -> None:
    stop = start + len(block)
    if given is not None and given.rows is None:
        copy_rows(given.values[start:stop], block)
        return
    block[:] = np.nan
    if given is not None and given.rows is not None:
        first, last = given.rows.searchsorted([start, stop])
        block[given.rows[first:last] - start] = given.values[first:last]


def copy_rows(source: Floats, target: Floats) -> None:
    """NumPy copies along a row, which is slow when rows are very short."""
    if source.shape[1] > 4:
        target[:] = source
    else:
        for j in range(source.shape[1]):
            target[:, j] = source[:, j]
