"""Reading a new table as the book's first was read, into the book's columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Flags
from regretless.data import Reading
from regretless.data.arrange import Table, positions
from regretless.data.reading import load_quotes
from regretless.data.returns import KINDS, LEVELS
from regretless.live.trading.stored import Stored


def read_quotes(
    book: Stored, listed: Flags, wanted: Flags, source: Any, given: Reading
) -> tuple[Table, bool]:
    """Return the table with the book's columns, and whether it holds each row's move and not its level."""
    settings, assets = book.settings, book.blank.assets
    reading: Any = settings.reading | {"assets": assets[wanted] if settings.reading["assets"] else None}
    reading["date_format"] = reading["date_format"] or settings.date_order
    reading |= {key: value for key, value in given.items() if value is not None}
    if "delist_after" in reading:
        raise InputError("delist_after is fixed when a book is saved")
    kind, saved = reading["kind"], settings.reading["kind"]
    if kind != saved and kind in KINDS and (kind in LEVELS or (kind == "pnl") != settings.points):
        raise InputError(f"the book was saved from {saved}, so it cannot go on with {kind}")
    table = load_quotes(_as_table(source, settings.assets), **reading)
    if table.labelled:
        columns = _columns(table, settings.assets)
    elif len(table.labels) in (len(assets), wanted.sum()):
        columns = np.flatnonzero(wanted | (len(table.labels) == len(assets))).tolist()
    else:
        raise InputError(f"{table.name} has {len(table.labels)} unnamed columns for {len(assets)} assets")
    needed = wanted & listed[: len(assets)]
    needed[columns] = False
    for j in () if table.long else np.flatnonzero(needed):
        raise InputError(
            f"{table.name}: there is no column for {assets[j]}. Give an empty one if it has no price, "
            "or retire it with `regretless retire`"
        )
    values = np.full((len(table.index), len(assets)), np.nan)
    values[:, columns] = table.values
    values[:, ~wanted] = np.nan
    return replace(table, values=values, labels=assets), kind not in LEVELS


def _as_table(source: Any, assets: list[Any]) -> Any:
    """Turn one row, as `frame.iloc[t]` or `array[t]` gives it, into a table."""
    if isinstance(source, pd.Series):
        is_across = source.index.dtype.kind == "O" or isinstance(source.name, pd.Timestamp)
        if is_across and set(assets) & {*source.index.tolist()}:
            return pd.DataFrame(source.to_numpy()[None], [source.name or 0], source.index)
    return source[None] if isinstance(source, np.ndarray) and source.ndim == 1 and len(assets) > 1 else source


def _columns(table: Table, assets: list[Any]) -> list[int]:
    try:
        return positions(table.labels.tolist(), assets, table.name)
    except InputError as error:
        raise InputError(f"{error}. Leave it out with --assets, or add it with `regretless add`") from None
