"""What a game came to: the paths, the running payoffs, the regret and its bound."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.followers import Hindsight
from regretless.jobs.play.run import PlayRun
from regretless.output.regret import OBLIVIOUS, rounding, split_regret

ROUNDING = 1e-9  # Relative, between two ways of working out one payoff.


class PlayFigures:
    """The rounds that a run has completed. It may play on without changing them."""

    def __init__(self, run: PlayRun) -> None:
        self._record = record = run.record()
        self._arena, self._options, self._obstacle = run.arena, run.options, run.arena.obstacle()
        self.follower, self.region, self.max_step = run.arena.follower, run.arena.region, run.arena.step
        states = run.arena.shown(record.states)
        self.positions, self.paths = states[:, 0], states[:, 1:]
        self.leaders, self.chasing, self.rounds = record.leaders, record.chasing, run.rounds
        self._totals = record.payoffs.cumsum(axis=0)
        self._switches = int(np.count_nonzero(np.diff(self.leaders)))
        self._pursuit_cost = float((record.selected - record.payoffs[:, 0]).sum())
        self._bounds = self._prove(*run.learnt())

    @cached_property
    def pnl(self) -> pd.DataFrame:
        columns = ["book", *map(str, range(self.paths.shape[1]))]
        return pd.DataFrame(self._totals, pd.RangeIndex(self.rounds + 1, name="step"), columns)

    @property
    def worst_regret(self) -> float:
        """The regret of a follower that was paid the lowest payoff, stated or met, in every round."""
        met = self._record.payoffs[1:].min(initial=math.inf) if self.rounds else 0.0
        low = min(met, (self._options.get("payoff_range") or (met,))[0])
        return float(self._totals[-1, 1:].max() - self.rounds * low)

    def summary(self) -> dict[str, Any]:
        """Return the payoffs, the regret in its two parts, and its bound."""
        own, *experts = self._totals[-1].tolist()
        return {
            "follower": str(self.follower),
            **split_regret(own, {str(i): total for i, total in enumerate(experts)}, self._pursuit_cost),
            **self._bounds,
            "rounds": self.rounds,
            "switches": self._switches,
            "pursuit_share": float(self.chasing.sum() / max(1, self.rounds)),
            "rows_over_limit": 0,
        }

    def _prove(self, state: Any, unlearnt: float) -> dict[str, Any]:
        """Return the follower's bounds, with what `bound` is made of, or why there is none."""
        basis = self._obstacle or f"none is proved for {self.follower} in this game"

        def chase_cost(switches: float) -> float | None:
            nonlocal basis
            if self._obstacle or switches == math.inf:
                return None
            cost, basis = self._chases(switches)
            return cost

        hindsight = Hindsight(unlearnt + rounding(self._totals[-1]), chase_cost)
        bounds = self.follower.bounds(state, hindsight)
        if self._obstacle:
            bounds |= {key: None for key in bounds if key.startswith("bound")}
        draws = hasattr(state, "selector") and bounds["selection_bound"] is not None
        return bounds | {"bound_basis": basis, "bound_assumes": OBLIVIOUS if draws else None}

    def _chases(self, switches: float) -> tuple[float | None, str]:
        """Return the most that the selector's expected switches can cost, and how that is known."""
        if refuted := self._refuted():
            return None, refuted
        capture, costs = self._arena.capture(self._record.states[:, 1:]), []
        if stated := self._options.get("payoff_range"):
            costs.append(((stated[1] - stated[0]) * capture.moves, "payoff_range"))
        if slope := self._options.get("lipschitz"):
            costs.append((slope * capture.gaps, "lipschitz"))
        if costs:
            cost, source = min(costs)
            return (
                cost * switches,
                f"the selector's bound + its expected switches × a chase's cost, by {source}",
            )
        # Other draws might have met worse payoffs. So this run's spread is charged for each of its own switches too.
        widest = float(np.ptp(self._record.payoffs, axis=1).max())
        return (
            widest * capture.moves * max(switches, self._switches),
            "the selector's bound + switches × a chase's cost, by the widest spread of payoffs met in a round",
        )

    def _refuted(self) -> str | None:
        """Say how the payoffs that were met contradict what the proof takes them to be, if they do."""
        states, payoffs, rows = self._record.states, self._record.payoffs, np.arange(self.rounds + 1)
        lead, slack = 1 + self.leaders, ROUNDING * np.abs(payoffs).max()
        shortfall = payoffs[rows, lead] - payoffs[:, 0] - slack
        same = (states[rows, lead] == states[:, 0]) & (states[rows - 1, lead] == states[rows - 1, 0])
        for t in np.flatnonzero(same.reshape(len(rows), -1).all(axis=1) & (shortfall > 0)):
            return f"at step {t} the follower was paid less than its leader, for the same state and action"
        low, high = self._options.get("payoff_range") or (-math.inf, math.inf)
        for t, _ in np.argwhere((payoffs[1:] < low - slack) | (payoffs[1:] > high + slack)):
            return f"a payoff of step {t + 1} is outside payoff_range"
        if slope := self._options.get("lipschitz"):
            _, gaps = self._arena.measure(states[:, 0], states[rows, lead])
            for t in np.flatnonzero(np.abs(shortfall + slack) > slope * gaps * (1 + ROUNDING) + slack):
                return f"the payoffs of step {t} differ by more than lipschitz allows"
        return None
