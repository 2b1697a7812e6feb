"""Fractional Kelly."""

from dataclasses import dataclass

from regretless.algorithms.portfolios.base import Universe
from regretless.algorithms.portfolios.ftl import FTL, LeaderState
from regretless.core.errors import number, whole


@dataclass(frozen=True)
class Kelly(FTL):
    """Fractional Kelly: part in the best CRP of recent rows, the rest in cash or even weights.

    The weights are f·b + (1 − f)·c. Here b maximises Σ ln(b·x) over the window, and c is cash, or even
    weights where there is no cash. Full Kelly on estimated returns overbets, so the default is a half, after
    a warm-up.

    Parameters:
        window: How many recent rows count, or None for all.
        fraction: The share f.
        warmup: The rows to wait for, all in c.

    >>> import regretless as rl
    >>> result = rl.allocate([[10], [20], [10]], rl.Kelly(warmup=2), cash=True)
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.25, 0.75]

    Reference: MacLean, Ziemba and Blazenko (1992), "Growth versus security in dynamic investment analysis".
    """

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
