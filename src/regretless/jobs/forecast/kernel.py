"""Prediction with expert advice: weigh the advice, wait for the outcome, learn."""

import math
from typing import Any, NamedTuple

from regretless.algorithms.combining import Lesson, combine, learn
from regretless.algorithms.losses import announce, score
from regretless.algorithms.rules.exponential import smallest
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
def advance(
    state: Forecaster, rows: Rows, weights: Floats, learnt: int, t: int, most: int
) -> tuple[int, int]:
    """Learn from rows from `learnt` on, and forecast from `t` on, `most` in all. Return where both have got to.

    A row is learnt from only when the first forecast that may know its outcome is due. `weights` is for the last
    of the rows.
    """
    held = len(rows.rounds) - len(weights)
    stop = learnt + t + most
    while t < len(rows.rounds) and learnt + t < stop:
        if rows.rounds[learnt] + state.delay < rows.rounds[t]:
            k, learnt = learnt, learnt + 1
            if not math.isnan(rows.outcomes[k] + rows.forecasts[k]):
                lesson = Lesson(rows.forecasts[k], rows.outcomes[k], rows.levels[k], rows.rounds[k])
                own, pool = take(state.series, rows.slots[k]), take(state.pools, rows.pools[k])
                learn(own, pool, state.loss, rows.advice[k], rows.memos[k], lesson)
        else:
            own, pool = take(state.series, rows.slots[t]), take(state.pools, rows.pools[t])
            mean = combine(own, pool, rows.advice[t], weights[t - held], rows.memos[t])
            rows.forecasts[t] = mean if math.isnan(mean) else announce(state.loss, mean)
            t += 1
    return learnt, t


@kernel
def score_each(loss: Any, forecasts: Floats, outcomes: Floats, levels: Floats, losses: Floats) -> None:
    """Set each row's loss, or NaN where its forecast or its outcome is missing."""
    for t in range(len(outcomes)):
        missing = math.isnan(forecasts[t] + outcomes[t])
        losses[t] = math.nan if missing else score(loss, forecasts[t], outcomes[t], levels[t])


@kernel
def sum_errors(loss: Any, forecasts: Floats, outcomes: Floats, levels: Floats, sums: Floats) -> None:
    """For each column of forecasts, add up its squared errors, absolute errors, losses and scored rows."""
    for t in range(len(outcomes)):
        for i in range(forecasts.shape[1]):
            error = forecasts[t, i] - outcomes[t]
            if not math.isnan(error):
                sums[i, 0] += error * error
                sums[i, 1] += abs(error)
                sums[i, 2] += score(loss, forecasts[t, i], outcomes[t], levels[t])
                sums[i, 3] += 1


@kernel
def count_outside(values: Floats, low: float, high: float) -> int:
    count = 0
    for i in range(len(values)):
        count += (values[i] < low) | (values[i] > high)
    return count


class Tally(NamedTuple):
    totals: Floats  # Each expert's loss, with the forecast's own while it sleeps.
    excess: Floats  # That less the forecast's, summed apart to keep its digits.
    regret: Floats  # After each row.


@kernel
def tally(loss: Any, advice: Floats, outcomes: Floats, levels: Floats, suffered: Floats, sums: Tally) -> None:
    totals, excess, regret = sums
    for t in range(len(outcomes)):
        ours, outcome, level = suffered[t], outcomes[t], levels[t]
        for i in range(0 if math.isnan(ours) else len(totals)):
            theirs = ours if math.isnan(advice[t, i]) else score(loss, advice[t, i], outcome, level)
            totals[i] += theirs
            excess[i] += theirs - ours
        regret[t] = 0.0 - smallest(excess)
