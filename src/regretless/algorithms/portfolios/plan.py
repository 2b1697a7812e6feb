"""Weights that are given and not learnt. The benchmarks and all planners share this state, and so one loop."""

from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Row, learn
from regretless.algorithms.vectors import copy
from regretless.core.state import Floats


class PlanState(NamedTuple):
    weights: Floats
    plan: Floats  # What to ask for after each row. The last holds on.
    seen: int  # How many rows of relatives came before the plan's first.
    drifts: bool = False  # Asks for whatever is held.


def constant(weights: Floats, drifts: bool = False) -> PlanState:
    return PlanState(weights, np.empty((0, len(weights))), 0, drifts)


@learn.register(PlanState)
def _learn(state: PlanState, row: Row) -> None:
    if state.drifts:
        copy(row.holdings, state.weights)
    elif len(state.plan):
        copy(state.plan[min(row.number - state.seen, len(state.plan)) - 1], state.weights)
