"""Prices, with their gaps, turned into the complete market of relatives that portfolio algorithms see."""

from typing import NamedTuple

import numpy as np

from regretless.algorithms.margin import Margin
from regretless.algorithms.market import Market, observe
from regretless.algorithms.vectors import RUIN
from regretless.core.compiled import jitable, kernel
from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints

LARGEST_MOVE = 1e300  # Up or down. Beyond it, a relative or its reciprocal nears the end of a float's range.
YEAR = 365.25 * 86_400e9  # In ticks of a dated clock.


class Moves(NamedTuple):
    """Consecutive rows of a market."""

    relatives: Floats  # 1 while a price is missing; the whole move is booked when one appears.
    tradable: Flags
    listed: Flags
    regular: Flags  # For each row: every asset has a price.

    def before(self, row: int) -> "Moves":
        return Moves._make(part[:row] for part in self)


def reveal(market: Market, prices: Floats, clock: Ints, first: int = 0) -> Moves:
    """Take in rows of prices, from number `first` on. An asset of the market's beyond their columns is cash."""
    shape = len(prices), len(market.price)
    moves = Moves(
        np.empty(shape), np.ones(shape, np.bool_), np.ones(shape, np.bool_), np.ones(shape[0], np.bool_)
    )
    moves.relatives[:, : prices.shape[1]] = prices
    moves.relatives[:, prices.shape[1] :] = 1.0
    if (taken := reveal_in_place(market, np.array(clock, np.int64), moves)) < len(prices):
        raise out_of_range(first + taken)
    return moves


def out_of_range(row: int) -> InputError:
    return InputError(f"the move into row {row} is past the range of a float")


def on_margin(moves: Moves, margin: Margin, rates: Floats) -> Moves:
    """Return the same rows for the assets' copies."""
    tradable, listed = margin.repeated(moves.tradable), margin.repeated(moves.listed)
    return Moves(margin.relatives(moves.relatives, rates), tradable, listed, moves.regular)


def interest(rate: float, clock: Ints, last: int | None, dated: bool) -> Floats:
    """Return each row's rate of interest, for the time since the row before. `last` is that of the first's."""
    if not dated:
        return np.full(len(clock), rate)
    return np.expm1(np.diff(clock, prepend=clock[:1] if last is None else last) * (np.log1p(rate) / YEAR))


@kernel
def reveal_in_place(market: Market, clock: Ints, moves: Moves) -> int:
    """Overwrite the prices in `moves.relatives` with their relatives. Return how many rows were in range."""
    was_regular = False
    for t in range(len(clock)):
        row = moves.relatives[t]
        priced = leaps = 0
        for i in range(len(row)):
            now, then = row[i], market.price[i]
            priced += now > 0
            leaps += (now > 0) & (then > 0) & ((now > then * LARGEST_MOVE) | (then > now * LARGEST_MOVE))
        if leaps:
            return t
        moves.regular[t] = priced == len(row)
        if was_regular and moves.regular[t]:
            for i in range(len(row)):
                market.previous[i] = market.price[i]
                market.price[i] = row[i]
                market.priced_at[i] = clock[t]
                row[i] /= market.previous[i]
        else:
            _reveal_with_gaps(market, clock[t], row, moves.tradable[t], moves.listed[t])
        was_regular = moves.regular[t]
    return len(clock)


@jitable(inline=False)
def _reveal_with_gaps(market: Market, time: int, row: Floats, tradable: Flags, listed: Flags) -> None:
    fund, shares = 0.0, 0
    for i in range(len(row)):
        was_listed, was_tradable = market.listed[i], market.tradable[i]
        observe(market, i, time, row[i])
        tradable[i], listed[i] = market.tradable[i], market.listed[i]
        if not was_listed:
            row[i] = np.nan
        else:
            row[i] = market.price[i] / market.previous[i] if market.price[i] > 0 else RUIN
        if was_tradable:
            fund += row[i]
            shares += 1
    for i in range(len(row)):
        if np.isnan(row[i]):
            row[i] = fund / shares if shares else 1.0
