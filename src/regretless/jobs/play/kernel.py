"""The loop of `play`. Payoffs and regions are Python, so only the follower's turn is compiled."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers import Experts, aim, learn, selected
from regretless.algorithms.pursuit import TOLERANCE
from regretless.algorithms.regions import Region
from regretless.algorithms.vectors import pull_back, squared_distance
from regretless.core.compiled import kernel
from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints, compiled_for

Payoff = Callable[[int, Floats, Floats], float]


class Game(NamedTuple):
    """A row for the start and one for each round."""

    positions: Floats
    payoffs: Floats  # The follower's, then each expert's.
    selected: Floats
    leaders: Ints
    chasing: Flags


def play_rounds(
    follower: Any, waits: bool, paths: Floats, payoff: Payoff, region: Region, step: float
) -> Game:
    """Play the game. The follower moves after the experts and before it is told the round's payoffs."""
    rows, experts, _ = paths.shape
    game = Game(
        positions=paths[:, 0].copy(),
        payoffs=np.zeros((rows, 1 + experts)),
        selected=np.zeros(rows),
        leaders=np.zeros(rows, np.int64),
        chasing=np.zeros(rows, np.bool_),
    )
    turn, positions, payoffs = compiled_for(follower, _turn), game.positions, game.payoffs
    # The payoff gets copies, so that it may keep or change its arguments.
    states = np.concatenate([paths[:, :1], paths], axis=1)
    actions = np.empty_like(states)
    for t in range(1, rows):
        moves = paths[t] - paths[t - 1]
        seen = paths[t], moves, payoffs[t - 1, 1:], step, payoffs[t - 1, 0]
        game.chasing[t] = turn(follower, *seen, positions[t - 1], positions[t])
        if not region.contains(positions[t]):
            if not waits:
                raise InputError(
                    f"step {t} left the region: it is not convex, or the pursuit rule is at fault"
                )
            positions[t] = positions[t - 1]
        states[t, 0], actions[t, 0], actions[t, 1:] = positions[t], positions[t] - positions[t - 1], moves
        payoffs[t] = [_paid(payoff, t, states[t, i], actions[t, i]) for i in range(1 + experts)]
        game.selected[t], game.leaders[t] = selected(follower, payoffs[t, 1:]), follower.leader[0]
    # One more turn, whose move is dropped, so that the follower's bound covers the last round.
    still = np.zeros_like(paths[-1])
    turn(follower, paths[-1], still, payoffs[-1, 1:], step, payoffs[-1, 0], positions[-1], still[0].copy())
    game.leaders[0] = game.leaders[1]
    return game


@kernel
def _turn(
    follower: Any,
    states: Floats,
    moves: Floats,
    payoffs: Floats,
    step: float,
    earned: float,
    position: Floats,
    goal: Floats,
) -> bool:
    experts = Experts(states, moves, payoffs, step)
    learn(follower, experts, earned)
    chasing = aim(follower, experts, position, goal)
    length = np.sqrt(squared_distance(position, goal))
    if length <= step * (1 + TOLERANCE):
        return chasing
    pull_back(position, goal, step / length)
    return True


def _paid(payoff: Payoff, t: int, state: Floats, action: Floats) -> float:
    value = payoff(t, state, action)
    try:
        if abs(paid := float(value)) < np.inf:
            return paid
    except (TypeError, ValueError):
        pass
    raise InputError(f"the payoff of step {t} must be a finite number, not {value!r}")
