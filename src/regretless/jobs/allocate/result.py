"""The result of one portfolio algorithm, and of several on the same market."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.portfolios import Portfolio, Track
from regretless.core.state import Ints
from regretless.jobs.allocate.hindsight import Hindsight
from regretless.jobs.allocate.report import allocate_report
from regretless.jobs.allocate.run import uses_hindsight
from regretless.output.report import Report
from regretless.output.result import Result

LARGEST_LOG = math.log(np.finfo(float).max)


@dataclass(eq=False, repr=False)
class AllocateResult(Result):
    """Row t of `weights` and of `log_wealth` is the account after trading at row t's prices."""

    name: str
    portfolio: Portfolio
    track: Track
    market: Hindsight
    findings: Callable[[], dict[str, Any]]
    side: Ints | None = None

    @cached_property
    def weights(self) -> pd.DataFrame:
        return pd.DataFrame(self.track.weights, self.market.prices.index, self.market.assets, copy=False)

    @cached_property
    def log_wealth(self) -> pd.Series:
        return self._series(self.track.log_wealth)

    @property
    def drawdown(self) -> pd.Series:
        """The fraction of wealth lost since its peak, the starting capital included."""
        peaks = np.maximum.accumulate(np.maximum(self.track.log_wealth, 0))
        return self._series(0.0 - np.expm1(self.track.log_wealth - peaks))

    @property
    def hindsight(self) -> bool:
        return uses_hindsight(self.portfolio)

    @cached_property
    def regret(self) -> float:
        """The best CRP's log wealth less ours; with side information, that of the best CRP for each state."""
        return self._regret(len(self.track.log_wealth))

    @cached_property
    def bound(self) -> float | None:
        """The proved bound on `regret`, or None if there is none, or its assumptions fail."""
        return self._bound(len(self.track.log_wealth))

    def regret_curve(self, points: int = 40) -> pd.DataFrame:
        """Return `regret` and `bound` as they would have been had the run ended at evenly spaced rows."""
        ends = np.unique(np.linspace(1, len(self.track.log_wealth), points + 1)[1:].round().astype(int))
        figures = [(self._regret(rows), self._bound(rows)) for rows in ends]
        return pd.DataFrame(figures, self.market.prices.index[ends - 1], ["regret", "bound"], dtype=float)

    def crp_curve(self, points: int = 101) -> pd.Series | None:
        """Return, for a pair, each CRP's final log wealth by its weight in the first asset."""
        if len(self.market.assets) != 2:
            return None
        shares = pd.Index(np.linspace(0, 1, points), name=self.market.assets[0])
        return pd.Series([self.market.crp_log_wealth(np.array([b, 1 - b])) for b in shares], shares)

    def summary(self) -> dict[str, Any]:
        final, prices = float(self.track.log_wealth[-1]), self.market.prices
        figures = {
            "wealth": math.exp(final) if final < LARGEST_LOG else None,
            "log_wealth": final,
            "regret": self.regret,
            "bound": self.bound,
            "error": None,
            **self.findings(),
            **self._performance(),
            "break_even_fee": None if self.market.fee else self._break_even_fee,
        }
        if figures["error"] is not None:  # The ledger rounds each row's sum, and may always round one way.
            figures["error"] += 2**-53 * float(np.abs(self.track.log_wealth).sum())
        if not self.market.moves.regular.all():
            figures.pop("gap", None)  # It was checked on a market without holes.
        return {
            **{
                key: None if isinstance(value, float) and not math.isfinite(value) else value
                for key, value in figures.items()
            },
            "hindsight": self.hindsight,
            "periods": len(prices.index) - 1,
            "periods_per_year": prices.periods_per_year,
            "missing": prices.missing(),
            "next_weights": dict(
                zip(map(str, self.market.assets), self.track.weights[-1].tolist(), strict=True)
            ),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return Comparison({self.name: self}).tables()

    def report(self) -> Report:
        return allocate_report({self.name: self})

    @cached_property
    def _break_even_fee(self) -> float | None:
        return self.market.break_even_fee(self.track.weights)

    def _performance(self) -> dict[str, float]:
        """Return yearly figures, or figures per row where there are no dates. The risk-free rate is 0."""
        year, periods = self.market.prices.periods_per_year or 1.0, len(self.track.log_wealth) - 1
        # Ruin, a single row and wealth that never moves each leave some of these undefined.
        with np.errstate(all="ignore"):
            returns = np.expm1(np.diff(self.track.log_wealth[1:], prepend=0.0))
            returns = returns[~np.isnan(returns)]
            spread = returns.std(ddof=1) if len(returns) > 1 else math.nan
            return {
                "growth": float(np.expm1(self.track.log_wealth[-1] * year / periods))
                if periods
                else math.nan,
                "volatility": float(spread * math.sqrt(year)),
                "sharpe": float(returns.mean() / spread * math.sqrt(year)) if spread > 1e-14 else math.nan,
                "drawdown": float(self.drawdown.max()),
                "turnover": float(self.track.traded[1:].sum() * year / periods),
            }

    def _regret(self, rows: int) -> float:
        return self.market.best_log_wealth(rows, self.side) - float(self.track.log_wealth[rows - 1])

    def _bound(self, rows: int) -> float | None:
        if not self.market.ideal:
            return None
        relatives = self.market.relatives[: rows - 1]
        if self.side is None:
            return self.portfolio.bound(relatives)
        states = self.side[: rows - 1]
        bounds: list[Any] = [self.portfolio.bound(relatives[states == state]) for state in np.unique(states)]
        return None if None in bounds else sum(bounds)

    def _series(self, values: Any) -> pd.Series:
        return pd.Series(values, self.market.prices.index, name=self.name, copy=False)


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """Several algorithms on one market. `comparison["up"]` is one of them."""

    algorithms: dict[str, AllocateResult]

    def __getitem__(self, name: str) -> AllocateResult:
        return self.algorithms[name]

    @property
    def log_wealth(self) -> pd.DataFrame:
        return pd.DataFrame({name: each.log_wealth for name, each in self.algorithms.items()})

    def table(self) -> pd.DataFrame:
        """Return each algorithm's figures, a row apiece."""
        table = pd.DataFrame.from_dict(self.summary()["algorithms"], orient="index")
        return table.drop(columns=["periods", "missing", "next_weights"])

    def summary(self) -> dict[str, Any]:
        return {"algorithms": {name: each.summary() for name, each in self.algorithms.items()}}

    def tables(self) -> dict[str, pd.DataFrame]:
        weights = {f"weights-{name}": each.weights for name, each in self.algorithms.items()}
        return {**weights, "log_wealth": self.log_wealth}

    def report(self) -> Report:
        return allocate_report(self.algorithms)
