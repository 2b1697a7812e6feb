"""`rl.AllocateLearner`: the run of `allocate`, a row at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.algorithms.market import Patience, open_market
from regretless.algorithms.portfolios import Planner
from regretless.core.compiled import bound
from regretless.core.state import Floats, compiled_for
from regretless.jobs.allocate.kernel import invest_stepwise, new_track
from regretless.jobs.allocate.relatives import reveal, reveal_in_place
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings
from regretless.live.learner import Learner, Rows


class AllocateRows(Rows):
    def __init__(self, run: AllocateRun) -> None:
        self.run, count = run, len(run.assets)
        self._clock, self._track = np.zeros(1, np.int64), new_track(1, count)
        moves = self._moves = reveal(open_market(count, Patience(0)), np.ones((1, count)), self._clock)
        _, market, past, (algorithm, ledger, _) = run.state
        self._reveal = bound(reveal_in_place, market, self._clock, moves)
        # A planner works in blocks, and one that remembers outgrows its arrays. Both go the batch's way.
        self._direct = not (run.remembers or isinstance(run.portfolio, Planner))
        if self._direct:
            loop = bound(
                compiled_for(algorithm, invest_stepwise), algorithm, ledger, 0, moves, past, self._track
            ).func
            self._invest = lambda number: loop(algorithm, ledger, number, moves, past, self._track)

    def step(self, prices: Floats, time: int) -> Floats:
        self._clock[0] = time
        if not self._direct:
            return self.run.feed(prices[None], self._clock).weights[0]
        row, rows = self._moves.relatives[0], self.run.state.rows
        row[: len(prices)], row[len(prices) :] = prices, 1.0
        self._reveal()
        self._invest(number := rows.item())
        rows[0] = number + 1
        return self._track.weights[0].copy()


class AllocateLearner(Learner):
    """`rl.allocate`, a row at a time. With `cash`, that is the last of `assets`, and needs no price."""

    def __init__(
        self,
        assets: int | Sequence[Any],
        algo: Any = "up",
        fee: float = 0.0,
        cash: bool = False,
        seed: int = 0,
        *,
        zero: str | None = None,
        delist_after: int | None = None,
    ) -> None:
        self._settings = AllocateSettings(algo, fee, cash, seed)
        super().__init__(assets, zero, delist_after)
        self.assets = self._rows.run.assets

    def _start(self, dated: bool) -> None:
        super()._start(dated)
        self._rows = AllocateRows(AllocateRun(self._settings, self._labels, self._patience))

    def step(self, prices: Any, time: Any = None) -> Floats:
        """Take in a row, and return the weights to hold, in the order of `assets`."""
        tick = self._take(prices, time)
        return self._rows.step(self._prices, tick)

    @property
    def log_wealth(self) -> float:
        return float(self._rows.run.state.investor.ledger.log_wealth[0])
