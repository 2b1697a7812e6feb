"""Experts' forecasts and what happened, with the series and the quantile level of each row."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.options import only
from regretless.core.state import Floats, Ints
from regretless.data.arrange import time_text
from regretless.data.options import Written
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.files import is_path
from regretless.data.sources.frames import as_frame, is_array
from regretless.data.tables import CellFault, refuse_first
from regretless.jobs.forecast.kernel import count_outside
from regretless.jobs.forecast.keyed import Keyed, find_column, local_times, read_keyed

BY_ROW = ("values", "outcomes", "times", "series", "levels", "offsets")


class Advice(NamedTuple):
    """Rows, oldest first. The arrays are its own, so a caller's later changes do not reach them."""

    values: Floats  # (rows, experts), with NaN where an expert is asleep.
    outcomes: Floats  # NaN where there is none.
    times: pd.Index
    experts: pd.Index
    series: pd.Index | None = None
    levels: Floats | None = None
    name: str = "the advice"
    notes: tuple[str, ...] = ()
    offsets: Floats | None = None  # In minutes, where times that were written with them are held in UTC.
    timed: bool = False  # Whether the times are the table's own, and not a count of its rows.
    date_order: str | None = None

    def place(self, row: int) -> str:
        """Name a row, for a message."""
        keys = [str(part[row]) for part in (self.series, self.levels) if part is not None]
        return f"{self.name}, row {time_text(self.times[row])}" + (f" ({', '.join(keys)})" if keys else "")

    def check_range(self, low: float, high: float) -> None:
        def fault(labels: Any, values: Floats, i: int, j: int, problem: str) -> InputError:
            return InputError(f"{self.place(i)}, column {labels[j]}: {values[i, j]} {problem}")

        for labels, values in ((self.experts, self.values), (["outcome"], self.outcomes[:, None])):
            within(low, high, values, partial(fault, labels, values))

    def keys(self, level: float) -> tuple[Ints, list[tuple[Any, float]]]:
        """Return each row's place among the distinct pairs of series and level, and those pairs."""
        same = np.zeros(len(self.times), np.int64)
        series, names = (same, [None]) if self.series is None else _factorize(self.series)
        if self.levels is None:
            return series, [(name, level) for name in names]
        levels, taus = _factorize(self.levels)
        codes, pairs = _factorize(series * len(taus) + levels)
        return codes, [(names[pair // len(taus)], taus[pair % len(taus)]) for pair in pairs]

    def repeats(self) -> Ints:
        """Return how many earlier rows have each row's time, series and level, as when clocks go back."""
        return pd.Series(self.outcomes).groupby([self.times, self.keys(0)[0]]).cumcount().to_numpy()

    def events(self) -> Ints:
        """Return a number for each time and series: the rows whose quantiles forecast one outcome."""
        keys = [self.times, self.repeats(), *([] if self.series is None else [self.series])]
        return pd.Series(self.outcomes).groupby(keys, sort=False).ngroup().to_numpy()

    def frame(self, **columns: Any) -> pd.DataFrame:
        """Return columns by time, after each row's `series` and `quantile` if there are any."""
        keys = {"series": self.series, "quantile": self.levels}
        return pd.DataFrame(
            {key: part for key, part in keys.items() if part is not None} | columns, self.times
        )

    def take(self, rows: Any) -> "Advice":
        parts = {key: getattr(self, key) for key in BY_ROW}
        return self._replace(**{key: part[rows] for key, part in parts.items() if part is not None})


def _factorize(values: Any) -> tuple[Ints, list[Any]]:
    codes, distinct = pd.factorize(values)
    return codes, distinct.tolist()


def within(low: float, high: float, values: Floats, fault: CellFault) -> Floats:
    if count_outside(values.ravel("K"), low, high):
        refuse_first(np.isinf(values), fault, "is not a finite number")
        refuse_first(np.abs(values) > 1e100, fault, "is too large: the most is 1e100")
        problem = f"is outside the range {low:g} to {high:g}. State a wider one with range"
        refuse_first((values < low) | (values > high), fault, problem)
    return values


def load_advice(source: Any, outcomes: Any, span: tuple[float, float], options: Mapping[str, Any]) -> Advice:
    """Read a table with a column for each expert, and outcomes given apart or as its column `target`."""
    target, by, quantile = (options.get(key) for key in ("target", "by", "quantile"))
    if (outcomes is None) == (target is None):
        raise InputError("give either the outcomes, or target: the column of the advice that holds them")
    if by is None and quantile is None and _need_no_reading(source, outcomes):
        return Advice(
            np.array(source, float, order="C"), outcomes.astype(float), *map(pd.RangeIndex, source.shape)
        )
    if is_array(source) and isinstance(outcomes, pd.Series | pd.DataFrame) and len(source) == len(outcomes):
        source = as_frame(source, "the advice").set_axis(outcomes.index)
    table = read_rows(source, "the advice", span, options)
    if target is None:
        happened = _match(table, source, outcomes, span, options)
    else:
        table, happened = table.split(find_column("target", target, table.labels))
    advice = as_advice(table, happened)
    if np.isnan(advice.values).all():
        raise InputError(f"{table.name}: the advice is missing: a forecast needs at least one expert's")
    return advice


def _need_no_reading(source: Any, outcomes: Any) -> bool:
    """Say whether both are plain arrays. Making frames of them can take longer than the run."""
    return (
        all(type(part) is np.ndarray and part.dtype.kind in "fiub" for part in (source, outcomes))
        and source.ndim == 2
        and source.shape[:1] == outcomes.shape
        and source.size > 0
        and not math.isnan(source[0, 0])  # Or else there may be no advice at all.
    )


def read_rows(source: Any, name: str, span: tuple[float, float], options: Mapping[str, Any]) -> Keyed:
    wanted = Wanted(percent=100, **only(Written, options))
    return read_keyed(source, name, wanted, lambda values, fault: within(*span, values, fault), options)


def as_advice(table: Keyed, outcomes: Floats) -> Advice:
    """Put the rows oldest first, with those of one time in their given order."""
    if len(set(map(str, table.labels))) < len(table.labels):
        raise InputError(f"{table.name}: two experts have the same name")
    table = _without_keys(table)
    values, outcomes = np.array(table.values, order="C"), np.array(outcomes, float)
    same = ("times", "series", "levels", "name", "notes", "offsets", "timed", "date_order")
    advice = Advice(values, outcomes, experts=table.labels, **{key: getattr(table, key) for key in same})
    if table.times.dtype.kind != "O" and not table.times.is_monotonic_increasing:
        advice = advice.take(table.times.argsort(kind="stable"))
    return advice if advice.levels is None else _one_outcome_an_event(advice)


def _one_outcome_an_event(advice: Advice) -> Advice:
    shared = pd.Series(advice.outcomes).groupby(advice.events()).transform("first").to_numpy().copy()
    for row in np.flatnonzero(np.abs(advice.outcomes - shared) > 0)[:1]:
        raise InputError(
            f"{advice.place(row)}: the outcome is {advice.outcomes[row]}, but {shared[row]} at another level. "
            "If these are different series, name their column with by"
        )
    return advice._replace(outcomes=shared)


def _without_keys(table: Keyed) -> Keyed:
    """Keep a column that only tells the rows apart from being taken for an expert."""
    times = table.times
    if isinstance(times, pd.DatetimeIndex):
        for j in (j for j, label in enumerate(table.labels) if str(label).strip().lower() == "hour"):
            if np.isin(table.values[:, j] - local_times(times, table.offsets).hour, (0, 1)).all():
                notes = (*table.notes, f"{table.name}: Left out the column {table.labels[j]}.")
                return _without_keys(replace(table.split(j)[0], notes=notes))
    if times.is_unique:
        return table
    keys = pd.DataFrame({k: np.asarray(key) for k, key in enumerate(table.keys())})
    if (most := keys.value_counts().max()) < 2 or len(times) < 3 * most:
        return table
    for label, column in zip(table.labels, table.values.T, strict=True):
        is_few = len(pd.unique(column)) <= 1.5 * most and not np.isnan(column).any()
        if is_few and not keys.assign(column=column).duplicated().any():
            raise InputError(
                f"{table.name}: rows share their times, and the column {label} tells them apart, so it is no "
                "expert. Name it with by if it numbers the series, or with quantile if it holds their levels"
            )
    return table


def _match(table: Keyed, source: Any, outcomes: Any, span: tuple[float, float], options: Any) -> Floats:
    """Return the outcome of each row: by label if both have labels, or else by position."""
    written = {key: value for key, value in options.items() if key not in ("by", "quantile", "batch")}
    if is_path(source) or is_path(outcomes):
        if is_array(source) or is_array(outcomes):
            raise InputError("a plain array cannot be matched to a file's rows: give a frame or a Series")
        return _by_label(table, outcomes, span, written)
    given, happened = as_frame(source, "the advice"), as_frame(outcomes, "the outcomes")
    if not (
        is_array(source)
        or is_array(outcomes)
        or (happened.shape[1] == 1 and given.index.equals(happened.index))
    ):
        return _by_label(table, happened, span, written)
    if len(given) != len(happened):
        raise InputError(f"the advice has {len(given):,} rows, and the outcomes {len(happened):,}")
    return _only_column(read_rows(happened.reset_index(drop=True), "the outcomes", span, written))


def _by_label(table: Keyed, outcomes: Any, span: tuple[float, float], written: Any) -> Floats:
    happened = read_rows(outcomes, "the outcomes", span, written)
    if happened.times.has_duplicates and table.series is not None:
        happened = read_rows(outcomes, "the outcomes", span, {**written, "by": table.series.name})
    theirs = pd.MultiIndex.from_arrays(happened.keys())
    if theirs.has_duplicates:
        raise InputError(
            f"the outcomes have the time {time_text(happened.times[theirs.duplicated()][0])} twice"
        )
    rows = theirs.get_indexer(pd.MultiIndex.from_arrays(table.keys()[: theirs.nlevels]))
    if rows.max() < 0:
        raise InputError("the advice and the outcomes have no time in common")
    return np.where(rows < 0, np.nan, _only_column(happened)[rows])


def _only_column(table: Keyed) -> Floats:
    if len(table.labels) != 1:
        raise InputError(f"the outcomes must be one column, not {len(table.labels)}")
    return table.values[:, 0]
