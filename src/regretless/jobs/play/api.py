"""`rl.play`: the general game, with any payoff of state and action."""

from pathlib import Path
from typing import Any

import numpy as np

from regretless.algorithms.followers import FOLLOWERS
from regretless.algorithms.pursuit import TOLERANCE
from regretless.algorithms.regions import Region, as_region
from regretless.core.errors import InputError, positive, whole
from regretless.core.random import stream
from regretless.core.state import Floats
from regretless.jobs.play.kernel import Payoff, play_rounds
from regretless.jobs.play.result import PlayResult


def play(
    paths: Any,
    payoff: Payoff,
    region: Any,
    max_step: float,
    follower: Any = "pewr",
    seed: int = 0,
    *,
    out: str | Path | None = None,
) -> PlayResult:
    """Follow the best of several experts through a convex region, moving at most `max_step` a round.

    `paths` is an array (T + 1, experts, dim) of the experts' states, all starting at one point.
    `payoff(t, state, action)` gets, for t in 1..T, the state after move t and that move.
    `region` is a `rl.Region`, or any object with `contains(point)`.
    """
    step, chosen, space = positive("max_step", max_step), FOLLOWERS.parse(follower), as_region(region)
    if not callable(payoff):
        raise InputError("payoff must be a function of (t, state, action)")
    states = _checked_paths(paths, space, step)
    chosen = chosen.sized(lambda: (space.diameter, space.radius(states[0, 0])))
    state = chosen.start(states.shape[1], states.shape[2], step, stream(whole("seed", seed)))
    game = play_rounds(state, chosen.waits, states, payoff, space, step)
    # The follower keeps to the experts' hull, so the box around their paths bounds its chases too.
    diameter = min(space.diameter, float(np.linalg.norm(np.ptp(states, axis=(0, 1)))))
    result = PlayResult(chosen, state, game, states, space, diameter, step)
    if out is not None:
        result.write(out)
    return result


def _checked_paths(paths: Any, region: Region, step: float) -> Floats:
    try:
        states = np.array(paths, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"paths must be an array of numbers: {error}") from None
    if states.ndim != 3 or len(states) < 2 or not states.size:
        raise InputError(f"paths must have the shape (T + 1, experts, dim), with T ≥ 1, not {states.shape}")
    if region.dim not in (None, states.shape[2]):
        raise InputError(f"the paths have {states.shape[2]} dimensions, and the region has {region.dim}")
    for t, expert in np.argwhere(~np.isfinite(states).all(axis=2)):
        raise InputError(f"expert {expert} has a state that is not finite at step {t}")
    for expert in np.flatnonzero(np.linalg.norm(states[0] - states[0, 0], axis=1) > TOLERANCE * step):
        raise InputError(f"expert {expert} does not start where expert 0 does, at step 0")
    lengths = np.linalg.norm(np.diff(states, axis=0, prepend=states[:1]), axis=2)
    inside = region.contains_each(states.reshape(-1, states.shape[2])).reshape(lengths.shape)
    too_long = lengths > step * (1 + TOLERANCE)
    for t, expert in np.argwhere(too_long | ~inside):
        if too_long[t, expert]:
            raise InputError(f"expert {expert} moves {lengths[t, expert]:g} at step {t}, more than max_step")
        raise InputError(f"expert {expert} is outside the region at step {t}")
    return states
