"""A user's own follower: an object with `reset(experts, rng)`, `learn(payoffs, own)` and `aim(position, states)`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers.base import (
    NO_BOUNDS,
    Experts,
    Follower,
    Hindsight,
    aim,
    learn,
    selected,
    weigh,
)
from regretless.algorithms.pursuit import checked_goal
from regretless.algorithms.rules.custom import set_weights
from regretless.core.random import Stream
from regretless.core.specs import Own
from regretless.core.state import Floats, Ints, cell


class OwnFollowerState(NamedTuple):
    weights: Floats
    leader: Ints
    learn: Callable[[Floats, float], Any]
    aim: Callable[[Any, Any], Any]


@dataclass(frozen=True)
class OwnFollower(Own, Follower):
    methods = ("learn", "aim")
    flags = ("mixes",)

    def start(self, experts: int, dimension: int, step: float, source: Stream) -> OwnFollowerState:
        follower, _ = self.fresh(experts, np.random.default_rng(source))
        return OwnFollowerState(np.full(experts, 1 / experts), cell(0), follower.learn, follower.aim)

    def bounds(self, state: OwnFollowerState, hindsight: Hindsight) -> dict[str, Any]:
        return dict(NO_BOUNDS)


@learn.register(OwnFollowerState)
def _learn(state: OwnFollowerState, experts: Experts, earned: float) -> None:
    set_weights(state.weights, state.learn(experts.payoffs.copy(), float(earned)), "a follower's learn")
    if state.weights.max() > state.weights[state.leader[0]]:
        state.leader[0] = state.weights.argmax()


@aim.register(OwnFollowerState)
def _aim(state: OwnFollowerState, experts: Experts, position: Floats, goal: Floats) -> bool:
    goal[:] = checked_goal(
        state.aim(position.copy(), experts.positions.copy()), len(goal), "a follower's aim"
    )
    return False


@selected.register(OwnFollowerState)
def _selected(state: OwnFollowerState, payoffs: Floats) -> float:
    return float(state.weights @ payoffs)


@weigh.register(OwnFollowerState)
def _weigh(state: OwnFollowerState, weights: Floats) -> None:
    weights[:] = state.weights
