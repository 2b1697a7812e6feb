"""Hedge, maximally coupled: the leader has the law w, and switches with the least probability, ½‖w′ − w‖₁.

With no η the weights are AdaHedge's, and the expected cost of switching counts toward what it has suffered.
So the rate falls until switching and selecting cost about the same, and never depends on a draw.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.rules import Rule, update
from regretless.algorithms.rules.adahedge import AdaHedge
from regretless.algorithms.rules.ewa import EWA
from regretless.algorithms.selectors.base import UNDRAWN, Rated, draw, extremes, reveal
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats, Ints, cell


class Coupling(NamedTuple):
    rule: Any
    charged: bool
    source: Stream
    leader: Ints
    losses: Floats
    before: Floats
    moved: Floats  # The probability that the last round switched.
    switches: Floats


@dataclass(frozen=True)
class Hedge(Rated):
    """Exponential weights with the fewest switches; tunes itself without eta.

    The weights are w ∝ exp(ηU), for total payoffs U. When they become w′, the leader l stays with probability
    min(1, w′(l)/w(l)), and is otherwise drawn in proportion to (w′ − w)₊. In expectation, regret is at most
    ln k/η + (η/8)ΣB² and switches at most (η/4)ΣB, for k experts and a spread B of each round's payoffs.

    Args:
        eta: The learning rate η, in units of 1/payoff. By default it is tuned as AdaHedge's is.

    >>> import regretless as rl
    >>> print(rl.PEWR(selector=rl.Hedge(eta=0.1)))
    pewr:selector=hedge:eta=0.1

    Reference: de Rooij, van Erven, Grünwald and Koolen, "Follow the leader if you can, hedge if you must" (2014).
    """

    name = "hedge"
    guarantee = "regret ≤ ln k/η + (η/8)ΣB² and switches ≤ (η/4)ΣB, in expectation; regret ≤ 2Δ self-tuned"
    source = "Freund and Schapire (1997); de Rooij, van Erven, Grünwald and Koolen (2014)"

    @property
    def _rule(self) -> Rule:
        return AdaHedge() if self.eta is None else EWA(eta=self.eta)

    def start(self, experts: int, source: Stream) -> Coupling:
        scratch = np.zeros(experts), np.zeros(experts)
        rule = self._rule.start(experts)
        return Coupling(rule, self.eta is None, source, cell(UNDRAWN), *scratch, cell(0.0), cell(0.0))

    def bounds(self, state: Coupling) -> tuple[float, float]:
        return self._rule.certificate(state.rule), float(state.switches[0])


@reveal.register(Coupling)
def _reveal(state: Coupling, payoffs: Floats, chase: float) -> None:
    weights, before, leader = state.rule.weights, state.before, state.leader[0]
    if leader == UNDRAWN:
        state.leader[0] = draw(weights, state.source)
        return
    low, high = extremes(payoffs)
    suffered = state.moved[0] * chase * (high - low) if state.charged else 0.0
    for i in range(len(payoffs)):
        state.losses[i], before[i] = high - payoffs[i], weights[i]
        suffered += weights[i] * state.losses[i]
    update(state.rule, state.losses, suffered)

    stays = uniform(state.source) * before[leader] < weights[leader]
    moved, gains = 0.0, state.losses
    for i in range(len(payoffs)):
        gains[i] = max(0.0, weights[i] - before[i])
        moved += gains[i]
    state.moved[0] = moved
    state.switches[0] += moved
    if not stays and moved > 0:
        state.leader[0] = draw(gains, state.source)
