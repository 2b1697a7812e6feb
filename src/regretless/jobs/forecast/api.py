"""`rl.forecast`: prediction with expert advice."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from regretless.algorithms.losses import Scoring, scoring
from regretless.algorithms.rules import RULES, Rule
from regretless.algorithms.rules.adahedge import AdaHedge
from regretless.algorithms.rules.ewa import EWA
from regretless.core.errors import InputError, number
from regretless.core.memory import require_memory
from regretless.core.state import compiled_for
from regretless.data.advice import Advice, load_advice
from regretless.jobs.forecast import kernel as forecasting
from regretless.jobs.forecast.result import Bound, ForecastResult

_BLOCK = 2**16  # Cells of advice copied at a time: few enough to stay in the cache.


def forecast(
    advice: Any,
    outcomes: Any = None,
    loss: Any = "square",
    rule: str | Rule = "ewa",
    range: tuple[float, float] = (0, 1),
    *,
    target: str | None = None,
    date_format: str | None = None,
    out: str | Path | None = None,
) -> ForecastResult:
    """Combine experts' forecasts so as to lose little more than the best of them.

    `advice` is a file, frame or array with a column for each expert. What happened is `outcomes`, or the
    column named `target`. `loss` is "square", "log", "absolute", a function or an `rl.Loss`. Advice and
    outcomes must lie within `range`.

    >>> forecast([[0.2, 0.9], [0.1, 0.8], [0.3, 0.9]], [1, 1, 1], loss="log").forecasts.round(2).tolist()
    [0.55, 0.67, 0.88]
    """
    low, high = _read_range(range)
    scored = scoring(loss, low, high)
    tuned = _with_rate(RULES.parse(rule), scored)
    table = load_advice(advice, outcomes, target, low, high, date_format)
    rows, experts = table.values.shape
    require_memory(16 * rows * experts, f"a forecast of {rows:,} rows by {experts:,} experts")

    state = forecasting.start(tuned, scored, experts)
    rounds = _play(state, table)
    bound = _bound(tuned, scored, state, int(np.isfinite(table.outcomes).sum()))
    result = ForecastResult(str(tuned), scored.name, table, rounds, state, bound)
    if out is not None:
        result.write(out, [advice, outcomes])
    return result


def _read_range(given: Any) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise InputError(f"range must be a pair (low, high), not {given!r}")
    low, high = (number("range", end, -1e100, 1e100) for end in given)
    if high - low < 1e-100:
        raise InputError(f"range must run from low to high, not from {low:g} to {high:g}")
    return low, high


def _with_rate(rule: Rule, scored: Scoring) -> Rule:
    """Give `ewa` the loss's constant. With none, any good fixed rate would need the horizon, so tune it."""
    if rule != EWA():
        return rule
    return EWA(scored.sigma) if scored.sigma else AdaHedge()


def _play(state: forecasting.Forecaster, table: Advice) -> forecasting.Rounds:
    advice, outcomes = table.values, table.outcomes
    rounds = forecasting.Rounds(np.empty(advice.shape), np.empty(len(advice)), np.empty(len(advice)))
    advance, step = compiled_for(state, forecasting.advance), max(16, _BLOCK // advice.shape[1])
    for start in range(0, len(advice), step):
        rows = slice(start, start + step)
        block = np.array(advice[rows], dtype=float, order="C")
        advance(state, block, outcomes[rows], forecasting.Rounds(*(part[rows] for part in rounds)))
    return rounds


def _bound(rule: Rule, scored: Scoring, state: forecasting.Forecaster, rounds: int) -> Bound:
    certificate = rule.certificate(state.rule)
    if not isinstance(rule, EWA):
        return Bound(certificate, "the rule's certificate for this path")
    eta = state.rule.eta
    least = math.log(len(state.totals)) / eta
    if scored.sigma and eta <= scored.sigma:
        # A user's constant is only a claim. The certificate stays at ln N/η while the run bears it out.
        rounding = 1e-9 * (least + abs(state.suffered[0]) + rounds / eta)
        if scored.name == "custom" and certificate > least + rounding:
            return Bound(None, f"this run shows that the loss is not {scored.sigma:g}-exp-concave")
        return Bound(least, "ln N/σ" if eta == scored.sigma else "ln N/η")
    if scored.spread:
        return Bound(least + eta * scored.spread * scored.spread * rounds / 8, "ln N/η + ηB²T/8")
    return Bound(None, "none is proved for this loss at this rate")
