"""The result of `follow`."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretless.jobs.follow.report import follow_report
from regretless.jobs.follow.run import FollowRun, History
from regretless.jobs.follow.summary import verdict
from regretless.limits.enforcement import OUTSIDE, SLOWED
from regretless.output.report import Report
from regretless.output.result import Result


class FollowResult(Result):
    """Row t of `positions` is held after trading at row t's prices. `pnl` is cumulative, net of costs."""

    def __init__(
        self, run: FollowRun, history: History, index: pd.Index, missing: dict[str, int], notes: Sequence[str]
    ) -> None:
        self.terms, self.trail, self.notes = run.terms, history.trail, list(notes)
        self.covariance = run.desk.limits.covariance.copy()  # Of one row's P&L per share, on the last row.
        self.positions = pd.DataFrame(history.log.positions, index, run.assets, copy=False)
        self.pnl = pd.DataFrame(history.log.pnl, index, ["book", *run.strategies], copy=False)
        self.follower, self._log = run.followers[0], history.log
        self._summary = verdict(run) | {"missing": missing, "notes": self.notes}

    @functools.cached_property
    def trades(self) -> pd.DataFrame:
        held, trades = self._log.positions, np.empty_like(self._log.positions)
        trades[0] = held[0] - self.terms.array("holdings", held.shape[1], 0.0)
        np.subtract(held[1:], held[:-1], out=trades[1:])
        return pd.DataFrame(trades, self.positions.index, self.positions.columns, copy=False)

    @functools.cached_property
    def activity(self) -> pd.DataFrame:
        """For each row: the leader, the shares of the risk and trade limits in use, and what the book was doing."""
        log = self._log
        columns = {
            "leader": pd.Categorical.from_codes(log.leaders, self.pnl.columns[1:]),
            "risk_used": np.sqrt(log.usage[:, 0]),
            "trade_used": np.sqrt(log.usage[:, 1]),
            "chasing": log.outcomes & SLOWED != 0,
            "over_limit": log.outcomes & OUTSIDE != 0,
        }
        return pd.DataFrame(columns, self.positions.index)

    def summary(self) -> dict[str, Any]:
        return copy.deepcopy(self._summary)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"positions": self.positions, "trades": self.trades, "pnl": self.pnl}

    def report(self) -> Report:
        return follow_report(self)
