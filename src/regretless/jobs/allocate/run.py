"""A portfolio algorithm at work on named assets."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.algorithms.market import Market, Patience, open_market
from regretless.algorithms.portfolios import Portfolio, Setting, Track, as_portfolio
from regretless.core.errors import InputError, number, whole
from regretless.core.state import Floats, Ints, cell
from regretless.data import by_asset
from regretless.jobs.allocate.kernel import Investor, enlarge, invest, lineage, new_track, open_investor
from regretless.jobs.allocate.relatives import reveal

CASH = "cash"
BLOCK_CELLS = 2**16  # A block's relatives stay in the processor's cache.
BLOCK_ROWS = 2048  # Slow algorithms still report progress, and stop on Ctrl-C.


@dataclasses.dataclass(frozen=True)
class AllocateSettings:
    """A run's settings. With `algo` as text they are JSON."""

    algo: Any
    fee: float = 0.0
    cash: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if number("fee", self.fee, 0) >= 1:
            raise InputError(
                f"fee is a fraction of the value traded (0.001 is 10 bp), so below 1, not {self.fee}"
            )
        whole("seed", self.seed)


class AllocateState(NamedTuple):
    rows: Ints
    market: Market
    past: Floats  # The first `rows` − 1 are the relatives so far, if the algorithm remembers them.
    investor: Investor


class AllocateRun:
    """Takes rows of prices in any pieces. All that changes is `state`, which `feed` may replace."""

    def __init__(
        self,
        settings: AllocateSettings,
        assets: Any,
        patience: Patience,
        future: Floats | None = None,
        states: int = 1,
    ) -> None:
        """`future` is every row of relatives, without which hindsight is refused.

        `states` is how many values the side information takes.
        """
        self.settings = settings
        self.portfolio = as_portfolio(settings.algo)
        self.assets = with_cash(assets, settings.cash)
        self.remembers = any(each.remembers for each in lineage(self.portfolio))
        if future is None and uses_hindsight(self.portfolio):
            raise InputError(f"{self.portfolio} uses hindsight, so it cannot take rows as they come")
        count = len(self.assets)
        self.setting = Setting(
            count,
            len(assets),
            float(settings.fee),
            int(settings.seed),
            lambda value, name: by_asset(value, self.assets, name, default=0.0),
            future,
            states,
        )
        self.state = AllocateState(
            cell(0),
            open_market(count, patience),
            np.empty((0, count)),
            open_investor(self.portfolio, self.setting),
        )

    def feed(
        self,
        prices: Floats,
        clock: Ints,
        side: Ints | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Track:
        """Take in new rows, and return the account after each.

        `side` has the state of every row since the first. `progress` is told how many new rows are done.
        """
        track = new_track(len(prices), len(self.assets))
        size = max(1, min(BLOCK_ROWS, BLOCK_CELLS // len(self.assets)))
        self._make_room(int(self.state.rows[0]) + len(prices) - 1)
        for start in range(0, len(prices), size):
            part = slice(start, start + size)
            rows, market, past, investor = self.state
            first = int(rows[0])
            moves = reveal(market, prices[part], clock[part])
            rows[0] += len(moves.regular)
            known = past[: rows[0] - 1]
            if self.remembers:
                known[max(first - 1, 0) :] = moves.relatives[int(first == 0) :]
            filled = Track(track.weights[part], track.log_wealth[part], track.traded[part])
            investor = invest(self.portfolio, investor, first, moves, known, side, filled)
            self.state = AllocateState(rows, market, past, investor)
            if not filled.log_wealth[-1] < np.inf:
                row = first + int(np.argmin(filled.log_wealth < np.inf))
                raise InputError(f"{self.portfolio}: the move into row {row} is past the range of a float")
            if progress:
                progress(start + len(moves.regular))
        return track

    def findings(self) -> dict[str, Any]:
        return self.portfolio.findings(self.state.investor.algorithm)

    def _make_room(self, rows: int) -> None:
        state = self.state
        if self.remembers and rows > len(state.past):
            past = np.zeros((max(rows, 2 * len(state.past)), len(self.assets)))
            past[: len(state.past)] = state.past
            self.state = state._replace(
                past=past, investor=enlarge(self.portfolio, state.investor, len(past))
            )


def uses_hindsight(portfolio: Portfolio) -> bool:
    return any(each.hindsight for each in lineage(portfolio))


def with_cash(assets: Any, cash: bool) -> pd.Index:
    if not cash:
        return assets if isinstance(assets, pd.Index) else pd.Index(assets)
    if CASH in assets:
        raise InputError(
            f"the prices already have a column named {CASH!r}: rename it, or leave out the cash option"
        )
    return pd.Index([*assets, CASH])
