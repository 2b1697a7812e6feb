"""AdaHedge."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.exponential import decay, fall_behind, rate
from regretless.algorithms.vectors import divide
from regretless.core.compiled import jitable
from regretless.core.errors import positive
from regretless.core.state import Floats, cell

SMALL = 0.05  # Below this, both series are exact to the last digit.


class AdaHedgeState(NamedTuple):
    weights: Floats
    behind: Floats  # Each expert's total loss, less the leader's.
    mass: Floats  # Σ exp(−η·behind).
    gap: Floats
    per_gap: float  # The temperature for each unit of Δ.


@dataclass(frozen=True)
class AdaHedge(Rule):
    """Exponential weights that tune their own rate.

    It plays exponential weights at the rate η = ln k/Δ, where Δ sums the mixability gaps so far.

    A round's gap is what the learner suffered beyond the mix loss −ln(Σ wᵢ·exp(−η·lossᵢ))/η. The mix losses
    sum to at most the best expert's loss plus ln k/η, because η never rises, so regret is at most 2Δ. A
    `boldness` of c multiplies the rate by c, and makes the bound (1 + 1/c)·Δ.

    Args:
        boldness: The factor c on the rate.
        gradient: Compete with the best fixed mix of experts. See `Rule`.

    >>> from regretless import forecast
    >>> result = forecast([[0.2, 0.9], [0.1, 0.8], [0.3, 0.9]], [1, 1, 1], rule=AdaHedge())
    >>> result.next_weights.round(2).tolist()
    [0.0, 1.0]

    Reference: de Rooij, van Erven, Grünwald and Koolen (2014), "Follow the leader if you can, hedge if you
    must".
    """

    name = "adahedge"
    guarantee = "regret ≤ (1 + 1/boldness) × the summed mixability gaps, which grow at most as √(T ln k)"
    source = "de Rooij, van Erven, Grünwald and Koolen (2014)"

    boldness: float = 1.0

    def __post_init__(self) -> None:
        positive("adahedge: boldness", self.boldness)

    def start(self, experts: int) -> AdaHedgeState:
        weights, per_gap = np.full(experts, 1 / experts), 1 / (self.boldness * math.log(max(experts, 2)))
        return AdaHedgeState(weights, np.zeros(experts), cell(float(experts)), cell(0.0), per_gap)

    def certificate(self, state: AdaHedgeState) -> float:
        return (1 + 1 / self.boldness) * float(state.gap[0])


@update.register(AdaHedgeState)
def _update(state: AdaHedgeState, losses: Floats, suffered: float) -> None:
    weights, behind, mass, gap, per_gap = state
    temperature = gap[0] * per_gap
    rise, eta = fall_behind(behind, losses), rate(temperature)
    excess = temperature * _log_moment(weights, losses, suffered, eta) if temperature > 0 else math.nan
    is_large = math.isnan(excess)
    if is_large:
        before, mass[0] = mass[0], decay(behind, 0.0, eta, weights)
        excess = suffered - rise + temperature * math.log(mass[0] / before)
    if excess > 0 or not is_large:  # Or else the rate stands, and the weights are those just worked out.
        gap[0] += max(excess, 0.0)
        mass[0] = decay(behind, 0.0, rate(gap[0] * per_gap), weights)
    divide(weights, mass[0])


@jitable(reorder=True)
def _log_moment(weights: Floats, losses: Floats, suffered: float, eta: float) -> float:
    """Return ln Σ wᵢ·exp(η·(suffered − lossᵢ)) by its series, or NaN if the round is too large for that.

    Most rounds are small, and so need only one exponential for each expert.
    """
    rise, large = 0.0, 0
    for i in range(len(weights)):
        x = eta * (float(suffered) - float(losses[i]))
        square = x * x
        low = (1 + x / 2) + square * (1 / 6 + x * (1 / 24))
        high = (1 / 120 + x * (1 / 720)) + square * (1 / 5040 + x * (1 / 40320))
        rise += float(weights[i]) * x * (low + square * square * high)
        large += not square < SMALL**2
    if large:
        return math.nan
    if abs(rise) > SMALL**2 / 2:
        return math.log1p(rise)
    return rise * ((1 - rise / 2) + rise * rise * (1 / 3 - rise / 4 + rise * rise * (1 / 5)))
