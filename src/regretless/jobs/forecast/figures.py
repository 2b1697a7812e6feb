"""The frames and the summary of `forecast`. Each is worked out when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.state import Floats, Ints, compiled_for
from regretless.jobs.forecast.advice import Advice
from regretless.jobs.forecast.bounds import Bound, bound
from regretless.jobs.forecast.kernel import Tally, score_each, sum_errors, tally
from regretless.jobs.forecast.rounds import Batch
from regretless.jobs.forecast.run import Ending, ForecastRun, Record
from regretless.jobs.forecast.settings import Settings
from regretless.output.bootstrap import mean_difference
from regretless.output.report import count
from regretless.output.statistics import strict

OURS, MEAN, BEST_MIX = "forecast", "mean", "best mix"


@dataclass(frozen=True, repr=False, eq=False)
class ForecastFigures:
    run: ForecastRun  # It is the result's own, and takes no more rows.
    advice: Advice
    record: Record
    rivals: Mapping[str, Floats]  # The forecasts of the other rules that were asked for.
    arrivals: Ints | None = None  # In a book, how many rows had been forecast when each outcome came.

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @cached_property
    def ending(self) -> Ending:
        return self.run.finish()

    @property
    def rule(self) -> str:
        return str(self.settings.rule)

    @property
    def loss_name(self) -> str:
        return self.settings.scoring.name

    @cached_property
    def outcomes(self) -> pd.Series:
        return self._series(self.advice.outcomes, "outcome")

    @cached_property
    def forecasts(self) -> pd.Series:
        """One for each row, oldest first. It is NaN where no expert gave advice."""
        return self._series(self.record.forecasts, "forecast")

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Row t made forecast t, before outcome t was seen."""
        return pd.DataFrame(self.record.weights, self.advice.times, self.advice.experts, copy=False)

    @cached_property
    def regret(self) -> pd.Series:
        """Against the best expert up to each row. While an expert sleeps, it is given the forecast's loss."""
        return self._series(self._tally.regret, "regret")

    @cached_property
    def loss(self) -> float:
        """The forecasts' total loss."""
        return float(np.nansum(self._losses))

    @cached_property
    def experts(self) -> pd.Series:
        """Each one's total loss, with the forecast's own on the rows that it slept through."""
        return pd.Series(self._tally.totals, self.advice.experts)

    @cached_property
    def best(self) -> Any:
        """The best expert in hindsight, among those who ever gave advice."""
        ranked = self._tally.totals.argsort(kind="stable")
        return self.advice.experts[next(i for i in ranked if not np.isnan(self.advice.values[:, i]).all())]

    @cached_property
    def next_weights(self) -> Any:
        """Once every known outcome is learnt: a Series, or with `by` or `quantile` a frame with a row for each."""
        names = [self.settings.by, self.settings.quantile]
        if names == [None, None]:
            return pd.Series(self.ending.weights[0], self.advice.experts)
        index = pd.MultiIndex.from_tuples(self.ending.keys, names=names)
        unused = [k for k, name in enumerate(names) if name is None]
        return pd.DataFrame(self.ending.weights, index.droplevel(unused), self.advice.experts)

    @cached_property
    def bound(self) -> Bound:
        value, basis = bound(self.settings, self.advice, self.record, self.ending, self.loss)
        ours, proved = self.record.forecasts, self.record.unsorted
        if value is not None and ours is not proved and not np.array_equal(ours, proved, equal_nan=True):
            value += float(np.nansum((self._losses - self.losses_of(proved)).clip(0)))
            basis += ", with what sorting quantiles or late data added to any row's loss"
        return Bound(value, basis)

    @cached_property
    def scored(self) -> Any:
        """Says which rows have both a forecast and an outcome."""
        return ~np.isnan(self.record.forecasts + self.advice.outcomes)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each row's series, level, forecast and outcome, and the time of the first forecast that knew that."""
        advice, rounds = self.advice, self.record.rounds
        first = rounds.searchsorted(rounds + self.settings.delay, side="right")
        first = first if self.arrivals is None else np.maximum(first, self.arrivals)
        known = pd.Series(advice.times.take(first.clip(max=len(first) - 1))).convert_dtypes()
        known = known.where(self.scored & (first < len(first)))
        return advice.frame(forecast=self.record.forecasts, outcome=advice.outcomes, known_from=known.array)

    @property
    def timing(self) -> str:
        """Says when each outcome was taken to be known."""
        (size, unit), delay = self.settings.batch, self.settings.delay
        rows = (
            f"period of {self.settings.batch}" if unit else "time" if size == 1 else f"run of {size:,} times"
        )
        later = f"after {count(delay, 'further round')}" if delay else "before the next round"
        return f"The rows of each {rows} are one round. An outcome is taken to be known {later}."

    def stats(self) -> pd.DataFrame:
        """Return the RMSE, the MAE and the mean loss, and with many quantiles the CRPS.

        The rows are `forecast`, any other rules, the plain `mean`, the `best mix` and each expert. The best mix
        has fixed weights for each series, chosen in hindsight. An expert is scored where it gave advice.
        """
        return self._stats.copy()

    def comparison(self) -> pd.DataFrame:
        """Return the mean loss less that of the plain mean, and of any other rule, with 95% intervals.

        They come from a paired block bootstrap over rounds. Below zero, the forecasts were the better.
        """
        return self._comparison.copy()

    def summary(self) -> dict[str, Any]:
        """Return the dictionary that `--json` prints: strict JSON, with None for what is not finite."""
        own = self._errors(self.record.forecasts.reshape(-1, 1))
        return strict(
            {
                "rule": self.rule,
                "rounds": self.scored.sum(),
                "loss": self.loss,
                **{key: own[key][0] for key in ("rmse", "mae", "crps") if key in own},
                "experts": _by_name(self.experts),
                "best": str(self.best),
                "regret": self._tally.regret[-1],
                "bound": self.bound.value,
                "bound_basis": self.bound.basis,
                "next_weights": _by_name(self.next_weights),
                "last_forecast": self.record.forecasts[-1],
                "batch": None if self.settings.batch == Batch() else str(self.settings.batch),
                "delay": self.settings.delay,
                "outcomes_known": self.timing,
            }
        )

    def losses_of(self, forecasts: Floats) -> Floats:
        """Return the loss of each row's forecast."""
        return self._by_loss(score_each, forecasts, np.empty(len(forecasts)))

    def _by_loss(self, loop: Any, forecasts: Floats, *rest: Any) -> Any:
        """Run one of the kernels that score forecasts, and return the last of `rest`, which it fills."""
        loss = self.settings.scoring.state
        compiled_for(loss, loop)(loss, forecasts, self.advice.outcomes, self.record.levels, *rest)
        return rest[-1]

    def _series(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self.advice.times, name=name, copy=False)

    def _errors(self, forecasts: Floats) -> dict[str, Any]:
        """Return the figures of `stats` for each column."""
        *sums, rows = self._by_loss(sum_errors, forecasts, np.zeros((forecasts.shape[1], 4))).T
        square, absolute, loss = sums / np.where(rows, rows, np.nan)
        crps = {} if self.advice.levels is None else {"crps": 2 * loss}
        return {"rmse": np.sqrt(square), "mae": absolute, "loss": loss, **crps, "rows": rows.astype(int)}

    @cached_property
    def _stats(self) -> pd.DataFrame:
        named = {OURS: self.record.forecasts, **self.rivals, MEAN: self._mean, BEST_MIX: self._best_mix}
        parts = map(self._errors, (np.column_stack([*named.values()]), self.advice.values))
        experts = [f"{name} (expert)" if name in named else name for name in self.advice.experts]
        stats = pd.concat(map(pd.DataFrame, parts)).set_axis(pd.Index([*named, *experts], name="name"))
        return stats.assign(hindsight=stats.index == BEST_MIX)

    @cached_property
    def _comparison(self) -> pd.DataFrame:
        rounds = pd.factorize(self.record.rounds[self.scored])[0]
        ours, intervals = np.bincount(rounds, self._losses[self.scored]), {}
        for name, forecasts in {MEAN: self._mean, **self.rivals}.items():
            theirs = np.bincount(rounds, self.losses_of(forecasts)[self.scored])
            unit = float(np.abs(ours).max(initial=0)) or 1.0  # The squares of large losses would overflow.
            interval = mean_difference(ours / unit, theirs / unit)
            intervals[name] = interval.times(unit * len(ours) / max(len(rounds), 1))
        index = pd.Index(list(intervals), name="baseline")
        return pd.DataFrame(list(intervals.values()), index).set_axis(["difference", "low", "high"], axis=1)

    @cached_property
    def _losses(self) -> Floats:
        return self.losses_of(self.record.forecasts)

    @cached_property
    def _tally(self) -> Tally:
        rows, experts = self.advice.values.shape
        sums = Tally(np.zeros(experts), np.zeros(experts), np.empty(rows))
        return self._by_loss(tally, self.advice.values, self._losses, sums)

    @cached_property
    def _mean(self) -> Floats:
        return pd.DataFrame(self.advice.values, copy=False).mean(axis=1).to_numpy().copy()

    @cached_property
    def _best_mix(self) -> Floats:
        """The plain mean of those awake stands in for an expert who sleeps."""
        from regretless.algorithms.best_mix import best_mix

        forecasts, loss = np.full(len(self.scored), np.nan), self.settings.scoring.state
        scored = np.flatnonzero(self.scored)
        for places in pd.Series(scored).groupby(self.record.slots[scored]).indices.values():
            rows = scored[places]
            advice = np.where(np.isnan(given := self.advice.values[rows]), self._mean[rows, None], given)
            mixed = advice @ best_mix(loss, advice, self.advice.outcomes[rows], self.record.levels[rows[0]])
            forecasts[rows] = mixed.clip(*self.settings.range)
        return forecasts


def _by_name(weights: Any) -> dict[str, Any]:
    if isinstance(weights, pd.Series):
        return dict(zip(map(str, weights.index), weights.tolist(), strict=True))
    names = (", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in weights.index)
    rows = (dict(zip(map(str, weights.columns), row, strict=True)) for row in weights.to_numpy().tolist())
    return dict(zip(names, rows, strict=True))
