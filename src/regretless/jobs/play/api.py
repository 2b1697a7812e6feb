"""`rl.play` and `rl.Game`: the general game, with any payoff of state and action."""

from typing import Any, Unpack

from regretless.algorithms.followers import FOLLOWERS, Follower
from regretless.algorithms.regions import Region
from regretless.algorithms.spaces import Space
from regretless.core.errors import InputError
from regretless.core.options import documents, validate
from regretless.jobs.play.arenas import open_arena
from regretless.jobs.play.options import GameOptions, PlayOptions
from regretless.jobs.play.result import PlayResult
from regretless.jobs.play.run import Payoff, PlayRun


@documents(PlayOptions)
def play(
    paths: Any,
    payoff: Payoff,
    region: Region | Space | Any,
    max_step: float | None = None,
    follower: str | Follower = "pewr",
    seed: int = 0,
    **options: Unpack[PlayOptions],
) -> PlayResult:
    """Follow the best of several experts whose paths are known, with moves as short as theirs.

    In each round the follower sees the experts move, moves, and only then learns the payoffs.
    For experts or payoffs that react to it, use `rl.Game`.

    Args:
        paths: The experts' states, all starting at one point: an array (T + 1, experts, dim), or on a graph
            (T + 1, experts) of vertices.
        payoff: A function `(t, state, action)`, called for t in 1..T with the state after move t: the
            follower's first, then each expert's. The action is the change of state, or on a graph (from, to).
        region: An `rl.Region` such as `rl.Ball(1, 2)`, an `rl.Graph` or an `rl.Space`.
        max_step: The longest move. A graph takes none.
        follower: A spec such as "pewr" or "blend", or an `rl.Follower`.
        seed: The seed of the follower's draws.
        {options}

    >>> import regretless as rl
    >>> paths = [[[0.0], [0.0]], [[-0.5], [0.5]], [[-1.0], [1.0]], [[-1.0], [1.0]]]
    >>> result = play(paths, lambda t, state, action: state[0], rl.Box(-1, 1), max_step=0.5)
    >>> result.summary()["strategies"]
    {'0': -2.5, '1': 2.5}
    """
    given = validate(PlayOptions, options, ["max_step", "follower", "seed"])
    out, arena = given.pop("out", None), open_arena(region, max_step, FOLLOWERS.parse(follower))
    states = arena.read("paths", paths, ("T + 1", "experts"))
    if len(states) < 2:
        raise InputError(f"paths must have the shape (T + 1, experts, ...), with T ≥ 1, not {states.shape}")
    run = PlayRun(arena, arena.common_start(states[0]), states.shape[1], seed, given)
    run.feed(states[1:], payoff)
    result = PlayResult(run)
    if out is not None:
        result.write(out)
    return result


@documents(GameOptions)
class Game(PlayRun):
    """The game of `rl.play`, stepped from your own loop, so that experts and payoffs can react to the follower.

    Each round is a `move` and then an `observe`. A bound "in expectation" assumes that nothing reacts to the
    follower: an opponent that does can push regret far above it.

    Args:
        region: An `rl.Region` such as `rl.Ball(1, 2)`, an `rl.Graph` or an `rl.Space`.
        start: The point or vertex where the follower and every expert begin.
        experts: How many there are.
        max_step: The longest move. A graph takes none.
        follower: A spec such as "pewr" or "blend", or an `rl.Follower`.
        seed: The seed of the follower's draws.
        {options}

    >>> import regretless as rl
    >>> game = Game(rl.Box(-1, 1), [0.0], experts=2, max_step=0.5)
    >>> position = game.move([[-0.5], [0.5]])
    >>> game.observe([-0.5, 0.5], own=position[0])
    >>> game.summary()["best"]
    '1'
    """

    def __init__(
        self,
        region: Region | Space | Any,
        start: Any,
        experts: int,
        max_step: float | None = None,
        follower: str | Follower = "pewr",
        seed: int = 0,
        **options: Unpack[GameOptions],
    ) -> None:
        given = validate(GameOptions, options, ["max_step", "follower", "seed"])
        arena = open_arena(region, max_step, FOLLOWERS.parse(follower))
        super().__init__(arena, arena.read("start", start, ()), experts, seed, given)

    def result(self) -> PlayResult:
        """Return the complete rounds so far, as `rl.play` would. The game can go on."""
        return PlayResult(self)

    def summary(self) -> dict[str, Any]:
        """Return the regret of the complete rounds so far, its two parts and its bound."""
        return self.result().summary()
