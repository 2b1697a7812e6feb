"""Shrinking Dartboard: keep the leader with probability exp(−η·its shortfall), else draw from w ∝ exp(ηU)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.rules.exponential import decay, smallest
from regretless.algorithms.selectors.base import draw, extremes
from regretless.algorithms.selectors.epochs import FixedRate, advance, restart, terms
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats


class Board(NamedTuple):
    source: Stream
    weights: Floats
    losses: Floats


@dataclass(frozen=True)
class Dartboard(FixedRate):
    """Exponential weights, redrawn only when the leader falls short.

    After payoffs u, the leader l stays with probability exp(−η(max u − u(l))). Otherwise one is drawn from
    w ∝ exp(ηU), for total payoffs U. In expectation, regret is at most ln k/η + (η/8)ΣB² and switches at most
    ηΣB, for k experts and a spread B of each u.

    Args:
        eta: The learning rate η, in units of 1/payoff. By default it restarts by the doubling trick.

    >>> import regretless as rl
    >>> print(rl.PEWR(selector=rl.Dartboard(eta=0.1)))
    pewr:selector=dartboard:eta=0.1

    Reference: Geulen, Vöcking and Winkler, "Regret minimization for online buffering problems using the
    weighted majority algorithm" (2010).
    """

    name = "dartboard"
    guarantee = "regret ≤ ln k/η + (η/8)ΣB² and switches ≤ ηΣB, in expectation"
    source = "Geulen, Vöcking and Winkler (2010)"

    def rule(self, experts: int, source: Stream) -> Board:
        return Board(source, np.zeros(experts), np.zeros(experts))

    def price(self, experts: int) -> float:
        return math.log(experts)


@restart.register(Board)
def _restart(rule: Board) -> int:
    for i in range(len(rule.losses)):
        rule.losses[i] = 0.0
    return int(uniform(rule.source) * len(rule.losses))


@advance.register(Board)
def _advance(rule: Board, payoffs: Floats, eta: float, leader: int) -> int:
    _, best = extremes(payoffs)
    for i in range(len(payoffs)):
        rule.losses[i] += best - payoffs[i]
    if uniform(rule.source) < math.exp(eta * (payoffs[leader] - best)):
        return leader
    decay(rule.losses, smallest(rule.losses), eta, rule.weights)
    return draw(rule.weights, rule.source)


@terms.register(Board)
def _terms(rule: Board, payoffs: Floats, spread: float) -> tuple[float, float]:
    return spread**2 / 8, spread
