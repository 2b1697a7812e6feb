"""The covariance of one row's P&L per share, from past rows only.

It is the weighted mean of the returns' outer products: equally weighted over a warm-up and then frozen, or
exponentially weighted and kept current. A missing price counts as no move, so the matrix stays positive
semidefinite. Correlations are then shrunk by adding m/(m + 1 + 2N) of each asset's variance to the diagonal, for
m assets (or factors) and N rows of weight. Adding, where most estimators mix, means that no position looks safer
than it did in the sample. The variance added is at least the asset's long-run one, which bounds a quiet spell's risk.
"""

import math

from regretless.algorithms.market import Market
from regretless.core.compiled import jitable
from regretless.core.state import Floats
from regretless.limits.covariance import is_full
from regretless.limits.norms import Limits
from regretless.limits.risk.evidence import SETTLED, weigh
from regretless.limits.risk.factors import learn_factors, price_factors
from regretless.limits.risk.state import COUNT, FADE, GAP_SHARE, RETURNS, SCALE, SQUARES, Risk, own_row


@jitable
def assess(risk: Risk, limits: Limits, market: Market, night: bool) -> None:
    """Take in a row: bring the covariance up to date, and open the assets that may now be held.

    `night` says that the row is the first of a session of bars.
    """
    row, covariance = risk.rows[0], limits.covariance
    risk.rows[0] += 1
    if risk.measures and (risk.rolling or row < risk.warmup):
        _learn(limits.general, risk, market, night and risk.rolling)
    if risk.measures and (risk.rolling or row == risk.warmup):
        _price(limits.general, risk, market, covariance)
    all_free = True
    for j in range(len(limits.price)):
        warm = risk.seen[j] > risk.warmup if risk.rolling and risk.measures else row >= risk.warmup
        limits.open[j] = (
            warm & market.listed[j] & (not risk.measures or covariance[own_row(covariance, j), j] > 0)
        )
        limits.free[j] = limits.open[j] & market.tradable[j] & (limits.per_asset_trade[j] < math.inf)
        all_free &= limits.free[j]
    limits.all_free[0] = all_free
    if row >= risk.warmup and not all_free:
        limits.steady[0] = False


@jitable
def _learn(general: bool | None, risk: Risk, market: Market, night: bool) -> None:
    weigh(risk, market, night)
    if general is not None and not is_full(risk.moments):
        learn_factors(risk)
        return
    returns, fade = risk.scratch[RETURNS], risk.scratch[FADE]
    for i in range(len(market.price)):
        own, own_fade = returns[i], fade[i]
        for j in range(len(market.price)):
            risk.moments[i, j] = own_fade * fade[j] * risk.moments[i, j] + own * returns[j]


@jitable
def _price(general: bool | None, risk: Risk, market: Market, covariance: Floats) -> None:
    price, scale, full, listed = market.price, risk.scratch[SCALE], general is None or is_full(covariance), 0
    for j in range(len(price)):
        # One less than the weight, as in a sample variance; missing prices may decay the weight past that.
        weight = max(risk.weight[j] - 1, risk.weight[j] / 2) / (1 + risk.signs[GAP_SHARE, j])
        scale[j] = (1.0 if risk.points else price[j]) / math.sqrt(weight) if weight > 1e-100 else 0.0
        listed += market.listed[j]
    if general is not None and not full:
        price_factors(risk, scale, covariance)
        listed = min(listed, len(covariance) - 1)
    for i in range(len(price)):
        own, row = scale[i], own_row(covariance, i)
        for j in range(len(price) if full else 0):
            covariance[i, j] = risk.moments[i, j] * (own * scale[j])
        added = 0.0
        if risk.shrinks and risk.lifetime[COUNT, i] > 0:
            long_run = (
                (1.0 if risk.points else price[i]) ** 2 * risk.lifetime[SQUARES, i] / risk.lifetime[COUNT, i]
            )
            added = listed / (listed + 1 + 2 * risk.weight[i]) * max(risk.moments[row, i] * own**2, long_run)
        covariance[row, i] = (
            covariance[row, i] + added if full else math.sqrt(max(covariance[row, i], 0.0) + added)
        )


def unmeasured(risk: Risk, covariance: Floats) -> list[int]:
    """Return the assets of which a fixed estimate saw too little. A rolling one would wait for them."""
    if risk.rolling or not risk.measures:
        return []
    least = max(2, min(SETTLED, risk.warmup // 3)) if risk.shrinks else 0
    return [
        j for j, rows in enumerate(risk.weight) if rows < least or not covariance[own_row(covariance, j), j]
    ]
