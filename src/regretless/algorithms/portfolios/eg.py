"""Exponentiated gradient."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.vectors import capped, dot, normalise
from regretless.core.errors import positive
from regretless.core.state import Floats

SMALL = 1 / 32  # Up to here, exp's series to the seventh power is exact to rounding.


class EGState(NamedTuple):
    weights: Floats
    scores: Floats  # The summed gradients, less a constant.
    eta: float


@dataclass(frozen=True)
class EG(Portfolio):
    """Exponentiated gradient: lean slowly toward the assets that beat the portfolio.

    After relatives x, each weight bᵢ is multiplied by exp(η·xᵢ/(b·x)), and the weights are rescaled to sum
    to 1.

    Parameters:
        eta: The learning rate η.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [30, 10]], rl.EG(eta=1))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.731, 0.269]

    Reference: Helmbold, Schapire, Singer and Warmuth (1998), "On-line portfolio selection using
    multiplicative updates".
    """

    name = "eg"
    guarantee = "regret ≤ ln m/η + (η/8)·Σ(max x/min x − 1)²"
    source = "Helmbold, Schapire, Singer and Warmuth (1998)"

    eta: float = 0.05

    def __post_init__(self) -> None:
        positive("eg: eta", self.eta)

    def start(self, universe: Universe) -> EGState:
        return EGState(universe.even(), np.zeros(universe.assets), float(self.eta))

    def bound(self, relatives: Floats) -> float | None:
        with np.errstate(over="ignore"):
            ranges = np.sum((relatives.max(axis=1) / relatives.min(axis=1) - 1) ** 2)
        bound = math.log(relatives.shape[1]) / self.eta + self.eta / 8 * float(ranges)
        return bound if math.isfinite(bound) else None


@learn.register(EGState, reorder=True)
def _learn(state: EGState, row: Row) -> None:
    weights, scores, eta = state
    inverse = capped(1 / dot(weights, row.relatives))
    large = 0
    for i in range(len(weights)):
        gain = capped(row.relatives[i] * inverse) - 1
        scores[i] += gain
        a = eta * gain
        large += abs(a) > SMALL
        # The series runs in vector lanes, which `exp` does not.
        tail = 1 / 24 + a * (1 / 120 + a * (1 / 720 + a * (1 / 5040)))
        weights[i] *= 1 + a * (1 + a * (1 / 2 + a * (1 / 6 + a * tail)))
    if large or row.number % 256 == 0:  # Now and then, so that a weight that underflowed can return.
        best = -math.inf
        for i in range(len(weights)):
            best = max(best, scores[i])
        for i in range(len(weights)):
            scores[i] -= best
            weights[i] = math.exp(eta * scores[i])
    normalise(weights)
