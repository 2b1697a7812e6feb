"""ML-Poly on the gradient, made to survive a spike and, if asked, to forget."""

import math

from regretless.algorithms.rules import update
from regretless.algorithms.rules.mlpoly import MLPolyState
from regretless.core.compiled import jitable
from regretless.core.state import Floats

ROUNDING = 1e-12  # Numbers closer than this share of their size are equal.


@jitable(inline=False)
def teach(
    rule: MLPolyState, advice: Floats, forecast: float, steepness: float, losses: Floats, clips: bool
) -> None:
    """Take in a round, and leave in `losses` the opposite of the regrets that were counted.

    If it `clips`, no regret counts for more than the root of the summed squares of those before it. So a spike
    weighs as much as the noise of the past, and ordinary rounds are soon never clipped.
    """
    largest = squares = 0.0
    for i in range(len(advice)):
        gap = advice[i] - forecast
        losses[i] = steepness * gap if abs(gap) > ROUNDING * abs(forecast) else 0.0
        largest, squares = max(largest, abs(losses[i])), max(squares, rule.regrets.squares[i])
    most = rule.regrets.unit[0] * math.sqrt(1 + squares)
    if clips and 0 < most < largest:
        for i in range(len(advice)):
            losses[i] *= most / largest
    update(rule, losses, 0.0)


@jitable
def discount(rule: MLPolyState, keep: float) -> None:
    """Multiply the regrets, and their squares, by `keep`. Both are counted in the unit."""
    root = math.sqrt(keep)
    rule.regrets.unit[0] *= root
    for i in range(len(rule.weights)):
        rule.regrets.total[i] *= root
