"""A long table: numbers whose rows are told apart by their time, and perhaps by a series and a quantile level."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from regretless.core.errors import InputError, unknown
from regretless.core.state import Floats
from regretless.data.cells.numbers import read_numbers
from regretless.data.cells.patterns import Cell, factorize, is_text, trim
from regretless.data.cells.words import fold, word
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.files import file_sheet, is_path
from regretless.data.sources.frames import as_frame, frame_sheet, is_array
from regretless.data.sources.sheet import Sheet
from regretless.data.tables import Check, load_table

OFFSET = r":\d\d[^-+]*(?P<sign>[-+])(?P<h>\d\d?):?(?P<m>\d\d)?$"


@dataclass(frozen=True)
class Keyed:
    """Its rows are in the order of the source."""

    name: str
    values: Floats
    labels: pd.Index
    times: pd.Index
    series: pd.Index | None
    levels: Floats | None
    notes: tuple[str, ...]
    timed: bool  # False where the times only count rows.
    offsets: Floats | None  # The minutes by which each time was written ahead of UTC.
    date_order: str | None

    def keys(self) -> list[Any]:
        return [key for key in (self.times, self.series, self.levels) if key is not None]

    def split(self, column: int) -> tuple["Keyed", Floats]:
        """Return the table without a column, and that column."""
        rest = replace(self, values=np.delete(self.values, column, axis=1), labels=self.labels.delete(column))
        return rest, self.values[:, column]


def find_column(what: str, name: Any, labels: Sequence[Any]) -> int:
    for spelling in (str, fold):
        found = [j for j, label in enumerate(labels) if spelling(label) == spelling(name)]
        if len(found) > 1:
            raise InputError(f"two columns are named {name}")
        if found:
            return found[0]
    raise unknown(f"{what} column", name, [label for label in labels if label != ""])


def read_keyed(source: Any, name: str, wanted: Wanted, check: Check, options: Mapping[str, Any]) -> Keyed:
    by, quantile, series, levels = options.get("by"), options.get("quantile"), None, None
    if is_path(source):
        source = file_sheet(source, wanted.encoding)
    elif by is not None or quantile is not None or ("batch" in options and not is_array(source)):
        source = frame_sheet(as_frame(source, name), name)
    if by is not None:
        column = find_column("by", by, source.labels)
        series, source = _series(source, column).rename(by), _without(source, column)
    if quantile is not None:
        column = find_column("quantile", quantile, source.labels)
        levels, source = _levels(source, column), _without(source, column)
    table = load_table(source, name, wanted, check)
    given = slice(None) if table.order is None else table.order.argsort()
    times = table.index[given]
    written = tuple(table.notes), table.timed, _offsets(source, times), table.date_order
    keyed = Keyed(table.name, table.values[given], table.labels, times, series, levels, *written)
    only_numbers_rows = times.dtype.kind == "i" and times.name is None and times.is_unique
    if len(keys := keyed.keys()[1:]) and (only_numbers_rows or not table.timed):
        for j in (j for j, label in enumerate(keyed.labels) if word(label) in ("step", "round", "t")):
            rest, steps = keyed.split(j)
            if (steps == steps.round()).all():
                return replace(rest, times=pd.Index(steps.astype(np.int64), name=keyed.labels[j]), timed=True)
        # With no times, the nth rows of all series are taken to be of one time.
        return replace(keyed, times=pd.Index(pd.Series(times).groupby(keys).cumcount()), timed=False)
    return keyed


def local_times(times: pd.DatetimeIndex, offsets: Floats | None) -> pd.DatetimeIndex:
    """Return what the local clock showed. Local midnights are read as dates, and so are that already."""
    if offsets is None or times.tz is None:
        return times.tz_localize(None)
    return times.tz_convert(None) + pd.to_timedelta(offsets, "min")


def _offsets(source: Any, times: pd.Index) -> Floats | None:
    """Times with offsets are read as UTC, but a market's day is the local one."""
    if not isinstance(source, Sheet) or not isinstance(times, pd.DatetimeIndex):
        return None
    dated = [j for j, kind in enumerate(source.kinds) if kind is Cell.DATE]
    for j in sorted(dated, key=lambda j: source.labels[j] != times.name)[:1]:
        if is_text(source.columns[j]) and re.search(OFFSET, str(source.columns[j][0]).strip()):
            parts = pc.extract_regex(trim(source.columns[j]), OFFSET)
            sign, hours, minutes = (pc.struct_field(parts, key).fill_null("") for key in ("sign", "h", "m"))
            size = [np.asarray(pc.utf8_lpad(part, 2, "0").cast("float64")) for part in (hours, minutes)]
            return np.where(np.asarray(pc.equal(sign, "-")), -1, 1) * (60 * size[0] + size[1])
    return None


def _without(sheet: Sheet, j: int) -> Sheet:
    header = [[*row[:j], *row[j + 1 :]] for row in sheet.header]
    return replace(sheet, header=header, columns=[*sheet.columns[:j], *sheet.columns[j + 1 :]])


def _series(sheet: Sheet, j: int) -> pd.Index:
    codes, distinct = factorize(sheet.columns[j])
    names = trim(distinct).to_pylist()
    if "" in names:
        raise sheet.fault(int((codes == names.index("")).argmax()), j, "names no series")
    return spelt_alike([*map(series_name, names)])[codes]


def spelt_alike(names: Sequence[Any], known: Sequence[Any] = ()) -> pd.Index:
    """Give names that differ only in case or form one spelling: a known one, or else their first."""
    spellings = {fold(name): name for name in known}
    return pd.Index([spellings.setdefault(fold(name), name) for name in names])


def series_name(given: Any) -> int | str:
    """Return a name that is the same from a file, a frame or a mapping: 7 for both "7" and 7.0."""
    text = str(given).strip()
    return int(float(text)) if re.fullmatch(r"(0|-?[1-9]\d{0,14})(\.0)?", text) else text


def _levels(sheet: Sheet, j: int) -> Floats:
    levels = read_numbers(sheet, [j], 100)[:, 0].round(12)
    for row in np.flatnonzero(~((levels > 0) & (levels < 1)))[:1]:
        raise sheet.fault(row, j, "is not a quantile level between 0 and 1, such as 0.9")
    return levels
