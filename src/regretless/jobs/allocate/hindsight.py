"""What can be known of a whole market once it is over. Each figure is worked out when first asked for."""

import math
from functools import cached_property

import numpy as np

from regretless.algorithms.market import open_market
from regretless.algorithms.portfolios.bah import BuyAndHold
from regretless.algorithms.portfolios.hindsight import best_crp
from regretless.core.state import Floats, Ints
from regretless.data import Prices
from regretless.jobs.allocate.kernel import replay
from regretless.jobs.allocate.ledger import open_ledger
from regretless.jobs.allocate.relatives import Moves, reveal
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings, with_cash

HIGHEST_FEE = 0.5


class Hindsight:
    """The benchmarks of one market. They pay the same fee as the algorithms."""

    def __init__(self, prices: Prices, fee: float, cash: bool) -> None:
        self.prices, self.fee, self.cash = prices, fee, cash
        self.assets = with_cash(prices.assets, cash)
        self._best: dict[int, float] = {}

    @cached_property
    def moves(self) -> Moves:
        return reveal(
            open_market(len(self.assets), self.prices.patience), self.prices.values, self.prices.clock
        )

    @property
    def relatives(self) -> Floats:
        return self.moves.relatives[1:]

    @property
    def ideal(self) -> bool:
        """Say whether the market is that of the theorems: no fees, and every price there."""
        return self.fee == 0 and bool(self.moves.regular.all())

    def best_log_wealth(self, rows: int, side: Ints | None = None) -> float:
        """Return the log wealth of the best CRP for the first `rows` rows, or of one for each state."""
        if side is not None:
            return self._best_by_state(rows, side[:rows])
        if rows not in self._best:  # Every algorithm of a comparison asks for the same rows.
            self._best[rows] = self._best_by_state(rows, np.zeros(rows, np.int64))
        return self._best[rows]

    def _best_by_state(self, rows: int, states: Ints) -> float:
        fees = np.where(np.arange(len(self.assets)) < len(self.prices.assets), self.fee, 0.0)
        relatives = self.relatives[: rows - 1]
        best = [best_crp(relatives[states[:-1] == state], fees)[0] for state in range(states.max() + 1)]
        return self._earned(np.array(best)[states], self.fee, rows)

    @property
    def best(self) -> float:
        return self.best_log_wealth(len(self.prices.index))

    def crp_log_wealth(self, weights: Floats) -> float:
        return self._earned(weights[None], self.fee)

    def break_even_fee(self, weights: Floats) -> float | None:
        """Return the fee at which these weights earn no more than buy and hold, or None if none does that."""
        from scipy.optimize import brentq

        def edge(fee: float) -> float:
            return self._earned(weights, fee) - self._earned(self._held, fee)

        if not (free := edge(0.0)) > 1e-9:
            return 0.0
        if math.isinf(free) or edge(HIGHEST_FEE) > 0:
            return None
        return float(brentq(edge, 0.0, HIGHEST_FEE, xtol=1e-12, rtol=1e-6))

    @cached_property
    def _held(self) -> Floats:
        run = AllocateRun(
            AllocateSettings(BuyAndHold(), cash=self.cash), self.prices.assets, self.prices.patience
        )
        return run.feed(self.prices.values, self.prices.clock).weights

    def _earned(self, weights: Floats, fee: float, rows: int | None = None) -> float:
        even = np.full(len(self.assets), 1 / len(self.assets))
        moves = Moves._make(part[:rows] for part in self.moves)
        return float(replay(weights, moves, open_ledger(fee, len(self.prices.assets), even)).log_wealth[-1])
