"""A workbook's first visible table, as a grid of text."""

import datetime
import io
import re
import zipfile

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from regretless.core.errors import InputError
from regretless.data.sources import limits
from regretless.data.sources.grid import Grid


def workbook_grid(data: bytes, name: str, percent: bool) -> Grid:
    """With `percent`, a cell that shows 1.5% is read as 1.5, and not as the 0.015 that it holds."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        limits.check_workbook(name, data)
    book, found, most = CalamineWorkbook.from_filelike(io.BytesIO(data)), None, -1
    for title in (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
        rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(False, preserve_errors=True)
        if percent and b"xl/workbook.xml" in data:
            _scale_percentages(rows, data, title)
        columns = [[_text(cell) for cell in column] for column in zip(*rows, strict=True)]
        filled = sum(any(cell and cell[-1].isdigit() for cell in cells) for cells in columns)
        is_table = filled > (len(columns) > 1)  # Otherwise it may be a page of notes.
        if is_table or (rows and filled > most):
            most = filled
            notes = [f"Read the sheet {title} and no other."] * (len(book.sheet_names) > 1)
            found = Grid(name, [pa.array(column, pa.string()) for column in columns], notes=notes)
        if is_table:
            break
    if found is None:
        raise InputError(f"{name} has no rows on a visible sheet")
    return found


def _scale_percentages(rows: list[list], data: bytes, title: str) -> None:
    from openpyxl import load_workbook  # The quicker reader does not tell cells' formats.

    sheet = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[title]
    for row, cells in zip(rows, sheet.iter_rows(1, len(rows), 1, len(rows[0])) if rows else (), strict=False):
        for j, cell in enumerate(cells):
            if type(row[j]) in (int, float) and "%" in re.sub(
                r'"[^"]*"|[\\_*].', "", cell.number_format or ""
            ):
                row[j] *= 100


def _text(cell: object) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell) or None
