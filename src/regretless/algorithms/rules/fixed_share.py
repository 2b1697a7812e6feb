"""Fixed Share."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.exponential import decay, rate, smallest
from regretless.core.compiled import jitable
from regretless.core.errors import InputError, positive
from regretless.core.state import Floats, cell


class FixedShareState(NamedTuple):
    weights: Floats
    factors: Floats  # Scratch.
    rounds: Floats
    temperature: Floats
    gap: Floats
    leak: Floats  # What sharing has cost at most.
    share: float  # 0 for the default.
    tuned: bool


@dataclass(frozen=True)
class FixedShare(Rule):
    """Exponential weights that track a best expert that changes.

    It is exponential weights, but after each exponential update, a share α of the weight is spread evenly.

    No weight falls below α/k, so an expert that starts to win is soon followed. By default α = 1/(t + 1)
    after round t, and the temperature 1/η is the highest that Δ/ln(k/α) has been, with Δ the summed
    mixability gaps. Regret is at most Δ + ln(k/α)/η + Σ α/((1 − α)·η), and ln(k/α)/η more for each change of
    the best expert.

    Args:
        eta: A fixed rate η, in place of the tuned one.
        share: A fixed share α, below 1.
        gradient: Compete with the best fixed mix of experts. See `Rule`.

    >>> from regretless import forecast
    >>> result = forecast([[0.2, 0.9], [0.1, 0.8], [0.3, 0.9]], [1, 1, 1], rule=FixedShare(share=0.1))
    >>> result.next_weights.round(2).tolist()
    [0.05, 0.95]

    Reference: Herbster and Warmuth (1998), "Tracking the best expert".
    """

    name = "fixed-share"
    guarantee = "regret ≤ a certificate, plus ln(k/α)/η for each change of the best expert"
    source = "Herbster and Warmuth (1998), tuned as AdaHedge is"

    eta: float | None = None
    share: float | None = None

    def __post_init__(self) -> None:
        if self.eta is not None:
            positive("fixed-share: eta", self.eta)
        if self.share is not None and positive("fixed-share: share", self.share) >= 1:
            raise InputError(f"fixed-share: share must be below 1, not {self.share}")

    def start(self, experts: int) -> FixedShareState:
        return FixedShareState(
            weights=np.full(experts, 1 / experts),
            factors=np.zeros(experts),
            rounds=cell(0.0),
            temperature=cell(1 / self.eta if self.eta else 0.0),
            gap=cell(0.0),
            leak=cell(0.0),
            share=float(self.share or 0),
            tuned=self.eta is None,
        )

    def certificate(self, state: FixedShareState) -> float:
        depth = math.log(len(state.weights) / _share(state))
        return float(state.gap[0] + state.leak[0] + state.temperature[0] * depth)


@jitable
def _share(state: FixedShareState) -> float:
    return state.share if state.share > 0 else 1 / (state.rounds[0] + 1)


@update.register(FixedShareState, reorder=True)
def _update(state: FixedShareState, losses: Floats, suffered: float) -> None:
    weights, factors, experts = state.weights, state.factors, len(state.weights)
    temperature, least = state.temperature[0], smallest(losses)
    decay(losses, least, rate(temperature), factors)
    mass = 0.0
    for i in range(experts):
        mass += weights[i] * factors[i]
    state.rounds[0] += 1
    share = _share(state)
    kept, floor = (1 - share) / mass, share / experts
    for i in range(experts):
        weights[i] = kept * weights[i] * factors[i] + floor

    state.gap[0] += max(0.0, suffered - least + temperature * math.log(mass))
    state.leak[0] += temperature * share / (1 - share)
    if state.tuned:
        state.temperature[0] = max(temperature, -state.gap[0] / math.log(floor))
