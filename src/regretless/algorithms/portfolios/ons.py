"""Online Newton step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.simplex import Face, face, minimise_quadratic
from regretless.algorithms.vectors import dot
from regretless.core.errors import number
from regretless.core.state import Floats, aligned

STEEPEST = 1e5  # A larger gradient, as after a bankruptcy, would round the rest of A away for ever.


class ONSState(NamedTuple):
    weights: Floats
    projection: Floats
    matrix: Floats
    pull: Floats
    gradient: Floats
    slope: Floats
    face: Face
    rate: float
    eta: float


@dataclass(frozen=True)
class ONS(Portfolio):
    """Online Newton step: follow the leader of a quadratic model of log wealth.

    With each row's gradient g = x/(b·x) and A = I + Σggᵀ, it holds the projection of δ·(1 + 1/β)·A⁻¹·Σg onto
    the simplex, in the norm of A. That minimises ½bᵀAb − δ(1 + 1/β)·b·Σg, so A is never inverted.

    Parameters:
        delta: The scale δ of the step. The bound needs 1.
        beta: The curvature β that the model assumes. The bound needs at most min x/max x of every row.
        eta: The share held in even weights.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.ONS())
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.532, 0.468]

    Reference: Agarwal, Hazan, Kale and Schapire (2006), "Algorithms for portfolio management based on the
    Newton method".
    """

    name = "ons"
    guarantee = "logarithmic regret if delta=1, eta=0 and beta ≤ min x/max x on every row; none by default"
    source = "Agarwal, Hazan, Kale and Schapire (2006)"

    delta: float = 0.125
    beta: float = 1.0
    eta: float = 0.0

    def __post_init__(self) -> None:
        number("ons: delta", self.delta, 0, 1e6)
        number("ons: beta", self.beta, 1e-9)
        number("ons: eta", self.eta, 0, 1)

    def start(self, universe: Universe) -> ONSState:
        assets = universe.assets
        scratch = face(assets)
        projection, pull, gradient, slope = (aligned(assets) for _ in range(4))
        matrix = aligned(assets, assets)
        projection[:] = universe.even()
        np.fill_diagonal(matrix, 1)
        rate, eta = self.delta * (1 + 1 / self.beta), float(self.eta)
        return ONSState(universe.even(), projection, matrix, pull, gradient, slope, scratch, rate, eta)

    def bound(self, relatives: Floats) -> float | None:
        periods, assets = relatives.shape
        least = float(np.min(relatives.min(axis=1) / relatives.max(axis=1), initial=1))
        if self.delta != 1 or self.eta != 0 or least < max(self.beta, 1 / STEEPEST):
            return None
        return assets / (2 * self.beta) * math.log1p(periods / least**2) + self.beta / 2


@learn.register(ONSState, reorder=True)
def _learn(state: ONSState, row: Row) -> None:
    weights, projection, matrix, pull, gradient, slope, face, rate, eta = state
    growth = dot(weights, row.relatives)
    for i in range(len(weights)):
        gradient[i] = min(row.relatives[i] / growth, STEEPEST)
        pull[i] += rate * gradient[i]
    for i in range(len(weights)):
        total = 0.0
        for j in range(len(weights)):
            matrix[i, j] += gradient[i] * gradient[j]
            total += matrix[i, j] * projection[j]
        slope[i] = total - pull[i]
    minimise_quadratic(matrix, slope, projection, len(weights), face)
    for i in range(len(weights)):
        weights[i] = (1 - eta) * projection[i] + eta / len(weights)
