"""The exponentially weighted average."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.exponential import decay, fall_behind
from regretless.algorithms.vectors import divide
from regretless.core.errors import InputError, positive
from regretless.core.state import Floats, cell


class EWAState(NamedTuple):
    weights: Floats
    behind: Floats  # Each expert's total loss, less the leader's.
    regret: Floats
    eta: float


@dataclass(frozen=True)
class EWA(Rule):
    """Exponential weights at a fixed rate, in units of 1/loss.

    The weights are wᵢ ∝ exp(−η·Lᵢ), with Lᵢ the expert's total loss and η fixed.

    The mix losses −ln(Σ wᵢ·exp(−η·lossᵢ))/η sum to −ln(mean(exp(−η·L)))/η, which is at most the best expert's
    loss plus ln k/η. So regret is at most ln k/η, plus whatever the learner suffered beyond the mix losses.
    If the loss is η-exp-concave, the weighted forecast suffers nothing beyond them.

    Args:
        eta: The rate η. In `forecast` it is by default the loss's constant σ.
        gradient: Compete with the best fixed mix of experts. See `Rule`.

    >>> from regretless import forecast
    >>> result = forecast([[0.2, 0.9], [0.1, 0.8], [0.3, 0.9]], [1, 1, 1], rule=EWA(eta=1))
    >>> result.next_weights.round(2).tolist()
    [0.13, 0.87]

    Reference: Vovk (1990), "Aggregating strategies"; Littlestone and Warmuth (1994), "The weighted
    majority algorithm".
    """

    name = "ewa"
    guarantee = "regret ≤ ln k/η for a σ-exp-concave loss and η ≤ σ, however many rounds"
    source = "Vovk (1990); Littlestone and Warmuth (1994)"

    eta: float | None = None

    def __post_init__(self) -> None:
        if self.eta is not None:
            positive("ewa: eta", self.eta)

    def start(self, experts: int) -> EWAState:
        if self.eta is None:
            raise InputError("ewa needs a rate here: give one, as in ewa:eta=0.5, or use adahedge")
        return EWAState(np.full(experts, 1 / experts), np.zeros(experts), cell(0.0), float(self.eta))

    def certificate(self, state: EWAState) -> float:
        # The potential ln(Σ exp(η·regretᵢ))/η starts at ln k/η, and rises by each round's excess.
        potential = float(state.regret[0]) - math.log(state.weights.max()) / state.eta
        return max(math.log(len(state.weights)) / state.eta, potential)


@update.register(EWAState)
def _update(state: EWAState, losses: Floats, suffered: float) -> None:
    weights, behind, regret, eta = state
    regret[0] += suffered - fall_behind(behind, losses)
    divide(weights, decay(behind, 0.0, eta, weights))
