"""Prediction with expert advice: weigh the advice, see the outcome, learn."""

import math
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.losses import Scoring, announce, score
from regretless.algorithms.rules import Rule, update
from regretless.algorithms.rules.exponential import smallest
from regretless.core.compiled import jitable, kernel
from regretless.core.state import Floats, cell


class Forecaster(NamedTuple):
    rule: Any
    loss: Any
    cap: float
    losses: Floats  # Scratch.
    suffered: Floats
    totals: Floats
    excess: Floats  # Each expert's total less the learner's, summed apart to keep its digits.


class Rounds(NamedTuple):
    """What is recorded, a row for each round."""

    weights: Floats
    forecasts: Floats
    regret: Floats


def start(rule: Rule, scoring: Scoring, experts: int) -> Forecaster:
    losses, totals, excess = np.zeros((3, experts))
    return Forecaster(rule.start(experts), scoring.state, scoring.cap, losses, cell(0.0), totals, excess)


@kernel
def advance(state: Forecaster, advice: Floats, outcomes: Floats, rounds: Rounds) -> None:
    """Play a round for each row. One whose outcome is NaN gets a forecast and teaches nothing."""
    for t in range(len(outcomes)):
        forecast = announce(state.loss, _weigh(state.rule.weights, advice[t], rounds.weights[t]))
        rounds.forecasts[t] = forecast
        if not math.isnan(outcomes[t]):
            _learn(state, advice[t], forecast, outcomes[t])
        rounds.regret[t] = 0.0 - smallest(state.excess)


@jitable(reorder=True)
def _weigh(weights: Floats, advice: Floats, record: Floats) -> float:
    mean = 0.0
    for i in range(len(weights)):
        mean += weights[i] * advice[i]
        record[i] = weights[i]
    return mean


@jitable
def _learn(state: Forecaster, advice: Floats, forecast: float, outcome: float) -> None:
    suffered = score(state.loss, forecast, outcome)
    state.suffered[0] += suffered
    for i in range(len(advice)):
        loss = score(state.loss, advice[i], outcome)
        state.totals[i] += loss
        state.excess[i] += loss - suffered
        state.losses[i] = min(loss, state.cap)
    update(state.rule, state.losses, suffered)
