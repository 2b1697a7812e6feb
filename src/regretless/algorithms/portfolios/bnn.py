"""Nearest neighbours: hold the best CRP over the rows that followed the windows closest to the latest.

Distance is Euclidean, and windows that tie with the furthest neighbour count too. Below 1, `neighbours`
is a share of the history, as in the paper.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.patterns import Patterns, back_matches, enlarged, measure, no_patterns
from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.core.compiled import jitable
from regretless.core.errors import positive, whole
from regretless.core.state import Floats


class BNNState(NamedTuple):
    weights: Floats
    patterns: Patterns
    heap: Floats
    neighbours: float


@dataclass(frozen=True)
class BNN(Portfolio):
    """Pattern matching: what did best after the windows nearest to the latest."""

    name = "bnn"
    source = "Györfi, Udina and Walk (2008)"
    remembers = True

    window: int = 5
    neighbours: float = 10

    def __post_init__(self) -> None:
        whole("bnn: window", self.window, 1, 1e6)
        if positive("bnn: neighbours", self.neighbours) > 1:
            whole("bnn: neighbours", self.neighbours, 1, 1e9)

    def start(self, universe: Universe) -> BNNState:
        patterns = no_patterns(int(self.window), universe.assets)
        return BNNState(universe.even(), patterns, np.zeros(0), float(self.neighbours))

    def enlarge(self, state: BNNState, rows: int) -> BNNState:
        return state._replace(patterns=enlarged(state.patterns, rows), heap=np.zeros(rows))


@learn.register(BNNState)
def _learn(state: BNNState, row: Row) -> None:
    weights, patterns, heap, neighbours = state
    distances, window = patterns.distances, len(patterns.pairs)
    measure(patterns.pairs, distances, row.past)
    wanted, count = int(neighbours if neighbours >= 1 else neighbours * row.number), 0
    if 0 < wanted <= row.number - window:
        reach = _largest_of_least(distances[window : row.number], heap[:wanted]) * (1 + 1e-9) + 1e-24
        for t in range(window, row.number):
            patterns.matches[count] = t
            count += distances[t] <= reach
    back_matches(patterns, count, row.past, weights)


@jitable(inline=False)
def _largest_of_least(values: Floats, heap: Floats) -> float:
    """Keep the least values in a heap whose root is their largest, and return that."""
    for place in range(len(heap)):
        heap[place] = np.inf
    for t in range(len(values)):
        if values[t] < heap[0]:
            place, child = 0, 1
            while child < len(heap):
                if child + 1 < len(heap) and heap[child + 1] > heap[child]:
                    child += 1
                if heap[child] <= values[t]:
                    break
                heap[place] = heap[child]
                place, child = child, 2 * child + 1
            heap[place] = values[t]
    return heap[0]
