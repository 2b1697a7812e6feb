"""Soft-Bayes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.vectors import dot
from regretless.core.state import Floats


class SoftBayesState(NamedTuple):
    weights: Floats
    first_rate: float


@dataclass(frozen=True)
class SoftBayes(Portfolio):
    """Soft-Bayes: a cheap step whose guarantee survives crashes, with nothing to tune.

    The weights move the share η of the way from b to their drift, bᵢ·xᵢ/(b·x). With m assets, the rate on row
    t is η = √(ln m/(2mt)). As it falls to η′, the share 1 − η′/η returns to even weights, which keeps the
    bound at every horizon. It needs no limit on the size of the moves.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [30, 10]], rl.SoftBayes())
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.574, 0.426]

    Reference: Orseau, Lattimore and Legg (2017), "Soft-Bayes: prod for mixtures of experts with log-loss".
    """

    name = "soft-bayes"
    guarantee = "regret ≤ 2√(2(T+1)·m·ln m) + (m/2 + ln m)·ln(T+1) + ln m"
    source = "Orseau, Lattimore and Legg (2017)"

    def start(self, universe: Universe) -> SoftBayesState:
        return SoftBayesState(universe.even(), math.sqrt(math.log(universe.assets) / (2 * universe.assets)))

    def bound(self, relatives: Floats) -> float:
        periods, assets = relatives.shape
        log_m, rows = math.log(assets), periods + 1
        return 2 * math.sqrt(2 * rows * assets * log_m) + (assets / 2 + log_m) * math.log(rows) + log_m


@learn.register(SoftBayesState)
def _learn(state: SoftBayesState, row: Row) -> None:
    weights = state.weights
    eta = state.first_rate / math.sqrt(row.number)
    kept = math.sqrt(row.number / (row.number + 1))
    pull, even = eta / dot(weights, row.relatives), (1 - kept) / len(weights)
    for i in range(len(weights)):
        weights[i] = kept * weights[i] * (1 - eta + pull * row.relatives[i]) + even
