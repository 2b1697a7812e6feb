"""Confidence-weighted mean reversion, in its variance form."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import move
from regretless.algorithms.vectors import HUGE, dot, normalise
from regretless.core.errors import number
from regretless.core.state import Floats


class CWMRState(NamedTuple):
    weights: Floats
    shares: Floats  # Σ's diagonal times the number of assets. They sum to 1.
    direction: Floats
    phi: float
    eps: float


@dataclass(frozen=True)
class CWMR(Portfolio):
    """Confidence-weighted mean reversion: bet against the last row, most where the weights are least sure.

    The weights are the mean μ of a Gaussian with diagonal covariance Σ, which moves as little as makes μ·x +
    φ·xᵀΣx ≤ ε. So μ ← μ − λΣ(x − x̄) and Σ⁻¹ ← Σ⁻¹ + 2λφ·diag(x²), where x̄ is the Σ-weighted mean and λ
    solves a quadratic. Its coefficients are taken from the centred relatives, and its root in the form that
    does not cancel, so the result does not depend on the order of the columns.

    Parameters:
        phi: The confidence φ.
        eps: The most, ε, that the new weights would have earned on the last row.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.CWMR())
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Li, Hoi, Zhao and Gopalkrishnan (2013), "Confidence weighted mean reversion strategy for online
    portfolio selection".
    """

    name = "cwmr"
    source = "Li, Hoi, Zhao and Gopalkrishnan (2013)"

    phi: float = 2.0
    eps: float = 0.5

    def __post_init__(self) -> None:
        number("cwmr: phi", self.phi, 0, 1e6)
        number("cwmr: eps", self.eps, -1e6, 1e6)

    def start(self, universe: Universe) -> CWMRState:
        direction = np.zeros(universe.assets)
        return CWMRState(universe.even(), universe.even(), direction, float(self.phi), float(self.eps))


@learn.register(CWMRState, reorder=True)
def _learn(state: CWMRState, row: Row) -> None:
    weights, shares, direction, phi, eps = state
    x, unit = row.relatives, 1 / len(weights)
    mean, spread = dot(shares, x), 0.0
    for i in range(len(x)):
        direction[i] = unit * shares[i] * (x[i] - mean)
        spread += direction[i] * (x[i] - mean)
    variance = spread + unit * mean * mean
    excess = dot(weights, x) - eps
    a, b, c = 2 * phi * variance * spread, spread - 2 * phi * variance * excess, excess + phi * variance
    root = math.sqrt(abs(b * b + 4 * a * c))
    size = 2 * c / (root + b) if b > 0 else (root - b) / max(2 * a, 1 / HUGE)
    if c > 0 and 1e-24 * variance < spread < HUGE and size < HUGE:
        move(weights, -size, direction)
        for i in range(len(x)):
            shares[i] /= 1 + 2 * size * phi * unit * shares[i] * x[i] * x[i]
        normalise(shares)
