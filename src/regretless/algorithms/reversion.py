"""What the mean-reversion portfolios share: a window of prices, and the passive-aggressive step."""

from regretless.algorithms.simplex import project
from regretless.algorithms.vectors import capped, dot
from regretless.core.compiled import jitable
from regretless.core.state import Floats


@jitable(reorder=True, inline=False)
def slide(prices: Floats, number: int, relatives: Floats, average: Floats) -> None:
    """Take a row into a ring of recent prices, each over the latest, and set their average."""
    known, newest = min(number + 1, len(prices)), number % len(prices)
    for i in range(len(average)):
        prices[newest, i] = capped(1 / relatives[i])  # Scratch, until the older rows are rescaled.
        average[i] = 1.0
    for k in range(known):
        if k != newest:
            for i in range(len(average)):
                prices[k, i] = capped(prices[k, i] * prices[newest, i])
                average[i] += prices[k, i]
    for i in range(len(average)):
        prices[newest, i] = 1.0
        average[i] *= 1 / known


@jitable(reorder=True, inline=False)
def centre(forecast: Floats) -> float:
    """Subtract the mean and return the squared length, or 0 if the assets differ only by rounding."""
    mean = spread = 0.0
    for i in range(len(forecast)):
        mean += forecast[i]
    mean /= len(forecast)
    for i in range(len(forecast)):
        forecast[i] -= mean
        spread += forecast[i] * forecast[i]
    return spread if spread > 1e-24 * mean * mean + 1e-200 else 0.0


@jitable
def move(weights: Floats, size: float, direction: Floats) -> None:
    """Take a step, and come back to the simplex."""
    for i in range(len(weights)):
        weights[i] += size * direction[i]
    project(weights)


@jitable
def chase(weights: Floats, forecast: Floats, goal: float) -> None:
    """Make the least move that would earn `goal` if the forecast came true. `forecast` is used up."""
    shortfall = goal - dot(weights, forecast)
    spread = centre(forecast)
    if shortfall > 0 and spread > 0:
        move(weights, shortfall / spread, forecast)
