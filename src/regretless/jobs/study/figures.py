"""The frames and the summary of a study. Each is worked out when it is first asked for."""

import copy
import itertools
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.state import Floats
from regretless.jobs.study.comparing import compare, describe, inflation
from regretless.jobs.study.design import Design
from regretless.output.statistics import strict

MOST_PAIRED = 12  # Of more candidates, only the best is compared with each other.


class StudyFigures:
    def __init__(self, design: Design, figures: Floats, simulated: bool) -> None:
        """`figures` is (settings, trials, candidates, figures)."""
        self._design, self._plan, self._simulated = design, (plan := design.plan), simulated
        self.settings, self.index = [each.labels for each in plan.settings], plan.prices.index
        self.figures = {name: figures[..., i] for i, name in enumerate(plan.figures)}
        self.noun, self.score, self.columns = plan.noun, plan.figures[0], plan.columns
        self.names = plan.names
        self.candidates = plan.names + [
            f"{name} (baseline)" if name in plan.names else name for name in plan.baselines
        ]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each setting, trial and follower or algorithm. `start` is the window's first row, from 0."""
        return self._frame(self.names, slice(len(self.names)))

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """The same for the baselines, on the same windows. The paper's experiment has none."""
        return self._frame(self._plan.baselines, slice(len(self.names), None))

    def summary(self) -> dict[str, Any]:
        """Return the dictionary that `--json` prints: strict JSON, with None for what is not finite."""
        return copy.deepcopy(self._summary)

    def _frame(self, names: list[str], part: slice) -> pd.DataFrame:
        starts, settings = self._design.windows.starts, len(self.settings)
        labels = {
            key: each.array.repeat(len(starts) * len(names))
            for key, each in pd.DataFrame(self.settings).items()
        }
        columns = {
            **({"variance": labels.pop("variance")} if "variance" in labels else {}),
            "trial": np.tile(np.arange(len(starts)).repeat(len(names)), settings),
            "start": np.tile(starts.repeat(len(names)), settings),
            self.noun: pd.Index(names).take(np.tile(np.arange(len(names)), self._design.runs)),
            **{name: self.figures[name][..., part].ravel() for name in self.columns},
        }
        return pd.DataFrame(columns | labels, copy=False)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        plan, trials = self._plan, len(self._design.windows.starts)
        separate = 1 + (plan.openings.sum() - 1) / plan.length
        summary = {
            "trials": trials,
            "length": plan.length,
            "seed": self._design.seed,
            "rows": len(self.index),
            "assets": [str(asset) for asset in plan.prices.assets],
            **plan.about,
            "simulated": self._simulated,
            "windows_excluded": 1 - plan.openings.mean(),
            "separate_windows": separate,
            "windows_overlap": trials > separate,
            "interval_inflation": inflation(trials, separate),
            "settings": [self._describe(number) for number in range(len(self.settings))],
            "missing": plan.prices.missing(),
            "notes": [*plan.notes, *plan.prices.notes],
        }
        return strict(summary)

    def _describe(self, number: int) -> dict[str, Any]:
        plan, setting, named = self._plan, self._plan.settings[number], range(len(self.names))
        names, baselines = plan.candidates, range(len(named), len(plan.candidates))
        own = [{key: each[number, :, i] for key, each in self.figures.items()} for i in range(len(names))]
        described = [
            {"spec": spec, **describe(each)} for spec, each in zip(setting.specs(), own, strict=True)
        ]

        def compared(pairs: Any) -> list[dict[str, Any]]:
            return [
                {self.noun: names[a], "against": names[b], **compare(own[a], own[b], self.score)}
                for a, b in pairs
            ]

        best = max(named, key=lambda i: described[i][self.score])
        pairs = (
            itertools.combinations(named, 2)
            if len(named) <= MOST_PAIRED
            else ((best, i) for i in named if i != best)
        )
        found = {
            **setting.labels,
            **setting.describe(),
            "followers" if self.noun == "follower" else "algorithms": {names[i]: described[i] for i in named},
            "comparisons": compared(pairs),
            "baselines": {names[i]: described[i] for i in baselines},
            "against_baselines": compared(itertools.product(named, baselines)),
        }
        if "best" in self.figures:
            strategies = plan.about["strategies"]
            counts = np.bincount(own[0]["best"].astype(int), minlength=len(strategies))
            found["best_share"] = dict(zip(strategies, counts / counts.sum(), strict=True))
        return found
