"""How a follower has done so far, read from a run's state: its regret, where that came from, and its bound."""

import math
from typing import Any

import numpy as np

from regretless.algorithms.followers import Hindsight, selected
from regretless.algorithms.pursuit import capture_time
from regretless.algorithms.regions import least_eigenvalue
from regretless.core.state import Floats
from regretless.jobs.follow.accounts import BORROW, FEES, IMPACT
from regretless.jobs.follow.kernel import CHASING, LIMITED, OVER_LIMIT, SWITCHES, TRADED_ROWS
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.strategies import sees_future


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


def verdict(run: FollowRun) -> dict[str, Any]:
    desk, accounts, names = run.desk, run.desk.accounts, list(run.strategies)
    holder, follower = len(names), run.books[0]  # The book comes after the strategies.
    # The last row's costs are paid, but no round has told the follower of them.
    owed, counts = accounts.owed[:holder], desk.counts[holder].tolist()
    pursuit_cost = float(desk.pursuit_costs[holder] + accounts.owed[holder] - selected(follower, owed))
    unlearnt = float(np.ptp(owed)) + rounding(accounts.pnl[: len(desk.styles)])
    hindsight = Hindsight(pursuit_cost, unlearnt, lambda switches: _chase_cost(run, switches))
    rows = max(1, counts[TRADED_ROWS])

    def by_name(values: Any) -> dict[str, Any]:
        return dict(zip(names, values.tolist(), strict=False))

    return {
        "follower": str(run.followers[0]),
        **split_regret(float(accounts.pnl[holder]), by_name(accounts.pnl), pursuit_cost),
        **run.followers[0].bounds(follower, hindsight),
        "fees": float(accounts.paid[holder, FEES]),
        "impact": float(accounts.paid[holder, IMPACT]),
        "borrow": float(accounts.paid[holder, BORROW]),
        "switches": counts[SWITCHES],
        "pursuit_share": counts[CHASING] / rows,
        "rows": int(desk.risk.rows[0]),
        "traded_rows": counts[TRADED_ROWS],
        "rows_over_limit": counts[OVER_LIMIT],
        "unlimited_strategies": by_name(accounts.pnl[len(desk.styles) :]),
        "rows_limited": by_name(desk.counts[:, LIMITED]),
        "sees_future": [name for name, source in run.strategies.items() if sees_future(source)],
        "risk": run.terms.risk,
    }


def diameter(run: FollowRun) -> float:
    """Return a bound on the diameter of a fixed region whose covariance has been set."""
    limits = run.desk.limits
    ellipsoid = 2 * run.terms.max_vol / math.sqrt(least_eigenvalue("covariance", limits.covariance))
    return min(ellipsoid, float(np.linalg.norm(limits.high - limits.low)))


def _chase_cost(run: FollowRun, switches: float) -> float | None:
    """The lion's proof needs a fixed region, one fixed trade limit, and every asset tradable at once."""
    desk, terms = run.desk, run.terms
    opened = desk.risk.rows[0] > desk.risk.warmup
    if (
        not (opened and desk.limits.steady[0])
        or terms.delay
        or terms.max_trade_value
        or terms.max_asset_trade
    ):
        return None
    step, width = desk.step, diameter(run)
    highest, slope, rates = desk.highest[:-1], math.sqrt(desk.highest[-1]), desk.accounts.rates
    move = step * np.linalg.norm(rates[FEES] * highest) + step**2 * (rates[IMPACT] * highest**2).max()
    return switches * float(slope * width**2 / step + move * capture_time(width, step))
