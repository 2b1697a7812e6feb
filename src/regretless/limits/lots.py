"""Whole lots: round a goal, and a step toward it, without breaking a limit or standing still."""

import math

import numpy as np

from regretless.algorithms.vectors import copy, dot, squared_distance
from regretless.core.compiled import jitable
from regretless.core.state import Floats
from regretless.limits.norms import (
    INSIDE,
    LEGAL,
    LEVEL,
    NET,
    WHOLE,
    Limits,
    add_column,
    beyond_caps,
    gross,
    has_nets,
    is_inside,
    load,
    multiply,
    net_excess,
    own_variance,
    variance,
)

EXACT, TRIAL, SLOPE, NEXT, BEND, RELIEF = range(6)  # Rows of `limits.scratch`.
ROUNDING = 1e-9  # Of a lot.


@jitable(inline=False)
def round_goal(limits: Limits, goal: Floats) -> None:
    """Round a legal position to the nearest lots, scaling it toward zero until that is legal too."""
    exact, shrink = limits.scratch[EXACT], 0.0
    copy(goal, exact)
    while True:
        for j in range(len(goal)):
            lot = limits.lot[j]
            least, most = np.ceil(limits.low[j] * LEGAL / lot), np.floor(limits.high[j] * LEGAL / lot)
            goal[j] = min(max(np.rint((1 - shrink) * exact[j] / lot), least), most) * lot + 0.0  # No −0.
        if has_nets(limits):
            _level_nets(limits, goal, exact, goal, math.nan, math.nan)
        if shrink == 1 or is_inside(limits, goal):
            return
        shrink = min(1.0, shrink + min(max(shrink, 0.002), 0.05))


@jitable(inline=False)
def round_step(limits: Limits, position: Floats, goal: Floats, step: Floats) -> bool:
    """Turn the end of a step into whole lots, and say whether that is inside.

    Rounding each leg down could round all to nothing, so what that frees of the trade limit rounds legs up:
    first those that lost most. If that ends outside, lots toward the goal are chosen by their risk instead.
    """
    exact, trial = limits.scratch[EXACT], limits.scratch[TRIAL]
    copy(step, exact)
    shares, value = _round_down(limits, position, exact, 1.0, step)
    for threshold in (0.75, 0.5, 0.25, 0.1, ROUNDING):
        for j in range(len(step)):
            if (exact[j] - step[j]) * math.copysign(1.0, exact[j] - position[j]) > threshold * limits.lot[j]:
                after = _next_lot(limits, j, position[j], step[j], exact[j])
                more_shares, more_value = _grown(limits, j, position[j], step[j], after, shares, value)
                if _affordable(limits, more_shares, more_value):
                    step[j], shares, value = after, more_shares, more_value
    if has_nets(limits):
        _level_nets(limits, position, exact, step, shares, value)
    breach = _breach(limits, step)
    if breach <= INSIDE:
        return True
    before, nearer = (
        _breach(limits, position),
        squared_distance(step, goal) < squared_distance(position, goal),
    )
    if breach < before and nearer and not is_inside(limits, exact):
        return False  # Well on a way back that one row cannot finish.
    # To stand still outside, because every lot adds risk, would be to stand there for good.
    least = math.inf if before > INSIDE and is_inside(limits, goal) else before
    copy(position, step)
    for fraction in (1.0, 0.5, 0.0):
        shares, value = _round_down(limits, position, exact, fraction, trial)
        least = _add_safest_lots(limits, position, goal, trial, shares, value, least, step)
        if least <= INSIDE and squared_distance(position, step) > 0:
            break
    return least <= INSIDE


@jitable(inline=False)
def _breach(limits: Limits, point: Floats) -> float:
    """Return how far outside a point is: INSIDE, if it is not."""
    beyond = _lots_beyond(limits, point)
    if has_nets(limits):
        beyond += net_excess(limits, point) / gross(limits.price, limits.lot)
    return max(INSIDE, load(limits, point, variance(limits.covariance, point))) + beyond


@jitable(inline=False)
def _level_nets(
    limits: Limits, position: Floats, exact: Floats, point: Floats, shares: float, value: float
) -> None:
    """Mend the nets that rounding broke, lot by lot: first where that strays least from `exact` for what it mends.

    `shares` and `value` are the squared sizes of the trade from `position`: NaN for a goal, which is no trade.
    """
    for _ in range(2 * len(point) + 16):
        if net_excess(limits, point) == 0:
            return
        least, chosen, outcome = math.inf, -1, (0.0, 0.0, 0.0)
        for choice in range(2 * len(point)):
            j, start = choice // 2, math.nan if math.isnan(shares) else position[choice // 2]
            after = _next_lot(limits, j, start, point[j], (choice % 2 - 0.5) * math.inf)
            mended = -_net_growth(limits, j, after - point[j])
            if mended > ROUNDING * limits.lot[j] * limits.price[j] and not beyond_caps(limits, j, after):
                cost = limits.price[j] ** 2 * ((after - exact[j]) ** 2 - (point[j] - exact[j]) ** 2) / mended
                more_shares, more_value = _grown(limits, j, start, point[j], after, shares, value)
                if cost < least and (math.isnan(shares) or _affordable(limits, more_shares, more_value)):
                    least, chosen, outcome = cost, j, (after, more_shares, more_value)
        if chosen < 0:
            return
        point[chosen], shares, value = outcome


@jitable
def _net_growth(limits: Limits, j: int, shares: float) -> float:
    """Return how much further past the net and group limits the tallied position is, with more of asset j."""
    table, growth = limits.group_scratch, 0.0
    for g in (limits.group[j], WHOLE):
        growth += max(0.0, abs(table[NET, g] + shares * limits.price[j]) - table[LEVEL, g])
        growth -= max(0.0, abs(table[NET, g]) - table[LEVEL, g])
    return growth


@jitable
def _lots_beyond(limits: Limits, point: Floats) -> float:
    lots = 0.0
    for j in range(len(point)):
        lots += beyond_caps(limits, j, point[j]) / limits.lot[j]
    return lots


@jitable
def _round_down(
    limits: Limits, position: Floats, exact: Floats, fraction: float, rounded: Floats
) -> tuple[float, float]:
    """Round part of a step toward its start, and return the squared size of the trade in shares and money."""
    shares = value = 0.0
    for j in range(len(rounded)):
        sign, lot = math.copysign(1.0, exact[j] - position[j]), limits.lot[j]
        end = position[j] + fraction * (exact[j] - position[j])
        end = sign * np.floor(sign * end / lot + 1e-12) * lot + 0.0
        rounded[j] = end if sign * (end - position[j]) > ROUNDING * lot else position[j]
        shares, value = _grown(limits, j, position[j], position[j], rounded[j], shares, value)
    return shares, value


@jitable
def _next_lot(limits: Limits, j: int, start: float, now: float, goal: float) -> float:
    """Return asset j's next whole lot toward the goal, if it is not there and its own trade limit allows."""
    sign, lot = math.copysign(1.0, goal - now), limits.lot[j]
    after = sign * (np.floor(sign * now / lot + ROUNDING) + 1) * lot + 0.0
    stays = abs(goal - now) < ROUNDING * lot or not limits.free[j]
    return now if stays or (after - start) ** 2 * limits.per_asset_trade[j] > LEGAL else after


@jitable
def _grown(
    limits: Limits, j: int, start: float, now: float, after: float, shares: float, value: float
) -> tuple[float, float]:
    """Return a trade's squared sizes once asset j's leg ends at `after`."""
    growth = (after - start) ** 2 - (now - start) ** 2
    return shares + growth, value + growth * limits.price[j] ** 2


@jitable
def _affordable(limits: Limits, shares: float, value: float) -> bool:
    return max(shares * limits.per_trade[0], value * limits.per_trade_value[0]) <= LEGAL


@jitable
def _add_safest_lots(
    limits: Limits,
    position: Floats,
    goal: Floats,
    point: Floats,
    shares: float,
    value: float,
    least: float,
    best: Floats,
) -> float:
    """Add the least risky lot, again and again, and keep in `best` the last trade with the least breach.

    A breach may grow on the way: one leg of a hedge can break the limit that both legs keep.
    """
    slope, after = limits.scratch[SLOPE], limits.scratch[NEXT]
    bend, relief = limits.scratch[BEND], limits.scratch[RELIEF]
    multiply(limits.covariance, point, slope)
    risk, exposure, beyond = dot(point, slope), gross(limits.price, point), _lots_beyond(limits, point)
    for j in range(len(point)):
        _offer(limits, j, position[j], point[j], goal[j])
    per_net = 1 / gross(limits.price, limits.lot) if has_nets(limits) else 0.0
    for _ in range(2 * len(point) + 16):
        breach = max(INSIDE, risk * limits.per_variance[0], exposure**2 * limits.per_gross[0]) + beyond
        breach += net_excess(limits, point) * per_net if per_net else 0.0
        if breach <= least and shares > 0:
            least = breach
            copy(point, best)
        safest, chosen, outcome = math.inf, -1, (0.0, 0.0, 0.0, 0.0)
        for j in range(len(point)):
            new_risk = risk + 2 * (after[j] - point[j]) * slope[j] + bend[j]
            new_exposure = exposure + limits.price[j] * (abs(after[j]) - abs(point[j]))
            score = max(new_risk * limits.per_variance[0], new_exposure**2 * limits.per_gross[0]) - relief[j]
            score += _net_growth(limits, j, after[j] - point[j]) * per_net if per_net else 0.0
            if score < safest:
                more_shares, more_value = _grown(limits, j, position[j], point[j], after[j], shares, value)
                if _affordable(limits, more_shares, more_value):
                    safest, chosen, outcome = score, j, (more_shares, more_value, new_risk, new_exposure)
                else:
                    relief[j] = -math.inf
        if chosen < 0:
            break
        shares, value, risk, exposure = outcome
        beyond = beyond - relief[chosen] if beyond - relief[chosen] > 1e-12 else 0.0
        change, point[chosen] = after[chosen] - point[chosen], after[chosen]
        add_column(limits.covariance, chosen, change, slope)
        _offer(limits, chosen, position[chosen], point[chosen], goal[chosen])
    return least


@jitable
def _offer(limits: Limits, j: int, start: float, now: float, goal: float) -> None:
    """Note asset j's next lot, its own variance, and the lots beyond a cap that it removes: −∞ if there is none."""
    after = limits.scratch[NEXT, j] = _next_lot(limits, j, start, now, goal)
    relief = (beyond_caps(limits, j, now) - beyond_caps(limits, j, after)) / limits.lot[j]
    limits.scratch[BEND, j] = (after - now) ** 2 * own_variance(limits.covariance, j)
    limits.scratch[RELIEF, j] = relief if after != now else -math.inf
