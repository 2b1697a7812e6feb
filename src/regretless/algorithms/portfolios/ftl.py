"""Follow the leader."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.log_optimal import Solver, maximise_growth, solver, stays_best
from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.core.errors import whole
from regretless.core.state import Floats, Ints


class LeaderState(NamedTuple):
    weights: Floats
    leader: Floats
    rows: Ints  # 0, 1, 2, ...: the solver takes every row that it is shown.
    solver: Solver
    window: int  # 0 for the whole history.
    reserve: Floats  # Held by the money that does not follow the leader, and by all of it while warming up.
    fraction: float
    warmup: int


@dataclass(frozen=True)
class FTL(Portfolio):
    """Follow the leader: the best CRP so far, or over a window.

    The weights maximise Σ ln(b·x) over the rows so far.

    Parameters:
        window: How many recent rows count. By default, all.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [20, 10], [10, 10]], rl.FTL())
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.5, 0.5]

    Reference: Gaivoronski and Stella (2000), "Stochastic nonstationary optimization for finding universal
    portfolios".
    """

    name = "ftl"
    source = "Gaivoronski and Stella (2000)"
    remembers = True

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            whole(f"{self.name}: window", self.window, 1, 1e9)

    def start(self, universe: Universe) -> LeaderState:
        weights, leader, reserve = (universe.even() for _ in range(3))
        window = int(self.window or 0)
        return LeaderState(weights, leader, np.arange(0), solver(universe.assets), window, reserve, 1.0, 0)

    def enlarge(self, state: LeaderState, rows: int) -> LeaderState:
        return state._replace(rows=np.arange(min(rows, state.window or rows)))


@learn.register(LeaderState)
def _learn(state: LeaderState, row: Row) -> None:
    if row.number < state.warmup:
        return
    recent = row.past[-state.window :]
    # While one asset leads alone, which is common, a row costs no pass over the history.
    extends = len(recent) == row.number > state.warmup
    if not (extends and stays_best(row.relatives, row.number, state.leader, state.solver)):
        maximise_growth(recent, state.rows, len(recent), state.leader, state.solver)
    for i in range(len(state.weights)):
        state.weights[i] = state.fraction * state.leader[i] + (1 - state.fraction) * state.reserve[i]
