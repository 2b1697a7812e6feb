"""What a candidate's trials come to, alone and beside another's on the same windows."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.state import Floats

MARGIN = 0.25  # A wins by 25% when A − B > 0.25·|B|.
TIE = 1e-9  # A smaller difference, as a share of the score, is rounding.
_WITH_INTERVALS = ("pnl", "regret", "log_wealth", "sharpe")

Figures = Mapping[str, Floats]  # Of one candidate, by trial.


def describe(figures: Figures) -> dict[str, Any]:
    """Return each figure's mean, over the trials in which it is defined."""
    found: dict[str, Any] = {}
    for name, values in figures.items():
        if name != "best":
            found |= _mean(name, values) if name in _WITH_INTERVALS else {name: _mean(name, values)[name]}
    if "regret" in figures:
        regret, chasing = figures["regret"], figures["pursuit_share"]
        varies = np.ptp(regret) > 0 and np.ptp(chasing) > 0
        found["regret_95th_percentile"] = np.quantile(regret, 0.95)
        found["regret_pursuit_correlation"] = np.corrcoef(regret, chasing)[0, 1] if varies else None
    else:
        found["log_wealth_5th_percentile"] = np.quantile(figures["log_wealth"], 0.05, method="lower")
    return found


def compare(ours: Figures, rival: Figures, score: str) -> dict[str, Any]:
    a, b = ours[score], rival[score]
    found = _mean("difference", _less(a, b)) | {"wins": wins(a, b).mean(), "losses": wins(b, a).mean()}
    if score == "pnl":
        found |= {"wins_by_25": wins(a, b, MARGIN).mean(), "losses_by_25": wins(b, a, MARGIN).mean()}
    if "sharpe" in ours:
        found |= _mean("sharpe_difference", _less(ours["sharpe"], rival["sharpe"]))
    return found


def wins(score: Floats, rival: Floats, margin: float = TIE) -> Any:
    """Say in which trials `score` beats `rival` by more than a share of the rival's size."""
    return _less(score, rival) > margin * np.abs(np.nan_to_num(rival))


def widening(trials: int, separate: float) -> float:
    """Return how much wider an interval is for another period, given how few windows are separate."""
    from scipy.special import stdtrit

    few = stdtrit(max(1.0, min(separate, trials) - 1), 0.975) / stdtrit(max(1, trials - 1), 0.975)
    return inflation(trials, separate) * float(few)


def inflation(trials: int, separate: float) -> float:
    """Were each row to add an independent part to a trial's result, this is how far standard errors fall short."""
    return math.sqrt(1 + (trials - 1) / separate)


def _less(ours: Floats, rival: Floats) -> Floats:
    """Return differences. Those of rounding are 0, and so is that between two ruins."""
    with np.errstate(invalid="ignore"):
        return np.where((ours == rival) | (np.abs(ours - rival) < 1e-12 * np.abs(rival)), 0.0, ours - rival)


def _mean(name: str, values: Floats) -> dict[str, Any]:
    """Return the mean and its 95% interval, by Student's t."""
    from scipy.special import stdtrit

    values = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        mean, count = values.mean() if len(values) else math.nan, len(values)
    if count < 2 or not math.isfinite(mean):
        return {name: mean, f"{name}_interval": None}
    reach = stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count)
    return {name: mean, f"{name}_interval": [mean - reach, mean + reach]}
