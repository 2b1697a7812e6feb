"""Buy and hold: divide the money among the assets of the first row, and then sit idle."""

from dataclasses import dataclass
from typing import NamedTuple

from regretless.algorithms.portfolios.base import Row, Universe, learn
from regretless.algorithms.portfolios.crp import Weighted
from regretless.algorithms.vectors import copy
from regretless.core.state import Floats


class HoldState(NamedTuple):
    weights: Floats


@dataclass(frozen=True)
class BuyAndHold(Weighted):
    """Buy once and never rebalance; even weights by default."""

    name = "bah"
    guarantee = "with even weights, within ln m of the best of m stocks in log wealth"

    def start(self, universe: Universe) -> HoldState:
        return HoldState(self.stand_in(universe))


@learn.register(HoldState)
def _learn(state: HoldState, row: Row) -> None:
    copy(row.holdings, state.weights)
