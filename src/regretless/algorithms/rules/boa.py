"""Bernstein Online Aggregation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.exponential import decay, smallest
from regretless.algorithms.rules.regrets import Regrets, no_regrets, record
from regretless.algorithms.vectors import divide
from regretless.core.state import Floats


class BOAState(NamedTuple):
    weights: Floats
    regrets: Regrets
    rates: Floats
    penalties: Floats
    scores: Floats  # ηᵢ·(Pᵢ − Rᵢ).
    log_k: float


@dataclass(frozen=True)
class BOA(Rule):
    """Exponential weights with a self-tuned rate for each expert, and a penalty for unsteady ones.

    The weights are wᵢ ∝ ηᵢ·exp(ηᵢ·(Rᵢ − Pᵢ)), with Rᵢ the regret against expert i.

    The penalty Pᵢ = Σ ηᵢ·rᵢ² favours steady experts. The rate is ηᵢ = min(1/(2B), √(ln k/Σ rᵢ²)), with B the
    largest single regret so far. No term of the potential Φ = Σ exp(ηᵢ·(Rᵢ − Pᵢ)) exceeds it, so Rᵢ ≤ Pᵢ + ln
    Φ/ηᵢ. The weights are chosen to keep Φ near k, where it starts.

    Args:
        gradient: Compete with the best fixed mix of experts. See `Rule`.

    >>> from regretless import forecast
    >>> result = forecast([[0.2, 0.9], [0.1, 0.8], [0.3, 0.9]], [1, 1, 1], rule=BOA())
    >>> result.next_weights.round(2).tolist()
    [0.13, 0.87]

    Reference: Wintenberger (2017), "Optimal learning with Bernstein online aggregation".
    """

    name = "boa"
    guarantee = "regret ≤ a certificate that scales with the root of the squared regrets to the best expert"
    source = "Wintenberger (2017)"

    def start(self, experts: int) -> BOAState:
        return BOAState(
            weights=np.full(experts, 1 / experts),
            regrets=no_regrets(experts),
            rates=np.full(experts, 0.5),
            penalties=np.zeros(experts),
            scores=np.zeros(experts),
            log_k=math.log(max(experts, 2)),
        )

    def certificate(self, state: BOAState) -> float:
        best = state.regrets.total.argmax()
        log_potential = max(state.log_k, np.logaddexp.reduce(-state.scores))
        return float(state.regrets.unit[0] * (state.penalties[best] + log_potential / state.rates[best]))


@update.register(BOAState, reorder=True)
def _update(state: BOAState, losses: Floats, suffered: float) -> None:
    weights, regrets, rates, penalties, scores, log_k = state
    shrink = record(regrets, losses, suffered)
    _, latest, total, squares = regrets
    for i in range(len(weights)):
        rates[i] = math.sqrt(log_k / max(squares[i], 4 * log_k))
    for i in range(len(weights)):
        penalties[i] = penalties[i] * shrink + rates[i] * latest[i] * latest[i]
        scores[i] = rates[i] * (penalties[i] - total[i])
    decay(scores, smallest(scores), 1.0, weights)
    mass = 0.0
    for i in range(len(weights)):
        weights[i] *= rates[i]
        mass += weights[i]
    divide(weights, mass)
