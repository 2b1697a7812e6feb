"""The loop of `allocate`: the prices move, the algorithm learns, the account trades."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.pace import Pace
from regretless.algorithms.portfolios import Block, Planner, Portfolio, Record, Row, Universe, learn
from regretless.algorithms.portfolios.plan import PlanState
from regretless.core.compiled import kernel
from regretless.core.state import Floats, Ints, is_plain
from regretless.jobs.allocate.ledger import Ledger, drift, open_ledger, trade
from regretless.jobs.allocate.relatives import Moves


class Account(NamedTuple):
    algorithm: Any
    ledger: Ledger
    members: tuple[Any, ...]  # An account for each of a planner's members.


class Rows(NamedTuple):
    """A block of rows, as every account of a run is shown it."""

    first: int  # Its first row's number. Row 0 has prices but no relatives.
    moves: Moves
    past: Floats
    side: Ints | None


def members(portfolio: Portfolio) -> tuple[Portfolio, ...]:
    return tuple(portfolio.members()) if isinstance(portfolio, Planner) else ()


def with_members(portfolio: Portfolio) -> list[Portfolio]:
    """Return the algorithm, its members, and theirs."""
    return [portfolio, *(each for member in members(portfolio) for each in with_members(member))]


def uses_hindsight(portfolio: Portfolio) -> bool:
    return any(each.hindsight for each in with_members(portfolio))


def open_account(portfolio: Portfolio, universe: Universe) -> Account:
    return Account(
        portfolio.start(universe if portfolio.hindsight else universe._replace(future=None)),
        open_ledger(universe.fee, universe.risky, portfolio.stand_in(universe)),
        tuple(open_account(member, universe) for member in members(portfolio)),
    )


def enlarge(portfolio: Portfolio, account: Account, rows: int) -> Account:
    return Account(
        portfolio.enlarge(account.algorithm, rows),
        account.ledger,
        tuple(enlarge(*pair, rows) for pair in zip(members(portfolio), account.members, strict=True)),
    )


def new_record(rows: int, assets: int) -> Record:
    return Record(np.empty((rows, assets)), np.empty(rows), np.empty(rows))


def allocate_block(
    portfolio: Portfolio,
    account: Account,
    rows: Rows,
    record: Record,
    paces: Mapping[type, Pace],
    progress: Callable[[float], None],
) -> Account:
    """Run a block, and fill in `record`. `paces` has one for each type of algorithm."""
    first, moves, past, side = rows
    state, ledger, count = account.algorithm, account.ledger, len(moves.regular)
    if not isinstance(portfolio, Planner):
        loop = partial(loop_for(state), state, ledger, first, moves, past, record)
        for done in paces[type(portfolio)].run(loop, count, state):
            progress(done / count)
        return account

    opening = int(first == 0)
    inner: list[Account] = []
    records = []

    def of_members(done: float) -> None:
        progress((len(inner) + done) / len(account.members))

    for member, own in zip(members(portfolio), account.members, strict=True):
        filled = new_record(*record.weights.shape)
        inner.append(allocate_block(member, own, rows, filled, paces, of_members))
        records.append(Record(*(column[opening:] for column in filled)))
    block = Block(first + opening - 1, moves.relatives[opening:], past, records, side, progress)
    weights, plan = np.array(state.weights), block.relatives
    if len(block.relatives):
        state, plan = portfolio.plan(state, block)
    planned = PlanState(weights, np.ascontiguousarray(plan), block.seen)
    allocate_rows(planned, ledger, first, moves, past, record, 0, count)
    progress(1.0)
    return Account(state, ledger, tuple(inner))


def replay(weights: Floats, moves: Moves, fee: float, risky: int) -> Record:
    """Return what asking for these weights earns in a new account. Their last row holds on."""
    rows, assets = moves.relatives.shape
    record, ledger = new_record(rows, assets), open_ledger(fee, risky, np.full(assets, 1 / assets))
    allocate_rows(
        PlanState(weights[0].copy(), weights, -1), ledger, 0, moves, moves.relatives[:0], record, 0, rows
    )
    return record


def loop_for(state: Any) -> Any:
    return allocate_rows if is_plain(state) else _allocate_in_python


def _loop(drift: Any, trade: Any) -> Any:
    def allocate_rows(
        state: Any,
        ledger: Ledger,
        first: int,
        moves: Moves,
        past: Floats,
        record: Record,
        start: int,
        stop: int,
    ) -> None:
        """Run some of a block's rows. Where the block is cut changes no result."""
        for t in range(max(start, 0), stop):  # Indices that cannot be negative need no test.
            drift(ledger, moves, t)
            number = first + t
            if number > 0:
                learn(
                    state, Row(number, moves.relatives[t], ledger.holdings, moves.tradable[t], past[:number])
                )
            trade(ledger, moves, t, state.weights, record)

    return allocate_rows


allocate_rows = kernel(_loop(drift, trade))
_allocate_in_python = _loop(
    kernel(drift), kernel(trade)
)  # Around a user's function, the ledger stays compiled.
