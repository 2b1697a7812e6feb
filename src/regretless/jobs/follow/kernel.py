"""The loop of `follow`, for a backtest, a study and a live step alike.

On each row: mark every holder to the new prices, bring the risk up to date, move the strategies within the
limits, let each follower learn and choose, and move its book within the same limits. Only then is the next row read.
"""

import math
from typing import Any, NamedTuple

from regretless.algorithms.followers import Experts, aim, learn, selected
from regretless.algorithms.market import Market, observe
from regretless.algorithms.strategies import Style
from regretless.algorithms.vectors import copy
from regretless.core.compiled import assume, generic, jitable, kernel
from regretless.core.state import Floats, Ints
from regretless.jobs.follow.accounts import BORROW, Accounts, fill, mark, order, settle
from regretless.limits.enforcement import (
    OUTSIDE,
    SLOWED,
    UNMEASURED,
    enforce,
    fill_risk_limit,
    move_or_wait,
)
from regretless.limits.norms import Limits, pace, variance
from regretless.limits.risk import Risk, assess

DIRECTION, MOVE = int(Style.DIRECTION), int(Style.MOVE)

# The columns of `Desk.counts`. OUTCOME and LEADER are of the latest row.
OUTCOME, LEADER, LIMITED, CHASING, OVER_LIMIT, SWITCHES, TRADED_ROWS, COUNTS = range(8)


class Desk(NamedTuple):
    """Holders are the strategies, then the books, then (if they are wanted) the strategies without limits."""

    strategies: int
    pair: bool | None  # True for two assets, else None: a type of its own, so a loop of its own.
    plain: Any  # For the paper's desk (a pair, two strategies, fixed risk, no costs), a 0 for each book; else None.
    step: float  # What a follower takes to be its longest move.
    market: Market
    risk: Risk
    limits: Limits
    sizes: Any
    accounts: Accounts
    styles: Ints  # This and the next three have a row for each strategy and each book.
    wishes: Floats
    counts: Ints
    pursuit_costs: Floats
    time: Ints
    work: Floats  # Rows: a position being decided, an unlimited one, and the caps of those: −∞ and ∞.
    highest: Floats  # Each asset's highest price, then the largest squared slope of a row's payoff.


class Followers(NamedTuple):
    """Followers, as a chain, since their states differ in type."""

    first: Any
    rest: Any


class Log(NamedTuple):
    """A row for each row of prices, of the first book."""

    positions: Floats
    pnl: Floats  # The book's, then each strategy's.
    usage: Any  # The squared shares of the risk limit and of the trade limit in use.
    leaders: Any
    outcomes: Any


@kernel
def trade(desk: Desk, crew: Followers, clock: Ints, prices: Floats, targets: Floats, log: Log | None) -> None:
    """Take in rows. `targets` is (rows, strategies, assets), NaN to carry on; it is left holding what was held."""
    strategies, accounts = desk.strategies, desk.accounts
    if desk.pair is not None:
        _assume_pair(desk, prices, targets)
    _assume_plain(desk.plain, desk)
    for t in range(len(clock)):
        slot = _open_row(desk, clock[t], prices[t])
        for holder in range(len(desk.styles)):
            if holder < strategies:
                for j in range(prices.shape[1]):
                    if not math.isnan(targets[t, holder, j]):
                        desk.wishes[holder, j] = targets[t, holder, j]
                desk.counts[holder, OUTCOME] = 0
            elif holder == strategies:
                moves, payoffs = accounts.moves[:strategies], accounts.payoffs[:strategies]
                _consult(
                    crew, desk, Experts(accounts.planned[:strategies], moves, payoffs, desk.step), holder
                )
            _decide(desk, holder, slot)
        if log is not None:
            _record(desk, log, t, targets[t])


@jitable
def _assume_pair(desk: Desk, prices: Floats, targets: Floats) -> None:
    """Tell the compiler the length of the loops over assets, so that it unrolls them."""
    accounts, limits = desk.accounts, desk.limits
    for table in (
        prices,
        desk.work,
        desk.wishes,
        accounts.planned,
        accounts.held,
        accounts.moves,
        limits.covariance,
    ):
        assume(table.shape[1] == 2)
    for vector in (desk.market.price, limits.price, desk.sizes.goal):
        assume(len(vector) == 2)
    assume(targets.shape[2] == 2)


@jitable
def _assume_plain(books: tuple[int, ...] | None, desk: Desk) -> None:
    """Let the compiler drop what the paper's desk never does. Its experiment runs millions of rows."""
    if books is None:
        return
    assume(desk.strategies == 2)
    assume(len(desk.styles) == 2 + len(books))
    assume(desk.counts.shape[1] == COUNTS)
    assume(desk.accounts.delay == 0)
    assume(not desk.accounts.costly)
    assume(not desk.risk.rolling)
    assume(not desk.limits.per_gross[0] > 0)


@jitable
def _open_row(desk: Desk, time: int, prices: Floats) -> int:
    """Mark to the new prices and fill what is due. Return this row's slot among the pending orders."""
    market, accounts, limits = desk.market, desk.accounts, desk.limits
    row = desk.risk.rows[0]
    ticks, desk.time[0] = time - desk.time[0] if row else 0, time
    slope = 0.0
    for j in range(len(prices)):
        observe(market, j, time, prices[j])
        desk.highest[j] = max(desk.highest[j], market.price[j])
        borrow = accounts.rates[BORROW, j] * market.previous[j] * ticks
        slope += (abs(market.price[j] - market.previous[j]) + borrow) ** 2
    if row > desk.risk.warmup:
        desk.highest[len(prices)] = max(desk.highest[len(prices)], slope)
    for holder in range(len(accounts.pnl)):
        mark(accounts, market, holder, ticks)
    assess(desk.risk, limits, market.previous, market.tradable, market.listed)
    if not limits.all_free[0]:
        for j in range(len(prices)):
            if not market.listed[j]:
                settle(accounts, j)
    if not accounts.delay:
        return 0
    for holder in range(len(accounts.pnl)):
        low, high = (limits.low, limits.high) if holder < len(desk.styles) else (desk.work[2], desk.work[3])
        fill(accounts, market, holder, row % accounts.delay, low, high)
    return row % accounts.delay


@generic
def _consult(crew: Any, desk: Desk, experts: Experts, holder: int) -> None:
    """Let each follower learn the last round and make its wish."""


@_consult.register(type(None))
def _consult_nobody(crew: None, desk: Desk, experts: Experts, holder: int) -> None:
    pass


@_consult.register(Followers)
def _consult_each(crew: Followers, desk: Desk, experts: Experts, holder: int) -> None:
    follower, counts, earned = crew.first, desk.counts[holder], desk.accounts.payoffs[holder]
    if desk.risk.rows[0] > 1:
        desk.pursuit_costs[holder] += selected(follower, experts.payoffs) - earned
    learn(follower, experts, earned)
    chasing = aim(follower, experts, desk.accounts.planned[holder], desk.wishes[holder])
    counts[SWITCHES] += follower.leader[0] != counts[LEADER] and counts[TRADED_ROWS] > 0
    counts[LEADER], counts[OUTCOME] = follower.leader[0], SLOWED if chasing else 0
    _consult(crew.rest, desk, experts, holder + 1)


@jitable
def _decide(desk: Desk, holder: int, slot: int) -> None:
    """Bring a holder's wish within the limits, and order it."""
    limits, accounts, style = desk.limits, desk.accounts, desk.styles[holder]
    position, wish, counts = accounts.planned[holder], desk.work[0], desk.counts[holder]
    copy(desk.wishes[holder], wish)
    risk = fill_risk_limit(limits, wish) if style == DIRECTION else UNMEASURED

    twin = holder + len(desk.styles)
    if holder < desk.strategies and twin < len(accounts.pnl):
        for j in range(len(wish)):
            before = accounts.planned[twin, j]
            desk.work[1, j] = (before + wish[j] if style == MOVE else wish[j]) if limits.free[j] else before
        order(accounts, desk.market, twin, slot, desk.work[1])

    outcome = counts[OUTCOME]
    if style == MOVE:
        for j in range(len(wish)):
            wish[j] += position[j]
    if style >= MOVE:
        outcome |= move_or_wait(limits, position, wish)
    if style < MOVE or not (limits.steady[0] and limits.all_free[0]):
        outcome |= enforce(desk.sizes, limits, position, wish, risk)
    order(accounts, desk.market, holder, slot, wish)

    counts[OUTCOME] = outcome
    if desk.risk.rows[0] > desk.risk.warmup:
        counts[TRADED_ROWS] += 1
        counts[LIMITED] += outcome != 0
        counts[CHASING] += outcome & SLOWED != 0
        counts[OVER_LIMIT] += outcome & OUTSIDE != 0


@jitable
def _record(desk: Desk, log: Log, t: int, held: Floats) -> None:
    book, accounts, limits = desk.strategies, desk.accounts, desk.limits
    log.pnl[t, 0] = accounts.pnl[book]
    for i in range(book):
        log.pnl[t, i + 1] = accounts.pnl[i]
        copy(accounts.held[i], held[i])
    before = desk.work[0]
    for j in range(len(before)):
        log.positions[t, j] = accounts.held[book, j]
        before[j] = accounts.planned[book, j] - accounts.moves[book, j]
    log.usage[t, 0] = abs(variance(limits.covariance, accounts.planned[book])) * limits.per_variance[0]
    log.usage[t, 1] = pace(limits, before, accounts.planned[book])
    log.leaders[t], log.outcomes[t] = desk.counts[book, LEADER], desk.counts[book, OUTCOME]
