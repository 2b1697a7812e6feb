"""Cutting the table out of a grid: without its titles, empty rows, repeated headers and footers."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretless.core.errors import InputError
from regretless.core.state import Ints
from regretless.data.cells.patterns import DATE, ERROR, NUMBER, Cell, cell_kind, matches, trim
from regretless.data.cells.words import TIMES, fold, word
from regretless.data.sources.grid import Grid, Row
from regretless.data.sources.header import Top
from regretless.data.sources.sheet import Guess, Sheet

TOTALS = ("total", "totals", "sum", "accounttotal", "grandtotal")


def find_table(grid: Grid, top: Top) -> Sheet:
    rows = _data_rows(grid, top)
    _check_widths(grid, top, rows)
    is_unbroken = len(rows) == rows[-1] + 1 - top.start
    columns = [cells[top.start : rows[-1] + 1] if is_unbroken else cells.take(rows) for cells in grid.columns]
    header = [row + [""] * (len(columns) - len(row)) for row in top.header]
    return Sheet(grid.name, header, columns, rows + 1, separator=grid.separator, notes=grid.notes)


def _check_widths(grid: Grid, top: Top, rows: Ints) -> None:
    """A row with cells too few or too many does not say which of its numbers is whose."""
    width = len(grid.columns)
    named = max(map(len, top.header), default=width)
    if named > width:
        raise InputError(f"{grid.name}, row {top.start + 1}: {named} cells are expected, not {width}")
    for i in rows[np.isin(rows, list(grid.ragged))]:
        cells = grid.ragged[i]
        if len(cells) < named or any(map(str.strip, cells[width:])):
            raise InputError(f"{grid.name}, row {i + 1}: {named} cells are expected, not {len(cells)}")


def _data_rows(grid: Grid, top: Top) -> Ints:
    """Leave out only what cannot be data. Whatever is in doubt stays, to be refused by its cell."""
    keep = np.arange(len(grid)) >= top.start
    odd = odd_rows(grid, top)
    plain = keep.copy()
    plain[odd] = False
    last = len(plain) - 1 - plain[::-1].argmax() if plain.any() else top.start
    known = [list(map(fold, row)) for row in top.header]
    if odd.size:  # There may be a million empty rows, so they are not looked at one by one.
        empty = np.asarray(functools.reduce(pc.and_, map(pc.is_null, grid.columns)))[odd]
        keep[odd[empty]], odd = False, odd[~empty]
    title = 0
    for i, row in zip(odd, grid.rows(odd.tolist()), strict=True):
        kinds = [cell_kind(cell) for cell in row]
        repeats = list(map(fold, row)) in known
        if any(re.match(ERROR, cell) for cell in row) and word(row[0]) not in TOTALS:
            continue
        if repeats or _is_other_header(row, kinds, known):
            titled = title > 0 and not keep[title:i].any()
            if i < last and not repeats and not titled:
                raise InputError(f"{grid.name}, row {i + 1}: a second table starts, with other columns")
            if i < last and titled and not (repeats and _is_next_page(grid, top, i)):
                grid.notes.append(Guess(f"Read only the first table; another starts at row {i + 1}."))
                keep[i:] = False
                break
            keep[i] = False
        elif Cell.NUMBER not in kinds:
            keep[i] = top.key is None and not (_is_remark(row) or (i > last and word(row[0]) in TOTALS))
            title = i if row else title
        elif i > last and _is_footer(row, kinds, top.key):
            grid.notes.append(f"Left out row {i + 1}, a footer.")
            keep[i] = False
    keep[top.start] = True
    return np.flatnonzero(keep)


def odd_rows(grid: Grid, top: Top) -> Ints:
    """Return the rows that lack their time or, in a table without times, their first number."""
    key, totals = top.key, []
    if key is None:
        kinds = [cell_kind(cell) for cell in grid.rows([top.start])[0]]
        key = kinds.index(Cell.NUMBER) if Cell.NUMBER in kinds else 0
        ending = range(max(top.start, len(grid) - 4), len(grid))
        totals = [i for i in ending if word(grid.columns[0][i].as_py()) in TOTALS]
    column = grid.columns[min(key, len(grid.columns) - 1)][top.start :]  # The first row may be too wide.
    # Comparing text is much quicker than a pattern, and clears every cell that starts with a digit.
    plain = pc.and_(pc.greater_equal(column, "0"), pc.less(column, ":")).fill_null(False)
    doubtful = np.flatnonzero(~np.asarray(plain))
    texts = trim(column.take(pa.array(doubtful)))
    odd = top.start + doubtful[~np.asarray(matches(texts, f"(?:{NUMBER})|(?:{DATE})"), bool)]
    return np.union1d(odd, totals) if totals else odd


def _is_other_header(row: Row, kinds: list[Cell], known: list[Row]) -> bool:
    if Cell.NUMBER in kinds or kinds.count(Cell.TEXT) < 2:
        return False
    return not row[0] or word(row[0]) in TIMES or any(fold(row[0]) in names for names in known)


def _is_remark(row: Row) -> bool:
    """Say whether a row is empty, or a lone sentence or comment and not a lone ticker or error code."""
    return not row or (len(row) == 1 and not re.fullmatch(r"[^\s#`]+|#\S+", row[0]))


def _is_footer(row: Row, kinds: list[Cell], key: int | None) -> bool:
    if key is None:
        return word(row[0]) in TOTALS
    return Cell.TEXT in kinds and not re.search(r"\d", "".join(row[key : key + 1]))


def _is_next_page(grid: Grid, top: Top, header: int) -> bool:
    """Say whether the times go on after a repeated header, and do not start again."""
    if top.key is None:
        return False
    column = grid.columns[top.key]
    following = next(filter(None, trim(column[header + 1 : header + 6]).to_pylist()), "")
    opening = trim(column[top.start : min(header, top.start + 1000)]).to_pylist()
    is_time = cell_kind(following) is Cell.DATE or len(following) == len(opening[0])
    return is_time and following not in opening
