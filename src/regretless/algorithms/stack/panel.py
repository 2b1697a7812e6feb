"""The parts that forget: a mixture and a regression at each length of memory.

A series has a panel of its own, and all series share another. Both learn in units of the series' typical error.
"""

import math
from typing import Any, NamedTuple

from regretless.algorithms.combining import Lesson, weigh
from regretless.algorithms.losses import slope
from regretless.algorithms.rules.mlpoly import MLPoly, MLPolyState
from regretless.algorithms.stack.mixture import discount, teach
from regretless.algorithms.stack.regression import Regression, drift, fit, regress, regression
from regretless.core.compiled import jitable
from regretless.core.state import Floats, Ints, cell

MEMORIES = (200.0, 20.0)  # In rounds.
PARTS = 2 * len(MEMORIES)


class Panel(NamedTuple):
    mixtures: tuple[MLPolyState, ...]
    regressions: tuple[Regression, ...]
    round: Ints  # The last that it learnt from.


class Heard(NamedTuple):
    """A row's advice, with what every part needs to know of it."""

    advice: Floats
    awake: int
    mean: float
    low: float  # The least and the most of this advice, and of all that the series has seen.
    high: float


def panel(experts: int) -> Panel:
    return Panel(
        tuple(MLPoly().start(experts) for _ in MEMORIES),
        # A longer memory holds more evidence, so it is allowed larger coefficients.
        tuple(regression(experts, math.sqrt(memory) / 4) for memory in MEMORIES),
        cell(-1),
    )


@jitable
def add_share(share: float, own: Floats, weights: Floats) -> None:
    for i in range(len(weights)):
        weights[i] += share * own[i]


@jitable(inline=False)
def consult(
    state: Panel, heard: Heard, shares: Floats, forecasts: Floats, weights: Floats, own: Floats
) -> None:
    """Set each part's forecast, and add its share of its weights to `weights`. `own` is scratch."""
    advice, awake, mean, low, high = heard
    for k in range(len(MEMORIES)):
        forecasts[2 * k] = weigh(state.mixtures[k].weights, advice, own)
        add_share(shares[2 * k], own, weights)
        forecasts[2 * k + 1] = regress(state.regressions[k], advice, mean, awake, low, high, own)
        add_share(shares[2 * k + 1], own, weights)


@jitable(inline=False)
def instruct(
    state: Panel, loss: Any, heard: Heard, forecasts: Floats, lesson: Lesson, unit: float, scratch: Floats
) -> None:
    """Teach each part the outcome of its own forecast."""
    advice, outcome, level = heard.advice, lesson.outcome, lesson.level
    for k in range(len(MEMORIES)):
        if lesson.round != state.round[0]:
            discount(state.mixtures[k], 1 - 1 / MEMORIES[k])
            drift(state.regressions[k], 1 - 1 / MEMORIES[k])
        steepness = slope(loss, forecasts[2 * k] / unit, outcome / unit, level) / unit
        teach(state.mixtures[k], advice, forecasts[2 * k], steepness, scratch)
    state.round[0] = lesson.round

    scale = 1 / (unit * math.sqrt(heard.awake))
    for i in range(len(advice)):
        scratch[i] = 0.0 if math.isnan(advice[i]) else (advice[i] - heard.mean) * scale
    for k in range(len(MEMORIES)):
        fit(state.regressions[k], loss, scratch, (outcome - heard.mean) / unit, level)
