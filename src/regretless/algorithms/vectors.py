"""Room and arithmetic for steps, which cannot make arrays."""

import numpy as np

from regretless.core.compiled import jitable
from regretless.core.memory import require_memory
from regretless.core.state import Floats

HUGE = 1e100  # Ratios of prices stop here, so that their squares and sums stay finite.
RUIN = 1e-100  # Stands for a relative of 0, so that no algorithm divides by it. The ledger books 0.


def ring(rows: int, columns: int, fill: float) -> Floats:
    """Return room for a window whose length the user chose."""
    require_memory(8.0 * rows * columns, f"a window of {rows:,} rows")
    return np.full((rows, columns), fill)


@jitable(reorder=True)
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@jitable(reorder=True)
def normalise(weights: Floats) -> None:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    divide(weights, total)


@jitable
def divide(weights: Floats, total: float) -> None:
    """Normalise weights whose total is known."""
    scale = 1 / total
    for i in range(len(weights)):
        weights[i] *= scale


@jitable
def capped(ratio: float) -> float:
    return ratio if ratio < HUGE else HUGE


@jitable
def copy(source: Floats, target: Floats) -> None:
    for j in range(len(target)):
        target[j] = source[j]


@jitable(reorder=True)
def squared_distance(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += (left[j] - right[j]) ** 2
    return total


@jitable
def pull_back(origin: Floats, point: Floats, fraction: float) -> None:
    """Move `point` to that fraction of its way from `origin`."""
    for j in range(len(point)):
        point[j] = origin[j] + fraction * (point[j] - origin[j])
