"""The loop of `allocate`: the prices move, the algorithm learns, the account trades."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.pace import Pace
from regretless.algorithms.portfolios import Block, Planner, Portfolio, Record, Row, Universe, learn
from regretless.algorithms.vectors import copy
from regretless.core.compiled import kernel
from regretless.core.state import Floats, Ints, compiled_for
from regretless.jobs.allocate.ledger import (
    Ledger,
    drift,
    drift_with_gaps,
    open_ledger,
    trade,
    trade_with_gaps,
)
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


class PlanState(NamedTuple):
    """Weights worked out beforehand, as an algorithm."""

    weights: Floats
    plan: Floats
    seen: int


@learn.register(PlanState)
def _learn(state: PlanState, row: Row) -> None:
    copy(state.plan[min(row.number - state.seen, len(state.plan)) - 1], state.weights)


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
    portfolio: Portfolio, account: Account, rows: Rows, record: Record, paces: Mapping[type, Pace]
) -> Account:
    """Run a block, and fill in `record`. `paces` has one for each type of algorithm."""
    first, moves, past, side = rows
    if not isinstance(portfolio, Planner):
        loop = compiled_for(account.algorithm, allocate_rows)
        loop = partial(loop, account.algorithm, account.ledger, first, moves, past, record)
        paces[type(portfolio)].run(loop, len(moves.regular), account.algorithm)
        return account

    opening = int(first == 0)
    inner, records = [], []
    for member, own in zip(members(portfolio), account.members, strict=True):
        filled = new_record(*record.weights.shape)
        inner.append(allocate_block(member, own, rows, filled, paces))
        records.append(Record(*(column[opening:] for column in filled)))
    block = Block(first + opening - 1, moves.relatives[opening:], past, records, side)
    state, plan = account.algorithm, block.relatives
    weights = np.array(state.weights)
    if len(block.relatives):
        state, plan = portfolio.plan(state, block)
    planned = PlanState(weights, np.ascontiguousarray(plan), block.seen)
    allocate_rows(planned, account.ledger, first, moves, past, record, 0, len(moves.regular))
    return Account(state, account.ledger, tuple(inner))


def replay(weights: Floats, moves: Moves, fee: float, risky: int) -> Record:
    """Return what asking for these weights earns in a new account. Their last row holds on."""
    rows, assets = moves.relatives.shape
    record, ledger = new_record(rows, assets), open_ledger(fee, risky, np.full(assets, 1 / assets))
    allocate_rows(
        PlanState(weights[0].copy(), weights, -1), ledger, 0, moves, moves.relatives[:0], record, 0, rows
    )
    return record


@kernel
def allocate_rows(
    state: Any, ledger: Ledger, first: int, moves: Moves, past: Floats, record: Record, start: int, stop: int
) -> None:
    """Run some of a block's rows. Where the block is cut changes no result."""
    for t in range(max(start, 0), stop):
        number = first + t
        relatives = moves.relatives[t]
        usual = t > 0 and moves.regular[t - 1] and moves.regular[t]
        if usual:
            drift(ledger, relatives)
        else:
            drift_with_gaps(ledger, relatives, moves.listed[t])
        if number > 0:
            learn(state, Row(number, relatives, ledger.holdings, moves.tradable[t], past[:number]))
        if usual:
            record.traded[t] = trade(ledger, state.weights)
        else:
            record.traded[t] = trade_with_gaps(ledger, state.weights, moves.tradable[t], moves.listed[t])
        record.log_wealth[t] = ledger.log_wealth[0]
        copy(ledger.weights, record.weights[t])
