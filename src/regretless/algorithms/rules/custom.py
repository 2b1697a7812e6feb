"""A user's own rule: an object with `reset(experts)` and `update(losses)`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.simplex import as_weights
from regretless.core.errors import InputError
from regretless.core.specs import Own
from regretless.core.state import Floats


class OwnRuleState(NamedTuple):
    weights: Floats
    update: Callable[[Floats], Any]


@dataclass(frozen=True)
class OwnRule(Own, Rule):
    methods = ("update",)
    flags = ("gradient",)

    def start(self, experts: int) -> OwnRuleState:
        rule, first = self.fresh(experts)
        weights = np.full(experts, 1 / experts)
        if first is not None:
            set_weights(weights, first, "a rule's reset")
        return OwnRuleState(weights, rule.update)

    def certificate(self, state: OwnRuleState) -> float:
        return math.inf


@update.register(OwnRuleState)
def _update(state: OwnRuleState, losses: Floats, suffered: float) -> None:
    set_weights(state.weights, state.update(losses.copy()), "a rule's update")


def set_weights(weights: Floats, answer: Any, who: str) -> None:
    """Copy in the weights that a user's code returned, or refuse them."""
    if (given := as_weights(answer, len(weights))) is None:
        raise InputError(
            f"{who} must return {len(weights)} weights that are not negative and sum to 1, not {answer!r}"
        )
    weights[:] = given / given.sum()
