"""A study's settings: every combination of its options' values, with the paper's where none is given."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from regretless.algorithms.followers import FOLLOWERS, Follower
from regretless.core.errors import InputError, positive
from regretless.core.options import validate
from regretless.data import Prices
from regretless.jobs.follow.inputs import read_settings
from regretless.jobs.follow.options import DeskOptions
from regretless.jobs.follow.strategies import Source
from regretless.jobs.study import paper
from regretless.jobs.study.trials import Setting

OWN_AXES = ("variance", "gamma", "eta")  # The rest are the desk's terms.
TABLES = ("covariance", "holdings")  # A list of these is one value.
SELF_TUNING = ("blend", "pewr", "cfll")
MOST_SETTINGS = 10_000


class Grid:
    def __init__(
        self,
        prices: Prices,
        terms: Mapping[str, Any],
        own: Mapping[str, Any],
        strategies: dict[str, Source] | None,
        follower: Any,
        tables: Mapping[str, Any],
        seed: int,
    ) -> None:
        """`own` has those of OWN_AXES that were given. No `strategies` means the paper's experts."""
        self.prices, self.strategies = prices, strategies
        self.tables, self.seed = tables, seed
        self.followers = None if follower is None and strategies is None else _name_followers(follower)
        given = {**own, **terms}
        if "variance" in given and "max_vol" in given:
            raise InputError("give variance or max_vol, not both: variance is the square of max_vol")
        if "gamma" in given and strategies is not None:
            raise InputError("gamma is for the paper's experts. Among strategies, write directional:gamma=G")

        defaults: dict[str, Any] = {}
        if not given.keys() & {"variance", "max_vol"}:
            defaults["variance"] = paper.VARIANCES
        if not given.keys() & {"max_trade", "max_trade_value", "max_asset_trade"}:
            defaults["max_trade"] = paper.MAX_TRADE
        self.notes = [
            f"No {'risk' if key == 'variance' else 'trade'} limit was given, so {key} is the paper's: {value}."
            for key, value in (defaults if strategies is not None else {}).items()
        ]
        # Only the paper's experts, who see the future anyway, get a risk model that does.
        self.hindsight = strategies is None and not given.keys() & {
            "risk",
            "warmup",
            "half_life",
            "covariance",
        }
        self.axes = {key: _values(key, value) for key, value in (defaults | given).items()}

    def settings(self) -> list[Setting]:
        count = math.prod(map(len, self.axes.values()))
        if count > MOST_SETTINGS:
            raise InputError(f"the grid has {count:,} settings, and a study takes at most {MOST_SETTINGS:,}")
        fixed = {"covariance": paper.whole_covariance(self.prices)} if self.hindsight else {}
        points = itertools.product(*self.axes.values())
        return [self._setting(dict(zip(self.axes, point, strict=True)) | fixed) for point in points]

    def _setting(self, values: dict[str, Any]) -> Setting:
        varied = {key: _label(values[key]) for key, axis in self.axes.items() if len(axis) > 1}
        variance, gamma, eta = (values.pop(key, None) for key in OWN_AXES)
        if variance is not None:
            values["max_vol"] = math.sqrt(positive("variance", variance))
        desk, _ = read_settings(validate(DeskOptions, values | {"seed": self.seed}), self.prices, self.tables)
        return Setting(
            {"variance": None, **varied} | {"variance": float(variance or desk["max_vol"] ** 2)},
            desk,
            self.strategies or paper.experts(paper.GAMMA if gamma is None else gamma),
            self._followers(eta),
        )

    def _followers(self, eta: float | None) -> dict[str, Follower]:
        if self.followers is None:
            return paper.followers(paper.ETA if eta is None else eta)
        if eta is None:
            return self.followers
        untuned: dict[str, Any] = {
            name: each for name, each in self.followers.items() if getattr(each, "eta", 0) is None
        }
        if not untuned:
            raise InputError("eta is for pewr and cfll with no eta of their own, and there is none here")
        return self.followers | {name: replace(each, eta=eta) for name, each in untuned.items()}


def _values(key: str, given: Any) -> list[Any]:
    if key in TABLES or not isinstance(given, list | tuple | range | np.ndarray):
        return [given]
    values = given.ravel().tolist() if isinstance(given, np.ndarray) else list(given)
    if not values or any(value is None for value in values):
        raise InputError(f"{key} needs a value, or a list of values with no None")
    if len(set(map(_label, values))) < len(values):
        raise InputError(f"{key} lists a value twice. A list is an axis of the grid; by asset, write A=1,B=1")
    return values


def _label(value: Any) -> Any:
    """Return a value as it stands in a column: a number where it is one, else text."""
    if isinstance(value, Real):
        return value.item() if isinstance(value, np.generic) else value
    try:
        return float(value)
    except (TypeError, ValueError):
        return (
            ",".join(f"{key}={each}" for key, each in value.items())
            if hasattr(value, "items")
            else str(value)
        )


def _name_followers(given: Any) -> dict[str, Follower]:
    if isinstance(given, Mapping):
        pairs = [(str(name), each) for name, each in given.items()]
    else:
        listed = SELF_TUNING if given is None else given if isinstance(given, list | tuple) else [given]
        pairs = [(str(each), each) for each in listed]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("give at least one follower, and none twice")
    # Each window has a region of its own, so none is known in advance.
    return {name: FOLLOWERS.parse(each).sized(lambda: (math.inf, math.inf)) for name, each in pairs}
