"""A mixture of algorithms, each of which grows its own part of the money."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms import portfolios
from regretless.algorithms.portfolios.base import Block, Planner, Portfolio, Universe
from regretless.core.errors import InputError
from regretless.core.state import Floats

MOST_MEMBERS = 1000


class MixState(NamedTuple):
    weights: Floats
    shares: Floats


@dataclass(frozen=True)
class Mixing(Planner):
    """Weights its `members` by their wealth."""

    guarantee = "within ln k of the best of its k members in log wealth"

    def start(self, universe: Universe) -> MixState:
        first = [member.start(universe).weights for member in self.members()]
        return MixState(np.mean(first, axis=0), np.full(len(first), 1 / len(first)))

    def stand_in(self, universe: Universe) -> Floats:
        return np.mean([member.stand_in(universe) for member in self.members()], axis=0)

    def plan(self, state: MixState, block: Block) -> tuple[MixState, Floats]:
        # Members that are all ruined count alike.
        log_wealth = np.maximum([record.log_wealth for record in block.members], -1e300)
        wealth = np.exp(log_wealth - log_wealth.max(axis=0))
        shares = wealth / sum(wealth)
        weights = np.zeros(block.relatives.shape)
        for share, record in zip(shares, block.members, strict=True):
            weights += share[:, None] * record.weights
        return MixState(weights[-1].copy(), shares[:, -1].copy()), weights

    def bound(self, relatives: Floats) -> float | None:
        bounds = [member.bound(relatives) for member in self.members()]
        proved = [bound for bound in bounds if bound is not None]
        return min(proved) + math.log(len(bounds)) if proved else None

    def findings(self, state: MixState) -> dict[str, Any]:
        shares: dict[str, float] = {}
        for member, share in zip(self.members(), state.shares.tolist(), strict=True):
            shares[str(member)] = shares.get(str(member), 0.0) + share
        return {"shares": shares}


@dataclass(frozen=True)
class Mixture(Mixing):
    """Any algorithms or parameter values, weighted by wealth: mix:of=ons+olmar:window=3..30:eps=5/10.

    The money is split evenly, and the weights are the members', averaged by their wealth net of fees. Without
    fees the wealth is the mean of theirs, so its log is within ln k of the best of the k members'.

    Parameters:
        of: A sequence of specs, objects and functions, or their text. There `+` parts members, `:` their
            parameters, `3..30` is each whole number in a range, and `5/10` is either value.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [40, 10], [10, 10]], rl.Mixture(["crp", "bah"]))
    >>> round(result.summary()["wealth"], 3)
    1.281

    Reference: Borodin, El-Yaniv and Gogan (2004), "Can we learn to beat the best stock".
    """

    name = "mix"
    source = "Cover (1991); Borodin, El-Yaniv and Gogan (2004)"

    of: Any = "bah+ons+olmar"

    def __post_init__(self) -> None:
        given = self.of if isinstance(self.of, list | tuple) else [self.of]
        members = tuple(
            itertools.islice((each for part in given for each in _expand(part)), MOST_MEMBERS + 1)
        )
        if not 0 < len(members) <= MOST_MEMBERS:
            raise InputError(f"mix: of must name from 1 to {MOST_MEMBERS:,} algorithms")
        for member in members:
            if member.hindsight:
                raise InputError(f"mix: {member} uses hindsight, so it cannot be a member")
        object.__setattr__(self, "_members", members)
        object.__setattr__(self, "of", "+".join(map(_spell, given)))

    def members(self) -> Sequence[Portfolio]:
        return vars(self)["_members"]


def _spell(part: Any) -> str:
    """Colons part a member's parameters, since commas part the mixture's own."""
    return part.of if isinstance(part, Mixture) else str(part).replace(",", ":")


def _expand(part: Any) -> Iterator[Portfolio]:
    """Yield a member for each combination of values. A mixture within a mixture gives its own members."""
    specs = _combinations(_spell(part)) if isinstance(part, str) else [part]
    for member in map(portfolios.as_portfolio, specs):
        yield from member.members() if isinstance(member, Mixture) else [member]


def _combinations(text: str) -> Iterator[str]:
    # A plus also stands in 1e+5 and in weights=A=0.6+B=0.4, but is not followed there by a name alone.
    for member in re.split(r"\+(?=\s*[A-Za-z][\w-]*\s*(?::|\+|$))", text.removeprefix("mix:of=")):
        name, *parameters = member.split(":")
        for chosen in itertools.product(*map(_alternatives, parameters)):
            yield f"{name}:{','.join(chosen)}"


def _alternatives(parameter: str) -> list[str]:
    """Read `key=3..6` as the whole numbers from 3 to 6, and `key=5/10` as either value."""
    key, equals, values = parameter.partition("=")
    if span := re.fullmatch(r"\s*(\d{1,9})\.\.(\d{1,9})\s*", values):
        low, high = sorted(map(int, span.groups()))
        return [f"{key}={value}" for value in range(low, high + 1)[: MOST_MEMBERS + 1]]
    return [parameter] if "=" in values else [key + equals + value for value in values.split("/")]
