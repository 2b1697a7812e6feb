"""Spaces and graphs, where moves follow shortest paths. States cannot be added there, so none can be mixed."""

import math
from typing import Any

import numpy as np

from regretless.algorithms.followers import Experts, Follower, learn
from regretless.algorithms.followers.baselines import Leader
from regretless.algorithms.followers.custom import OwnFollower
from regretless.algorithms.followers.pewr import PEWR
from regretless.algorithms.graphs import Graph
from regretless.algorithms.pursuit import capture_time, checked_goal
from regretless.algorithms.spaces import lion_reach
from regretless.core.errors import InputError
from regretless.core.random import Stream
from regretless.core.state import Floats, compiled_for
from regretless.jobs.play.arenas.base import Arena, Capture
from regretless.jobs.play.kernel import choose


class SpaceArena(Arena):
    tolerance = 1e-6  # A user's distances, such as an arccosh, may keep only half their digits.
    place = "in a space"

    def __init__(self, region: Any, max_step: float | None, follower: Follower) -> None:
        super().__init__(region, max_step, follower)
        if not isinstance(follower, PEWR | Leader | OwnFollower):
            raise InputError(
                f"{follower} needs mixtures of states or sums of moves, which do not exist {self.place}: "
                "use pewr, leader or a follower of your own"
            )
        self._centre: Any = None  # Where the lion's present chase began.
        self._refuted: str | None = None  # How the run showed a claim of the space to be false.

    def measure(self, origins: Any, points: Any) -> tuple[Any, Floats]:
        inside = np.array([bool(self.region.contains(point)) for point in points])
        lengths = np.zeros(len(points))
        # Distances mean nothing outside, and the first point there ends the game.
        for i in range(len(points) if inside.all() else inside.argmin()):
            lengths[i] = self.region.distance(origins[i], points[i])
        return inside, lengths

    def start(self, point: Any, experts: int, source: Stream) -> Any:
        return self.follower.start(experts, 1, self.step, source)

    def learn(self, state: Any, states: Any, payoffs: Floats) -> None:
        if not isinstance(self.follower, PEWR):
            learn(state, Experts(states[1:], states[1:], payoffs[1:], self.step), payoffs[0])
            return
        spread = max((self.region.distance(other, states[1]) for other in states[2:]), default=0.0)
        compiled_for(state.selector, choose)(state.selector, payoffs[1:], float(1 + spread / self.step) / 2)

    def turn(self, state: Any, before: Any, states: Any, payoffs: Floats) -> bool:
        self.learn(state, states, payoffs)
        states[0], short = self._step(before[0], self._aim(state, before, states))
        missed = np.any(states[0] != states[1 + state.leader[0]])
        return short if isinstance(self.follower, OwnFollower) else bool(missed)

    def _aim(self, state: Any, before: Any, states: Any) -> Any:
        """Return where the follower heads. A user's code gets copies."""
        position, leader = before[0], state.leader[0]
        if isinstance(self.follower, OwnFollower):
            return self._checked(state.aim(before.copy()[0], states[1:].copy()), position, "a follower's aim")
        rule = self.follower.pursuit if isinstance(self.follower, PEWR) else "direct"
        if callable(rule):
            answer = rule(before.copy()[0], states.copy()[1 + leader], self.step)
            return self._checked(answer, position, "a pursuit rule")
        if rule == "direct":
            return states[1 + leader]
        if leader != state.chased[0]:
            state.chased[0], self._centre = leader, None
        return self._pursue(position, states[1 + leader])

    def _pursue(self, pursuer: Any, evader: Any) -> Any:
        """Return the lion's goal, or the evader itself where the lion's proof does not apply."""
        space = self.region
        if not space.cat0 or self._within_a_step(gap := space.distance(pursuer, evader)):
            self._centre = None
            return evader
        if self._centre is None:
            self._centre = pursuer.copy()
        away = space.distance(self._centre, evader)
        reach = lion_reach(space.distance(self._centre, pursuer), away, gap, self.step)
        goal = self._toward(self._centre, evader, reach) if reach < away else evader
        if away > space.diameter * (1 + self.tolerance):
            self._refuted = f"two points of the space are {away:g} apart, more than its diameter"
        if not self._within_a_step(space.distance(pursuer, goal)):
            self._centre, self._refuted = None, "a move of the lion showed that the space is not CAT(0)"
        return goal

    def _step(self, position: Any, goal: Any) -> tuple[Any, bool]:
        """Return where one move toward the goal ends, and whether that is short of it."""
        if self._within_a_step(self.region.distance(position, goal)):
            return goal, False
        reached = self._toward(position, goal, self.step)
        if not self._within_a_step(length := self.region.distance(position, reached)):
            raise InputError(f"the space's toward went {length:g} when it was asked for {self.step:g}")
        return reached, True

    def _within_a_step(self, length: float) -> bool:
        return length <= self.step * (1 + self.tolerance)

    def _toward(self, origin: Any, goal: Any, length: float) -> Any:
        answer = self.region.toward(origin, goal, length)
        return self._checked(answer, origin, "the space's toward")

    def _checked(self, answer: Any, like: Any, who: str) -> Any:
        point = checked_goal(answer, len(like), who)
        if not self.region.contains(point):
            raise InputError(f"{who} returned {point}, which is outside the space")
        return point

    def obstacle(self) -> str | None:
        if not self.region.cat0:
            return "the space is not known to be CAT(0), so a chase may never end: if it is, set cat0 = True"
        return self._refuted if self.region.diameter < math.inf else "the space has no diameter: set one"

    def capture(self, paths: Any) -> Capture:
        return Capture(capture_time(self.region.diameter, self.step), self.region.diameter**2 / self.step)


class GraphArena(SpaceArena):
    """Its arrays hold the vertices themselves, as objects."""

    place = "on a graph"

    def __init__(self, region: Graph, max_step: float | None, follower: Follower) -> None:
        if max_step is not None:
            raise InputError("a graph takes no max_step: a move stays or crosses one edge")
        super().__init__(region, 1, follower)
        self._vertices = np.fromiter(region.vertices, object)

    def read(self, name: str, values: Any, axes: tuple[str, ...]) -> Any:
        wrong = InputError(f"{name} must hold vertices, in the shape ({', '.join(axes)})")
        cells = [values.to_numpy() if hasattr(values, "to_numpy") else values]
        shape: list[int] = []
        for _ in axes:
            try:
                sizes = {0 if isinstance(row, str | dict | set) else len(row) for row in cells}
            except TypeError:
                raise wrong from None
            if len(sizes) != 1 or 0 in sizes:
                raise wrong
            cells, shape = [cell for row in cells for cell in row], [*shape, *sizes]
        numbers = np.array([self.region.number(cell) for cell in cells])
        for i in np.flatnonzero(numbers < 0):
            place = "".join(f"[{index}]" for index in np.unravel_index(i, shape))
            raise InputError(f"{name}{place} is {cells[i]}, which is not a vertex of the graph")
        return self._vertices[numbers].reshape(shape)

    def check(self, before: Any, paths: Any, first: int) -> None:
        for t, (origins, states) in enumerate(zip([before, *paths], paths, strict=False)):
            for expert, (a, b) in enumerate(zip(origins, states, strict=True)):
                if a is not b and not self.region.joins(a, b):
                    raise InputError(
                        f"expert {expert} moves from {a!r} to {b!r} at step {first + t}, and no edge joins them"
                    )

    def apart(self, states: Any) -> Any:
        return states != states[:1]

    def shown(self, states: Any) -> Any:
        return np.array(states.tolist()) if {*map(type, self.region.vertices)} == {int} else states

    def actions(self, before: Any, states: Any) -> Any:
        return zip(before, states, strict=True)

    def _pursue(self, pursuer: Any, evader: Any) -> Any:
        return self.region.pursue(pursuer, evader)

    def _checked(self, answer: Any, like: Any, who: str) -> Any:
        if not self.region.contains(answer):
            raise InputError(f"{who} returned {answer!r}, which is not a vertex of the graph")
        return self.region.vertices[self.region.number(answer)]

    def obstacle(self) -> str | None:
        if self.region.pieces > 1:
            return f"the graph is in {self.region.pieces:,} separate pieces, so one pursuer cannot always win"
        if self.region.capture_time is None:
            return "one pursuer cannot always catch an evader on this graph, so a chase may never end"
        return None

    def capture(self, paths: Any) -> Capture:
        moves = self.region.capture_time
        # An evader that stood still would be caught in the moves that are left, so it is no further than that.
        return Capture(moves, moves * (moves - 1) / 2)
