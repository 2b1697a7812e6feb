"""A region, where moves are straight lines and every follower can play."""

from functools import cached_property
from typing import Any

import numpy as np

from regretless.algorithms.pursuit import capture_time
from regretless.core.compiled import bound
from regretless.core.errors import InputError
from regretless.core.random import Stream
from regretless.core.state import Floats, compiled_for
from regretless.jobs.play.arenas.base import Arena, Capture
from regretless.jobs.play.kernel import turn

_PROBES = np.arange(1, 16)[:, None] / 16  # Where a move is tried for walls, as fractions of it.


class RegionArena(Arena):
    def measure(self, origins: Floats, points: Floats) -> tuple[Any, Floats]:
        return self.region.contains_each(points), np.sqrt(np.square(points - origins).sum(axis=1))

    def start(self, point: Floats, experts: int, source: Stream) -> Any:
        self.follower = self.follower.sized(lambda: (self.region.diameter, self.region.radius(point)))
        self._state = self.follower.start(experts, len(point), self.step, source)
        return self._state

    @cached_property
    def _turn(self) -> Any:
        """The kernel for these very types. Working them out on each call would cost more than the turn."""
        table, row = np.zeros((1, 1)), np.zeros(1)
        return bound(compiled_for(self._state, turn), self._state, table, table, row, 0.0, 0.0, row, row).func

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_turn"}

    def learn(self, state: Any, states: Floats, payoffs: Floats) -> None:
        still = np.zeros_like(states)
        self._turn(state, states[1:], still[1:], payoffs[1:], self.step, payoffs[0], states[0], still[0])

    def turn(self, state: Any, before: Floats, states: Floats, payoffs: Floats) -> bool:
        moves, position = states[1:] - before[1:], states[0]
        chasing = self._turn(
            state, states[1:], moves, payoffs[1:], self.step, payoffs[0], before[0], position
        )
        if not self.region.contains(position) or (not self.region.convex and self._walled(before, states)):
            if not self.follower.waits:
                raise InputError(
                    "the follower left the region: it is not convex, or the pursuit rule is at fault. "
                    "For a region with walls or corners, subclass rl.Space"
                )
            position[:] = before[0]
        return chasing

    def _walled(self, before: Floats, states: Floats) -> bool:
        """Say whether the follower's move is seen to cross a wall. One that an expert made too is not tried."""
        if ((before[1:] == before[0]) & (states[1:] == states[0])).all(axis=1).any():
            return False
        return not self.region.contains_each(before[0] + _PROBES * (states[0] - before[0])).all()

    def obstacle(self) -> str | None:
        # No number of probes finds every wall, so only the region's author can vouch for it.
        return (
            None
            if self.region.convex
            else "the region is not known to be convex: if it is, set convex = True"
        )

    def capture(self, paths: Floats) -> Capture:
        # The follower keeps to the experts' hull, so the box around their paths bounds its chases too.
        diameter = min(self.region.diameter, float(np.linalg.norm(np.ptp(paths, axis=(0, 1)))))
        return Capture(capture_time(diameter, self.step), diameter**2 / self.step)
