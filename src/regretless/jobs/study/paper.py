"""The experiment of Dworkin, Kearns and Nevmyvaka (2014), which is what a study runs unless told otherwise."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.followers import Follower
from regretless.algorithms.followers.cfll import CFLL
from regretless.algorithms.followers.pewr import PEWR
from regretless.algorithms.regions import least_eigenvalue
from regretless.algorithms.strategies import Strategy
from regretless.algorithms.strategies.foresight import Directional, Relative
from regretless.core.errors import InputError
from regretless.core.memory import require_memory
from regretless.core.options import declared
from regretless.core.state import Floats
from regretless.data import Prices
from regretless.jobs.follow.options import MandateOptions
from regretless.jobs.follow.strategies import Source
from regretless.limits.options import LIMITS, Shape

VARIANCES, MAX_TRADE, GAMMA, ETA = [1.0, 0.5, 0.1], 3.0, 0.002, 0.05
ROWS, CORRELATION = 135_548, 0.7097  # Of the paper's data.


def experts(gamma: float) -> dict[str, Source]:
    return {"directional": Directional(gamma=gamma), "relative": Relative()}


def followers(eta: float) -> dict[str, Follower]:
    return {"pewr": PEWR("fll", "direct", eta), "cfll": CFLL("fll", eta)}


def simulated_pair(length: int) -> pd.DataFrame:
    """Return a random walk with the paper's correlation, and about the prices and minute moves of two index funds."""
    rows = max(ROWS, 2 * length)
    require_memory(100 * rows, f"a simulated pair of {rows:,} rows")
    common, own = np.random.default_rng(0).standard_normal((2, rows))
    shocks = np.column_stack([common, CORRELATION * common + math.sqrt(1 - CORRELATION**2) * own])
    walk = np.exp(np.cumsum(shocks * [2.5e-4, 3.5e-4], axis=0))
    return pd.DataFrame(walk * [300, 150], columns=["A", "B"])


def whole_covariance(prices: Prices) -> Floats:
    """Return the sample covariance of all the returns, which is hindsight.

    A return needs prices on two rows running. Each asset's variance is of the returns that it has, and a missing
    one adds nothing to a covariance, which keeps the matrix positive semidefinite.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        returns = prices.values[1:] / prices.values[:-1] - 1
    known = np.isfinite(returns)
    returns, counts = np.where(known, returns, 0.0), known.sum(axis=0)
    deviations = known * (returns - returns.sum(axis=0) / counts.clip(1)) / np.sqrt((counts - 1).clip(1))
    covariance = deviations.T @ deviations
    try:
        least_eigenvalue("the covariance of the prices' returns", covariance)
    except InputError as error:
        raise InputError(f'{error}. Leave such assets out, or use risk="rolling"') from None
    return covariance


def default_limits(given: Collection[str], strategies: Mapping[str, Source] | None) -> dict[str, Any]:
    """Return the paper's limits, for a study that does not state its job in other terms."""
    stated = {*given} & {*LIMITS, *declared(MandateOptions)}
    built_in = strategies is None or any(isinstance(each, Strategy) for each in strategies.values())
    if "target_vol" in given or (
        strategies is not None and (stated or not (built_in or "variance" in given))
    ):
        return {}
    limits: dict[str, Any] = {} if {*given} & {"variance", "max_vol"} else {"variance": VARIANCES}
    if not any(limit.shape >= Shape.TRADE for name, limit in LIMITS.items() if name in given):
        limits["max_trade"] = MAX_TRADE
    return limits
