"""Random-walk perturbation: each total gains ±B/2 a round, where B = 1/η is the range of a round's payoffs.

With no η given, a round whose spread passes B starts the walk afresh, with B twice that spread.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.selectors.base import UNDRAWN, Rated, extremes, reveal
from regretless.core.compiled import jitable
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats, Ints, cell


class Walk(NamedTuple):
    doubles: bool
    source: Stream
    leader: Ints
    scores: Floats  # In units of B.
    range: Floats
    rounds: Ints  # Of this epoch; the bounds below are of the earlier ones.
    regret: Floats
    switches: Floats


@dataclass(frozen=True)
class RandomWalk(Rated):
    """The leader under random-walk noise; 1/eta is the range of a round's payoffs.

    Each expert's total payoff gains ±1/(2η) a round, at random, and the highest leads. In expectation, switches
    are at most 4√(2T ln k) + 8 ln T + 8 for k experts and T rounds, and regret at most 2/η times that.

    Args:
        eta: One over the widest spread of a round's payoffs. By default a wider round restarts the walk.

    >>> import regretless as rl
    >>> print(rl.PEWR(selector=rl.RandomWalk(eta=0.1)))
    pewr:selector=random-walk:eta=0.1

    Reference: Devroye, Lugosi and Neu, "Prediction by random-walk perturbation" (2013).
    """

    name = "random-walk"
    guarantee = "switches ≤ 4√(2T ln k) + 8 ln T + 8 and regret ≤ 2/η times that, in expectation"
    source = "Devroye, Lugosi and Neu (2013)"

    def start(self, experts: int, source: Stream) -> Walk:
        width = cell(0.0 if self.eta is None else 1 / self.eta)
        tallies = cell(0), cell(0.0), cell(0.0)
        return Walk(self.eta is None, source, cell(UNDRAWN), np.zeros(experts), width, *tallies)

    def bounds(self, state: Walk) -> tuple[float, float]:
        switches = _epoch_switches(state)
        return float(state.regret[0] + 2 * state.range[0] * switches), float(state.switches[0] + switches)


@jitable
def _epoch_switches(state: Walk) -> float:
    rounds = state.rounds[0]
    return (
        4 * math.sqrt(2 * rounds * math.log(len(state.scores))) + 8 * math.log(rounds) + 8 if rounds else 0.0
    )


@reveal.register(Walk)
def _reveal(state: Walk, payoffs: Floats, chase: float) -> None:
    low, high = extremes(payoffs)
    scores, leader = state.scores, state.leader[0]
    too_wide = high - low > state.range[0] * (1 + 1e-12)
    if leader == UNDRAWN:
        leader = int(uniform(state.source) * len(scores))
    elif high == low:
        return
    elif too_wide and state.doubles:
        switches = _epoch_switches(state)
        state.regret[0] += 2 * state.range[0] * switches + high - low
        state.switches[0] += switches + 1
        state.range[0], state.rounds[0] = 2 * (high - low), 0
        for i in range(len(scores)):
            scores[i] = 0.0
    else:
        if too_wide:
            state.regret[0] = math.inf
        state.rounds[0] += 1
        for i in range(len(scores)):
            scores[i] += (payoffs[i] - high) / state.range[0]
    for i in range(len(scores)):
        scores[i] += 0.5 if uniform(state.source) < 0.5 else -0.5
    for i in range(len(scores)):
        # Ties stay with the incumbent, and rounding must not break them.
        if scores[i] > scores[leader] + 1e-9:
            leader = i
    state.leader[0] = leader
