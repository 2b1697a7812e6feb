"""FLL*: the leader is argmax U + z with Laplace noise z, which absorbs a round's payoffs whenever it can."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.selectors.epochs import FixedRate, advance, restart, terms
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats


class Laplace(NamedTuple):
    source: Stream
    noise: Floats  # Noise and totals are in units of 1/η.
    totals: Floats


@dataclass(frozen=True)
class FLLStar(FixedRate):
    """Follow the Lazy Leader with Laplace noise, whose regret grows as ln k.

    The highest Uᵢ + zᵢ leads, for total payoffs U and Laplace noise z of scale 1/η. After payoffs u, z becomes
    z − u with probability min(1, exp(−η(‖z − u‖₁ − ‖z‖₁))), and otherwise −z. In expectation, regret is at most
    (1 + ln(k/2))/η + (η/4)ΣB² and switches at most (η/2)Σ‖u‖₂, for k experts and a spread B of each u.

    Args:
        eta: The learning rate η, in units of 1/payoff. By default it restarts by the doubling trick.

    >>> import regretless as rl
    >>> print(rl.PEWR(selector=rl.FLLStar(eta=0.1)))
    pewr:selector=fll-star:eta=0.1

    Reference: Kalai and Vempala, "Efficient algorithms for online decision problems" (2005).
    """

    name = "fll-star"
    guarantee = "regret ≤ (1 + ln(k/2))/η + (η/4)ΣB² and switches ≤ (η/2)Σ‖u‖₂, in expectation"
    source = "Kalai and Vempala (2005)"

    def rule(self, experts: int, source: Stream) -> Laplace:
        return Laplace(source, np.zeros(experts), np.zeros(experts))

    def price(self, experts: int) -> float:
        return 1 + math.log(experts / 2)


@restart.register(Laplace)
def _restart(rule: Laplace) -> int:
    leader = 0
    for i in range(len(rule.totals)):
        size = -math.log1p(-uniform(rule.source))
        rule.noise[i], rule.totals[i] = size if uniform(rule.source) < 0.5 else -size, 0.0
        if rule.noise[i] > rule.noise[leader]:
            leader = i
    return leader


@advance.register(Laplace)
def _advance(rule: Laplace, payoffs: Floats, eta: float, leader: int) -> int:
    growth = 0.0
    for i in range(len(payoffs)):
        rule.totals[i] += eta * payoffs[i]
        growth += abs(rule.noise[i] - eta * payoffs[i]) - abs(rule.noise[i])
    if growth <= 0 or uniform(rule.source) < math.exp(-growth):
        for i in range(len(payoffs)):
            rule.noise[i] -= eta * payoffs[i]
        return leader
    best = -math.inf
    for i in range(len(payoffs)):
        rule.noise[i] = -rule.noise[i]
        if rule.totals[i] + rule.noise[i] > best:
            best, leader = rule.totals[i] + rule.noise[i], i
    return leader


@terms.register(Laplace)
def _terms(rule: Laplace, payoffs: Floats, spread: float) -> tuple[float, float]:
    size = 0.0
    for i in range(len(payoffs)):
        size += payoffs[i] ** 2
    return spread**2 / 4, math.sqrt(size) / 2
