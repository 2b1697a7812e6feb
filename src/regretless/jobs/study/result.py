"""The result of `study`."""

import copy
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.state import Floats
from regretless.jobs.follow.strategies import sees_future
from regretless.jobs.study.report import study_report
from regretless.jobs.study.trials import FIGURES, Design, Setting
from regretless.output.report import Report
from regretless.output.result import Result

MARGIN = 0.25  # A wins by 25% when A − B > 0.25·|B|.
TIE = 1e-9  # A smaller difference, as a share of the P&L, is rounding.


class StudyResult(Result):
    """`trials` has a row for each setting, trial and follower. `start` is the window's first row, counted from 0."""

    def __init__(
        self,
        design: Design,
        figures: Floats,
        simulated: bool,
        hindsight: bool,
        excluded: float,
        notes: Sequence[str],
    ) -> None:
        """`figures` is (settings, trials, followers, FIGURES). `excluded` is the share of windows never drawn."""
        self.settings, self.followers = [each.labels for each in design.settings], design.followers
        self.figures = {name: figures[..., i] for i, name in enumerate(FIGURES)}
        self.index, self._design = design.prices.index, design
        self._provenance = {
            "simulated": simulated,
            "hindsight_covariance": hindsight,
            "windows_excluded": excluded,
        }
        self._notes = [*notes, *design.prices.notes]

    @functools.cached_property
    def trials(self) -> pd.DataFrame:
        settings, trials, followers = self.figures["pnl"].shape
        labels = {
            key: each.array.repeat(trials * followers) for key, each in pd.DataFrame(self.settings).items()
        }
        columns = {
            "variance": labels.pop("variance"),
            "trial": np.tile(np.arange(trials).repeat(followers), settings),
            "start": np.tile(self._design.starts.repeat(followers), settings),
            "follower": pd.Index(self.followers).take(np.tile(np.arange(followers), settings * trials)),
            **{name: self.figures[name].ravel() for name in ("pnl", "regret", "pursuit_share")},
        }
        return pd.DataFrame(columns | labels, copy=False)

    def wins_by_25(self, setting: int, a: int, b: int) -> Any:
        """Say in which trials either of two followers, given by number, beat the other by 25%."""
        pnl = self.figures["pnl"][setting]
        return wins(pnl[:, a], pnl[:, b], MARGIN) | wins(pnl[:, b], pnl[:, a], MARGIN)

    def summary(self) -> dict[str, Any]:
        return copy.deepcopy(self._summary)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"trials": self.trials.set_index("variance")}

    def report(self) -> Report:
        return study_report(self)

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        design, strategies = self._design, self._design.settings[0].strategies
        trials, openings = len(design.starts), len(self.index) - design.length
        separate = 1 + (openings * (1 - self._provenance["windows_excluded"]) - 1) / design.length
        return {
            "trials": trials,
            "length": design.length,
            "seed": design.seed,
            "rows": len(self.index),
            "assets": [str(asset) for asset in design.prices.assets],
            "strategies": list(strategies),
            "sees_future": [name for name, source in strategies.items() if sees_future(source)],
            **self._provenance,
            "separate_windows": separate,
            "windows_overlap": trials > separate,
            # Were each row to add an independent part to a trial's result, this is how far the intervals fall short.
            "interval_inflation": math.sqrt(1 + (trials - 1) / separate),
            "settings": [self._describe(i, setting) for i, setting in enumerate(design.settings)],
            "missing": design.prices.missing(),
            "notes": self._notes,
        }

    def _describe(self, number: int, setting: Setting) -> dict[str, Any]:
        figures = {name: values[number].T for name, values in self.figures.items()}
        pnl, terms = dict(zip(self.followers, figures["pnl"], strict=True)), setting.desk
        best = np.bincount(figures["best"][0].astype(int), minlength=len(setting.strategies))
        return {
            **setting.labels,
            "risk": terms["risk"],
            "warmup": 0 if "covariance" in terms else terms["warmup"],
            "followers": {
                name: {"spec": str(follower), **_performance({key: each[i] for key, each in figures.items()})}
                for i, (name, follower) in enumerate(setting.followers.items())
            },
            "comparisons": [
                {"follower": a, "against": b, **_compare(pnl[a], pnl[b])}
                for a, b in itertools.combinations(pnl, 2)
            ],
            "best_share": dict(zip(setting.strategies, (best / best.sum()).tolist(), strict=True)),
        }


def wins(pnl: Floats, rival: Floats, margin: float = TIE) -> Any:
    """Say in which trials `pnl` beats `rival` by more than a share of the rival's size."""
    return pnl - rival > margin * np.abs(rival)


def _performance(figures: dict[str, Floats]) -> dict[str, Any]:
    regret, chasing = figures["regret"], figures["pursuit_share"]
    varies = np.ptp(regret) > 0 and np.ptp(chasing) > 0
    return {
        **_mean("pnl", figures["pnl"]),
        **_mean("regret", regret),
        "regret_95th_percentile": float(np.quantile(regret, 0.95)),
        "regret_pursuit_correlation": float(np.corrcoef(regret, chasing)[0, 1]) if varies else None,
        **{
            key: float(figures[key].mean())
            for key in ("pursuit_share", "switches", "fees", "rows_over_limit")
        },
    }


def _compare(pnl: Floats, rival: Floats) -> dict[str, Any]:
    return {
        **_mean("difference", pnl - rival),
        "wins": float(wins(pnl, rival).mean()),
        "losses": float(wins(rival, pnl).mean()),
        "wins_by_25": float(wins(pnl, rival, MARGIN).mean()),
        "losses_by_25": float(wins(rival, pnl, MARGIN).mean()),
    }


def _mean(name: str, values: Floats) -> dict[str, Any]:
    """Return the mean and its 95% interval, by Student's t."""
    from scipy.special import stdtrit

    mean, count = float(values.mean()), len(values)
    if count < 2:
        return {name: mean, f"{name}_interval": None}
    reach = float(stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count)
    return {name: mean, f"{name}_interval": [mean - reach, mean + reach]}
