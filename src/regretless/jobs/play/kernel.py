"""The compiled parts of a round. Payoffs, regions and spaces are Python, so only the follower's turn is here."""

from typing import Any

import numpy as np

from regretless.algorithms.followers import Experts, aim, learn
from regretless.algorithms.pursuit import TOLERANCE
from regretless.algorithms.selectors import reveal
from regretless.algorithms.vectors import pull_back, squared_distance
from regretless.core.compiled import kernel
from regretless.core.state import Floats


@kernel
def turn(
    follower: Any,
    states: Floats,
    moves: Floats,
    payoffs: Floats,
    step: float,
    earned: float,
    position: Floats,
    goal: Floats,
) -> bool:
    """Learn the last round, and set `goal` to the follower's next state. Say whether it is chasing."""
    experts = Experts(states, moves, payoffs, step, None)
    learn(follower, experts, earned)
    chasing = aim(follower, experts, position, goal)
    length = np.sqrt(squared_distance(position, goal))
    if length <= step * (1 + TOLERANCE):
        return chasing
    pull_back(position, goal, step / length)
    return True


@kernel
def choose(selector: Any, payoffs: Floats, chase: float) -> None:
    reveal(selector, payoffs, chase)
