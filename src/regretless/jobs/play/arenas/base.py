"""What an arena is. `states` hold a round's states, the follower's first, and `paths` the experts' in many rounds."""

from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers import Follower
from regretless.algorithms.pursuit import TOLERANCE
from regretless.core.errors import InputError, positive
from regretless.core.random import Stream
from regretless.core.state import Floats


class Capture(NamedTuple):
    """The most that any one chase takes."""

    moves: float
    gaps: float  # The distances left after each move, summed.


class Arena:
    """Its states are arrays of coordinates, unless a subclass says otherwise."""

    tolerance = TOLERANCE  # Of a step.

    def __init__(self, region: Any, max_step: float | None, follower: Follower) -> None:
        if max_step is None:
            raise InputError("give max_step, the longest move of a round")
        self.region, self.step, self.follower = region, positive("max_step", max_step), follower

    def read(self, name: str, values: Any, axes: tuple[str, ...]) -> Any:
        """Return the user's states as an array with these axes before each state's own."""
        try:
            states = np.array(values, dtype=float, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be an array of numbers: {error}") from None
        if states.ndim != len(axes) + 1 or not states.size:
            raise InputError(
                f"{name} must have the shape ({', '.join([*axes, 'dim' if axes else 'dim,'])}), not {states.shape}"
            )
        if (dim := getattr(self.region, "dim", None)) not in (None, states.shape[-1]):
            raise InputError(
                f"the points of {name} have {states.shape[-1]} dimensions, and the region has {dim}"
            )
        return states

    def check(self, before: Any, paths: Any, first: int) -> None:
        """Refuse the earliest illegal move. The experts go from `before` to `paths[0]` at step `first`."""
        if not np.isfinite(paths).all():
            t, expert, _ = np.argwhere(~np.isfinite(paths))[0]
            raise InputError(f"expert {expert} has a state that is not finite at step {first + t}")
        shape, points = paths.shape[:2], paths.reshape(-1, paths.shape[2])
        origins = np.concatenate([before, points[: -len(before)]])
        inside, lengths = self.measure(origins, points)
        inside, lengths = inside.reshape(shape), lengths.reshape(shape)
        too_long = ~(lengths <= self.step * (1 + self.tolerance))
        if (illegal := too_long | ~inside).any():
            t, expert = np.argwhere(illegal)[0]
            fault = f"moves {lengths[t, expert]:g}" if too_long[t, expert] else "is outside the region"
            cause = ", more than max_step" if too_long[t, expert] else ""
            raise InputError(f"expert {expert} {fault} at step {first + t}{cause}")

    def common_start(self, states: Any) -> Any:
        """Return the state that all the experts start at, as `read` gives one."""
        for expert in np.flatnonzero(self.apart(states)):
            raise InputError(f"expert {expert} does not start where expert 0 does, at step 0")
        return states[0, ...]

    def apart(self, states: Any) -> Any:
        """Say which states are not the first."""
        return (
            ~(np.linalg.norm(states - states[0], axis=1) <= TOLERANCE * self.step)
            & np.isfinite(states[0]).all()
        )

    def shown(self, states: Any) -> Any:
        """Return recorded states as a result holds them."""
        return states

    def actions(self, before: Any, states: Any) -> Any:
        """Return the actions that payoffs are given."""
        return states - before

    def measure(self, origins: Any, points: Any) -> tuple[Any, Floats]:
        """Return whether each point is inside, and its distance from its origin."""
        raise NotImplementedError

    def start(self, point: Any, experts: int, source: Stream) -> Any:
        """Return the follower's state."""
        raise NotImplementedError

    def learn(self, state: Any, states: Any, payoffs: Floats) -> None:
        """Tell the follower a round's payoffs, its own first, without moving it."""
        raise NotImplementedError

    def turn(self, state: Any, before: Any, states: Any, payoffs: Floats) -> bool:
        """Tell it the last round's payoffs, and put its move in `states[0]`. Say whether it is chasing."""
        raise NotImplementedError

    def obstacle(self) -> str | None:
        """Say why no follower has a bound here, if none has."""
        raise NotImplementedError

    def capture(self, paths: Any) -> Capture:
        """Return what a chase takes at most, given that there is no obstacle."""
        raise NotImplementedError
