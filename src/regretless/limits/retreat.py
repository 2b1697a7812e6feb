"""A way back into the region for many assets, at the cost of three or four products with the covariance.

From the nearest point that keeps the other limits, move down the steepest slope of the risk, and then toward holding
nothing. Each move stops where the risk meets its limit, or would rise again. The slope sheds what the assets
have in common, and the second move what each has alone.
"""

import math

from regretless.algorithms.vectors import dot
from regretless.core.compiled import jitable
from regretless.core.state import Floats
from regretless.limits.covariance import multiply
from regretless.limits.norms import Limits, pace
from regretless.limits.polytope import METRIC, confine, lengths, set_box, set_metric

SLOPE, TRIAL, END, END_SLOPE, HEDGED, HEDGED_SLOPE = range(3, 9)  # Rows of `limits.scratch`.


@jitable
def retreat(general: bool | None, limits: Limits, position: Floats, point: Floats) -> None:
    """Set `point` to a position inside that is near, or to one with less risk if assets cannot trade so far."""
    if general is None:
        return
    rows = limits.scratch
    slope, trial, end, end_slope = rows[SLOPE], rows[TRIAL], rows[END], rows[END_SLOPE]
    set_metric(limits, 0.5)
    set_box(limits, position, math.inf)
    _reach(limits, position, point, slope)
    # The slope alone cannot reach the limit sooner than this, so each asset has at least as many rows to trade.
    _downhill(limits, point, slope, 1.0)
    horizon = math.sqrt(max(1.0, sum(lengths(limits, position, trial)) / 2))
    set_box(limits, position, horizon)
    if pace(limits, position, point) > horizon**2:
        _reach(limits, position, point, slope)
    if _descend(limits, point, slope, end, end_slope):
        return
    for j in range(len(point)):
        trial[j] = 0.0
    _reach(limits, trial, end, end_slope)
    if dot(end, end_slope) > dot(point, end_slope):  # Uneven legs unbalance it, so hedge them first.
        _descend(limits, end, end_slope, rows[HEDGED], rows[HEDGED_SLOPE])
    _slide(limits, point, slope, end, end_slope)


@jitable(inline=False)
def _reach(limits: Limits, trial: Floats, point: Floats, slope: Floats) -> None:
    confine(limits, limits.scratch[METRIC], trial, point)
    multiply(limits.covariance, point, slope)


@jitable(inline=False)
def _descend(limits: Limits, point: Floats, slope: Floats, end: Floats, end_slope: Floats) -> bool:
    """Move down the steepest slope, and say whether that ends within the risk limit."""
    if _downhill(limits, point, slope, 2.0):
        _reach(limits, limits.scratch[TRIAL], end, end_slope)
        _slide(limits, point, slope, end, end_slope)
    return dot(point, slope) * limits.per_variance[0] <= 1


@jitable(inline=False, reorder=True)
def _downhill(limits: Limits, point: Floats, slope: Floats, times: float) -> bool:
    """Set the trial down the slope, so many times as far as the limit seems. Say whether there is a way to go."""
    metric, trial = limits.scratch[METRIC], limits.scratch[TRIAL]
    risk, steepness, length = dot(point, slope), 0.0, 0.0
    for j in range(len(point)):
        trial[j] = limits.free[j] * slope[j] / metric[j]
        steepness += trial[j] * slope[j]
    if steepness > 0 and risk * limits.per_variance[0] > 1:
        length = times * (risk - math.sqrt(risk / limits.per_variance[0])) / steepness
    for j in range(len(point)):
        trial[j] = point[j] - length * trial[j]
    return length > 0


@jitable(inline=False, reorder=True)
def _slide(limits: Limits, point: Floats, slope: Floats, end: Floats, end_slope: Floats) -> None:
    """Move toward `end` while the risk falls and is over its limit."""
    fall = curve = 0.0
    for j in range(len(point)):
        fall -= slope[j] * (end[j] - point[j])
        curve += (end_slope[j] - slope[j]) * (end[j] - point[j])
    if fall > 0 and curve > 0:
        excess = dot(point, slope) - (1 - 1e-9) / limits.per_variance[0]
        spare = fall**2 - curve * excess
        fraction = min(1.0, excess / (fall + math.sqrt(spare)) if spare > 0 else fall / curve)
        for j in range(len(point)):
            point[j] += fraction * (end[j] - point[j])
            slope[j] += fraction * (end_slope[j] - slope[j])
