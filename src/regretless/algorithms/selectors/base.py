"""What a selector is."""

import math
from dataclasses import dataclass, replace
from typing import Any

from regretless.core.compiled import generic, jitable
from regretless.core.errors import InputError, positive
from regretless.core.random import Stream, uniform
from regretless.core.specs import Spec
from regretless.core.state import Floats

UNDRAWN = -1


@dataclass(frozen=True)
class Selector(Spec):
    """Chooses one expert to follow, the leader, and changes it rarely. `rl.PEWR` and `rl.CFLL` take one.

    For one of your own, subclass this and write two methods. Each run works on its own copy.

    - `reset(experts, rng)` gets the number of experts and a seeded NumPy generator.
    - `choose(payoffs)` gets the experts' payoffs in the last round, and returns the next leader's number.
      The payoffs are zeros before the first round.

    >>> import numpy as np, regretless as rl
    >>> class BestSoFar(rl.Selector):
    ...     def reset(self, experts, rng):
    ...         self.totals = np.zeros(experts)
    ...     def choose(self, payoffs):
    ...         self.totals += payoffs
    ...         return self.totals.argmax()
    >>> print(rl.PEWR(selector=BestSoFar()))
    pewr:selector=BestSoFar
    """

    def at_rate(self, eta: float) -> "Selector":
        """Return this selector with a fixed learning rate."""
        raise InputError(f"eta cannot be given for {self}, which keeps its own settings")

    def start(self, experts: int, source: Stream) -> Any:
        """Return a state with `leader`, which is UNDRAWN until the first `reveal`."""
        raise NotImplementedError

    def bounds(self, state: Any) -> tuple[float, float]:
        """Return bounds on the expected selection regret and switches so far; infinite if none is proved."""
        raise NotImplementedError


@dataclass(frozen=True)
class Rated(Selector):
    """A selector with a learning rate, which it tunes itself if none is given."""

    eta: float | None = None

    def __post_init__(self) -> None:
        if self.eta is not None:
            positive("eta", self.eta)

    def at_rate(self, eta: float) -> "Rated":
        if self.eta is not None:
            raise InputError(f"{self.name}: give eta once, to the follower or to its selector")
        return replace(self, eta=eta)


@generic
def reveal(state: Any, payoffs: Floats, chase: float) -> None:
    """Take in a round's payoffs and choose the next leader. The first call, with no payoffs yet, has zeros.

    `chase` is about how many rounds' spread of payoffs a switch costs. It must not depend on the draws.
    """
    raise NotImplementedError


@jitable
def extremes(payoffs: Floats) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for i in range(len(payoffs)):
        low, high = min(low, payoffs[i]), max(high, payoffs[i])
    return low, high


@jitable
def draw(masses: Floats, source: Stream) -> int:
    """Draw an index with probability in proportion to its mass."""
    left = 0.0
    for i in range(len(masses)):
        left += masses[i]
    left *= uniform(source)
    drawn = 0
    for i in range(len(masses)):
        if masses[i] > 0 and left >= 0:
            drawn = i
            left -= masses[i]
    return drawn
