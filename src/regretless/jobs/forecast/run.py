"""`ForecastRun`, which the batch, the learner and stored books all drive."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.algorithms.combining import one_rule
from regretless.algorithms.losses import OwnLoss
from regretless.algorithms.stack.stack import MEMO, Stack, start_pool
from regretless.core.memory import require_memory
from regretless.core.state import Floats, Ints
from regretless.jobs.forecast import kernel
from regretless.jobs.forecast.advice import Advice
from regretless.jobs.forecast.kernel import Rows
from regretless.jobs.forecast.rounds import Clock
from regretless.jobs.forecast.settings import Settings
from regretless.jobs.forecast.shelf import Shelf, Slots

_BLOCK = 2**19  # Cells of advice, forecast or learnt from, between two chances to interrupt.


class Record(NamedTuple):
    """A run's output for each row."""

    forecasts: Floats
    unsorted: Floats  # Before quantiles that crossed were put in order.
    weights: Floats
    levels: Floats
    rounds: Ints
    slots: Ints  # A number for each series and level.


class Ending(NamedTuple):
    """What stands once every known outcome is learnt, for each slot."""

    keys: list[tuple[Any, float]]  # Its series and level.
    weights: Floats
    certificates: list[float]


class Snapshot(NamedTuple):
    shelves: tuple[Any, ...]
    held: Rows
    counts: Ints


class ForecastRun:
    """Forecasts rows as they come, and holds each until the round in which its outcome may be known."""

    def __init__(self, settings: Settings, experts: int) -> None:
        rule = settings.rule
        self.settings, self.experts = settings, experts
        self._clock = Clock(settings.batch)
        if isinstance(rule, Stack):
            self._series, self._memo = Slots(partial(rule.start, experts)), MEMO
        else:
            self._series, self._memo = Slots(partial(one_rule, rule, experts, settings.scoring.cap)), 0
        self._pools = Slots(partial(start_pool, experts)) if isinstance(rule, Stack) else None
        floats, ints = np.empty(0), np.empty(0, np.int64)
        self._held = Rows(
            np.empty((0, experts)), floats, floats, ints, ints, ints, floats, np.empty((0, self._memo))
        )
        self.rows = 0  # How many have been forecast,
        self.learnt = 0  # and how many of those are past taking an outcome.

    def advance(self, advice: Advice, progress: Callable[[float], None] | None = None) -> Record:
        """Forecast rows that come no earlier than those before. Their outcomes may be missing as yet."""
        count, scoring = len(advice.times), self.settings.scoring
        size = count * (16 * self.experts + 8 * self._memo + 64)
        require_memory(size, f"a forecast of {count:,} rows by {self.experts:,} experts")
        advice.check_range(*self.settings.range)
        rounds = self._clock.rounds(advice)
        codes, keys = advice.keys(scoring.level)
        levels = np.full(count, scoring.level) if advice.levels is None else advice.levels
        slots, pools = self._find(keys, codes)
        unsorted, weights = self._forecast(
            (advice.values, advice.outcomes, levels, rounds, slots, pools), progress
        )
        forecasts = unsorted if advice.levels is None else _uncrossed(unsorted, levels, advice.events())
        self.rows += count
        return Record(forecasts, unsorted, weights, levels, rounds, slots)

    def reveal(self, rows: Ints, outcomes: Floats) -> None:
        """Give outcomes to rows, counted from the run's first, that have not been learnt from."""
        assert rows.min() >= self.learnt
        self._held.outcomes[rows - self.learnt] = outcomes

    def finish(self) -> Ending:
        """Learn from every outcome that is known, whatever the delay. The run then takes no more rows."""
        keys, count = list(self._series.numbers), len(self._series.numbers)
        # The weights of one more row for each slot, far in the future, on which all experts agree.
        advice, outcomes = np.zeros((count, self.experts)), np.full(count, np.nan)
        rest = np.zeros(count), np.full(count, 2**62), *self._find(keys, np.arange(count))
        _, weights = self._forecast((advice, outcomes, *rest))
        rule, states = self.settings.rule, (self._series[slot] for slot in range(count))
        return Ending(keys, weights, [rule.certificate(getattr(each, "rule", each)) for each in states])

    def snapshot(self) -> Snapshot:
        """Return all that the run holds, as arrays."""
        shelves = tuple(each.snapshot() for each in (self._series, self._pools) if each)
        return Snapshot(
            shelves, self._held, np.array([self.rows, self.learnt, *self._clock.counts], np.int64)
        )

    def restore(self, snapshot: Snapshot, last_time: Any) -> None:
        """Go on from a run of the same settings."""
        for slots, stored in zip((self._series, self._pools), snapshot.shelves, strict=False):
            assert slots is not None
            slots.restore(*stored)
        self._held, self._clock.time = snapshot.held, last_time
        self.rows, self.learnt, *self._clock.counts = snapshot.counts.tolist()

    def _find(self, keys: list[tuple[Any, float]], codes: Ints) -> tuple[Ints, Ints]:
        """Return each row's slot and pool, from its place among the keys."""
        slots = self._series.find(keys)[codes]
        return slots, self._pools.find([(level,) for _, level in keys])[codes] if self._pools else slots

    def _forecast(
        self, columns: tuple[Any, ...], progress: Callable[[float], None] | None = None
    ) -> tuple[Floats, Floats]:
        """Return the forecasts and weights of new rows, given as the first columns of `Rows`."""
        count, held, settings = len(columns[0]), len(self._held.advice), self.settings
        rows = Rows._make([*columns, np.empty(count), np.empty((count, self._memo))])
        if held:
            rows = Rows._make(map(np.concatenate, zip(self._held, rows, strict=True)))
        pools = self._pools and self._pools.states
        state = kernel.Forecaster(self._series.states, pools, settings.scoring.state, settings.delay)
        is_plain = isinstance(state.series, Shelf) and not isinstance(state.loss, OwnLoss)
        advance = kernel.advance if is_plain else kernel.advance.py_func
        weights, learnt, t = np.empty((count, self.experts)), 0, held
        while t < held + count:
            learnt, t = advance(state, rows, weights, learnt, t, max(16, _BLOCK // self.experts))
            if progress:
                progress((learnt + t) / (2 * (held + count)) if t < held + count else 1.0)
        self._held = Rows._make([part[learnt:].copy() for part in rows])
        self.learnt += learnt
        return rows.forecasts[held:], weights


def _uncrossed(forecasts: Floats, levels: Floats, events: Ints) -> Floats:
    """Sort each event's quantiles, which never raises the sum of their pinball losses."""
    ordered, made = forecasts.copy(), np.flatnonzero(pd.notna(forecasts))
    by_level, by_size = (made[np.lexsort([key[made], events[made]])] for key in (levels, forecasts))
    ordered[by_level] = forecasts[by_size]
    return ordered
