"""A broker's statement: positions in sections and lots, among cash, totals and other tables."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regretless.core.errors import InputError
from regretless.data.cells import words
from regretless.data.cells.patterns import CURRENCY, Cell, cell_kind, trim
from regretless.data.sources.grid import Grid, Row
from regretless.data.sources.sheet import Sheet

AMOUNTS = frozenset({*words.AMOUNTS, *words.VALUES})
TOTAL = re.compile(r"(?i)^(sub.?)?total|\b(sub)?totals?:?$|^(sum|summary)$")
CASH = re.compile(rf"(?i:\bcash\b|money market)|^{CURRENCY}$")


def cut_positions(grid: Grid, known: set[str]) -> Sheet | None:
    """Return the rows under every header like that of the first table of positions, if there is one."""
    rows = grid.rows(range(len(grid)))
    heads = {i: {*map(words.word, row)} for i, row in enumerate(rows) if _is_header(row, known)}
    spans = {i: range(i + 1, end) for i, end in itertools.pairwise([*heads, len(rows)])}
    tables = [
        i for i in heads if heads[i] & AMOUNTS and any(known & {*map(words.fold, rows[k])} for k in spans[i])
    ]
    # A table with times, beside one without, lists trades.
    tables = [i for i in tables if not any(map(words.names_time, rows[i]))] or tables
    if not tables:
        return None
    header = rows[tables[0]]
    for i in (i for i in tables if rows[i] != header and not heads[i] & words.TIMES):
        raise InputError(
            f"{grid.name}, row {i + 1}: a second table starts, with other columns. Keep only one"
        )
    chosen = [k for i in heads if rows[i] == header for k in spans[i] if rows[k]]
    for k in (k for k in chosen if known & {*map(words.fold, rows[k])}):
        if not len(rows[k]) <= len(header) <= (count := len(grid.ragged.get(k, grid.columns))):
            raise InputError(f"{grid.name}, row {k + 1}: {len(header)} cells are expected, not {count}")
    columns = list(itertools.zip_longest(header, *(rows[k] for k in chosen)))[: len(header)]
    cells = [pa.array([cell or None for cell in column[1:]], pa.string()) for column in columns]
    return Sheet(grid.name, [header], cells, np.add(chosen, 1), separator=grid.separator)


def _is_header(row: Row, known: set[str]) -> bool:
    names = {*map(words.word, row)}
    is_named = len(row) > 1 and not names.isdisjoint({*words.SYMBOLS, *words.TIMES, *AMOUNTS})
    return (
        is_named
        and {*map(cell_kind, row)} <= {Cell.TEXT, Cell.BLANK}
        and known.isdisjoint(map(words.fold, row))
    )


def owners(sheet: Sheet, key: int, known: set[str], counts_cash: bool) -> pd.Series:
    """Return the asset of each row that is a position, by the row's place. Cash may count as one."""
    cells = pd.DataFrame({j: trim(column).to_pylist() for j, column in enumerate(sheet.columns)})
    labels, folded = cells[key], cells[key].map(words.fold)
    is_known, texts = folded.isin(known), cells.drop(columns=key)

    def having(names: Sequence[Any]) -> pd.DataFrame:
        return cells[[j for j, name in enumerate(sheet.words) if name in names]]

    # An asset's own total stands for its lots.
    sums = texts.isin(["Summary", "Total", "Subtotal"]).any(axis=1) & is_known
    is_position = is_known & (sums | ~folded.isin(folded[sums]))
    quantities = having(words.AMOUNTS) if {*words.AMOUNTS} & {*sheet.words} else texts
    is_empty = ~quantities.map(lambda cell: cell_kind(cell) is Cell.NUMBER).any(axis=1)
    said = labels.where(labels.map(cell_kind) != Cell.BLANK, texts.agg("\n".join, axis=1))
    is_total = said.map(lambda text: any(map(TOTAL.search, text.split("\n"))))
    is_money = having(("price", "last", "share")).map(re.compile(r"\D?1([.,]0*)?").fullmatch).any(axis=1)
    is_cash = is_money | said.map(CASH.search).notna() | (is_empty & texts.map(CASH.search).any(axis=1))
    if counts_cash:
        is_cash &= (
            ~is_known
            & ~is_total
            & (having(words.VALUES + words.AMOUNTS).map(cell_kind) == Cell.NUMBER).any(axis=1)
        )
        labels, is_position = labels.mask(is_cash, "cash"), is_position | is_cash
    return labels[is_position | ~(is_known | is_empty | is_total | is_cash)]
