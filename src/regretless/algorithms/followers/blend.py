"""Blend: head for the weighted mixture of the experts' positions. There is no chase and no draw.

The weights held trail the rule's. Each round they close (LEAST_URGENCY + δ)/lag of their distance δ, measured as
half the sum of absolute differences. So a wobble costs almost no trading, and a real change is followed soon.

regret = the rule's regret + what tracking the mixture cost, on every path
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers.base import Experts, Follower, Hindsight, aim, learn, selected, weigh
from regretless.algorithms.rules import RULES, Rule, update
from regretless.algorithms.vectors import copy, dot
from regretless.core.errors import number
from regretless.core.random import Stream
from regretless.core.state import Floats, Ints, cell

LEAST_URGENCY = 0.03
NEGLIGIBLE = 1e-18  # A weight left to decay further would reach the floats that processors are slow at.


class Mixture(NamedTuple):
    rule: Any
    speed: float  # 1/lag.
    held: Floats
    leader: Ints
    losses: Floats


@dataclass(frozen=True)
class Blend(Follower):
    """Hold a weighted mixture of the strategies: deterministic, with nothing to tune."""

    name = "blend"
    guarantee = "regret ≤ the rule's bound + the measured tracking cost, on every path"
    source = "this project"
    mixes = True

    rule: str | Rule = "adahedge:boldness=2"
    lag: float = 10.0

    def __post_init__(self) -> None:
        RULES.parse(self.rule)
        number("blend: lag", self.lag, 0)

    def start(self, experts: int, dimension: int, step: float, source: Stream) -> Mixture:
        rule, speed = RULES.parse(self.rule).start(experts), 1 / self.lag if self.lag else math.inf
        return Mixture(rule, speed, rule.weights.copy(), cell(0), np.zeros(experts))

    def bounds(self, state: Mixture, hindsight: Hindsight) -> dict[str, Any]:
        selection = RULES.parse(self.rule).certificate(state.rule) + hindsight.unlearnt
        if selection == math.inf:
            return {"bound": None, "bound_holds": None, "selection_bound": None}
        bound = selection + hindsight.pursuit_cost
        return {"bound": bound, "bound_holds": "every path", "selection_bound": selection}


@learn.register(Mixture)
def _learn(state: Mixture, experts: Experts, earned: float) -> None:
    weights, held = state.rule.weights, state.held
    for i in range(len(weights)):
        state.losses[i] = experts.payoffs[0] - experts.payoffs[i]
    update(state.rule, state.losses, dot(weights, state.losses))
    distance = 0.0
    for i in range(len(weights)):
        distance += abs(weights[i] - held[i]) / 2
    share, leader = min(1.0, (LEAST_URGENCY + distance) * state.speed), state.leader[0]
    for i in range(len(weights)):
        held[i] += share * (weights[i] - held[i])
        if held[i] < NEGLIGIBLE:
            held[i] = 0.0
    for i in range(len(weights)):
        if held[i] > held[leader]:
            leader = i
    state.leader[0] = leader


@aim.register(Mixture)
def _aim(state: Mixture, experts: Experts, position: Floats, goal: Floats) -> bool:
    # Offsets from the leader, so that experts who agree are followed exactly.
    positions, leader = experts.positions, state.leader[0]
    for j in range(len(goal)):
        goal[j] = positions[leader, j]
    for i in range(len(positions)):
        for j in range(len(goal)):
            goal[j] += state.held[i] * (positions[i, j] - positions[leader, j])
    return False


@selected.register(Mixture)
def _selected(state: Mixture, payoffs: Floats) -> float:
    return dot(state.rule.weights, payoffs)


@weigh.register(Mixture)
def _weigh(state: Mixture, weights: Floats) -> None:
    copy(state.held, weights)
