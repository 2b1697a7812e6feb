"""A broker's statement: positions in sections and lots, among cash, totals and other tables."""

import itertools
import re

import numpy as np
import pyarrow as pa

from regretless.core.errors import InputError
from regretless.data.cells import words
from regretless.data.cells.patterns import CURRENCY, Cell, cell_kind, trim
from regretless.data.sources.grid import Grid
from regretless.data.sources.sheet import Sheet

AMOUNTS = frozenset({*words.AMOUNTS, *words.VALUES})
TRADES = re.compile("^(date)?(time)?$(?<=.)|trade|action|settle")
TOTAL = re.compile(r"(?i)^(sub.?)?total|\b(sub)?totals?:?$|^(sum|summary)$")
CASH = re.compile(rf"(?i:\bcash\b|money market)|^{CURRENCY}$")


def cut_positions(grid: Grid, known: set[str]) -> Sheet | None:
    """Return the rows under every header like that of the table of positions, if there is one."""
    rows = grid.rows(range(len(grid)))
    held = {i for i, row in enumerate(rows) if known.intersection(map(words.fold, row))}
    texts = (
        i for i, row in enumerate(rows) if len(row) > 1 and {*map(cell_kind, row)} <= {Cell.TEXT, Cell.BLANK}
    )
    names = {i: {*map(words.word, rows[i])} for i in texts if i not in held}
    heads = [i for i in names if names[i] & {*words.SYMBOLS, *words.TIMES, *AMOUNTS}]
    spans = {i: range(i + 1, end) for i, end in itertools.pairwise([*heads, len(rows)])}
    tables = [i for i in heads if names[i] & AMOUNTS and held.intersection(spans[i])]
    tables = [i for i in tables if not any(map(TRADES.search, names[i]))] or tables[:1]
    if not tables:
        return None
    header = rows[tables[0]]
    for i in (i for i in tables if rows[i] != header):
        raise InputError(f"{grid.name}, row {i + 1}: a second table starts, with other columns. Keep one")
    counts = {k: len(grid.ragged.get(k, grid.columns)) for i in heads if rows[i] == header for k in spans[i]}
    chosen = [k for k in counts if k in held or (rows[k] and 2 * counts[k] > len(header))]
    for k in (k for k in chosen if k in held and not len(rows[k]) <= len(header) <= counts[k]):
        raise InputError(f"{grid.name}, row {k + 1}: {len(header)} cells are expected, not {counts[k]}")
    columns = list(itertools.zip_longest(header, *(rows[k] for k in chosen)))[: len(header)]
    cells = [pa.array([cell or None for cell in column[1:]], pa.string()) for column in columns]
    return Sheet(grid.name, [header], cells, np.add(chosen, 1), separator=grid.separator)


def owners(sheet: Sheet, key: int, known: set[str], counts_cash: bool) -> dict[int, str]:
    """Return the asset of each row that is a position, by the row's place. Cash may count as one."""
    columns = [trim(column).to_pylist() for column in sheet.columns]
    labels, rows = columns.pop(key), list(zip(*columns, strict=True))
    names = sheet.words[:key] + sheet.words[key + 1 :]
    sums = {i for i, row in enumerate(rows) if {"Summary", "Total", "Subtotal"}.intersection(row)}
    found, summed = {}, {labels[i] for i in sums}
    for i, (label, row) in enumerate(zip(labels, rows or [()] * len(labels), strict=True)):
        numbers = {
            name: cell for name, cell in zip(names, row, strict=True) if cell_kind(cell) is Cell.NUMBER
        }
        is_empty = numbers.keys().isdisjoint({*names} & {*words.AMOUNTS} or names)
        costs_one = any(
            re.fullmatch(r"\D?1([.,]0*)?", numbers.get(name, "")) for name in ("price", "last", "share")
        )
        said = row if cell_kind(label) is Cell.BLANK else [label]
        if words.fold(label) in known:
            if i in sums or label not in summed:  # An asset's own total stands for its lots.
                found[i] = label
        elif any(map(TOTAL.search, said)):
            continue
        elif costs_one or any(map(CASH.search, [label, *row] if is_empty else said)):
            found |= {i: "cash"} if counts_cash and numbers else {}
        elif not is_empty:
            found[i] = label
    return found
