"""Constrained FLL: copy the leader's move from wherever one stands, and wait when that would leave the region."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from regretless.algorithms.followers.base import (
    Experts,
    Follower,
    Hindsight,
    aim,
    back_leader,
    learn,
    selected,
    weigh,
)
from regretless.algorithms.followers.pewr import chase_length, expected_bounds, named_selector
from regretless.algorithms.selectors import Selector, reveal
from regretless.core.random import Stream
from regretless.core.state import Floats, Ints


class Copycat(NamedTuple):
    selector: Any
    tunes: bool
    leader: Ints  # The selector's own array.


@dataclass(frozen=True)
class CFLL(Follower):
    """The paper's baseline: copy the leader's moves, and never chase.

    With l the leader, the position moves by xₜ(l) − xₜ₋₁(l), or stays if that would leave the region. A gap to
    the leader is never closed, so regret can grow in proportion to the rounds.

    Parameters
    ----------
    selector
        How the leader is chosen: a spec, a `Selector`, or an object of your own.
    eta
        The selector's rate, in units of 1/payoff. By default it tunes itself.

    Examples
    --------
    >>> import regretless as rl
    >>> paths = [[[0.1 * t]] for t in range(4)]
    >>> game = rl.play(paths, lambda t, state, move: state[0], rl.Box([-1], [1]), 0.1, rl.CFLL())
    >>> game.positions[:, 0].round(6).tolist()
    [0.0, 0.1, 0.2, 0.3]

    References
    ----------
    Dworkin, Kearns and Nevmyvaka (2014), Pursuit-Evasion Without Regret, with an Application to Trading.
    """

    name = "cfll"
    guarantee = "none: its regret can grow in proportion to T"
    source = "Dworkin, Kearns and Nevmyvaka (2014)"
    waits = True

    selector: str | Selector = "fll"
    eta: float | None = None

    def __post_init__(self) -> None:
        named_selector(self.selector, self.eta)

    def start(self, experts: int, dimension: int, step: float, source: Stream) -> Copycat:
        selector = named_selector(self.selector, self.eta).start(experts, source)
        return Copycat(selector, self.eta is None, selector.leader)

    def bounds(self, state: Copycat, hindsight: Hindsight) -> dict[str, Any]:
        selection, _ = named_selector(self.selector, self.eta).bounds(state.selector)
        return expected_bounds(selection + hindsight.unlearnt, None)


@learn.register(Copycat)
def _learn(state: Copycat, experts: Experts, earned: float) -> None:
    reveal(state.selector, experts.payoffs, chase_length(experts) if state.tunes else 0.0)


@aim.register(Copycat)
def _aim(state: Copycat, experts: Experts, position: Floats, goal: Floats) -> bool:
    for j in range(len(goal)):
        goal[j] = position[j] + experts.moves[state.leader[0], j]
    return False


@selected.register(Copycat)
def _selected(state: Copycat, payoffs: Floats) -> float:
    return payoffs[state.leader[0]]


@weigh.register(Copycat)
def _weigh(state: Copycat, weights: Floats) -> None:
    back_leader(state, weights)
