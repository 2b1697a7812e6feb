"""The covariance of one row's P&L per share, from past rows only.

It is the weighted mean of the returns' outer products: equally weighted over a warm-up and then frozen, or
exponentially weighted and kept current. A missing price counts as no move, so the matrix stays positive
semidefinite. Correlations are then shrunk by adding m/(m + 2N) of each asset's variance to the diagonal, for
m assets and N rows of weight. Adding, where most estimators mix, means that no position looks safer than it
did in the sample. The variance added is at least the asset's long-run one, so a stale price cannot open the limit.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.core.compiled import jitable
from regretless.core.state import Flags, Floats, Ints, cell
from regretless.limits.norms import Limits


class Risk(NamedTuple):
    measures: bool
    points: bool
    rolling: bool
    shrinks: bool
    warmup: int
    decay: float
    rows: Ints
    seen: Ints  # Each asset's prices since it listed.
    moments: Floats
    weight: Floats
    lifetime: Floats  # Each asset's sum of squared returns, and their count.
    scratch: Floats


def start_risk(
    assets: int,
    rolling: bool,
    warmup: int,
    half_life: float,
    given: Floats | None,
    points: bool = False,
    measures: bool = True,
) -> Risk:
    """Start an estimate. A given covariance of returns stands for the warm-up, and if fixed is not shrunk.

    With `points`, differences of prices take the place of returns. Without `measures`, only the warm-up is counted.
    """
    decay = 0.5 ** (1 / half_life) if rolling else 1.0
    seen, weight = np.zeros(assets, np.int64), np.zeros(assets)
    moments, lifetime = np.zeros((assets * measures, assets)), np.zeros((2, assets))
    if given is not None and measures:
        weight[:] = 1 + 1 / (1 - decay) if rolling else 2
        moments[:] = given * (weight[0] - 1)
        lifetime[:] = np.diag(given) * weight, weight
    warmup = warmup if given is None else 0
    shrinks = rolling or given is None
    return Risk(
        measures,
        points,
        rolling,
        shrinks,
        warmup,
        decay,
        cell(0),
        seen,
        moments,
        weight,
        lifetime,
        np.zeros(assets),
    )


@jitable
def assess(risk: Risk, limits: Limits, previous: Floats, tradable: Flags, listed: Flags) -> None:
    """Take in a row: bring the covariance up to date, and open the assets that may now be held."""
    row = risk.rows[0]
    risk.rows[0] += 1
    if risk.measures and (risk.rolling or row < risk.warmup):
        _learn(risk, limits.price, previous, tradable, listed)
    if risk.measures and (risk.rolling or row == risk.warmup):
        _price(risk, limits.price, listed, limits.covariance)
    all_free = True
    for j in range(len(limits.price)):
        warm = risk.seen[j] > risk.warmup if risk.rolling and risk.measures else row >= risk.warmup
        limits.open[j] = warm & listed[j] & (not risk.measures or limits.covariance[j, j] > 0)
        limits.free[j] = limits.open[j] & tradable[j] & (limits.per_asset_trade[j] < math.inf)
        all_free &= limits.free[j]
    limits.all_free[0] = all_free
    if row >= risk.warmup and not all_free:
        limits.steady[0] = False


@jitable
def _learn(risk: Risk, price: Floats, previous: Floats, tradable: Flags, listed: Flags) -> None:
    returns = risk.scratch
    for j in range(len(price)):
        counts = tradable[j] and risk.seen[j] > 0
        returns[j] = (
            0.0 if not counts else price[j] - previous[j] if risk.points else price[j] / previous[j] - 1
        )
        risk.weight[j] = risk.decay * risk.weight[j] + counts
        risk.lifetime[0, j] += returns[j] ** 2
        risk.lifetime[1, j] += counts
        risk.seen[j] = risk.seen[j] + tradable[j] if listed[j] else 0
    for i in range(len(price)):
        own = returns[i]
        for j in range(len(price)):
            risk.moments[i, j] = risk.decay * risk.moments[i, j] + own * returns[j]


@jitable
def _price(risk: Risk, price: Floats, listed: Flags, covariance: Floats) -> None:
    scale, assets = risk.scratch, 0
    for j in range(len(price)):
        # One less than the weight, as in a sample variance; a long gap decays the weight past that.
        weight = max(risk.weight[j] - 1, risk.weight[j] / 2)
        scale[j] = (1.0 if risk.points else price[j]) / math.sqrt(weight) if weight > 1e-100 else 0.0
        assets += listed[j]
    for i in range(len(price)):
        own = scale[i]
        for j in range(len(price)):
            covariance[i, j] = risk.moments[i, j] * (own * scale[j])
        if risk.shrinks and risk.lifetime[1, i] > 0:
            long_run = (1.0 if risk.points else price[i]) ** 2 * risk.lifetime[0, i] / risk.lifetime[1, i]
            covariance[i, i] += assets / (assets + 1 + 2 * risk.weight[i]) * max(covariance[i, i], long_run)
