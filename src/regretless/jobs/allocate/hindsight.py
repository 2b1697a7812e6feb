"""What can be known of a whole market once it is over. Each figure is worked out when first asked for."""

import math
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd

from regretless.algorithms.margin import Margin
from regretless.algorithms.market import open_market
from regretless.algorithms.portfolios import Future, Record
from regretless.algorithms.portfolios.bah import BuyAndHold
from regretless.algorithms.portfolios.hindsight import best_crp
from regretless.core.state import Floats, Ints
from regretless.data import Prices
from regretless.jobs.allocate.kernel import new_record, replay
from regretless.jobs.allocate.margin_ledger import open_margin_ledger, trade_on_margin
from regretless.jobs.allocate.relatives import Moves, accrued, on_margin, reveal
from regretless.jobs.allocate.run import AllocateRun
from regretless.jobs.allocate.settings import AllocateSettings, with_cash

HIGHEST_FEE = 0.5


@dataclass(eq=False, repr=False)
class Hindsight:
    """The benchmarks of one market. They pay the algorithms' fee, and the best CRP may use their margin."""

    prices: Prices
    fee: float
    cash: bool
    rate: float
    margin: Margin | None
    disturbed: bool = False  # The account did not always hold what its algorithm asked for.
    _best: dict[int, float] = field(default_factory=dict)

    @classmethod
    def of(cls, prices: Prices, settings: AllocateSettings, disturbed: bool = False) -> "Hindsight":
        margin = settings.margin(len(prices.assets))
        return cls(prices, settings.fee, settings.cash, settings.rate, margin, disturbed)

    @cached_property
    def assets(self) -> pd.Index:
        return with_cash(self.prices.assets, self.cash)

    @cached_property
    def moves(self) -> Moves:
        market = open_market(len(self.assets), self.prices.patience)
        return reveal(market, self.prices.values, self.prices.clock)

    @cached_property
    def seen(self) -> Moves:
        """The market as algorithms see it: on margin, that of the copies."""
        return on_margin(self.moves, self.margin, self._rates) if self.margin else self.moves

    @property
    def relatives(self) -> Floats:
        return self.seen.relatives[1:]

    @cached_property
    def ideal(self) -> bool:
        """Say whether the market is that of the theorems: no fees, every price there, and no copy wiped out."""
        plain = self.fee == 0 and not self.disturbed and bool(self.moves.regular.all())
        return plain and (not self.margin or self.margin.is_exact(self.relatives))

    @property
    def best(self) -> float:
        return self.best_log_wealth(len(self.prices.index))

    def best_log_wealth(self, rows: int, side: Ints | None = None) -> float:
        """Return the log wealth of the best CRP for the first `rows` rows, or of one for each state."""
        if side is not None:
            return self._best_by_state(rows, side[:rows])
        if rows not in self._best:  # Every algorithm of a comparison asks for the same rows.
            self._best[rows] = self._best_by_state(rows, np.zeros(rows, np.int64))
        return self._best[rows]

    def crp_log_wealth(self, weights: Floats) -> float:
        return float(self._plainly(weights[None], self.fee).log_wealth[-1])

    @cached_property
    def baseline(self) -> Record:
        """Buy and hold, in even weights and without margin."""
        run = AllocateRun.on(self.prices, AllocateSettings(BuyAndHold(), self.fee, self.cash))
        return run.feed(self.prices.values, self.prices.clock)

    def break_even_fee(self, weights: Floats) -> float | None:
        """Return the fee at which these weights earn no more than the baseline, or None if none does that."""
        from scipy.optimize import brentq

        earn = self._on_margin if self.margin else self._plainly
        highest = HIGHEST_FEE / (self.margin.leverage if self.margin else 1)

        @cache  # The search asks again for the ends of its range.
        def edge(fee: float) -> float:
            ours, held = earn(weights, fee), self._plainly(self.baseline.weights, fee)
            return max(float(ours.log_wealth[-1]) - float(held.log_wealth[-1]), -1e6)  # Ruin has no log.

        if not (free := edge(0.0)) > 1e-9:
            return 0.0
        if math.isinf(free) or edge(highest) > 0:
            return None
        return float(brentq(edge, 0.0, highest, xtol=1e-12, rtol=1e-6))

    @cached_property
    def _rates(self) -> Floats:
        return accrued(self.margin, self.prices.clock, None, self.prices.dated)

    def _best_by_state(self, rows: int, states: Ints) -> float:
        count = self.seen.relatives.shape[1]
        fees = np.where(np.arange(count) < count - self.cash, self.fee, 0.0)
        whole = self.moves.relatives[1:rows], self._rates[1:rows]
        parts = [states[:-1] == state for state in range(states.max() + 1)] if states.any() else [slice(None)]
        best = [best_crp(Future(*(each[part] for each in whole)), fees, self.margin)[0] for part in parts]
        weights = np.array(best)[states if states.any() else [0]]
        record = replay(weights, self.seen.before(rows), self.fee, count - self.cash)
        if self.margin:
            record = self._on_margin(self.margin.net(record.weights), self.fee)
        return float(record.log_wealth[-1])

    def _plainly(self, weights: Floats, fee: float) -> Record:
        return replay(weights, self.moves, fee, len(self.prices.assets))

    def _on_margin(self, exposures: Floats, fee: float) -> Record:
        assert self.margin
        rows, ledger = len(exposures), open_margin_ledger(self.margin, fee)
        record = new_record(rows, len(self.assets))
        trade_on_margin(ledger, self.moves.before(rows), self._rates[:rows], exposures, record)
        return record
