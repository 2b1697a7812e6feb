"""Projections onto the simplex of long-only, fully invested portfolios."""

import math
from typing import Any, NamedTuple

import numpy as np

from regretless.core.compiled import jitable
from regretless.core.memory import require_memory
from regretless.core.state import Floats, Ints


def as_weights(answer: Any, count: int) -> Floats | None:
    """Return what a user's code answered, or None unless it is so many weights, not negative, that sum to 1."""
    try:
        weights = np.asarray(answer, np.float64)
    except (TypeError, ValueError):
        return None
    is_fit = weights.shape == (count,) and weights.min() >= 0 and abs(weights.sum() - 1) <= 1e-6
    return weights if is_fit else None


@jitable(reorder=True, inline=False)
def project(point: Floats) -> None:
    """Move a point to the nearest portfolio.

    The result is max(point − level, 0). Newton's method finds the level from below, exactly, in a few
    passes and with no sort (Michelot, 1986).
    """
    top = point[0]
    for i in range(len(point)):
        top = point[i] if point[i] > top else top
    for i in range(len(point)):
        point[i] -= top  # However far the point is, the entries that matter are now between −1 and 0.
    level, before = -1.0, len(point) + 1
    while True:
        total, above = 0.0, 0
        for i in range(len(point)):
            total += point[i] if point[i] > level else 0.0
            above += point[i] > level
        if above >= before:
            break
        level, before = (total - 1) / above, above
    for i in range(len(point)):
        point[i] = point[i] - level if point[i] > level else 0.0


class Face(NamedTuple):
    """Scratch for `minimise_quadratic`: the assets that are free to move, and their Cholesky factor."""

    assets: Ints
    factor: Floats
    downhill: Floats
    level: Floats


def face(assets: int) -> Face:
    require_memory(16.0 * assets**2, f"optimising over {assets:,} assets")
    return Face(np.zeros(assets, np.int64), np.zeros((assets, assets)), np.zeros(assets), np.zeros(assets))


@jitable(reorder=True, inline=False)
def minimise_quadratic(matrix: Floats, slope: Floats, weights: Floats, count: int, face: Face) -> None:
    """Move a portfolio of the first `count` assets by the d that minimises slope·d + ½dᵀ·matrix·d.

    With slope = matrix·(weights − y), this projects y in the norm of the positive definite matrix.
    It is an active-set method, so it takes one solve if the same assets stay held. `slope` is used up.
    """
    assets, factor, downhill, level = face
    size, scale = 0, 0.0
    for i in range(count):
        scale = max(scale, abs(slope[i]))
        if weights[i] > 0:
            _free(matrix, assets, factor, size, i)
            size += 1
    for _ in range(10 * count):  # Rounding could make it cycle.
        price = _solve(slope, assets, factor, size, downhill, level)
        reach, blocked = 1.0, -1
        for a in range(size):
            if weights[assets[a]] + reach * downhill[a] < 0:
                reach, blocked = -weights[assets[a]] / downhill[a], a
        for a in range(size):
            i, move = assets[a], reach * downhill[a]
            weights[i] = 0.0 if a == blocked else max(weights[i] + move, 0.0)
            for j in range(count):
                slope[j] += move * matrix[i, j]
        if blocked >= 0:
            size -= 1
            _fix(assets, factor, size, blocked)
            continue
        cheapest, price = -1, price - 1e-13 * scale
        for a in range(size):
            price = min(price, slope[assets[a]])
        for i in range(count):
            if slope[i] < price:
                cheapest, price = i, slope[i]
        if cheapest < 0:
            break
        _free(matrix, assets, factor, size, cheapest)
        size += 1
    total = 0.0
    for i in range(count):
        total += weights[i]
    for i in range(count):
        weights[i] /= total


@jitable(reorder=True, inline=False)
def _free(matrix: Floats, assets: Ints, factor: Floats, size: int, asset: int) -> None:
    """Add an asset's row to the factor."""
    assets[size] = asset
    for a in range(size + 1):
        rest = matrix[asset, assets[a]]
        for b in range(a):
            rest -= factor[size, b] * factor[a, b]
        if a < size:
            factor[size, a] = rest / factor[a, a]
        else:
            factor[a, a] = math.sqrt(max(rest, 1e-15 * matrix[asset, asset]))


@jitable(inline=False)
def _fix(assets: Ints, factor: Floats, size: int, place: int) -> None:
    """Take a row out of the factor, leaving `size`, and rotate the rest back into a triangle."""
    for a in range(place, size):
        assets[a] = assets[a + 1]
        for b in range(a + 2):
            factor[a, b] = factor[a + 1, b]
    for a in range(place, size):
        length = math.sqrt(factor[a, a] * factor[a, a] + factor[a, a + 1] * factor[a, a + 1])
        cos, sin = factor[a, a] / length, factor[a, a + 1] / length
        for b in range(a, size):
            left, right = factor[b, a], factor[b, a + 1]
            factor[b, a], factor[b, a + 1] = cos * left + sin * right, cos * right - sin * left


@jitable(reorder=True)
def _solve(slope: Floats, assets: Ints, factor: Floats, size: int, downhill: Floats, level: Floats) -> float:
    """Set `downhill` to the best move among the free assets, and return the slope that they then share."""
    along, across = 0.0, 0.0
    for a in range(size):
        tilt, one = slope[assets[a]], 1.0
        for b in range(a):
            tilt -= factor[a, b] * downhill[b]
            one -= factor[a, b] * level[b]
        downhill[a], level[a] = tilt / factor[a, a], one / factor[a, a]
        along += downhill[a] * level[a]
        across += level[a] * level[a]
    price = along / across
    for a in range(size):
        downhill[a] = price * level[a] - downhill[a] if size > 1 else 0.0
    for done in range(size):
        a = size - 1 - done
        move = downhill[a] = downhill[a] / factor[a, a]
        for b in range(a):
            downhill[b] -= factor[a, b] * move
    return price
