"""The loop of sequential investment: the prices move, the algorithm learns, the account trades."""

from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.portfolios import Block, Planner, Portfolio, Row, Setting, Track, learn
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


class Investor(NamedTuple):
    algorithm: Any
    ledger: Ledger
    members: tuple[Any, ...]  # An investor for each of a planner's members.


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


def lineage(portfolio: Portfolio) -> list[Portfolio]:
    """Return the algorithm, its members, and theirs."""
    return [portfolio, *(each for member in members(portfolio) for each in lineage(member))]


def open_investor(portfolio: Portfolio, setting: Setting) -> Investor:
    return Investor(
        portfolio.start(setting if portfolio.hindsight else setting._replace(future=None)),
        open_ledger(setting.fee, setting.risky, portfolio.stand_in(setting)),
        tuple(open_investor(member, setting) for member in members(portfolio)),
    )


def enlarge(portfolio: Portfolio, investor: Investor, rows: int) -> Investor:
    return Investor(
        portfolio.enlarge(investor.algorithm, rows),
        investor.ledger,
        tuple(enlarge(*pair, rows) for pair in zip(members(portfolio), investor.members, strict=True)),
    )


def new_track(rows: int, assets: int) -> Track:
    return Track(np.empty((rows, assets)), np.empty(rows), np.empty(rows))


def invest(
    portfolio: Portfolio,
    investor: Investor,
    first: int,
    moves: Moves,
    past: Floats,
    side: Ints | None,
    track: Track,
) -> Investor:
    """Run the rows from number `first` on, and fill in `track`. Row 0 has prices but no relatives."""
    if not isinstance(portfolio, Planner):
        compiled_for(investor.algorithm, invest_stepwise)(
            investor.algorithm, investor.ledger, first, moves, past, track
        )
        return investor

    opening = int(first == 0)
    inner, tracks = [], []
    for member, account in zip(members(portfolio), investor.members, strict=True):
        own = new_track(*track.weights.shape)
        inner.append(invest(member, account, first, moves, past, side, own))
        tracks.append(Track(*(column[opening:] for column in own)))
    block = Block(first + opening - 1, moves.relatives[opening:], past, tracks, side)
    state, plan = investor.algorithm, block.relatives
    weights = np.array(state.weights)
    if len(block.relatives):
        state, plan = portfolio.plan(state, block)
    invest_stepwise(
        PlanState(weights, np.ascontiguousarray(plan), block.seen), investor.ledger, first, moves, past, track
    )
    return Investor(state, investor.ledger, tuple(inner))


def replay(weights: Floats, moves: Moves, ledger: Ledger) -> Track:
    """Return what asking for these weights earns in a new account. Their last row holds on."""
    track = new_track(*moves.relatives.shape)
    invest_stepwise(PlanState(weights[0].copy(), weights, -1), ledger, 0, moves, moves.relatives[:0], track)
    return track


@kernel
def invest_stepwise(state: Any, ledger: Ledger, first: int, moves: Moves, past: Floats, track: Track) -> None:
    for t in range(len(moves.regular)):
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
            track.traded[t] = trade(ledger, state.weights)
        else:
            track.traded[t] = trade_with_gaps(ledger, state.weights, moves.tradable[t], moves.listed[t])
        track.log_wealth[t] = ledger.log_wealth[0]
        copy(ledger.weights, track.weights[t])
