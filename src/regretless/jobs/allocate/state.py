"""All that changes in a run of `allocate`, and the quick way to give it a single row."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from regretless.algorithms.market import Market
from regretless.core.compiled import bound
from regretless.core.state import Floats, Ints
from regretless.jobs.allocate.kernel import Account, loop_for, new_record
from regretless.jobs.allocate.margin_ledger import MarginLedger
from regretless.jobs.allocate.relatives import new_moves, out_of_range, reveal_rows


class AllocateState(NamedTuple):
    rows: Ints
    market: Market
    past: Floats  # The first `rows` − 1 are the relatives so far, if the algorithm remembers them.
    account: Account  # On margin it is on paper, and holds the copies.
    margin: tuple[MarginLedger, Ints] | None  # The real account then, and the time of its last row.


class OneRow:
    """The batch's kernels, bound to a state and to buffers of one row, which spares most of a call's cost."""

    def __init__(self, state: AllocateState, risky: int, remembers: bool) -> None:
        self.state, self.remembers = state, remembers
        count, (algorithm, ledger, _) = len(state.market.price), state.account
        prices, moves, record = np.ones((1, count)), new_moves(1, count), new_record(1, count)
        self.prices, self.clock, self.relatives = prices[0, :risky], np.zeros(1, np.int64), moves.relatives[0]
        self.weights, self.log_wealth = record.weights[0], record.log_wealth
        self.reveal = bound(reveal_rows, state.market, prices, self.clock, moves)
        self.rest = moves, state.past, record, 0, 1
        self.allocate = partial(
            bound(loop_for(algorithm), algorithm, ledger, 0, *self.rest).func, algorithm, ledger
        )

    def __call__(self, prices: Floats, time: int) -> Floats:
        number, self.prices[:], self.clock[0] = self.state.rows.item(), prices, time
        if not self.reveal():
            raise out_of_range(number)
        if self.remembers and number:
            self.state.past[number - 1] = self.relatives
        self.allocate(number, *self.rest)
        self.state.rows[0] = number + 1
        if not self.log_wealth.item() < math.inf:
            raise out_of_range(number)
        return self.weights.copy()
