"""Sizing positions to a volatility target.

A position is scaled by a slow average of its forecast variance, so that a signal's strength still shows, and no
row takes more than twice the target. The forecasts are corrected by how the position's own P&L has borne them out,
since a cautious risk model would leave a hedged book far short of its target.

A bad tick must not stay in either for years. So the correction takes no P&L from a price that jumps, and a sudden
spike in the forecast is withdrawn from the average if it soon passes. Spikes that keep coming are real, and stay.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.algorithms.market import Market
from regretless.core.compiled import by_reference, jitable
from regretless.core.state import Floats

YEAR = 365.25 * 86_400 * 10**9
LONG_BREAK = 45 * 86_400 * 10**9  # A step in the dates past this may distort the count of rows in a year.
LEAST_HALF_LIFE = 12.0  # In rows. Otherwise it is a quarter for the average, and a year for the correction.
MOST_RISK = 2.0  # On one row, as a multiple of the target.
MOST_SCALE_UP = 4.0  # Of a mixture, whose strategies may cancel.
LEAST_CORRECTION, MOST_CORRECTION = 0.01, 4.0  # Of a variance.
LARGEST_SURPRISE = 100.0  # A row's squared P&L counts up to so many forecast variances.
STALE = 0.25  # If prices that did not move carry this share of a position, its P&L says nothing of its risk.
PRIOR_ROWS, PRIOR_DECAY = 10.0, 0.9  # The belief that the forecasts are right, which soon fades.
JUMP = 25.0  # A price's move, over its usual one: about 20 standard deviations.
SPIKE = 25.0  # A forecast variance, over both its average and the last row's.
SPIKE_PATIENCE = 0.4  # A spike stays once its first row has faded to this weight: after four months.
MOST_WITHDRAWN = 4.0  # Spikes, in about a year.

# The columns of `Sizing.sums`. BEFORE is the average before a spike, and DOUBT the weight of its first row.
FORECASTS, WEIGHT, REALISED, EXPECTED, PRIOR, LAST, BEFORE, DOUBT, WITHDRAWN = range(9)
# Of `Sizing.row`. The targets are in money, for this row and for a year.
TARGET, AVERAGE_DECAY, CORRECTION_DECAY, YEAR_TARGET = range(4)


@by_reference
class Sizing(NamedTuple):
    target_vol: float  # A year, as a fraction of the capital. 0 for none.
    row: Floats
    usual: Floats  # The size of each asset's moves.
    positions: Floats  # This and the next have a row for each holder. These are unscaled.
    sums: Floats


def start_sizing(holders: int, assets: int, target_vol: float) -> Sizing:
    sums = np.zeros((holders, WITHDRAWN + 1))
    sums[:, PRIOR] = PRIOR_ROWS
    positions = np.zeros((holders if target_vol else 0, assets))
    return Sizing(target_vol, np.zeros(4), np.zeros(assets), positions, sums)


@jitable
def forget(sizing: Sizing, holder: int) -> None:
    """Start a holder's average afresh."""
    sums = sizing.sums[holder]
    sums[FORECASTS] = sums[WEIGHT] = sums[LAST] = sums[DOUBT] = 0.0


@jitable
def open_row(sizing: Sizing, market: Market, year: float, capital: float, strategies: int) -> None:
    """`year` is in rows, or 0 while that is unknown.

    The holders after the `strategies` mix their sized positions, so their pasts grow with the target.
    """
    before, sizing.row[YEAR_TARGET] = sizing.row[YEAR_TARGET], sizing.target_vol * capital
    for book in range(strategies, len(sizing.sums) if before > 0 else 0):
        sizing.sums[book, FORECASTS] *= (sizing.row[YEAR_TARGET] / before) ** 2
        sizing.sums[book, BEFORE] *= (sizing.row[YEAR_TARGET] / before) ** 2
    sizing.row[TARGET] = sizing.row[YEAR_TARGET] / math.sqrt(year) if year > 0 else 0.0
    sizing.row[AVERAGE_DECAY] = 0.5 ** (1 / max(LEAST_HALF_LIFE, year / 4))
    sizing.row[CORRECTION_DECAY] = math.sqrt(math.sqrt(sizing.row[AVERAGE_DECAY]))
    speed = 1 - sizing.row[AVERAGE_DECAY]
    for j in range(len(sizing.usual)):
        move, usual = abs(market.price[j] - market.previous[j]), sizing.usual[j]
        if move > 0:  # A jump counts for little, so that its reversal is one too.
            sizing.usual[j] += (min(move, 5 * usual) - usual) * speed if usual else move


@jitable
def scale_to_target(sizing: Sizing, market: Market, holder: int, position: Floats, variance: float) -> float:
    """Learn from a holder's last position, and return the factor for its new one, whose variance is forecast."""
    sums = sizing.sums[holder]
    _compare(sizing, market, sums, sizing.positions[holder], position)
    if variance > 0 and sums[WEIGHT] > 0:
        _watch_spike(sizing, sums, variance)
    sums[LAST] = variance
    if not variance > 0:
        return 0.0
    sums[FORECASTS] = sizing.row[AVERAGE_DECAY] * sums[FORECASTS] + variance
    sums[WEIGHT] = sizing.row[AVERAGE_DECAY] * sums[WEIGHT] + 1
    correction = (sums[REALISED] + sums[PRIOR]) / (sums[EXPECTED] + sums[PRIOR])
    usual = max(sums[FORECASTS] / sums[WEIGHT], variance / MOST_RISK**2)
    return sizing.row[TARGET] / math.sqrt(usual * min(max(correction, LEAST_CORRECTION), MOST_CORRECTION))


@jitable
def _watch_spike(sizing: Sizing, sums: Floats, variance: float) -> None:
    sums[DOUBT] *= sizing.row[AVERAGE_DECAY]
    sums[WITHDRAWN] *= sizing.row[CORRECTION_DECAY]
    if sums[DOUBT] < SPIKE_PATIENCE:
        usual, sums[DOUBT] = sums[FORECASTS] / sums[WEIGHT], 0.0
        if variance > SPIKE * max(usual, sums[LAST]) and sums[WITHDRAWN] < MOST_WITHDRAWN:
            sums[BEFORE], sums[DOUBT] = usual, 1.0
    elif variance <= MOST_RISK**2 * sums[BEFORE]:
        sums[FORECASTS], sums[DOUBT] = sums[BEFORE] * sums[WEIGHT], 0.0
        sums[WITHDRAWN] += 1


@jitable(reorder=True)
def _compare(sizing: Sizing, market: Market, sums: Floats, last: Floats, position: Floats) -> None:
    gain = size = stale = 0.0
    for j in range(len(last)):
        move, own = market.price[j] - market.previous[j], abs(last[j]) * sizing.usual[j]
        move = move if abs(move) <= JUMP * sizing.usual[j] else 0.0
        gain += last[j] * move
        size += own
        stale += own if move == 0 else 0.0
        last[j] = position[j]
    if sums[LAST] > 0 and stale < STALE * size:
        scale = 1 / max(sums[FORECASTS] / sums[WEIGHT], sums[LAST] / MOST_RISK**2)
        decay, squared = sizing.row[CORRECTION_DECAY], min(gain**2, LARGEST_SURPRISE * sums[LAST])
        sums[REALISED] = decay * sums[REALISED] + squared * scale
        sums[EXPECTED] = decay * sums[EXPECTED] + sums[LAST] * scale
        sums[PRIOR] = max(sums[PRIOR] * PRIOR_DECAY, 1e-9)
