"""Weighted moving average mean reversion: PAMR's step, against the mean of the last `window` relatives."""

from dataclasses import dataclass

from regretless.algorithms.portfolios.base import Universe
from regretless.algorithms.portfolios.pamr import PAMR, PAMRState
from regretless.algorithms.vectors import ring
from regretless.core.errors import whole


@dataclass(frozen=True)
class WMAMR(PAMR):
    """Weighted moving average mean reversion: bet against the last few rows' moves."""

    name = "wmamr"
    source = "Gao and Zhang (2013)"

    window: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("wmamr: window", self.window, 1)

    def start(self, universe: Universe) -> PAMRState:
        return super().start(universe)._replace(recent=ring(int(self.window), universe.assets, 0.0))
