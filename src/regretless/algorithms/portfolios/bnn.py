"""Nearest neighbours, and their mixture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.patterns import Patterns, back_matches, enlarged, measure, no_patterns
from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.portfolios.mix import Mixing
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
    """Pattern matching: what did best after the windows nearest to the latest.

    Each past window of relatives is measured against the latest by Euclidean distance. The weights maximise Σ
    ln(b·x) over the rows that followed the nearest. Windows that tie with the furthest neighbour count too,
    and with too few windows the weights are even. This is one of the paper's experts; `BNNMixture` holds a
    grid of them.

    Parameters:
        window: The rows in a window.
        neighbours: How many count. Below 1, it is a share of the history, as in the paper.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [20, 10]] * 10, rl.BNN(window=1, neighbours=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.0, 1.0]

    Reference: Györfi, Udina and Walk (2008), "Nonparametric nearest neighbor based empirical portfolio
    selection strategies".
    """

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


@dataclass(frozen=True)
class BNNMixture(Mixing):
    """Nearest neighbours over a grid of windows and shares, weighted by wealth, as in the OLPS toolbox.

    There is a member for each window from 1 up, and each of some shares of the history, evenly spaced from
    0.02 to 0.52. Without fees, the wealth is the mean of theirs. The toolbox adds one more member, the best
    CRP so far, whose wealth it never updates; that one is left out here.

    Parameters:
        window: The longest window.
        shares: How many shares of neighbours there are.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [20, 10]] * 10, rl.BNNMixture(window=1, shares=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.167, 0.833]

    Reference: Györfi, Udina and Walk (2008), "Nonparametric nearest neighbor based empirical portfolio
    selection strategies".
    """

    name = "bnn-mix"
    source = BNN.source

    window: int = 5
    shares: int = 10

    def __post_init__(self) -> None:
        whole("bnn-mix: window", self.window, 1, 30)
        whole("bnn-mix: shares", self.shares, 2, 30)

    def members(self) -> list[Portfolio]:
        shares = [round(0.02 + 0.5 * k / (self.shares - 1), 12) for k in range(int(self.shares))]
        return [BNN(window + 1, share) for window in range(int(self.window)) for share in shares]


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
