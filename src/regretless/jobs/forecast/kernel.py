"""Prediction with expert advice: weigh the advice, wait for the outcome, learn."""

import math
from typing import Any, NamedTuple

from regretless.algorithms.combining import Lesson, combine, learn
from regretless.algorithms.losses import announce, score
from regretless.core.compiled import kernel
from regretless.core.state import Floats, Ints
from regretless.jobs.forecast.shelf import take


class Forecaster(NamedTuple):
    series: Any  # A state for each series and level.
    pools: Any  # A state for each level, or None.
    loss: Any
    delay: int


class Rows(NamedTuple):
    """What a row needs from its forecast until it is learnt from."""

    advice: Floats
    outcomes: Floats
    levels: Floats
    rounds: Ints
    slots: Ints
    pools: Ints
    forecasts: Floats  # The kernel writes these two.
    memos: Floats


@kernel
def advance(state: Forecaster, rows: Rows, learnt: int, start: int, weights: Floats) -> int:
    """Forecast a row from `start` on for each row of `weights`. Return how many rows have now been learnt from.

    A row is learnt from only when the first forecast that may know its outcome is due.
    """
    for t in range(start, start + len(weights)):
        while rows.rounds[learnt] + state.delay < rows.rounds[t]:
            k, learnt = learnt, learnt + 1
            if not math.isnan(rows.outcomes[k] + rows.forecasts[k]):
                lesson = Lesson(rows.forecasts[k], rows.outcomes[k], rows.levels[k], rows.rounds[k])
                own, pool = take(state.series, rows.slots[k]), take(state.pools, rows.pools[k])
                learn(own, pool, state.loss, rows.advice[k], rows.memos[k], lesson)
        own, pool = take(state.series, rows.slots[t]), take(state.pools, rows.pools[t])
        mean = combine(own, pool, rows.advice[t], weights[t - start], rows.memos[t])
        rows.forecasts[t] = mean if math.isnan(mean) else announce(state.loss, mean)
    return learnt


@kernel
def score_all(loss: Any, forecasts: Floats, outcomes: Floats, levels: Floats, losses: Floats) -> None:
    """Set the loss of each forecast in a table, or NaN where it or its outcome is missing."""
    for t in range(len(outcomes)):
        for i in range(forecasts.shape[1]):
            missing = math.isnan(forecasts[t, i] + outcomes[t])
            losses[t, i] = math.nan if missing else score(loss, forecasts[t, i], outcomes[t], levels[t])
