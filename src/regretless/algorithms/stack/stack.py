"""Stacking: ML-Poly over the forecasts of several ways to combine the experts."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.combining import Lesson, combine, learn, weigh
from regretless.algorithms.losses import slope
from regretless.algorithms.rules.mlpoly import MLPoly, MLPolyState, certificates
from regretless.algorithms.stack.mixture import ROUNDING, teach
from regretless.algorithms.stack.panel import (
    MEMORIES,
    PANEL,
    Heard,
    Panel,
    add_share,
    consult,
    instruct,
    panel,
    slope_in,
)
from regretless.algorithms.vectors import dot
from regretless.core.compiled import jitable
from regretless.core.specs import Spec
from regretless.core.state import Floats, cell

# A row's memo has each part's forecast, the anchor's last. Then come the top's two other choices, the judge's own
# forecast, and the fences around the advice.
MEAN, OWN, POOLED, ANCHOR, PARTS = 0, 1, 1 + PANEL, 1 + 2 * PANEL, 2 + 2 * PANEL
BY_RECORD, EVENLY, JUDGE, FLOOR, CEILING, MEMO = range(PARTS, PARTS + 6)
REACH = 3.0  # How far the fences stand from all that a series has seen, in widths of that.
USUAL = 3.0  # Up to this many times the typical spread of the advice, the parts' record is trusted in full.


class StackState(NamedTuple):
    top: MLPolyState
    anchor: MLPolyState
    panel: Panel
    seen: Floats  # The least and the most of the advice and the outcomes.
    error: Floats  # The plain mean's typical error, and from how many rows.
    spread: Floats  # The same, of the advice's spread.
    top_uncounted: Floats  # The regret against the anchor that the top did not count.
    uncounted: Floats  # The same, of the anchor against each expert.
    heard: Floats  # Scratch, as are the two below.
    scratch: Floats
    shares: Floats


class Pool(NamedTuple):
    """What all series share."""

    panel: Panel
    judge: MLPolyState  # It weighs the parts.


def start_pool(experts: int) -> Pool:
    return Pool(panel(experts), MLPoly().start(PARTS))


@dataclass(frozen=True)
class Stack(Spec):
    """Weighs ten ways to combine forecasts. It has nothing to tune, and serves `forecast` only.

    The parts are the plain mean; the *anchor*, which is ML-Poly on the gradient; and eight that forget. Those
    are ML-Poly and a robust regression, with memories of 200 and of 20 rounds, learnt from the series alone and
    from all series. A *judge*, ML-Poly again, weighs the parts by their record on all series. Last, each series'
    *top* weighs the anchor, the judge and the parts' even mean. Regret against the best fixed mix of experts is
    at most the top's against the anchor, plus the anchor's against that mix.

    The parts' record says little about a row on which the experts disagree far more than usual, as in a price
    spike. So the further they do, the closer the forecast keeps to the anchor's. The weights sum to 1, and may
    be negative. No forecast lies beyond all the advice and outcomes so far.

    >>> from regretless import forecast
    >>> result = forecast([[98, 110], [99, 108], [97, 111]], [100, 101, 100], rule=Stack())
    >>> result.forecasts.round(1).tolist()
    [104.0, 99.9, 100.6]

    Reference: Gaillard, Stoltz and van Erven (2014), "A second-order bound with excess losses", for ML-Poly.
    """

    name = "stack"
    guarantee = "regret against the best fixed mix of experts ≤ the sum of two certificates of ML-Poly"
    source = "Gaillard, Stoltz and van Erven (2014), over mixtures and robust regressions"

    def start(self, experts: int) -> StackState:
        return StackState(
            top=MLPoly().start(JUDGE - ANCHOR),
            anchor=MLPoly().start(experts),
            panel=panel(experts),
            seen=np.array([math.inf, -math.inf]),
            error=np.zeros(2),
            spread=np.zeros(2),
            top_uncounted=cell(0.0),
            uncounted=np.zeros(experts),
            heard=np.zeros(experts),
            scratch=np.zeros(experts),
            shares=np.zeros(PARTS),
        )

    def certificate(self, state: StackState) -> float:
        """Return what the total loss, less that of the best fixed mix, cannot exceed on this path."""
        top = certificates(state.top)[0] + state.top_uncounted[0]
        return float(top + (certificates(state.anchor) + state.uncounted).max())


@jitable(inline=False)
def _hear(state: StackState, advice: Floats, floor: float, ceiling: float) -> Heard:
    """Treat advice beyond the fences as missing."""
    awake, total, low, high = 0, 0.0, math.inf, -math.inf
    for i in range(len(advice)):
        state.heard[i] = advice[i] if floor <= advice[i] <= ceiling else math.nan
        if floor <= advice[i] <= ceiling:
            awake, total, low, high = awake + 1, total + advice[i], min(low, advice[i]), max(high, advice[i])
    mean = total / max(awake, 1)
    spread = high - low if high - low > ROUNDING * abs(mean) else 0.0
    return Heard(state.heard, awake, mean, spread, min(low, state.seen[0]), max(high, state.seen[1]))


@jitable
def _fences(seen: Floats, advice: Floats) -> tuple[float, float]:
    """Return fences that keep out a glitch. There are none unless most experts see nothing unusual."""
    width, votes = seen[1] - seen[0], 0
    for said in advice:
        if not math.isnan(said):
            votes += 1 if seen[0] - width / 2 <= said <= seen[1] + width / 2 else -1
    reach = REACH * width
    return (seen[0] - reach, seen[1] + reach) if votes > 0 and reach > 0 else (-math.inf, math.inf)


@combine.register(StackState)
def _combine(state: StackState, pool: Any, advice: Floats, weights: Floats, memo: Floats) -> float:
    memo[FLOOR], memo[CEILING] = _fences(state.seen, advice)
    heard, top, shares = _hear(state, advice, memo[FLOOR], memo[CEILING]), state.top.weights, state.shares
    usual = USUAL * state.spread[0]
    # A part's error in the weights is multiplied by the spread, so its variance grows with the square of that.
    trust = (usual / heard.spread) ** 2 if 0 < usual < heard.spread else 1.0
    for k in range(PARTS):
        shares[k] = trust * (top[1] * pool.judge.weights[k] + top[2] / PARTS)
    shares[ANCHOR] += 1 - trust * (top[1] + top[2])
    for i in range(len(advice)):
        weights[i] = 0.0 if math.isnan(heard.advice[i]) else shares[MEAN] / heard.awake
    if heard.awake == 0:
        return math.nan
    memo[MEAN], memo[ANCHOR] = heard.mean, weigh(state.anchor.weights, heard.advice, state.scratch)
    add_share(shares[ANCHOR], state.scratch, weights)
    consult(state.panel, heard, shares[OWN:], memo[OWN:], weights, state.scratch)
    consult(pool.panel, heard, shares[POOLED:], memo[POOLED:], weights, state.scratch)
    memo[JUDGE], even = dot(pool.judge.weights, memo), 0.0
    for k in range(PARTS):
        even += memo[k] / PARTS
    memo[BY_RECORD] = memo[ANCHOR] + trust * (memo[JUDGE] - memo[ANCHOR])
    memo[EVENLY] = memo[ANCHOR] + trust * (even - memo[ANCHOR])
    return min(max(dot(shares, memo), heard.low), heard.high)


@learn.register(StackState)
def _learn(state: StackState, pool: Any, loss: Any, advice: Floats, memo: Floats, lesson: Lesson) -> None:
    forecast, outcome, level, _ = lesson
    heard, anchored = _hear(state, advice, memo[FLOOR], memo[CEILING]), memo[ANCHOR]

    steepness = slope(loss, forecast, outcome, level)
    teach(state.top, memo[ANCHOR:JUDGE], forecast, steepness, state.shares[:3], True)
    state.top_uncounted[0] += steepness * (forecast - anchored) + state.shares[0]

    steepness = slope(loss, anchored, outcome, level)
    teach(state.anchor, heard.advice, anchored, steepness, state.scratch, False)
    low, high = min(heard.low, outcome), max(heard.high, outcome)
    for i in range(len(advice)):
        said = forecast if math.isnan(advice[i]) else advice[i]
        state.uncounted[i] += steepness * (anchored - said) + state.scratch[i]
        said = min(max(said, memo[FLOOR]), memo[CEILING])  # The fences give way to advice that persists.
        low, high = min(low, said), max(high, said)
    state.seen[0], state.seen[1] = low, high

    error = abs(outcome - heard.mean)
    _average(state.error, error if error > ROUNDING * abs(outcome) else 0.0)
    _average(state.spread, heard.spread)
    # The floors keep the regressions' arithmetic sound, however small the errors have been.
    unit = max(state.error[0], 1e-4 * heard.spread, 1e-8 * error, 1e-100)
    instruct(state.panel, loss, heard, memo[OWN:], lesson, unit, state.scratch)
    instruct(pool.panel, loss, heard, memo[POOLED:], lesson, unit, state.scratch)
    steepness = slope_in(unit, loss, memo[JUDGE], lesson)
    teach(pool.judge, memo[:PARTS], memo[JUDGE], steepness, state.shares, True)


@jitable
def _average(typical: Floats, size: float) -> None:
    """Keep a moving average of sizes other than 0, in which none counts for more than five times that average."""
    if size > 0:
        typical[1] += 1
        counted = min(size, 5 * typical[0]) if typical[0] > 0 else size
        typical[0] += (counted - typical[0]) / min(typical[1], MEMORIES[-1])
