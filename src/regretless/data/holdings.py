"""Numbers by asset: holdings, limits and fees."""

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
from regretless.data.cells.numbers import read_filled
from regretless.data.cells.patterns import Cell, cell_kind, trim
from regretless.data.shapes.assets import numbers_beside, refuse_unsigned_shorts, value_column
from regretless.data.shapes.wanted import Wanted, among
from regretless.data.sources.files import is_path, sheet_of
from regretless.data.sources.sheet import Guess, Sheet
from regretless.data.statements import add_lots, cut_positions, is_history, owners
from regretless.data.tables import load_table

PATH_ENDING = r"[/\\][^=]*$|\.[A-Za-z]{2,}\d?$"  # As in `day=15/held` and `EUR=X.csv`, unlike `BTC/USD=1`.
Entries = tuple[list[Any] | None, Any]  # The labels, if there are any, and the numbers.


def by_asset(
    value: Any,
    assets: Sequence[Any],
    name: str,
    default: float | None = None,
    prefer: str = "quantity",
    encoding: str | None = None,
    percent: float | None = None,
) -> Floats:
    """Return a finite number for each asset, from one number, a sequence, a mapping, `A=1,B=2` or a table.

    Assets that go unnamed get `default`, or are an error if that is None. Of a table with both, `prefer` takes the
    "quantity" or the "value". `5%` is 5 / `percent`. What is named "holdings" may be a broker's statement.
    """
    if hasattr(value, "columns") or (is_path(value) and not is_inline(value)):
        names = (*words.VALUES, *words.WEIGHTS) * (prefer == "value") + words.AMOUNTS
        wanted = Wanted((*names, words.word(name), "weight"), percent=percent, encoding=encoding)
        labels, given = _table_entries(value, assets, name, wanted, prefer == "value")
    else:
        labels, given = _entries(value, name)
    try:
        numbers = np.array(_fractions(given, percent) if percent else given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if labels is None and numbers.shape not in ((), (len(assets),)):
        raise InputError(f"{name} must be one number, or one for each of {len(assets)} assets")
    if labels is not None and numbers.ndim != 1:
        raise InputError(f"{name} must give each asset one number")
    for k in np.flatnonzero(~np.isfinite(numbers.ravel()))[:1]:
        whose = f" of {labels[k]}" if labels is not None else ""
        raise InputError(f"{name}{whose} must be a finite number, not {numbers.ravel()[k]}")
    if labels is None:
        return np.full(len(assets), numbers)
    kept = np.delete(np.arange(len(labels)), cash_among(labels, assets) if name == "holdings" else [])
    result = np.full(len(assets), np.nan if default is None else default, np.float64)
    result[positions([labels[k] for k in kept], assets, name)] = numbers[kept]
    for j in np.flatnonzero(np.isnan(result)).tolist() if default is None else ():
        raise InputError(f"{name} gives no number for {assets[j]}")
    return result


def is_inline(text: Any) -> bool:
    """Say whether a text holds numbers, percentages or pairs such as A=1, and so names no file."""
    if not isinstance(text, str) or re.search(PATH_ENDING, text):
        return False
    parts = text.split(",")
    return all("=" in part for part in parts) or all(cell_kind(part.strip()) is Cell.NUMBER for part in parts)


def cash_among(labels: Sequence[Any], assets: Sequence[Any]) -> list[int]:
    """Return the places of the labels that say cash, unless an asset is called that."""
    found = among(labels, ["cash"])
    return [] if found and among(assets, ["cash"]) else found


def _fractions(given: Any, percent: float) -> Any:
    if isinstance(given, list | tuple):
        return [_fractions(each, percent) for each in given]
    is_percentage = isinstance(given, str) and given.strip().endswith("%")
    return float(given.strip()[:-1]) / percent if is_percentage else given


def _entries(value: Any, name: str) -> Entries:
    if isinstance(value, Mapping | pd.Series):
        return list(value.keys()), [number for _, number in value.items()]
    if not isinstance(value, str):
        return None, value
    labels, _, parts = zip(*(part.strip().rpartition("=") for part in value.split(",")), strict=True)
    if "=" in value:
        return [label.strip() for label in labels], parts
    if any(part[0] == "0" and part[1:].isdigit() for part in parts[1:]):
        raise InputError(f"{name}: write {value} with a decimal point and no thousands marks")
    return None, parts if len(parts) > 1 else value


def _table_entries(source: Any, assets: Sequence[Any], name: str, wanted: Wanted, by_value: bool) -> Entries:
    known, is_held = set(map(words.fold, assets)), name == "holdings"
    cut = functools.partial(cut_positions, known=known) if is_held else None
    sheet = sheet_of(source, name, wanted.encoding, wanted.percent == 1, cut)
    key = _label_column(sheet, known)
    if key is None or is_history(sheet, key):
        # A history, such as a run's positions.csv, says what is held by its last entries.
        table = load_table(source if key is None else sheet, name, wanted)
        if not table.timed and len(table.index) > 1:
            raise InputError(f"{sheet.name} must have a column of assets and one of numbers, or a single row")
        last = table.frame().iloc[-1]
        last = last if key is None else last.dropna()
        return list(last.index) if table.labelled else None, last.to_numpy()
    labels = trim(sheet.columns[key]).to_pylist()
    if is_held:
        if not (held := owners(sheet, key, known, counts_cash=by_value and "cash" in known)):
            return [], []
        sheet, labels = sheet.only(np.isin(range(len(labels)), list(held))), list(held.values())
    column = value_column(sheet, numbers_beside(sheet, key), wanted)
    refuse_unsigned_shorts(sheet, column)
    numbers = read_filled(sheet, [column], wanted.percent)[:, 0]
    if not is_held:
        return labels, numbers
    for guess in (note for note in sheet.notes if isinstance(note, Guess)):
        raise InputError(f"{sheet.name}: holdings leave no room for this guess: {guess} Save them plainly")
    if sheet.words[column] in (words.COUNTS if by_value else words.MARKET_VALUES):
        needed = "each asset's value, in a column called value" if by_value else "a column called quantity"
        raise InputError(f"{sheet.name} has only {sheet.title(column)}, and this book needs {needed}")
    return add_lots(sheet, labels, numbers, fold=len(known) == len(assets))


def _label_column(sheet: Sheet, known: set[str]) -> int | None:
    """Return the column that names assets, if they run down the table and not across."""
    if known & set(map(words.fold, sheet.labels)):
        return None
    hits = [len(known & set(map(words.fold, trim(column[:1000]).to_pylist()))) for column in sheet.columns]
    order = sorted(range(len(hits)), key=lambda j: (-hits[j], sheet.words[j] not in words.SYMBOLS))
    return next((j for j in order if sheet.kinds[j] is Cell.TEXT or (hits[j] and len(hits) > 1)), None)
