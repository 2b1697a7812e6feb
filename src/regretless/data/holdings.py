"""Numbers by asset: holdings, limits, fees and covariances."""

import functools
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
from regretless.data.statements import cut_positions, owners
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
    takes the "quantity" or the "value". What is named "holdings" may be a broker's statement: its lots add up.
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
        if name == "holdings" and (cash := cash_among(labels, assets)):
            labels, numbers = (
                [label for k, label in enumerate(labels) if k not in cash],
                np.delete(numbers, cash),
            )
        result = np.full(len(assets), np.nan if default is None else default, np.float64)
        places = positions(labels, assets, name)
        result[places] = numbers
        for j in sorted(set(range(len(assets))) - set(places)) if default is None else ():
            raise InputError(f"{name} gives no number for {assets[j]}")
    for k in np.flatnonzero(~np.isfinite(numbers.ravel()))[:1]:
        whose = f" of {labels[k]}" if labels is not None else ""
        raise InputError(f"{name}{whose} must be a finite number, not {numbers.ravel()[k]}")
    return result


def cash_among(labels: Sequence[Any], assets: Sequence[Any]) -> list[int]:
    """Return the places of the labels that say cash, unless an asset is called that."""
    found = [j for j, label in enumerate(labels) if words.fold(label) == "cash"]
    return [] if found and "cash" in map(words.fold, assets) else found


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
    known, is_held = set(map(words.fold, assets)), name == "holdings"
    sheet = _sheet(
        source, name, wanted.encoding, functools.partial(cut_positions, known=known) if is_held else None
    )
    key = _label_column(sheet, known)
    if key is None or _is_history(sheet, key):
        # A history, such as a run's positions.csv, says what is held by its last entries.
        table = load_table(source if key is None else sheet, name, wanted)
        if not table.timed and len(table.index) > 1:
            raise InputError(f"{sheet.name} must have a column of assets and one of numbers, or a single row")
        last = table.frame().iloc[-1]
        last = last if key is None else last.dropna()
        return list(last.index) if table.labelled else None, last.to_numpy()
    labels, by_value = pd.Series(trim(sheet.columns[key]).to_pylist()), "value" in wanted.names[:-2]
    if is_held:
        labels = owners(sheet, key, known, counts_cash=by_value and "cash" in known)
        if labels.empty:
            return [], []
        sheet = sheet.only(np.isin(range(len(sheet.rows)), labels.index))
    column = value_column(
        sheet, number_columns(sheet, [j for j in range(len(sheet.columns)) if j != key]), wanted
    )
    if is_held and sheet.words[column] in (words.COUNTS if by_value else words.VALUES[:-1]):
        needed = "each asset's value, in a column called value" if by_value else "a column called quantity"
        raise InputError(f"{sheet.name} has only {sheet.title(column)}, and this book needs {needed}")
    refuse_unsigned_shorts(sheet, column)
    numbers = pd.Series(_filled(sheet, [column])[:, 0], labels)
    if is_held:
        spellings = (
            dict(zip(map(words.fold, labels), labels, strict=True)) if len(known) == len(assets) else {}
        )
        numbers = numbers.groupby(lambda label: spellings.get(words.fold(label), label), sort=False).sum()
    return list(numbers.index), numbers.to_numpy()


def _is_history(sheet: Sheet, key: int) -> bool:
    """Tell a history from a list of positions, each with the date on which it was opened."""
    for j in (
        j for j, kind in enumerate(sheet.kinds) if kind is Cell.DATE and sheet.words[j] in words.TIMES | {""}
    ):
        cells = pd.DataFrame({k: trim(sheet.columns[k]).to_pylist() for k in (j, key)}).drop_duplicates()
        if cells[key].duplicated().any() and Cell.NUMBER not in sheet.kinds[max(j, key) :]:
            raise sheet.fault(
                0, j, "may date a history or lots. Put the column first, or leave it out to add lots up"
            )
        return bool(cells[key].duplicated().any())
    return False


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


def _sheet(source: Any, name: str, encoding: str | None, cut: Any = None) -> Sheet:
    return (
        file_sheet(source, encoding, cut=cut)
        if is_path(source)
        else frame_sheet(as_frame(source, name), name)
    )


def _label_column(sheet: Sheet, known: set[str]) -> int | None:
    """Return the column that names assets, if they run down the table and not across."""
    if known & set(map(words.fold, sheet.labels)):
        return None
    hits = [len(known & set(map(words.fold, trim(column[:1000]).to_pylist()))) for column in sheet.columns]
    for j in sorted(range(len(hits)), key=lambda j: (-hits[j], sheet.words[j] not in words.SYMBOLS)):
        if sheet.kinds[j] is Cell.TEXT or (hits[j] and len(sheet.columns) > 1):
            return j
    return None


def _filled(sheet: Sheet, columns: list[int]) -> Floats:
    values = read_numbers(sheet, columns)
    for i, k in np.argwhere(~np.isfinite(values))[:1]:
        raise sheet.fault(i, columns[k], "is not a finite number")
    return values
