"""Passive-aggressive mean reversion."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import centre, move
from regretless.algorithms.vectors import dot, ring
from regretless.core.errors import number, positive, whole
from regretless.core.state import Floats


class PAMRState(NamedTuple):
    weights: Floats
    recent: Floats  # A ring of the relatives whose average is bet against: for PAMR, only the last.
    average: Floats
    eps: float
    longest: float
    softness: float


@dataclass(frozen=True)
class PAMR(Portfolio):
    """Passive-aggressive mean reversion: bet against the last row's moves.

    With the loss ℓ = max(0, b·x − ε) and d = x − mean(x), the weights move by −τ·d and are projected onto the
    simplex. τ is ℓ/|d|² in variant 0, at most C in variant 1, and ℓ/(|d|² + 1/(2C)) in variant 2.

    Parameters:
        eps: The most, ε, that the new weights would have earned on the last row.
        variant: 0, 1 or 2.
        c: The limit C on the step.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.PAMR())
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Li, Zhao, Hoi and Gopalkrishnan (2012), "PAMR: passive aggressive mean reversion strategy for
    portfolio selection".
    """

    name = "pamr"
    source = "Li, Zhao, Hoi and Gopalkrishnan (2012)"

    eps: float = 0.5
    variant: int = 0
    c: float = 500.0

    def __post_init__(self) -> None:
        number(f"{self.name}: eps", self.eps, 0, 1e6)
        whole(f"{self.name}: variant", self.variant, 0, 2)
        positive(f"{self.name}: c", self.c)

    def start(self, universe: Universe) -> PAMRState:
        return PAMRState(
            universe.even(),
            ring(1, universe.assets, 0.0),
            np.zeros(universe.assets),
            float(self.eps),
            longest=float(self.c) if self.variant == 1 else math.inf,
            softness=0.5 / self.c if self.variant == 2 else 0.0,
        )


@learn.register(PAMRState)
def _learn(state: PAMRState, row: Row) -> None:
    weights, recent, average, eps, longest, softness = state
    known, oldest = min(row.number, len(recent)), (row.number - 1) % len(recent)
    for i in range(len(weights)):
        recent[oldest, i] = row.relatives[i]
        average[i] = 0.0
    for k in range(known):
        for i in range(len(weights)):
            average[i] += recent[k, i] * (1 / known)
    loss = dot(weights, average) - eps
    spread = centre(average)
    if loss > 0 and spread > 0:
        move(weights, -min(loss / (spread + softness), longest), average)
