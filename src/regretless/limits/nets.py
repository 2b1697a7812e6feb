"""Bringing a trade within the net and group limits, by cutting its heavier side."""

import math

from regretless.core.compiled import jitable
from regretless.core.state import Floats
from regretless.limits.norms import LEVEL, NET, WHOLE, Limits, net_excess

BUYS, SALES, KEPT_BUYS, KEPT_SALES = range(2, 6)  # Rows of `limits.group_scratch`, in money.


@jitable(inline=False)
def balance(general: bool | None, limits: Limits, origin: Floats, point: Floats) -> bool:
    """Cut the trade from `origin`, which keeps these limits, until `point` does too. Say whether it was cut.

    A group that is too long keeps less of each of its buys, and one that is too short less of each sale. The
    whole is then cut likewise, each group giving in proportion to what it can without passing its own limit.
    Every leg only gets shorter, so the caps and the trade limits still hold.
    """
    if general is None or net_excess(general, limits, point) == 0:
        return False
    table, groups = limits.group_scratch, len(limits.max_group)
    for g in range(-1, groups):
        table[BUYS, g] = table[SALES, g] = 0.0
    for j in range(len(point)):
        money = limits.price[j] * (point[j] - origin[j])
        table[BUYS if money > 0 else SALES, limits.group[j]] += abs(money)
    net = 0.0
    for g in range(-1, groups):
        table[KEPT_BUYS, g], table[KEPT_SALES, g] = table[BUYS, g], table[SALES, g]
        _cut(table, g, table[NET, g], abs(table[NET, g]) - table[LEVEL, g])
        net += table[NET, g]
    room = 0.0
    for g in range(-1, groups):
        room += _room(table, g, net)
    if room > 0:
        share = min(1.0, (abs(net) - table[LEVEL, WHOLE]) / room)
        for g in range(-1, groups):
            _cut(table, g, net, max(share, 0.0) * _room(table, g, net))
    for j in range(len(point)):
        g, leg = limits.group[j], point[j] - origin[j]
        kept, all_of_it = (
            (table[KEPT_BUYS, g], table[BUYS, g]) if leg > 0 else (table[KEPT_SALES, g], table[SALES, g])
        )
        if kept < all_of_it:
            point[j] = origin[j] + leg * (kept / all_of_it if kept > 1e-12 * all_of_it else 0.0)
    return True


@jitable
def _room(table: Floats, g: int, side: float) -> float:
    """Return the money that a group can give up on one side, before it is too heavy on the other."""
    spare = table[LEVEL, g] + math.copysign(1.0, side) * table[NET, g]
    return max(0.0, min(table[KEPT_BUYS if side > 0 else KEPT_SALES, g], spare))


@jitable
def _cut(table: Floats, g: int, side: float, money: float) -> None:
    row = KEPT_BUYS if side > 0 else KEPT_SALES
    money = min(max(money, 0.0), table[row, g])
    table[row, g] -= money
    table[NET, g] -= math.copysign(money, side)
