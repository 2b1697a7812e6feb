"""A portfolio algorithm at work on named assets. Backtests, studies, learners and books all drive this run."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.margin import Margin
from regretless.algorithms.market import Patience, exhaust_patience, open_market
from regretless.algorithms.pace import Pace, slices
from regretless.algorithms.portfolios import Future, Planner, Record, Universe, as_portfolio
from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints, aligned, cell
from regretless.data import Prices, by_asset
from regretless.jobs.allocate.kernel import (
    Rows,
    allocate_block,
    enlarge,
    new_record,
    open_account,
    uses_hindsight,
    with_members,
)
from regretless.jobs.allocate.ledger import ROUNDING, Ledger
from regretless.jobs.allocate.margin_ledger import MarginLedger, open_margin_ledger, trade_on_margin
from regretless.jobs.allocate.relatives import accrued, on_margin, out_of_range, reveal
from regretless.jobs.allocate.settings import CASH, AllocateSettings, with_cash
from regretless.jobs.allocate.state import AllocateState, OneRow

__all__ = ["AllocateRun", "AllocateSettings", "uses_hindsight"]

BLOCK_CELLS = 2**16  # A block's relatives stay in the processor's cache.
BLOCK_ROWS = 8192


class AllocateRun:
    """Takes rows of prices in any pieces. All that changes is `state`, which may be stored and put back."""

    def __init__(
        self,
        settings: AllocateSettings,
        assets: Any,
        patience: Patience,
        future: Future | None = None,
        *,
        dated: bool = False,
        states: int = 1,
    ) -> None:
        """Without the `future`, hindsight is refused. `states` is how many values side information takes.

        `dated` says that the clock is in nanoseconds, so that interest is for a year and not for a row.
        """
        self.settings, self.dated, self.risky = settings, dated, len(assets)
        self.portfolio = as_portfolio(settings.algo)
        self.assets = with_cash(assets, settings.cash)
        self.margin = margin = settings.margin(self.risky)
        self.remembers = any(each.remembers for each in with_members(self.portfolio))
        if future is None and uses_hindsight(self.portfolio):
            raise InputError(f"{self.portfolio} uses hindsight, so it cannot take rows as they come")
        risky = self.risky * (len(margin.sizes) if margin else 1)
        count, lined_up = risky + settings.cash, partial(_line_up, self.assets, margin)
        universe = Universe(count, risky, settings.fee, settings.seed, lined_up, future, states, margin)
        self.state = AllocateState(
            cell(0),
            open_market(len(self.assets), patience),
            np.empty((0, count)),
            open_account(self.portfolio, universe),
            (open_margin_ledger(margin, settings.fee), cell(0)) if margin else None,
        )
        self._paces: dict[type, Pace] = defaultdict(Pace)
        self._one_row: OneRow | None = None

    @classmethod
    def on(cls, prices: Prices, settings: AllocateSettings, states: int = 1) -> "AllocateRun":
        """Open a run for a table's assets and kind of time. Hindsight sees that table. No row is fed yet."""
        if prices.points:
            raise InputError(
                'allocate needs prices or returns. With kind="points" or kind="pnl" an asset has no value, '
                "so wealth cannot be shared among them; use follow"
            )
        future = None
        if len(prices.index) and uses_hindsight(as_portfolio(settings.algo)):
            market = open_market(len(prices.assets) + settings.cash, prices.patience)
            rates = accrued(settings.margin(len(prices.assets)), prices.clock, None, prices.dated)
            future = Future(reveal(market, prices.values, prices.clock).relatives[1:], rates[1:])
        return cls(settings, prices.assets, prices.patience, future, dated=prices.dated, states=states)

    def feed(
        self,
        prices: Floats,
        clock: Ints,
        side: Ints | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Record:
        """Take in new rows, and return the account after each.

        `side` has the state of every row since the first. `progress` is told how many new rows are done.
        """
        record = new_record(len(prices), len(self.assets))
        self._make_room(self.rows + len(prices) - 1)

        def of_block(done: float) -> None:
            if progress:
                progress(part.start + done * len(clock[part]))

        for part in slices(len(prices), max(1, min(BLOCK_ROWS, BLOCK_CELLS // self.state.past.shape[1]))):
            own = Record(record.weights[part], record.log_wealth[part], record.traded[part])
            self._feed_block(prices[part], clock[part], side, own, of_block)
        return record

    def step(self, prices: Floats, time: int) -> Floats:
        """Take in one row, and return the weights to hold. Prices that are refused change nothing."""
        if self.margin or isinstance(self.portfolio, Planner):  # These work in blocks.
            return self.feed(prices[None], np.array([time])).weights[0]
        if self.remembers:
            self._make_room(self.rows)
        if self._one_row is None or self._one_row.state is not self.state:
            self._one_row = OneRow(self.state, self.risky, self.remembers)
        return self._one_row(prices, time)

    def has_seen(self, time: int) -> bool:
        """Say whether the prices of the row at this time were taken in."""
        return bool((self.state.market.priced_at == time).any())

    def rebase(self, asset: int, factor: float) -> None:
        """Multiply an asset's last price, as a split or a dividend does, without any gain or loss."""
        self.state.market.price[asset] *= factor
        self.state.market.previous[asset] *= factor

    def retire(self, asset: int) -> None:
        """Have the next row that does not price an asset settle it."""
        exhaust_patience(self.state.market, asset)

    def hold(self, values: Any, prices: Floats) -> float:
        """Replace the weights by those that the next row's `prices` turn into `values`. Return their sum.

        `values` is money by `holdable`, in any form that `by_asset` takes.
        """
        values = by_asset(values, self.holdable, "holdings", np.nan)
        if self.margin and np.isnan(values[self.holdable.get_loc(CASH)]):
            raise InputError(f"holdings: on margin, give {CASH} too, which is negative if it is borrowed")
        values = np.nan_to_num(values)
        for j in np.flatnonzero(values[: self.risky if self.margin else None]):
            if values[j] < 0 and not self.settings.short:
                raise InputError(f"holdings: {self.assets[j]} is negative, and this portfolio is never short")
            if not self.listed[j]:
                raise InputError(f"holdings: {self.assets[j]} is held, but is unlisted")
        earlier, moved = values.copy(), np.flatnonzero(prices > 0)
        earlier[moved] *= self.state.market.price[moved] / prices[moved]
        if self.margin and min(values.sum(), earlier.sum()) <= 0:
            raise InputError("holdings: the debts leave no wealth to allocate")
        self.resume(earlier[: len(self.assets)] / (earlier.sum() or 1.0), self.log_wealth)
        return float(values.sum())

    def resume(self, weights: Floats, log_wealth: float) -> None:
        """Take over a real account, as after a replay of its history. What was learnt stays."""
        self._ledger.weights[:], self._ledger.log_wealth[0] = weights, log_wealth
        if self.margin:
            self.state.account.ledger.weights[:] = self.margin.spread(weights)

    @property
    def rows(self) -> int:
        return int(self.state.rows[0])

    @property
    def weights(self) -> Floats:
        """What is held after the last row's trade. On margin, net exposures."""
        return self._ledger.weights.copy()

    @property
    def idle(self) -> float:
        """The share of wealth in none of `assets`. It is negative if money is borrowed."""
        return idle if abs(idle := 1 - float(self._ledger.weights.sum())) > ROUNDING else 0.0

    @property
    def log_wealth(self) -> float:
        return float(self._ledger.log_wealth[0])

    @property
    def prices(self) -> Floats:
        """Each asset's last known price, or 0 before its first."""
        return self.state.market.price.copy()

    @property
    def previous_prices(self) -> Floats:
        return self.state.market.previous.copy()

    @property
    def listed(self) -> Flags:
        return self.state.market.listed.copy()

    @property
    def holdable(self) -> pd.Index:
        """The labels of `hold`'s values: the assets, and on margin always cash too."""
        return with_cash(self.assets, bool(self.margin) and not self.settings.cash)

    def findings(self) -> dict[str, Any]:
        return self.portfolio.findings(self.state.account.algorithm)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_one_row": None}  # A copy binds its own buffers.

    @property
    def _ledger(self) -> Ledger | MarginLedger:
        return self.state.margin[0] if self.state.margin else self.state.account.ledger

    def _feed_block(
        self,
        prices: Floats,
        clock: Ints,
        side: Ints | None,
        record: Record,
        progress: Callable[[float], None],
    ) -> None:
        state, first = self.state, self.rows
        moves = seen = reveal(state.market, prices, clock, first, scratch=record.weights)
        own = record
        if self.margin and state.margin:
            ledger, last = state.margin
            rates = accrued(self.margin, clock, last[0] if first else None, self.dated)
            last[0] = clock[-1]
            seen, own = on_margin(moves, self.margin, rates), new_record(len(prices), state.past.shape[1])
        state.rows[0] += len(prices)
        past = state.past[: self.rows - 1]
        if self.remembers:
            past[max(first - 1, 0) :] = seen.relatives[int(first == 0) :]
        rows = Rows(first, seen, past, side)
        account = allocate_block(self.portfolio, state.account, rows, own, self._paces, progress)
        if account is not state.account:
            self.state = state._replace(account=account)
        if self.margin:
            trade_on_margin(ledger, moves, rates, self.margin.net(own.weights), record)
        if not own.log_wealth[-1] < np.inf:
            raise out_of_range(first + int(np.argmin(own.log_wealth < np.inf)))

    def _make_room(self, rows: int) -> None:
        state = self.state
        if self.remembers and rows > len(state.past):
            past = aligned(max(rows, 2 * len(state.past)), state.past.shape[1])
            past[: len(state.past)] = state.past
            self.state = state._replace(past=past, account=enlarge(self.portfolio, state.account, len(past)))


def _line_up(assets: pd.Index, margin: Margin | None, value: Any, name: str) -> Floats:
    """Return a user's weights in the algorithm's order. On margin they are net exposures."""
    weights = by_asset(value, assets, name, default=0.0)
    return margin.spread_exactly(weights, name) if margin else weights
