"""All that changes in a run of `allocate`, and the quick way to give it a single row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from regretless.algorithms.market import Market, Patience, open_market
from regretless.core.compiled import bound
from regretless.core.state import Floats, Ints, compiled_for
from regretless.jobs.allocate.kernel import Account, allocate_rows, new_record
from regretless.jobs.allocate.margin_ledger import MarginLedger
from regretless.jobs.allocate.relatives import out_of_range, reveal, reveal_in_place


class AllocateState(NamedTuple):
    rows: Ints
    market: Market
    past: Floats  # The first `rows` − 1 are the relatives so far, if the algorithm remembers them.
    account: Account  # On margin it is on paper, and holds the copies.
    margin: tuple[MarginLedger, Ints] | None  # The real account then, and the time of its last row.


class OneRow:
    """The batch's kernels, bound to a state and to buffers of one row, which spares most of a call's cost."""

    def __init__(self, state: AllocateState) -> None:
        self.state, count, (algorithm, ledger, _) = state, len(state.market.price), state.account
        self.clock, self.record = np.zeros(1, np.int64), new_record(1, count)
        moves = reveal(open_market(count, Patience(0)), np.ones((1, count)), self.clock)
        self.row, self.reveal = moves.relatives[0], bound(reveal_in_place, state.market, self.clock, moves)
        self.rest = moves, state.past, self.record, 0, 1
        loop = bound(compiled_for(algorithm, allocate_rows), algorithm, ledger, 0, *self.rest).func
        self.allocate = partial(loop, algorithm, ledger)

    def __call__(self, prices: Floats, time: int) -> Floats:
        number, self.clock[0] = self.state.rows.item(), time
        self.row[: len(prices)], self.row[len(prices) :] = prices, 1.0
        if not self.reveal():
            raise out_of_range(number)
        self.allocate(number, *self.rest)
        self.state.rows[0] = number + 1
        if not self.record.log_wealth.item() < np.inf:
            raise out_of_range(number)
        return self.record.weights[0].copy()
