"""A strategy's targets, placed on the rows of the prices."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.core.errors import InputError, unknown
from regretless.core.memory import require_memory
from regretless.core.state import Floats, Ints
from regretless.data.arrange import Table, check_same_clock, on_clock, positions, time_text
from regretless.data.cells import words
from regretless.data.days import day_starts, days_of, instants
from regretless.data.holdings import by_asset, cash_among
from regretless.data.options import Written
from regretless.data.prices import Prices
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.frames import is_array
from regretless.data.tables import load_table

# A strategy that ends longer than a holiday before the prices begin belongs to other prices.
GRACE = pd.Timedelta(days=7)
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
GENERAL = ("0", *words.AMOUNTS, *words.VALUES, *words.WEIGHTS)
UNITS = {"shares": (), "value": words.VALUES, "weights": words.WEIGHTS}  # What else a column may be called.


class Targets(NamedTuple):
    rows: Ints | None  # The rows of the prices on which a new target applies; None for every row.
    values: Floats  # NaN carries the last target on.


def load_targets(
    source: Any, prices: Prices, name: str, units: str | None = None, capital: bool = False
) -> Targets:
    """Place each target on the first row of the prices at which it could be known. Its units stay as they are."""
    table = read_targets(source, prices.assets, f"strategy {name}", prices.written, units, capital)
    values = table.values
    if is_one_target(source, prices.assets):
        return Targets(np.zeros(1, np.int64), values)
    if table.timed and (table.index is prices.index or table.index.equals(prices.index)):
        return Targets(None, values)
    if not table.timed and (is_array(source) or not prices.dated):
        if len(values) != (count := len(prices.index)):
            raise InputError(
                f"{table.name} has no times, so it needs the prices' {count} rows, not {len(values)}"
            )
        return Targets(None, values)
    return place(first_rows(table, prices), values, len(prices.index))


def read_targets(
    source: Any,
    assets: pd.Index,
    name: str,
    written: Written,
    units: str | None = None,
    capital: bool = False,
    unnamed: float = 0.0,
) -> Table:
    """Return a strategy's table, or its one target as a row, with a column for each asset.

    In shares, an empty cell carries the last target on, and an asset with no column gets `unnamed`.
    In weights or value, a row with any number is a whole portfolio. `capital` says whether the job has one.
    """
    if units is not None and units not in UNITS:
        raise unknown("units", units, UNITS)
    is_whole = units in ("weights", "value")
    if is_one_target(source, assets):
        table, unnamed = _one_row(source, assets, name, is_whole), 0.0
    else:
        names, percent = UNITS[units or "shares"] + words.AMOUNTS, 100 if units == "weights" else None
        table = load_table(source, name, Wanted(names, percent=percent, **written))
    given, cash = table.values, [] if table.labels.equals(assets) else cash_among(table.labels, assets)
    if cash and is_whole:
        table = replace(table, values=np.delete(given, cash, axis=1), labels=table.labels.delete(cash))
    elif units is None and (cash or look_like_weights(given, capital)):
        doubt = "it has a column of cash, so these may not be shares" if cash else "these look like weights"
        raise InputError(f'{table.name}: {doubt}. Pass units="weights", "value" or "shares" (--units)')
    values = in_asset_order(table, assets, 0.0 if is_whole else unnamed)
    if is_whole and np.isnan(given.min(initial=0)):
        values = np.where(np.isnan(given).all(axis=1, keepdims=True), np.nan, np.nan_to_num(values))
    return replace(table, values=values, labels=assets)


def _one_row(source: Any, assets: pd.Index, name: str, may_be_empty: bool) -> Table:
    given = pd.Series(source, assets if is_array(source) else None)
    values = by_asset(given.fillna(0) if may_be_empty else given, given.index, name)
    return Table(name, np.where(given.isna(), np.nan, values)[None], pd.RangeIndex(1), given.index, False)


def look_like_weights(values: Floats, capital: bool) -> bool:
    for rows in (values[:: len(values) // 16 + 1], values):  # A sample clears most tables of shares.
        gross, net = np.nansum(np.abs(rows), axis=1), np.nansum(rows, axis=1)
        if gross.max() > 3 or not (capital or (np.abs(net - 1)[gross > 0] < 0.02).all()):
            return False
    return bool((values % 1 > 0).any())


def place(rows: Ints, values: Floats, count: int) -> Targets:
    """Return the targets that fall on the first `count` rows."""
    used = rows.searchsorted(count)
    rows, values = rows[:used], values[:used]
    if (np.diff(rows) <= 0).any():  # Of the targets that reach one row, each asset takes its latest.
        latest = pd.DataFrame(values).groupby(rows).last()
        rows, values = latest.index.to_numpy(), latest.to_numpy()
    return Targets(rows, values)


def is_one_target(source: Any, assets: pd.Index) -> bool:
    if isinstance(source, Mapping):
        return all(map(np.isscalar, source.values()))
    if isinstance(source, pd.Series):
        return source.index.dtype.kind in "OU" and source.index.isin(assets).any()
    return is_array(source) and len(source) == len(assets) > 1 and np.isscalar(source[0])


def in_asset_order(table: Table, assets: pd.Index, unnamed: float = 0.0) -> Floats:
    labels = table.labels
    if labels is assets or labels.equals(assets):
        return table.values
    if len(labels) == len(assets) == 1 and words.word(labels[0]) in GENERAL:
        return table.values
    if not table.labelled:
        if len(labels) != len(assets):
            raise InputError(f"{table.name} has {len(labels)} unnamed columns for {len(assets)} assets")
        return table.values
    columns = positions(labels, assets, table.name)
    require_memory(8 * len(table.values) * len(assets), table.name)
    values = np.full((len(table.values), len(assets)), unnamed)
    values[:, columns] = table.values
    return values


def first_rows(table: Table, prices: Prices) -> Ints:
    has_zoned_hours = getattr(table.index, "tz", None) and not table.local_days
    index = instants(prices.index, prices.offsets) if has_zoned_hours else prices.index
    times = on_clock(table, index, "the prices", days_of(index) is not None)
    if index.dtype.kind == "O":
        rows = index.get_indexer(times)
        if rows.min() < 0 or (np.diff(rows) < 0).any():
            raise InputError(f"{table.name} must name the prices' rows, in their order")
        return rows
    if times[0] > index[-1] or times[-1] < (index[0] - GRACE if prices.dated else index[0]):
        own, theirs = (f"from {time_text(each[0])} to {time_text(each[-1])}" for each in (times, index))
        raise InputError(f"the times do not match: {table.name} runs {own}, and the prices {theirs}")
    if prices.dated:
        return index.asi8.searchsorted(known_from(table, index))
    return index.to_numpy().searchsorted(times.to_numpy())


def known_from(table: Table, prices: pd.DatetimeIndex, whole_days: bool = True) -> Ints:
    """Return when targets apply, in the prices' ticks. A whole day's may stand for anything up to its close.

    `whole_days` is False for a piece of a strategy that has had times of day before.
    """
    daily, unit = whole_days and days_of(prices) is not None, prices.unit
    times = on_clock(table, prices, "the prices", daily)
    if whole_days and not daily and table.local_days and not _are_midnights(prices, times[-1]):
        ends = day_starts(table.index.tz_localize(None).normalize() + DAY, table.index.tz)
        times = on_clock(replace(table, index=ends), prices, "the prices", daily)
    # Rounding up, lest a finer unit put a target on an earlier row.
    return (times.tz_convert("UTC") if times.tz else times).ceil(unit).as_unit(unit).asi8


def in_force_from(table: Table, index: pd.Index, name: str) -> Any:
    """Return when each row of a dated table applies, in the ticks of the prices' index."""
    if not isinstance(index, pd.DatetimeIndex):
        check_same_clock(table.index, table.name, index, "the prices")
        return table.index.to_numpy()
    daily = days_of(index) is not None
    if name == "fill_prices" and daily and isinstance(table.index, pd.DatetimeIndex):
        table = replace(table, index=table.index.tz_localize(None).normalize())
    return known_from(table, index, whole_days=daily or name == "volume")


def _are_midnights(prices: pd.DatetimeIndex, midnight: pd.Timestamp) -> bool:
    """Say whether daily prices start the days of another zone than their own, give or take summer time."""
    is_daily = prices.tz and len(prices) > 1 and (prices[1:] - prices[:-1]).min() >= DAY - HOUR
    return bool(is_daily) and (prices[-1] - midnight + HOUR) % DAY <= 2 * HOUR
