"""How a forecast is scored. A loss is σ-exp-concave if exp(−σ·loss) is concave in the forecast.

Every step takes the row's quantile level, which only the pinball loss reads.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from regretless.core.compiled import generic
from regretless.core.errors import InputError, positive, unknown

LEAST_CHANCE = 1e-250  # Far above any weight that rounds to 0.
WORST_SURPRISE = -math.log(LEAST_CHANCE)


@dataclass(frozen=True)
class Loss:
    """A loss of your own, for `forecast`. It runs in Python, so it is slower than those built in.

    Args:
        function: Returns the loss of `(forecast, outcome)`, a finite number.
        sigma: Its constant σ, if exp(−σ·loss) is concave in the forecast. `ewa` then runs at the rate σ, and
            its regret among N experts is at most ln N/σ.

    >>> from regretless import forecast
    >>> square = Loss(lambda p, y: (p - y) ** 2, sigma=0.5)
    >>> round(forecast([[0.2, 0.9], [0.1, 0.8]], [1, 1], square).summary()["bound"], 3)
    1.386
    """

    function: Callable[[float, float], float]
    sigma: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"a loss is a function of the forecast and the outcome, not {self.function!r}")
        if self.sigma is not None:
            positive("sigma", self.sigma)


class SquareLoss(NamedTuple):
    low: float
    high: float


class PinballLoss(NamedTuple):
    low: float
    high: float
    factor: float  # The absolute loss is twice the pinball loss of the median.


class LogLoss(NamedTuple):
    low: float
    high: float


class OwnLoss(NamedTuple):
    low: float
    high: float
    function: Callable[[float, float], float]


class Scoring(NamedTuple):
    name: str
    state: Any
    sigma: float | None = None
    spread: float | None = None  # Of a convex loss: the most by which two experts can differ in a round.
    cap: float = math.inf  # What an infinite loss counts as when experts are weighed.
    level: float = 0.5  # The quantile level of rows that state none.


def scoring(loss: Any, low: float, high: float) -> Scoring:
    """Return what is known of a loss, for forecasts and outcomes from `low` to `high`."""
    width = high - low
    if not isinstance(loss, str):
        own = loss if isinstance(loss, Loss) else Loss(loss)
        return Scoring("custom", OwnLoss(low, high, own.function), own.sigma)
    if loss == "square":
        return Scoring(loss, SquareLoss(low, high), sigma=1 / (2 * width**2), spread=width**2)
    if loss == "absolute":
        return Scoring(loss, PinballLoss(low, high, 2.0), spread=width)
    if loss.partition(":")[0] == "pinball":
        return Scoring(loss, PinballLoss(low, high, 1.0), spread=width, level=_tau(loss))
    if loss != "log":
        raise unknown("loss", loss, ["square", "log", "absolute", "pinball"])
    if (low, high) != (0, 1):
        raise InputError(f"log loss scores probabilities, so its range is 0 to 1, not {low:g} to {high:g}")
    return Scoring(loss, LogLoss(low, high), sigma=1.0, cap=WORST_SURPRISE)


def _tau(loss: str) -> float:
    key, _, value = (loss.partition(":")[2] or "tau=0.5").partition("=")
    try:
        if key.strip() == "tau" and 0 < float(value) < 1:
            return float(value)
    except ValueError:
        pass
    raise InputError(f"pinball takes a level tau between 0 and 1, as in pinball:tau=0.9, not {loss!r}")


@generic
def score(state: Any, forecast: float, outcome: float, level: float) -> float:
    """Return the loss of a forecast. This body serves the user's own function."""
    forecast, outcome = float(forecast), float(outcome)
    loss = state.function(forecast, outcome)
    if loss is None or not math.isfinite(loss):
        raise InputError(f"the loss of the forecast {forecast} for the outcome {outcome} is {loss}")
    return loss


@generic
def slope(state: Any, forecast: float, outcome: float, level: float) -> float:
    """Return the loss's derivative in the forecast. For the user's own function it is a central difference."""
    step = 1e-6 * (abs(forecast - outcome) + 1e-3 * abs(forecast)) or 1e-12
    below, above = max(forecast - step, state.low), min(forecast + step, state.high)
    return (score(state, above, outcome, level) - score(state, below, outcome, level)) / (above - below)


@generic
def noise(state: Any, error: float, level: float) -> float:
    """Return the variance that makes least squares fit this loss, for an error in units of a typical one."""
    raise NotImplementedError


@generic
def announce(state: Any, mean: float) -> float:
    """Return the forecast for a weighted mean of the advice, which rounding may have put out of range."""
    return _within(state, mean)


@announce.register(SquareLoss)
@announce.register(PinballLoss)
def _within(state: Any, mean: float) -> float:
    return min(max(mean, state.low), state.high)


@announce.register(LogLoss)
def _short_of_certain(state: LogLoss, mean: float) -> float:
    """Never say 0 or 1, and give way by more than the mean's rounding, which near 1 would break the bound."""
    return min(mean, 1.0) * (1 - 2.0**-50) + LEAST_CHANCE


@score.register(SquareLoss)
def _square(state: SquareLoss, forecast: float, outcome: float, level: float) -> float:
    return (forecast - outcome) * (forecast - outcome)


@slope.register(SquareLoss)
def _square_slope(state: SquareLoss, forecast: float, outcome: float, level: float) -> float:
    return 2 * (forecast - outcome)


@noise.register(SquareLoss)
def _huber(state: SquareLoss, error: float, level: float) -> float:
    """Huber's weights: an outlier pulls no harder than a typical error."""
    return max(1.0, abs(error))


@score.register(PinballLoss)
def _pinball(state: PinballLoss, forecast: float, outcome: float, level: float) -> float:
    return state.factor * max(level * (outcome - forecast), (1 - level) * (forecast - outcome))


@slope.register(PinballLoss)
def _pinball_slope(state: PinballLoss, forecast: float, outcome: float, level: float) -> float:
    return 0.0 if forecast == outcome else state.factor * (1 - level if forecast > outcome else -level)


@noise.register(PinballLoss)
def _reweighted(state: PinballLoss, error: float, level: float) -> float:
    """The weights of quantile regression by least squares, with the corner of the loss rounded."""
    return max(0.25, abs(error)) / (2 * (level if error > 0 else 1 - level))


@score.register(LogLoss)
def _log(state: LogLoss, forecast: float, outcome: float, level: float) -> float:
    loss = 0.0
    if outcome > 0:
        loss -= outcome * math.log(forecast) if forecast > 0 else -math.inf
    if outcome < 1:
        loss -= (1 - outcome) * math.log(1 - forecast) if forecast < 1 else -math.inf
    return loss


@slope.register(LogLoss)
def _log_slope(state: LogLoss, forecast: float, outcome: float, level: float) -> float:
    return (1 - outcome) / (1 - forecast) - outcome / forecast
