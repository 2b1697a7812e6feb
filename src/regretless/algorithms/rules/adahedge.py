"""AdaHedge."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.exponential import decay, fall_behind, rate
from regretless.algorithms.vectors import divide
from regretless.core.errors import positive
from regretless.core.state import Floats, cell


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
    rise = fall_behind(behind, losses)
    new_mass = decay(behind, 0.0, rate(temperature), weights)
    excess = suffered - rise + temperature * math.log(new_mass / mass[0])
    if excess > 0:
        gap[0] += excess
        new_mass = decay(behind, 0.0, rate(gap[0] * per_gap), weights)
    mass[0] = new_mass
    divide(weights, new_mass)
