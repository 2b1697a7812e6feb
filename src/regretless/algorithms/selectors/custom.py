"""A user's own selector: an object with `reset(experts, rng)` and `choose(payoffs)`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.selectors.base import UNDRAWN, Selector, reveal
from regretless.core.errors import whole
from regretless.core.random import Stream
from regretless.core.specs import Own
from regretless.core.state import Floats, Ints, cell


class OwnSelectorState(NamedTuple):
    leader: Ints
    choose: Callable[[Floats], Any]


@dataclass(frozen=True)
class OwnSelector(Own, Selector):
    methods = ("choose",)

    def start(self, experts: int, source: Stream) -> OwnSelectorState:
        selector, _ = self.fresh(experts, np.random.default_rng(source))
        return OwnSelectorState(cell(UNDRAWN), selector.choose)

    def bounds(self, state: OwnSelectorState) -> tuple[float, float]:
        return math.inf, math.inf


@reveal.register(OwnSelectorState)
def _reveal(state: OwnSelectorState, payoffs: Floats, chase: float) -> None:
    leader = state.choose(payoffs.copy())
    state.leader[0] = whole("the leader that a selector chooses", leader, 0, len(payoffs) - 1)
