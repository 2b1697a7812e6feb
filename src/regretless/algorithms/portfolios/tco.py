"""Transaction cost optimisation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import centre, move, slide
from regretless.algorithms.vectors import capped, dot, ring
from regretless.core.errors import number, whole
from regretless.core.state import Floats


class TCOState(NamedTuple):
    weights: Floats
    prices: Floats
    forecast: Floats
    variant: int
    eta: float
    penalty: float


@dataclass(frozen=True)
class TCO(Portfolio):
    """Transaction cost optimisation: mean reversion that skips the trades too small to repay the fee.

    From the drifted holdings b̂ and a forecast x̃, let v = x̃/(b̂·x̃). Each weight moves by η·(v − mean(v)),
    shrunk toward zero by η·λ, and the weights are projected onto the simplex.

    Parameters:
        variant: 1 forecasts x̃ = 1/x, and 2 the moving average over the price.
        window: The prices in that average.
        eta: The step size η.
        penalty: The threshold λ. By default it is 10 times the fee.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [8, 10]], rl.TCO(eta=1))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.557, 0.443]

    Reference: Li, Wang, Huang and Hoi (2018), "Transaction cost optimization for online portfolio selection".
    """

    name = "tco"
    source = "Li, Wang, Huang and Hoi (2018)"

    variant: int = 1
    window: int = 5
    eta: float = 10.0
    penalty: float | None = None

    def __post_init__(self) -> None:
        whole("tco: variant", self.variant, 1, 2)
        whole("tco: window", self.window, 2)
        number("tco: eta", self.eta, 0, 1e6)
        if self.penalty is not None:
            number("tco: penalty", self.penalty, 0)

    def start(self, universe: Universe) -> TCOState:
        return TCOState(
            universe.even(),
            ring(int(self.window), universe.assets, 1.0),
            np.zeros(universe.assets),
            int(self.variant),
            float(self.eta),
            float(10 * universe.fee if self.penalty is None else self.penalty),
        )


@learn.register(TCOState)
def _learn(state: TCOState, row: Row) -> None:
    weights, prices, forecast, variant, eta, penalty = state
    if variant == 1:
        for i in range(len(weights)):
            forecast[i] = capped(1 / row.relatives[i])
    else:
        slide(prices, row.number, row.relatives, forecast)
    expected = dot(row.holdings, forecast)
    if expected == 0:  # Nothing is held yet.
        return
    inverse = capped(1 / expected)
    centre(forecast)
    for i in range(len(weights)):
        weights[i] = row.holdings[i]
        forecast[i] = math.copysign(max(abs(forecast[i]) * inverse - penalty, 0.0), forecast[i])
    move(weights, eta, forecast)
