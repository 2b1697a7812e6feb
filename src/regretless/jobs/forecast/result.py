"""What `rl.forecast` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from regretless.data.advice import Advice
from regretless.jobs.forecast.kernel import Forecaster, Rounds
from regretless.jobs.forecast.report import forecast_report
from regretless.output.report import Report
from regretless.output.result import Result


class Bound(NamedTuple):
    value: float | None
    basis: str  # What it is, or why there is none.


@dataclass(frozen=True, repr=False, eq=False)
class ForecastResult(Result):
    rule: str
    loss_name: str
    advice: Advice
    rounds: Rounds
    state: Forecaster
    bound: Bound

    @cached_property
    def outcomes(self) -> pd.Series:
        return pd.Series(self.advice.outcomes, self.advice.times, name="outcome", copy=False)

    @cached_property
    def forecasts(self) -> pd.Series:
        return pd.Series(self.rounds.forecasts, self.advice.times, name="forecast", copy=False)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Row t made forecast t, before outcome t was seen."""
        return pd.DataFrame(self.rounds.weights, self.advice.times, self.advice.experts, copy=False)

    @cached_property
    def regret(self) -> pd.Series:
        """Against the best expert up to each row."""
        return pd.Series(self.rounds.regret, self.advice.times, name="regret", copy=False)

    @property
    def loss(self) -> float:
        return float(self.state.suffered[0])

    @cached_property
    def experts(self) -> pd.Series:
        """Each one's total loss."""
        return pd.Series(self.state.totals, self.advice.experts)

    @cached_property
    def next_weights(self) -> pd.Series:
        return pd.Series(self.state.rule.weights, self.advice.experts)

    def summary(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "rounds": int(self.outcomes.count()),
            "loss": _finite(self.loss),
            "experts": {str(name): _finite(loss) for name, loss in self.experts.items()},
            "best": str(self.experts.idxmin()),
            "regret": _finite(self.regret.iloc[-1]),
            "bound": _finite(self.bound.value),
            "bound_basis": self.bound.basis,
            "next_weights": {str(name): weight for name, weight in self.next_weights.items()},
            "last_forecast": float(self.forecasts.iloc[-1]),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "forecasts": self.forecasts.to_frame(),
            "weights": self.weights,
            "regret": self.regret.to_frame(),
        }

    def report(self) -> Report:
        return forecast_report(self)


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
