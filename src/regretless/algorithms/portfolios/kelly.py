"""Fractional Kelly: a fraction of the money in the log-optimal portfolio of the recent rows.

The rest is in cash, or in even weights where there is no cash. Nothing is borrowed or sold short. Full
Kelly on estimated returns overbets, so the default is a half, after a warm-up.
"""

from dataclasses import dataclass

from regretless.algorithms.portfolios.base import Universe
from regretless.algorithms.portfolios.ftl import FTL, LeaderState
from regretless.core.errors import number, whole


@dataclass(frozen=True)
class Kelly(FTL):
    """Fractional Kelly: part in the best CRP of recent rows, the rest in cash or even weights."""

    name = "kelly"
    source = "Kelly (1956); MacLean, Ziemba and Blazenko (1992)"

    window: int | None = 1000
    fraction: float = 0.5
    warmup: int = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        number("kelly: fraction", self.fraction, 0, 1)
        whole("kelly: warmup", self.warmup, 0, 1e9)

    def start(self, universe: Universe) -> LeaderState:
        reserve = universe.reserve()
        state = super().start(universe)._replace(weights=reserve.copy(), reserve=reserve)
        return state._replace(fraction=float(self.fraction), warmup=int(self.warmup))
