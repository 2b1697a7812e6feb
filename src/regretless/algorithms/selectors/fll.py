"""Follow the Lazy Leader: round each total up to a randomly shifted grid of spacing 1/η, and take the highest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.selectors.epochs import FixedRate, advance, restart, terms
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats


class Grid(NamedTuple):
    source: Stream
    shifts: Floats  # In units of 1/η.
    totals: Floats


@dataclass(frozen=True)
class FLL(FixedRate):
    """The paper's Follow the Lazy Leader, on a random grid.

    It draws p from [0, 1/η)ᵏ once, and leads with the highest pᵢ + ⌈η(Uᵢ − pᵢ)⌉/η, for total payoffs U.
    In expectation, regret is at most (k − 1)/(2(k + 1)η) + (η/2)ΣB‖u‖₁ and switches at most ηΣ‖u‖₁,
    for k experts whose payoffs u in a round have the spread B.

    Args:
        eta: The learning rate η, in units of 1/payoff. By default it restarts by the doubling trick.

    >>> import regretless as rl
    >>> print(rl.PEWR(selector=rl.FLL(eta=0.1)))
    pewr:selector=fll:eta=0.1

    Reference: Kalai and Vempala, "Efficient algorithms for online decision problems" (2005).
    """

    name = "fll"
    guarantee = "regret ≤ (k−1)/(2(k+1)η) + (η/2)ΣB‖u‖₁ and switches ≤ ηΣ‖u‖₁, in expectation"
    source = "Kalai and Vempala (2005)"

    def rule(self, experts: int, source: Stream) -> Grid:
        return Grid(source, np.zeros(experts), np.zeros(experts))

    def price(self, experts: int) -> float:
        return (experts - 1) / (2 * (experts + 1))


@restart.register(Grid)
def _restart(rule: Grid) -> int:
    leader = 0
    for i in range(len(rule.totals)):
        rule.shifts[i], rule.totals[i] = uniform(rule.source), 0.0
        if rule.shifts[i] > rule.shifts[leader]:
            leader = i
    return leader


@advance.register(Grid)
def _advance(rule: Grid, payoffs: Floats, eta: float, leader: int) -> int:
    best = -np.inf
    for i in range(len(payoffs)):
        rule.totals[i] += payoffs[i]
        score = rule.shifts[i] + np.ceil(eta * rule.totals[i] - rule.shifts[i])
        if score > best:
            best, leader = score, i
    return leader


@terms.register(Grid)
def _terms(rule: Grid, payoffs: Floats, spread: float) -> tuple[float, float]:
    size = 0.0
    for i in range(len(payoffs)):
        size += abs(payoffs[i])
    return spread * size / 2, size
