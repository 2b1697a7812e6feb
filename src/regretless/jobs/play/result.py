"""The result of `play`."""

from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.followers import Follower, Hindsight
from regretless.algorithms.pursuit import capture_time
from regretless.algorithms.regions import Region
from regretless.core.state import Floats
from regretless.jobs.follow.summary import rounding, split_regret
from regretless.jobs.play.kernel import Game
from regretless.jobs.play.report import play_report
from regretless.output.report import Report
from regretless.output.result import Result


class PlayResult(Result):
    """`positions` is an array (T + 1, dim). `pnl` has the running payoffs: `book`, then each expert by number."""

    def __init__(
        self,
        follower: Follower,
        state: Any,
        game: Game,
        paths: Floats,
        region: Region,
        diameter: float,
        step: float,
    ) -> None:
        self.follower, self.paths, self.region, self.max_step = follower, paths, region, step
        self.positions, self.leaders, self.chasing = game.positions, game.leaders, game.chasing
        steps = pd.RangeIndex(len(paths), name="step")
        self.pnl = pd.DataFrame(
            game.payoffs.cumsum(axis=0), steps, ["book", *map(str, range(paths.shape[1]))]
        )
        self._state, self._game, self._diameter = state, game, diameter

    def summary(self) -> dict[str, Any]:
        game, totals = self._game, self.pnl.to_numpy()[-1]
        pursuit_cost = float((game.selected - game.payoffs[:, 0]).sum())

        def chase_cost(switches: float) -> float:
            # Only the payoffs met are known, so the measured cost stands in where it is the larger.
            chase = 2 * np.abs(game.payoffs).max() * capture_time(self._diameter, self.max_step)
            return max(float(chase * switches), pursuit_cost)

        experts = dict(zip(self.pnl.columns[1:], totals[1:].tolist(), strict=True))
        return {
            "follower": str(self.follower),
            **split_regret(float(totals[0]), experts, pursuit_cost),
            **self.follower.bounds(self._state, Hindsight(pursuit_cost, rounding(totals), chase_cost)),
            "switches": int(np.count_nonzero(np.diff(self.leaders))),
            "pursuit_share": float(self.chasing[1:].mean()),
            "rows_over_limit": 0,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"positions": pd.DataFrame(self.positions, self.pnl.index), "pnl": self.pnl}

    def report(self) -> Report:
        return play_report(self)
