"""Numbers by asset: holdings, limits, fees and covariances."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats
from regretless.data.arrange import positions
from regretless.data.cells import words
from regretless.data.cells.numbers import read_numbers
from regretless.data.cells.patterns import Cell, cell_kind, trim
from regretless.data.shapes.assets import number_columns, refuse_unsigned_shorts, value_column
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.files import file_sheet, is_path
from regretless.data.sources.frames import as_frame, frame_sheet, is_array
from regretless.data.sources.sheet import Sheet
from regretless.data.tables import load_table

PATH_ENDING = r"[/\\][^=]*$|\.[A-Za-z]{2,}\d?$"  # As in `day=15/held` and `EUR=X.csv`, unlike `BTC/USD=1`.


def by_asset(
    value: Any,
    assets: Sequence[Any],
    name: str,
    default: float | None = None,
    prefer: str = "quantity",
    encoding: str | None = None,
) -> Floats:
    """Return a finite number for each asset, from one number, a sequence, a mapping, `A=1,B=2` or a table.

    Assets that go unnamed get `default`, or are an error if that is None. Of a table with both, `prefer`
    takes the "quantity" or the "value".
    """
    names = (*words.VALUES, *words.WEIGHTS, *words.AMOUNTS) if prefer == "value" else words.AMOUNTS
    labels, given = _entries(
        value, assets, name, Wanted((*names, words.word(name), "weight"), encoding=encoding)
    )
    try:
        numbers = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if labels is None:
        if numbers.shape not in ((), (len(assets),)):
            raise InputError(f"{name} must be one number, or one for each of {len(assets)} assets")
        result = np.full(len(assets), numbers)
    else:
        if numbers.ndim != 1:
            raise InputError(f"{name} must give each asset one number")
        result = np.full(len(assets), np.nan if default is None else default, np.float64)
        places = positions(labels, assets, name)
        result[places] = numbers
        for j in sorted(set(range(len(assets))) - set(places)) if default is None else ():
            raise InputError(f"{name} gives no number for {assets[j]}")
    for k in np.flatnonzero(~np.isfinite(numbers.ravel()))[:1]:
        whose = f" of {labels[k]}" if labels is not None else ""
        raise InputError(f"{name}{whose} must be a finite number, not {numbers.ravel()[k]}")
    return result


def _entries(value: Any, assets: Sequence[Any], name: str, wanted: Wanted) -> tuple[list[Any] | None, Any]:
    """Return the labels, if there are any, and the numbers."""
    if isinstance(value, Mapping | pd.Series):
        return list(value.keys()), [number for _, number in value.items()]
    if isinstance(value, str) and not re.search(PATH_ENDING, value):
        parts = [part.strip() for part in value.split(",")]
        if all("=" in part for part in parts):
            pairs = [part.rpartition("=") for part in parts]
            return [label.strip() for label, _, _ in pairs], [number for _, _, number in pairs]
        if all(cell_kind(part) is Cell.NUMBER for part in parts):
            if any(part[0] == "0" and part[1:].isdigit() for part in parts[1:]):
                raise InputError(f"{name}: write {value} with a decimal point and no thousands marks")
            return None, parts if len(parts) > 1 else value
    if is_path(value) or hasattr(value, "columns"):
        return _table_entries(value, assets, name, wanted)
    return None, value


def _table_entries(
    source: Any, assets: Sequence[Any], name: str, wanted: Wanted
) -> tuple[list[Any] | None, Any]:
    sheet = _sheet(source, name, wanted.encoding)
    key = _label_column(sheet, assets)
    if key is None or _is_history(sheet, key):
        # A history, such as a run's positions.csv, says what is held by its last entries.
        table = load_table(source, name, wanted)
        if not table.timed and len(table.index) > 1:
            raise InputError(f"{sheet.name} must have a column of assets and one of numbers, or a single row")
        last = table.frame().iloc[-1]
        last = last if key is None else last.dropna()
        return list(last.index) if table.labelled else None, last.to_numpy()
    numeric = number_columns(sheet, [j for j in range(len(sheet.columns)) if j != key])
    column = value_column(sheet, numeric, wanted)
    refuse_unsigned_shorts(sheet, column)
    return trim(sheet.columns[key]).to_pylist(), _filled(sheet, [column])[:, 0]


def _is_history(sheet: Sheet, key: int) -> bool:
    """Tell a history from a list of positions, each with the date on which it was opened."""
    dates = (name for name, kind in zip(sheet.words, sheet.kinds, strict=True) if kind is Cell.DATE)
    return not (words.TIMES | {""}).isdisjoint(dates) and len(sheet.columns[key].unique()) < len(sheet.rows)


def load_covariance(source: Any, assets: Sequence[Any], encoding: str | None = None) -> Floats:
    """Return a symmetric matrix in the order of `assets`. One with labels may cover other assets too."""
    name, n = "the covariance", len(assets)
    if isinstance(source, pd.DataFrame) and source.columns.equals(assets) and source.index.equals(assets):
        source = source.to_numpy()
    if is_array(source) or np.isscalar(source) > is_path(source):
        try:
            matrix = np.atleast_2d(np.array(source, np.float64))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a matrix of numbers: {error}") from None
    else:
        matrix = _labelled_matrix(_sheet(source, name, encoding), assets)
    if matrix.shape != (n, n):
        raise InputError(f"{name} must be {n} by {n}, not {' by '.join(map(str, matrix.shape))}")
    for i, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(f"{name} of {assets[i]} and {assets[j]} is not a finite number")
    scale = np.sqrt(np.abs(np.diag(matrix)))
    for i, j in np.argwhere(np.abs(matrix - matrix.T) > 1e-6 * np.outer(scale, scale))[:1]:
        raise InputError(f"{name} is not symmetric, at {assets[i]} and {assets[j]}")
    return (matrix + matrix.T) / 2


def _labelled_matrix(sheet: Sheet, assets: Sequence[Any]) -> Floats:
    key = 0 if len(sheet.columns) > len(sheet.rows) and sheet.kinds[-1] is not Cell.TEXT else None
    key = next((j for j, kind in enumerate(sheet.kinds) if kind is Cell.TEXT), key)
    numeric = number_columns(sheet, [j for j in range(len(sheet.columns)) if j != key])
    if key == 0 and sheet.kinds[-1] is Cell.BLANK and len(numeric) < len(sheet.rows):
        key, numeric = None, [0, *numeric]
    matrix, columns = _filled(sheet, numeric), [sheet.labels[j] for j in numeric]
    if not sheet.header and key is None:
        return matrix
    rows = columns if key is None else trim(sheet.columns[key]).to_pylist()
    if len(rows) != len(matrix) or len(rows) != len(columns):
        raise InputError(f"{sheet.name} must be square, not {len(matrix)} by {len(columns)}")
    name = f"{sheet.name} lacks a row or a column"
    return matrix[
        np.ix_(positions(assets, rows, name), positions(assets, columns if sheet.header else rows, name))
    ]


def _sheet(source: Any, name: str, encoding: str | None) -> Sheet:
    return file_sheet(source, encoding) if is_path(source) else frame_sheet(as_frame(source, name), name)


def _label_column(sheet: Sheet, assets: Sequence[Any]) -> int | None:
    """Return the column that names assets, if they run down the table and not across."""
    known = set(map(words.fold, assets))
    if known & set(map(words.fold, sheet.labels)):
        return None
    hits = [len(known & set(map(words.fold, trim(column[:1000]).to_pylist()))) for column in sheet.columns]
    for j in np.argsort(np.negative(hits), kind="stable"):
        if sheet.kinds[j] is Cell.TEXT or (hits[j] and len(sheet.columns) > 1):
            return int(j)
    return None


def _filled(sheet: Sheet, columns: list[int]) -> Floats:
    values = read_numbers(sheet, columns)
    for i, k in np.argwhere(~np.isfinite(values))[:1]:
        raise sheet.fault(i, columns[k], "is not a finite number")
    return values
