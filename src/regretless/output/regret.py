"""The account of regret that `follow` and `play` share."""

from typing import Any

import numpy as np

from regretless.core.state import Floats


def split_regret(pnl: float, experts: dict[Any, float], pursuit_cost: float) -> dict[str, Any]:
    """Return the keys that `follow` and `play` share."""
    best = max(experts, key=experts.__getitem__)
    regret = experts[best] - pnl
    return {
        "pnl": pnl,
        "strategies": experts,
        "best": best,
        "regret": regret,
        "selection_regret": regret - pursuit_cost,
        "pursuit_cost": pursuit_cost,
    }


def rounding(totals: Floats) -> float:
    """Return what a bound must allow for the rounding of long sums."""
    return 1e-11 * float(np.abs(totals).max())
