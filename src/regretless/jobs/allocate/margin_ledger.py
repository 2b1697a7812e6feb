"""An account on margin. It holds net exposures, and the rest of its wealth is money, which may be owed."""

import math
from typing import NamedTuple

import numpy as np

from regretless.algorithms.fees import after_fees
from regretless.algorithms.margin import Margin
from regretless.algorithms.portfolios import Record
from regretless.algorithms.vectors import RUIN
from regretless.core.compiled import jitable, kernel
from regretless.core.state import Floats, cell
from regretless.jobs.allocate.ledger import ROUNDING
from regretless.jobs.allocate.relatives import Moves


class MarginLedger(NamedTuple):
    fee: float
    leverage: float
    weights: Floats  # Exposures, over wealth. If cash is an asset it is the last, and has the rest.
    log_wealth: Floats
    sellable: Floats  # Scratch, without cash.
    target: Floats  # The same.


def open_margin_ledger(margin: Margin, fee: float) -> MarginLedger:
    weights, scratch = np.zeros(margin.risky + margin.cash), np.zeros(margin.risky)
    return MarginLedger(fee, margin.leverage, weights, cell(0.0), scratch, scratch.copy())


@kernel
def trade_on_margin(ledger: MarginLedger, moves: Moves, rates: Floats, asked: Floats, record: Record) -> None:
    """Book each row and trade to its exposures. An account whose wealth is gone is closed for good."""
    weights, risky = ledger.weights, len(ledger.target)
    for t in range(len(rates)):
        traded = 0.0
        if ledger.log_wealth[0] > -math.inf:
            _drift(ledger, moves, t, rates[t, 0], rates[t, 1])
        if ledger.log_wealth[0] > -math.inf:
            traded = _trade(ledger, moves, t, asked[t])
        alive, money = ledger.log_wealth[0] > -math.inf, 1.0
        for i in range(len(weights)):
            weights[i] = (weights[i] if i < risky else money) if alive else 0.0
            record.weights[t, i] = weights[i]
            money -= weights[i]
        record.log_wealth[t], record.traded[t] = ledger.log_wealth[0], traded


@jitable
def _drift(ledger: MarginLedger, moves: Moves, t: int, rate: float, borrow: float) -> None:
    weights, money, growth = ledger.weights, 1.0, 0.0
    for i in range(len(ledger.target)):
        money -= weights[i]
        growth += borrow * min(weights[i], 0.0)
        weights[i] *= moves.relatives[t, i] if moves.listed[t, i] or moves.relatives[t, i] > RUIN else 0.0
        growth += weights[i]
    if abs(money) > ROUNDING:
        growth += money * (1 + rate) if money < 0 else money
    for i in range(len(ledger.target)):
        weights[i] = weights[i] / growth if moves.listed[t, i] else 0.0
    ledger.log_wealth[0] += math.log(growth) if growth > 0 else -math.inf


@jitable
def _trade(ledger: MarginLedger, moves: Moves, t: int, asked: Floats) -> float:
    """An asset without a price keeps its value, and the others make room for it within the leverage."""
    weights, sellable, target = ledger.weights, ledger.sellable, ledger.target
    frozen = gross = traded = 0.0
    for i in range(len(target)):
        sellable[i], target[i] = (weights[i], asked[i]) if moves.tradable[t, i] else (0.0, 0.0)
        frozen += abs(weights[i] - sellable[i])
        gross += abs(target[i])
    kept = 1.0
    for attempt in range(20):  # The fee makes what is frozen a larger share of wealth, and so takes room too.
        room = max(ledger.leverage - frozen / kept, 0.0)
        if gross > room + ROUNDING:
            for i in range(len(target)):
                target[i] *= room / gross
            gross = room
        elif attempt:
            break
        kept = after_fees(1.0, sellable, target, ledger.fee, len(target))
        if kept <= 0:
            break
    for i in range(len(target)):
        traded += abs(sellable[i] - kept * target[i])
        weights[i] = target[i] if moves.tradable[t, i] else weights[i] / kept
    ledger.log_wealth[0] += math.log(kept) if kept > 0 else -math.inf
    return traded
