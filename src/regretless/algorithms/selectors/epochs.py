"""Selectors that need a fixed rate η, and the doubling trick that frees them of it.

Each promises regret ≤ price/η + η·Σa and switches ≤ η·Σb, with terms a and b that grow with a round's payoffs.
With no η given, an epoch ends when its Σ(a + charge·b) passes a budget. The next starts afresh, with four times
that sum as its budget and η = √(price/budget). Epochs depend on the payoffs alone, so their bounds add.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from regretless.algorithms.selectors.base import UNDRAWN, Rated, extremes, reveal
from regretless.core.compiled import generic
from regretless.core.random import Stream
from regretless.core.state import Floats, Ints, cell


class Epochs(NamedTuple):
    rule: Any
    price: float
    leader: Ints
    eta: Floats
    budget: Floats
    spent: Floats
    regret: Floats
    switches: Floats


@dataclass(frozen=True)
class FixedRate(Rated):
    def rule(self, experts: int, source: Stream) -> Any:
        raise NotImplementedError

    def price(self, experts: int) -> float:
        raise NotImplementedError

    def start(self, experts: int, source: Stream) -> Epochs:
        price = self.price(max(experts, 2))
        eta, budget = (math.inf, 0.0) if self.eta is None else (float(self.eta), math.inf)
        numbers = map(cell, (eta, budget, 0.0, price / eta, 0.0))
        return Epochs(self.rule(experts, source), price, cell(UNDRAWN), *numbers)

    def bounds(self, state: Epochs) -> tuple[float, float]:
        return float(state.regret[0]), float(state.switches[0])


@generic
def restart(rule: Any) -> int:
    """Forget the payoffs, draw new noise, and return the leader."""
    raise NotImplementedError


@generic
def advance(rule: Any, payoffs: Floats, eta: float, leader: int) -> int:
    """Take in a round and return the next leader."""
    raise NotImplementedError


@generic
def terms(rule: Any, payoffs: Floats, spread: float) -> tuple[float, float]:
    """Return a round's terms a and b."""
    raise NotImplementedError


@reveal.register(Epochs)
def _reveal(state: Epochs, payoffs: Floats, chase: float) -> None:
    low, high = extremes(payoffs)
    spread, eta = high - low, state.eta[0]
    fresh = state.leader[0] == UNDRAWN
    # Until the experts first differ there is no scale, and nothing to learn.
    if not fresh and (spread > 0 or eta < math.inf):
        a, b = terms(state.rule, payoffs, spread)
        state.regret[0] += min(eta * a, spread)
        state.switches[0] += min(eta * b, 1.0)
        state.spent[0] += a + chase * spread * b
        fresh = state.spent[0] > state.budget[0]
        if fresh:
            state.budget[0], state.spent[0] = 4 * state.spent[0], 0.0
            state.eta[0] = math.sqrt(state.price / state.budget[0])
            state.regret[0] += state.price / state.eta[0]
            state.switches[0] += 1.0
        else:
            state.leader[0] = advance(state.rule, payoffs, eta, state.leader[0])
    if fresh:
        state.leader[0] = restart(state.rule)
