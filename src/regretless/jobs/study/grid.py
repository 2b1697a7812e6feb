"""A study's grid: every combination of its options' values, and of the values that its specs list."""

import itertools
import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.options import validate
from regretless.jobs.study.options import AXES

MOST_SETTINGS, MOST_CANDIDATES = 10_000, 1000
_LISTING = re.compile(r"(\w+=)([\w.+-]+(?:/[\w.+-]+)+)")
Candidate = TypeVar("Candidate")


class Point(NamedTuple):
    labels: dict[str, Any]  # Of each option that has several values.
    options: dict[str, Any]


def points(declaration: type, given: Mapping[str, Any]) -> list[Point]:
    """Return each combination of the given values, validated by a job's declaration of its options."""
    axes = {key: _axis(declaration, key, value) for key, value in given.items()}
    if (count := math.prod(map(len, axes.values()))) > MOST_SETTINGS:
        raise InputError(f"the grid has {count:,} settings, and a study takes at most {MOST_SETTINGS:,}")
    return [
        Point(
            {key: label for key, (label, _) in zip(axes, point, strict=True) if len(axes[key]) > 1},
            {key: value for key, (_, value) in zip(axes, point, strict=True)},
        )
        for point in itertools.product(*(axis.items() for axis in axes.values()))
    ]


def _axis(declaration: type, key: str, given: Any) -> dict[Any, Any]:
    """Return an option's values by their labels."""
    values = given.tolist() if isinstance(given, np.ndarray) and given.ndim == 1 else given
    if key not in AXES or not isinstance(values, list | tuple | range):
        return {None: validate(declaration, {key: given})[key]}
    if not values or any(value is None for value in values):
        raise InputError(f"{key} needs a value, or a list of values with no None")
    axis = {_label(value, i): validate(declaration, {key: value})[key] for i, value in enumerate(values, 1)}
    if len(axis) < len(values):
        raise InputError(f"{key} lists a value twice. A list is an axis of the grid; by asset, write A=1,B=1")
    return axis


def _label(value: Any, place: int) -> Any:
    """Return a value as it stands in a column: a number where it is one, else text."""
    if isinstance(value, Real | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if len(getattr(value, "shape", ())) == 2 or isinstance(getattr(value, "index", None), pd.DatetimeIndex):
        return f"table {place}"
    if hasattr(value, "items"):
        return ",".join(f"{key}={each}" for key, each in value.items())
    try:
        return float(value)
    except (TypeError, ValueError):
        return str(value)


def candidates(noun: str, given: Any, parse: Callable[[Any], Candidate]) -> dict[str, Candidate]:
    """Return the followers or algorithms to compare, by name: from one, a list, or a mapping from names."""
    if isinstance(given, Mapping):
        spelled = [(str(name), _spelled_out(each)) for name, each in given.items()]
        pairs = [
            (name if len(all_) == 1 else f"{name} {each}", each) for name, all_ in spelled for each in all_
        ]
    else:
        listed = [
            each
            for spec in (given if isinstance(given, list | tuple) else [given])
            for each in _spelled_out(spec)
        ]
        pairs = [(each if isinstance(each, str) else str(parse(each)), each) for each in listed]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError(f"give at least one {noun}, and none twice")
    _refuse_too_many(len(pairs))
    return {name: parse(each) for name, each in pairs}


def _spelled_out(spec: Any) -> list[Any]:
    """Return each spec that one stands for, if its keys list values as in `olmar:window=3/5,eps=5/10`."""
    if not isinstance(spec, str):
        return [spec]
    name, colon, parameters = spec.partition(":")
    choices = [
        [found[1] + value for value in found[2].split("/")]
        if (found := _LISTING.fullmatch(each.strip()))
        else [each]
        for each in parameters.split(",")
    ]
    _refuse_too_many(math.prod(map(len, choices)))
    return [name + colon + ",".join(chosen) for chosen in itertools.product(*choices)]


def _refuse_too_many(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(
            f"there are {count:,} specs to compare, and a study takes at most {MOST_CANDIDATES:,}"
        )
