"""One account, in weights and log wealth. Each row it drifts with the prices, and then trades."""

import math
from typing import NamedTuple

import numpy as np

from regretless.algorithms.fees import after_fees
from regretless.algorithms.portfolios import Record
from regretless.algorithms.vectors import RUIN, copy
from regretless.core.compiled import by_reference, jitable
from regretless.core.state import Flags, Floats, cell
from regretless.jobs.allocate.relatives import Moves

ROUNDING = 1e-13  # Less idle money than this is none, and must not outlive a bankruptcy.


@by_reference
class Ledger(NamedTuple):
    fee: float
    risky: int
    stand_in: Floats  # The proportions in which weight that is asked for unlisted assets goes to the others.
    weights: Floats  # They sum to less than 1 only while nothing can be bought. The rest lies idle.
    log_wealth: Floats
    holdings: Floats  # The drifted weights as algorithms see them: shares of what is invested.
    sellable: Floats  # Scratch.
    target: Floats  # Scratch.


def open_ledger(fee: float, risky: int, stand_in: Floats) -> Ledger:
    weights, holdings, sellable, target = (np.zeros(len(stand_in)) for _ in range(4))
    return Ledger(fee, risky, stand_in, weights, cell(0.0), holdings, sellable, target)


@jitable
def drift(ledger: Ledger, moves: Moves, t: int) -> None:
    """Book a row's moves."""
    if _is_usual(moves, t):
        _drift(ledger, moves.relatives[t])
    else:
        _drift_with_gaps(ledger, moves.relatives[t], moves.listed[t])


@jitable
def trade(ledger: Ledger, moves: Moves, t: int, asked: Floats, record: Record) -> None:
    """After `drift`, trade to the weights asked for, and record the row."""
    if _is_usual(moves, t):
        record.traded[t] = _trade(ledger, asked, record.weights[t])
    else:
        record.traded[t] = _trade_with_gaps(ledger, asked, moves.tradable[t], moves.listed[t])
        copy(ledger.weights, record.weights[t])
    record.log_wealth[t] = ledger.log_wealth[0]


@jitable
def _is_usual(moves: Moves, t: int) -> bool:
    """Say whether the money is known to be all invested, and no asset leaves."""
    return t > 0 and moves.regular[t - 1] and moves.regular[t]


@jitable(reorder=True)
def _drift(ledger: Ledger, relatives: Floats) -> None:
    growth = 0.0
    for i in range(len(relatives)):
        growth += ledger.weights[i] * relatives[i]
    scale = 1 / growth
    for i in range(len(relatives)):
        ledger.holdings[i] = ledger.weights[i] * relatives[i] * scale
    ledger.log_wealth[0] += math.log(growth)


@jitable(reorder=True)
def _trade(ledger: Ledger, asked: Floats, recorded: Floats) -> float:
    """Return the value traded, as a fraction of wealth."""
    total = 0.0
    for i in range(len(asked)):
        total += asked[i]
    scale = 1 / total
    for i in range(len(asked)):
        ledger.weights[i] = recorded[i] = asked[i] * scale
    kept = 1.0
    if ledger.fee > 0:
        kept = after_fees(1.0, ledger.holdings, ledger.weights, ledger.fee, ledger.risky)
        ledger.log_wealth[0] += math.log(kept)
    traded = 0.0
    for i in range(ledger.risky):
        traded += abs(ledger.holdings[i] - kept * ledger.weights[i])
    return traded


@jitable(inline=False)
def _drift_with_gaps(ledger: Ledger, relatives: Floats, listed: Flags) -> None:
    """The assets that the row delists are settled."""
    weights = ledger.weights
    idle, growth, invested = 1.0, 0.0, 0.0
    for i in range(len(weights)):
        idle -= weights[i]
        weights[i] *= relatives[i] if listed[i] or relatives[i] > RUIN else 0.0
        growth += weights[i]
        if not listed[i]:
            weights[i] = 0.0
        invested += weights[i]
    if idle > ROUNDING:
        growth += idle
    ledger.log_wealth[0] += math.log(growth) if growth > 0 else -math.inf
    for i in range(len(weights)):
        ledger.holdings[i] = weights[i] / invested if invested > 0 else 0.0
        weights[i] = weights[i] / growth if invested > 0 else 0.0


@jitable(inline=False)
def _trade_with_gaps(ledger: Ledger, asked: Floats, tradable: Flags, listed: Flags) -> float:
    """Trade the assets that have a price. The others keep their value."""
    weights, sellable, target = ledger.weights, ledger.sellable, ledger.target
    frozen = unplaced = standing = 0.0
    for i in range(len(weights)):
        sellable[i] = weights[i] if tradable[i] else 0.0
        frozen += weights[i] - sellable[i]
        unplaced += 0.0 if listed[i] else asked[i]
        standing += ledger.stand_in[i] if tradable[i] else 0.0

    # The first of these that names a tradable asset: what is asked, what is held, the stand-in, all alike.
    total = 0.0
    for choice in range(4):
        for i in range(len(weights)):
            share = ledger.stand_in[i] / standing if standing > 0 else 0.0
            target[i] = (asked[i] + unplaced * share, sellable[i], share, 1.0)[choice] if tradable[i] else 0.0
            total += target[i]
        if total != 0:
            break
    else:
        return 0.0

    for i in range(len(weights)):
        target[i] /= total
    spent = after_fees(max(0.0, 1 - frozen), sellable, target, ledger.fee, ledger.risky)
    ledger.log_wealth[0] += math.log(frozen + spent)
    traded = 0.0
    for i in range(len(weights)):
        if i < ledger.risky:
            traded += abs(sellable[i] - spent * target[i])
        weights[i] = (spent * target[i] if tradable[i] else weights[i]) / (frozen + spent)
    return traded
