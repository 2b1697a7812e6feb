"""Prices, with their gaps, turned into the complete market of relatives that portfolio algorithms see."""

from typing import NamedTuple

import numpy as np

from regretless.algorithms.market import Market, observe
from regretless.core.compiled import jitable, kernel
from regretless.core.state import Flags, Floats, Ints

RUIN = 1e-100  # Stands for a relative of 0, so that no algorithm divides by it. The ledger books 0.


class Moves(NamedTuple):
    """Consecutive rows of a market."""

    relatives: Floats  # 1 while a price is missing; the whole move is booked when one appears.
    tradable: Flags
    listed: Flags
    regular: Flags  # For each row: every asset has a price.


def reveal(market: Market, prices: Floats, clock: Ints) -> Moves:
    """Take in rows of prices. An asset of the market's beyond their columns is cash."""
    shape = len(prices), len(market.price)
    moves = Moves(
        np.empty(shape), np.ones(shape, np.bool_), np.ones(shape, np.bool_), np.ones(shape[0], np.bool_)
    )
    moves.relatives[:, : prices.shape[1]] = prices
    moves.relatives[:, prices.shape[1] :] = 1.0
    reveal_in_place(market, np.array(clock, np.int64), moves)
    return moves


@kernel
def reveal_in_place(market: Market, clock: Ints, moves: Moves) -> None:
    """Overwrite the prices in `moves.relatives` with their relatives."""
    was_regular = False
    for t in range(len(clock)):
        row = moves.relatives[t]
        priced = 0
        for i in range(len(row)):
            priced += row[i] > 0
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
