"""What `follow`'s loop writes down on each row."""

import math
from typing import Any, NamedTuple

from regretless.algorithms.followers import weigh
from regretless.algorithms.vectors import copy
from regretless.core.compiled import by_reference, generic, jitable
from regretless.core.state import Floats
from regretless.jobs.follow.desk import LEADER, OUTCOME, SCRATCH, Desk, Followers
from regretless.jobs.follow.mandate import STATED, Mandate
from regretless.limits.covariance import own_variance, variance
from regretless.limits.enforcement import CLIPPED
from regretless.limits.norms import Limits, pace
from regretless.limits.risk import surprise


@by_reference
class Record(NamedTuple):
    """A row for each row of prices, of the first book."""

    positions: Floats
    pnl: Floats  # This and the next are running totals: the book's, then each strategy's.
    costs: Floats
    weights: Floats
    scale: Floats  # What the volatility target multiplied the weights by, less 1.
    capital: Floats  # In force at the end of the row, or 0.
    usage: Any  # The squared shares of the risk limit and of the trade limit in use.
    leaders: Any
    outcomes: Any


class Earnings(NamedTuple):
    """The only record of a run with several books."""

    pnl: Floats  # Running totals, (rows, books).


@generic
def note(record: Any, desk: Desk, followers: Followers, t: int, held: Floats) -> None:
    """Write row `t` of a record. A Record also leaves in `held` what each strategy holds."""


@note.register(Earnings)
def _note_earnings(record: Earnings, desk: Desk, followers: Followers, t: int, held: Floats) -> None:
    for book in range(record.pnl.shape[1]):
        record.pnl[t, book] = desk.accounts.pnl[desk.strategies + book]


@note.register(Record)
def _note_all(record: Record, desk: Desk, followers: Followers, t: int, held: Floats) -> None:
    if followers.idle:  # A recorded run has its follower and a baseline, one of them idle.
        weigh(followers.rest.first, record.weights[t])
    else:
        weigh(followers.first, record.weights[t])
    _note_book(record, desk, desk.mandate, t, held)


@jitable
def _note_book(record: Record, desk: Desk, mandate: Mandate | None, t: int, held: Floats) -> None:
    """What a run has no use for stays zero, and its memory untouched."""
    book, accounts, limits = desk.strategies, desk.accounts, desk.limits
    record.pnl[t, 0] = accounts.pnl[book]
    for i in range(book):
        record.pnl[t, i + 1] = accounts.pnl[i]
        copy(accounts.held[i], held[i])
    if accounts.costly:
        for i in range(book + 1):
            paid = 0.0
            for cost in accounts.paid[i]:
                paid += cost
            record.costs[t, i + 1 if i < book else 0] = paid
    sized = 1.0
    if mandate is not None:
        sized, capital = mandate.scale[book], mandate.capital[STATED]
        if mandate.compound:
            capital = 0.0 if mandate.ruined_at[book] >= 0 else capital + accounts.pnl[book]
        record.capital[t] = capital
    scale = sized * desk.survey.scale[0]
    if scale != 1:
        if desk.counts[book, OUTCOME] & CLIPPED:
            scale *= _share_held(limits, accounts.planned[book], desk.targets[book], sized)
        record.scale[t] = scale - 1
    before = desk.work[SCRATCH]
    for j in range(len(before)):
        record.positions[t, j] = accounts.held[book, j]
        before[j] = accounts.planned[book, j] - accounts.moves[book, j]
    risk = abs(variance(limits.covariance, accounts.planned[book])) * surprise(desk.risk, book)
    record.usage[t, 0] = risk * limits.per_variance[0]
    record.usage[t, 1] = pace(limits, before, accounts.planned[book])
    record.leaders[t], record.outcomes[t] = desk.counts[book, LEADER], desk.counts[book, OUTCOME]


@jitable
def _share_held(limits: Limits, position: Floats, goal: Floats, sized: float) -> float:
    """Return how much of a sized goal the limits left, by each asset's risk, or by its price if that is unknown."""
    held = asked = 0.0
    for j in range(len(goal)):
        unit = math.sqrt(own_variance(limits.covariance, j)) or abs(limits.price[j]) * limits.open[j]
        held, asked = held + unit * abs(position[j]), asked + unit * sized * abs(goal[j])
    return held / asked if held < asked else 1.0
