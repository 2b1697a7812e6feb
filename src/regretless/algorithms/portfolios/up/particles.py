"""A weighted set of CRPs that stands for all of them, and the wealth that each makes.

The points go through the rows a tile at a time, so memory never holds rows × points.
Within a stretch of rows wealth is multiplied. Between stretches it is kept in logs, so a point that has
fallen any distance behind can still come back.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.algorithms.pace import slices
from regretless.core.compiled import jitable, kernel
from regretless.core.state import Floats

TILE_ROWS, TILE_POINTS = 128, 256  # Of one matrix product.
STRIP = 256  # Points that go through the rows together, in the fastest cache.
WORK = 2**26  # Rows × points × assets in one call of compiled code.
FEW_ASSETS = 12  # Up to here, and with fees, loops beat matrix products.
WIDEST = 100.0  # The most spread in one stretch. With the two floors, no product can underflow.
LEAST_RELATIVE = 1e-100
LEAST_LOG_SHARE = -230.0


class Particles(NamedTuple):
    points: Floats  # (assets, points)
    log_mass: Floats  # Prior weight × wealth, when this stretch began.
    shares: Floats  # The same, out of logs and summing to 1.
    growth: Floats  # Since then.

    def fold(self) -> None:
        """Begin a new stretch."""
        log_mass, shares, growth = self[1:]
        log_mass += np.log(growth)
        np.exp(np.maximum(log_mass - log_mass.max(), LEAST_LOG_SHARE), out=shares)
        shares /= shares.sum()
        growth[:] = 1

    def posterior(self) -> Floats:
        mass = self.shares * self.growth
        return mass / mass.sum()

    def mean(self) -> Floats:
        return self.points @ self.posterior()

    def effective(self) -> float:
        """Return how many points of equal weight these were worth when this stretch began."""
        return float(1 / np.square(self.shares).sum())

    def log_total(self) -> float:
        """Return the log of the total mass when this stretch began."""
        return float(self.log_mass.max() - np.log(self.shares.max()))


def replay(points: Floats, log_prior: Floats, past: Floats, fees: Floats) -> Particles:
    """Return particles at these points, as if each had been held from the start."""
    log_mass = log_prior - np.log1p(fees @ points)
    particles = Particles(
        np.ascontiguousarray(points), log_mass, np.empty_like(log_mass), np.ones_like(log_mass)
    )
    particles.fold()
    while len(past):
        rows, _ = stretch(past, 0.0, WIDEST)
        advance(particles, past[:rows], fees, past[:0])
        particles.fold()
        past = past[rows:]
    return particles


def advance(particles: Particles, relatives: Floats, fees: Floats, means: Floats) -> None:
    """Grow the points over rows of one stretch. Set each row's posterior mean, unless `means` is empty."""
    means[:] = 0
    if fees[0] or len(fees) <= FEW_ASSETS:
        for rows in slices(len(relatives), max(1, WORK // particles.points.size)):
            _advance_by_rows(particles, _scaled(relatives[rows]), fees, means[rows])
    else:
        _advance_by_products(particles, _scaled(relatives), means)
    means /= np.einsum("ti->t", means)[:, None]


def _advance_by_products(particles: Particles, relatives: Floats, means: Floats) -> None:
    for tile in slices(len(particles.shares), TILE_POINTS):
        points = particles.points[:, tile]
        for rows in slices(len(relatives), TILE_ROWS):
            returns = relatives[rows] @ points
            if len(means):
                _compound(returns, particles.growth[tile], particles.shares[tile])
                means[rows] += returns @ points.T
            else:
                particles.growth[tile] *= returns.prod(axis=0)


@kernel
def stretch(relatives: Floats, spread: float, limit: float) -> tuple[int, float]:
    """Add rows until `spread`, which sums ½·ln(highest/lowest), reaches `limit`. Return how many, and it."""
    for t in range(len(relatives)):
        low = high = relatives[t, 0]
        for i in range(relatives.shape[1]):
            low, high = min(low, relatives[t, i]), max(high, relatives[t, i])
        spread += math.log(high / low) / 2
        if spread >= limit:
            return t + 1, spread
    return len(relatives), spread


@kernel(allocates=True)
def _scaled(relatives: Floats) -> Floats:
    """Return each row over its highest, which changes no posterior."""
    scaled = np.empty(relatives.shape)
    for t in range(len(relatives)):
        high = 0.0
        for i in range(relatives.shape[1]):
            high = max(high, relatives[t, i])
        for i in range(relatives.shape[1]):
            scaled[t, i] = max(relatives[t, i] / high, LEAST_RELATIVE)
    return scaled


@kernel
def _compound(returns: Floats, growth: Floats, shares: Floats) -> None:
    """Turn each row's returns into the points' masses after it."""
    for t in range(len(returns)):
        for k in range(len(growth)):
            growth[k] *= returns[t, k]
            returns[t, k] = growth[k] * shares[k]


@kernel(allocates=True, reorder=True)
def _advance_by_rows(particles: Particles, relatives: Floats, fees: Floats, means: Floats) -> None:
    returns, worth, cost = np.empty(STRIP), np.empty(STRIP), np.empty(STRIP)
    for left in range(0, len(particles.shares), STRIP):
        growth, shares = particles.growth[left : left + STRIP], particles.shares[left : left + STRIP]
        _advance_strip(particles.points, left, growth, shares, relatives, fees, means, returns, worth, cost)


@jitable(reorder=True, inline=False)
def _advance_strip(
    points: Floats,
    left: int,
    growth: Floats,
    shares: Floats,
    relatives: Floats,
    fees: Floats,
    means: Floats,
    returns: Floats,
    worth: Floats,
    cost: Floats,
) -> None:
    width = len(growth)
    for t in range(len(relatives)):
        for i in range(len(fees)):
            x, held = relatives[t, i], points[i, left:]
            for k in range(width):
                returns[k] = x * held[k] + (returns[k] if i else 0.0)
        if fees[0]:
            _charge(returns[:width], relatives[t], points, left, fees, worth, cost)
        for k in range(width):
            growth[k] *= returns[k]
            returns[k] = growth[k] * shares[k]
        for i in range(len(fees) if len(means) else 0):
            total, held = 0.0, points[i, left:]
            for k in range(width):
                total += returns[k] * held[k]
            means[t, i] += total


@jitable(reorder=True)
def _charge(
    returns: Floats, relatives: Floats, points: Floats, left: int, fees: Floats, worth: Floats, cost: Floats
) -> None:
    """Turn a row's gross returns into net ones, by the equation of `net_growth`."""
    unsettled = len(returns)
    while unsettled:
        for k in range(len(returns)):
            worth[k] = cost[k] = 0.0
        for i in range(len(fees)):
            x, sold, bought, held = relatives[i], 1 - fees[i], 1 + fees[i], points[i, left:]
            for k in range(len(returns)):
                share = held[k] * (sold if x >= returns[k] else bought)
                worth[k] += share * x
                cost[k] += share
        unsettled = 0
        for k in range(len(returns)):
            before, returns[k] = returns[k], worth[k] / cost[k]
            unsettled += (before - returns[k]) * fees[0] > 1e-8 * before
