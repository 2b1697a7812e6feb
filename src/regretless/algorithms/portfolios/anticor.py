"""Anticor, and its mixture over windows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.portfolios.mix import Mixing
from regretless.algorithms.vectors import ring
from regretless.core.compiled import jitable
from regretless.core.errors import whole
from regretless.core.state import Floats, aligned

# Prices move in ticks, so equal means and zero correlations are common. Rounding must not decide them.
ROUNDING = 1e-12
UNCORRELATED = 1e-9


class AnticorState(NamedTuple):
    weights: Floats
    logs: Floats  # A ring of two windows.
    earlier: Floats
    later: Floats
    means: Floats
    reversals: Floats
    claims: Floats
    moved: Floats


@dataclass(frozen=True)
class Anticor(Portfolio):
    """Move weight from recent winners to laggards that have tended to follow them.

    Take the log relatives of the last `window` rows and of the `window` before. C[i, j] correlates i's
    earlier rows with j's later ones. Where C[i, j] > 0 and i has lately grown at least as much as j, j claims
    C[i, j] + max(0, −C[i, i]) + max(0, −C[j, j]) on i. Each asset's weight is shared among the claims on it.

    This is the rule of the OLPS toolbox: an asset may claim its own weight, and transfers start from the last
    weights asked for, before they drifted.

    Parameters:
        window: The rows in each of the two windows.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [10, 11], [12, 12], [12, 11]], rl.Anticor(window=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.167, 0.833]

    Reference: Borodin, El-Yaniv and Gogan (2004), "Can we learn to beat the best stock".
    """

    name = "anticor"
    source = "Borodin, El-Yaniv and Gogan (2004)"

    window: int = 30

    def __post_init__(self) -> None:
        whole("anticor: window", self.window, 2)

    def start(self, universe: Universe) -> AnticorState:
        window, assets = int(self.window), universe.assets
        logs, earlier, later = ring(2 * window, assets, 0.0), aligned(window, assets), aligned(window, assets)
        return AnticorState(universe.even(), logs, earlier, later, *(aligned(assets) for _ in range(4)))


@dataclass(frozen=True)
class AnticorMixture(Mixing):
    """Anticor over every window from 2 to `window`, weighted by wealth, as in the OLPS toolbox.

    Without fees, its wealth is the mean of theirs. Each member follows the toolbox's rule (see `Anticor`), so
    its figures are the toolbox's, and differ from those that the paper prints for BAH(Anticor).

    Parameters:
        window: The longest window.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [10, 11], [12, 12], [12, 11]], rl.AnticorMixture(window=3))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.333, 0.667]

    Reference: Borodin, El-Yaniv and Gogan (2004), "Can we learn to beat the best stock".
    """

    name = "anticor-mix"
    source = Anticor.source

    window: int = 30

    def __post_init__(self) -> None:
        whole("anticor-mix: window", self.window, 2, 1000)

    def members(self) -> list[Portfolio]:
        return [Anticor(window) for window in range(2, int(self.window) + 1)]


@learn.register(AnticorState, reorder=True)
def _learn(state: AnticorState, row: Row) -> None:
    weights, logs, earlier, later, means, reversals, claims, moved = state
    assets, window = len(weights), len(later)
    for i in range(assets):
        logs[(row.number - 1) % len(logs), i] = math.log(row.relatives[i])
    if row.number < len(logs):
        return
    _standardise(logs, row.number, earlier, means, claims)
    _standardise(logs, row.number + window, later, means, claims)
    for i in range(assets):
        reversals[i] = moved[i] = 0.0
    for k in range(window):
        for i in range(assets):
            reversals[i] -= earlier[k, i] * later[k, i]
    for i in range(assets):
        reversals[i] = max(reversals[i], 0.0)
    for i in range(assets):
        if weights[i] == 0:
            continue
        for j in range(assets):
            claims[j] = 0.0
        for k in range(window):
            lead = earlier[k, i]
            for j in range(assets):
                claims[j] += lead * later[k, j]
        total = 0.0
        for j in range(assets):
            claimed = (claims[j] > UNCORRELATED) & (means[i] >= means[j] - ROUNDING)
            claims[j] = claimed * (claims[j] + reversals[i] + reversals[j])
            total += claims[j]
        if total == 0:
            total = claims[i] = 1.0
        share = weights[i] / total
        for j in range(assets):
            moved[j] += share * claims[j]
    for i in range(assets):
        weights[i] = moved[i] if moved[i] > 1e-100 else 0.0  # Subnormal numbers are slow.


@jitable(reorder=True, inline=False)
def _standardise(logs: Floats, first: int, scores: Floats, means: Floats, scales: Floats) -> None:
    """Copy a window out of the ring with each column centred and of length 1, or 0 if it is constant."""
    window, assets = scores.shape
    for i in range(assets):
        means[i] = scales[i] = 0.0
    for k in range(window):
        place = (first + k) % len(logs)
        for i in range(assets):
            scores[k, i] = logs[place, i]
            means[i] += scores[k, i] * (1 / window)
    for k in range(window):
        for i in range(assets):
            scores[k, i] -= means[i]
            scales[i] += scores[k, i] * scores[k, i]
    for i in range(assets):
        scales[i] = 1 / math.sqrt(scales[i]) if scales[i] > ROUNDING**2 else 0.0
    for k in range(window):
        for i in range(assets):
            scores[k, i] *= scales[i]
