"""What the risk model keeps from row to row."""

from typing import NamedTuple

import numpy as np

from regretless.core.compiled import by_reference, jitable
from regretless.core.memory import require_memory
from regretless.core.state import Floats, Ints, cell
from regretless.limits.covariance import FEW, UNMEASURED, is_full

MOST_WARMUP = 250  # By default. A full matrix needs twice as many rows as assets, so wider books get factors.
FACTORS = 20

# Rows of `Risk.lifetime`: the sum of an asset's squared returns, and their count.
SQUARES, COUNT = range(2)
# Rows of `Risk.signs`. `evidence.py` explains them.
STILL, AGE, AWAY, WITHDRAWN, GAP_EXCESS, GAP_SHARE = range(6)
# Rows of `Risk.scratch`. FADE is the root of the decay of an asset's past on this row.
RETURNS, FADE, SCALE, LONG_RUN = range(4)


@by_reference
class Risk(NamedTuple):
    """Arrays have a column for each asset."""

    measures: bool
    points: bool
    rolling: bool
    shrinks: bool
    warmup: int
    decay: float
    rows: Ints
    seen: Ints  # The prices since it listed, less the stale ones.
    # Weighted sums of products of returns: all, or as factors' rows and then each asset's own.
    moments: Floats
    weight: Floats
    lifetime: Floats
    signs: Floats
    saved: Floats  # Its moments and the five numbers that go with them, from before a jump.
    portfolios: Floats  # The user's factors, as orthonormal rows.
    nights: Floats  # See `nights.py`.
    surprise: Floats  # A row for each holder, if its forecasts are checked. See `surprises.py`.
    scratch: Floats


def default_warmup(assets: int) -> int:
    return min(max(60, 2 * assets), MOST_WARMUP)


def default_factors(assets: int) -> int | None:
    return FACTORS if 2 * assets > MOST_WARMUP else None


def start_risk(
    assets: int,
    rolling: bool,
    warmup: int,
    half_life: float,
    given: Floats | None,
    points: bool = False,
    measures: bool = True,
    factors: int = 0,
    loadings: Floats | None = None,
    holders: int = 0,
) -> Risk:
    """Start an estimate, whose `moments` have the shape that the covariance must have.

    Args:
        assets: How many there are.
        rolling: Whether the estimate is kept current, or frozen after the warm-up.
        warmup: The rows before an asset may be held.
        half_life: Of a rolling estimate's weights, in rows.
        given: A covariance of returns. It stands for the warm-up, and if fixed is not shrunk.
        points: Whether differences of prices take the place of returns.
        measures: If false, only the warm-up is counted.
        factors: How many factors to learn. With none, and no `loadings`, the full matrix is kept.
        loadings: A row for each asset, and a column for each of the user's own factors.
        holders: How many positions are held to a risk limit.
    """
    decay = 0.5 ** (1 / half_life) if rolling else 1.0
    portfolios = np.zeros((0, assets)) if loadings is None else _orthonormal(loadings.T)
    rows = len(portfolios) + factors + 1
    if not measures or given is not None or not 1 < rows < assets:
        rows, portfolios = assets * measures, portfolios[:0]
    require_memory(24.0 * rows * assets, f"the covariance of {assets:,} assets")
    moments, weight, lifetime = np.zeros((rows, assets)), np.zeros(assets), np.zeros((2, assets))
    if given is not None and measures:
        weight[:] = 1 + 1 / (1 - decay) if rolling else 2
        moments[:] = given * (weight[0] - 1)
        lifetime[:] = np.diag(given) * weight, weight
    shrinks, is_checked = rolling or given is None, rolling and rows > 0 and (rows < assets or assets > FEW)
    return Risk(
        measures,
        points,
        rolling,
        shrinks,
        warmup if given is None else 0,
        decay,
        rows=cell(0),
        seen=np.zeros(assets, np.int64),
        moments=moments,
        weight=weight,
        lifetime=lifetime,
        signs=np.zeros((6, assets)),
        saved=np.zeros(((rows + 5) * shrinks, assets)),
        portfolios=portfolios,
        nights=np.zeros(3),
        surprise=np.tile([1.0, 0.0, UNMEASURED], (holders * is_checked, 1)),
        scratch=np.zeros((4, assets)),
    )


def _orthonormal(loadings: Floats) -> Floats:
    """Return rows that span the same portfolios, so that neither a factor's scale nor a repeated one matters."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    _, sizes, rows = np.linalg.svd(loadings / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return np.ascontiguousarray(rows[sizes > 1e-8])


@jitable
def own_row(moments: Floats, asset: int) -> int:
    """Return the row of `moments` that holds an asset's weighted sum of squared returns."""
    return asset if is_full(moments) else len(moments) - 1
