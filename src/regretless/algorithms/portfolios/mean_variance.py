"""Markowitz's portfolio, on a rolling window."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.simplex import Face, face, minimise_quadratic
from regretless.algorithms.vectors import ring
from regretless.core.compiled import jitable
from regretless.core.errors import number, whole
from regretless.core.state import Floats

LARGEST_RETURN = 100.0  # A larger one would leave its rounding in the running sums.


class MeanVarianceState(NamedTuple):
    weights: Floats
    returns: Floats  # A ring.
    sums: Floats
    products: Floats
    matrix: Floats
    slope: Floats
    face: Face
    tolerance: float
    warmup: int


@dataclass(frozen=True)
class MeanVariance(Portfolio):
    """Rolling mean-variance: the best trade of recent mean return against recent risk.

    The weights maximise τ·μ·b − ½·bᵀΣb, where μ and Σ are the sample mean and covariance of the window's
    returns. A millionth is added to each variance, as a share of it, so that ties are split evenly. A return
    above 10,000% counts as that.

    Parameters:
        window: How many recent rows count.
        tolerance: The risk tolerance τ, which is 1 over the risk aversion. 0 gives the least variance, and 1
            is close to full Kelly.
        warmup: The rows to wait for, in cash, or in even weights where there is no cash.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 7], [9.9, 9.1]], rl.MeanVariance(tolerance=0, warmup=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.75, 0.25]

    Reference: Markowitz (1952), "Portfolio selection".
    """

    name = "mean-variance"
    source = "Markowitz (1952)"

    window: int = 250
    tolerance: float = 0.1
    warmup: int = 60

    def __post_init__(self) -> None:
        whole("mean-variance: window", self.window, 2)
        number("mean-variance: tolerance", self.tolerance, 0, 1e6)
        whole("mean-variance: warmup", self.warmup, 2, 1e9)

    def start(self, universe: Universe) -> MeanVarianceState:
        assets = universe.assets
        return MeanVarianceState(
            weights=universe.reserve(),
            returns=ring(int(self.window), assets, 0.0),
            sums=np.zeros(assets),
            face=face(assets),
            products=np.zeros((assets, assets)),
            matrix=np.zeros((assets, assets)),
            slope=np.zeros(assets),
            tolerance=float(self.tolerance),
            warmup=int(self.warmup),
        )


@learn.register(MeanVarianceState, reorder=True)
def _learn(state: MeanVarianceState, row: Row) -> None:
    weights, returns, sums, products, matrix, slope, face, tolerance, warmup = state
    assets, rows, latest = len(weights), min(row.number, len(returns)), returns[row.number % len(returns)]
    _count(latest, -1.0, sums, products)
    for i in range(assets):
        latest[i] = min(row.relatives[i] - 1, LARGEST_RETURN)
    _count(latest, 1.0, sums, products)
    if row.number % len(returns) == 0:
        _recount(returns, sums, products)
    if row.number < warmup:
        return
    typical = 1e-5  # With the ridge below, it stands for a variance of 1e-14 in a market that never moves.
    for i in range(assets):
        typical += products[i, i] / (rows * assets)
        if row.number == warmup:  # Few assets are held, so the first search is quickest from one of them.
            weights[i] = i == 0
    for i in range(assets):
        # A constant changes nothing on the simplex. With the ridge, which splits ties, the matrix is definite.
        for j in range(assets):
            matrix[i, j] = (products[i, j] - sums[i] * sums[j] / rows) / (rows - 1)
        matrix[i, i] += 1e-6 * products[i, i] / rows + 1e-9 * typical
        total = 0.0
        for j in range(assets):
            total += matrix[i, j] * weights[j]
            matrix[i, j] += typical
        slope[i] = total - tolerance * sums[i] / rows
    minimise_quadratic(matrix, slope, weights, assets, face)


@jitable(inline=False)
def _count(returns: Floats, times: float, sums: Floats, products: Floats) -> None:
    for i in range(len(sums)):
        scaled = times * returns[i]
        sums[i] += scaled
        for j in range(len(sums)):
            products[i, j] += scaled * returns[j]


@jitable(inline=False)
def _recount(returns: Floats, sums: Floats, products: Floats) -> None:
    """Start the running sums afresh, so that their rounding never builds up."""
    for i in range(len(sums)):
        sums[i] = 0.0
        for j in range(len(sums)):
            products[i, j] = 0.0
    for t in range(len(returns)):
        _count(returns[t], 1.0, sums, products)
