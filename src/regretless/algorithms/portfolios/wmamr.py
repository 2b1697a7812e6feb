"""Weighted moving average mean reversion."""

from dataclasses import dataclass

from regretless.algorithms.portfolios.base import Universe
from regretless.algorithms.portfolios.pamr import PAMR, PAMRState
from regretless.algorithms.vectors import ring
from regretless.core.errors import whole


@dataclass(frozen=True)
class WMAMR(PAMR):
    """Weighted moving average mean reversion: bet against the last few rows' moves.

    It takes the step of `PAMR`, with x the mean of the window's relatives.

    Parameters:
        eps: The most, ε, that the new weights would have earned on that mean.
        variant: 0, 1 or 2, as for `PAMR`.
        c: The limit on the step, in variants 1 and 2.
        window: The relatives in the mean.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.WMAMR(window=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Gao and Zhang (2013), "Weighted moving average passive aggressive algorithm for online
    portfolio selection".
    """

    name = "wmamr"
    source = "Gao and Zhang (2013)"

    window: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("wmamr: window", self.window, 1)

    def start(self, universe: Universe) -> PAMRState:
        return super().start(universe)._replace(recent=ring(int(self.window), universe.assets, 0.0))
