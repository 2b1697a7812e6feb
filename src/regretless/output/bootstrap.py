"""Is the difference luck? Paired 95% intervals, by a studentised block bootstrap (Ledoit and Wolf, 2008).

The rows are cut into about √n consecutive blocks, which keep most of their dependence on each other. Both series
are resampled by the same blocks, and only the blocks' sums are needed. SciPy's bootstrap has no studentised
interval, and its others are too narrow with so few blocks.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretless.core.state import Floats
from regretless.output.statistics import sharpe

LEVEL, RESAMPLES = 0.95, 999
FEWEST_ROWS, FEWEST_BLOCKS, MOST_BLOCKS = 30, 10, 250

# From some means, last axis, to a figure and its gradient.
Smooth = Callable[[Floats], tuple[Floats, Floats]]


class Interval(NamedTuple):
    """A difference and the ends of its 95% interval. They are NaN with under 30 rows, or where undefined."""

    estimate: float
    low: float = math.nan
    high: float = math.nan

    @property
    def could_be_luck(self) -> bool:
        return not (self.low > 0 or self.high < 0)

    def times(self, factor: float) -> "Interval":
        return Interval(*(factor * each for each in self))


def mean_difference(ours: ArrayLike, baseline: ArrayLike, seed: int = 0) -> Interval:
    """Return the mean of `ours` less that of `baseline`, over the rows on which both are finite.

    >>> noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> mean_difference(noise[0] + 1, noise[1]).could_be_luck
    False
    """
    one, other = _paired(ours, baseline)
    return _interval([one - other], lambda means: (means[..., 0], np.ones_like(means)), seed)


def sharpe_difference(
    ours: ArrayLike, baseline: ArrayLike, periods_per_year: float | None = None, seed: int = 0
) -> Interval:
    """Return the Sharpe ratio of `ours` less that of `baseline`, over the rows on which both are finite."""
    one, other = _paired(ours, baseline)
    estimate = float(sharpe(one) - sharpe(other))
    if math.isnan(estimate):
        return Interval(estimate)
    one, other = one / np.abs(one).max(), other / np.abs(other).max()
    _, low, high = _interval([one, other, one**2, other**2], _sharpe_difference, seed)
    reach = (high - low) / 2
    return Interval(estimate, estimate - reach, estimate + reach).times(math.sqrt(periods_per_year or 1))


def _sharpe_difference(means: Floats) -> tuple[Floats, Floats]:
    first, second = means[..., :2], means[..., 2:]
    spread = np.sqrt(second - first**2) * [1, -1]
    gradient = np.concatenate([second / spread**3, -first / (2 * spread**3)], axis=-1)
    return (first / spread).sum(axis=-1), gradient


def _paired(ours: ArrayLike, baseline: ArrayLike) -> tuple[Floats, Floats]:
    one, other = np.asarray(ours, float), np.asarray(baseline, float)
    both = np.isfinite(one) & np.isfinite(other)
    return one[both], other[both]


def _interval(columns: list[Floats], figure: Smooth, seed: int) -> Interval:
    if not (rows := len(columns[0])):
        return Interval(math.nan)
    blocks = min(rows, max(FEWEST_BLOCKS, min(math.isqrt(rows), MOST_BLOCKS)))
    edges = np.arange(blocks + 1) * rows // blocks
    sums, sizes = np.stack([np.add.reduceat(each, edges[:-1]) for each in columns], axis=1), np.diff(edges)
    draws = _draws(blocks, seed)
    with np.errstate(all="ignore"):  # A resample may have no spread.
        lengths = draws @ sizes
        means = draws @ sums / lengths[:, None]
        values, gradients = figure(means)
        slopes = np.column_stack([gradients, -np.einsum("rk,rk->r", gradients, means)])
        influence = slopes @ np.vstack([sums.T, sizes])
        errors = np.sqrt(np.einsum("rb,rb,rb->r", draws, influence, influence)) / lengths
        ratios = np.nan_to_num(np.abs(values[1:] - values[0]) / errors[1:], nan=0.0, posinf=np.inf)
    estimate = float(values[0])
    if rows < FEWEST_ROWS:
        return Interval(estimate)
    reach = float(errors[0] and errors[0] * np.quantile(ratios, LEVEL, method="higher"))
    return Interval(estimate, estimate - reach, estimate + reach)


@functools.lru_cache(maxsize=4)
def _draws(blocks: int, seed: int) -> Floats:
    """Return how often each resample draws each block. The first is the sample itself."""
    picks = np.random.default_rng(seed).integers(blocks, size=(1 + RESAMPLES, blocks))
    picks[0] = np.arange(blocks)
    places = picks + blocks * np.arange(1 + RESAMPLES)[:, None]
    return np.bincount(places.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
