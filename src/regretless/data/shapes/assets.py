"""Which columns hold the numbers, and whose they are: wide tables, long tables and one asset's bars."""

import pyarrow.compute as pc

from regretless.core.errors import InputError, unknown
from regretless.data.cells import words
from regretless.data.cells.patterns import ERROR, Cell, first, matches, trim
from regretless.data.shapes.bars import are_fields, assets_among, find_close, question, top_numbers
from regretless.data.shapes.stacked import stacked_shape
from regretless.data.shapes.timeline import Timeline
from regretless.data.shapes.wanted import Shape, Wanted, among
from regretless.data.sources.sheet import Sheet

SHORT = "short|sell|sold|s(ell|old) short|short s(ale|ell)"
# These say short only under such a heading.
SHORT_MARKS = dict.fromkeys(("side", "direction", "ls", "longshort", "bs", "buysell"), f"{SHORT}|s|ss|sld")
SHORT_MARKS |= dict.fromkeys(("short", "isshort"), f"{SHORT}|true|yes|y")


def find_shape(sheet: Sheet, timeline: Timeline, wanted: Wanted) -> Shape:
    symbols = _symbol_column(sheet, timeline, wanted) if wanted.names else None
    numeric = number_columns(sheet, [j for j in timeline.free if j != symbols])
    if wanted.bars and symbols is None and (stacked := stacked_shape(sheet, numeric, wanted)):
        _refuse_other_times(sheet, timeline, stacked.columns)
        return stacked
    # Asking for a column as an asset says that it is one.
    bars = wanted.bars and not wanted.among(sheet.labels[j] for j in numeric)
    if symbols is None and wanted.column is None and not (bars and are_fields(sheet, numeric)):
        assets = assets_among(sheet, numeric, timeline.times) if bars else numeric
        return _wide(sheet, timeline, assets, among(sheet.labels, wanted.traded))
    column = value_column(sheet, numeric, wanted)
    if not wanted.bars:
        refuse_unsigned_shorts(sheet, column)
    if symbols is not None:
        is_called = sheet.stem is not None and (wanted.assets is None or wanted.among([sheet.stem]))
        is_file_of_bars = bars and len(numeric) > 2 and is_called
        if not is_file_of_bars or _distinct(sheet, symbols) > 1:
            form = f"a long table, from the column {sheet.title(column)} by {sheet.title(symbols)}"
            return Shape(form, [column], symbols=symbols)
    name = sheet.title(column) if sheet.stem is None else sheet.stem
    return Shape(f"one asset, from the column {sheet.title(column)}", [column], [name])


def number_columns(sheet: Sheet, columns: list[int]) -> list[int]:
    """Return those that hold numbers, damaged ones included, or that have a name and are empty."""
    found = [j for j in columns if _holds_numbers(sheet, j)]
    if not found:
        for j in reversed(columns):
            raise sheet.fault(0, j, "is not a number")
        raise InputError(f"{sheet.name} has no column of numbers")
    for j in found:
        if sheet.header and not sheet.is_named(j) and (j or len(found) > 1):
            raise sheet.fault(0, j, "is in a column with no name. Does a decimal comma split a number?")
    return found


def numbers_beside(sheet: Sheet, key: int | None) -> list[int]:
    """Return the columns of numbers in a list of assets, which `key` names, less any row numbers before them."""
    counts_rows = key and sheet.header and not sheet.is_named(0) and len(sheet.columns) > 2
    return number_columns(sheet, [j for j in range(1 if counts_rows else 0, len(sheet.columns)) if j != key])


def _holds_numbers(sheet: Sheet, j: int) -> bool:
    if sheet.words[j] == "weekday" or (sheet.words[j] in words.REMARKS and sheet.kinds[j] is not Cell.NUMBER):
        return False
    if sheet.kinds[j] is Cell.TEXT:
        return sheet.is_named(j) and _has(sheet, j, rf"^[-+]?\d|{ERROR}")
    return sheet.kinds[j] is Cell.NUMBER or sheet.is_named(j) or not sheet.header


def _has(sheet: Sheet, j: int, pattern: str) -> bool:
    return pc.any(matches(trim(pc.unique(sheet.columns[j])), pattern)).as_py()


def _distinct(sheet: Sheet, j: int) -> int:
    return len(pc.unique(sheet.columns[j]))


def _symbol_column(sheet: Sheet, timeline: Timeline, wanted: Wanted) -> int | None:
    free = [j for j in timeline.free if sheet.words[j] not in (*words.REMARKS, "weekday")]
    named = [j for name in words.SYMBOLS for j in free if sheet.words[j] == name]
    texts = [j for j in free if sheet.kinds[j] is Cell.TEXT]
    numbered = [j for j in free if sheet.words[j] in ("id", "name")]
    if len(free) < 2 or not (named or texts or numbered):
        return None
    repeats = timeline.times is not None and not timeline.times.is_unique
    values = {*words.PRICES, *words.RETURNS, *words.AMOUNTS, *wanted.names}
    has_values = any(sheet.words[j] in values for j in free)
    for j in named:
        # Tickers can be numbers, and a column called `asset` can hold prices.
        if j in texts or ((repeats or has_values) and not _has(sheet, j, r"^\d*[.,]\d+$")):
            return j
    if repeats:
        best = max(texts + numbered, key=lambda j: _distinct(sheet, j), default=None)
        return best if best is not None and _distinct(sheet, best) > 1 else None
    # With one row to a time, only text beside a lone column of prices or amounts shows a long table.
    is_pair = timeline.times is not None and len(free) == 2 and has_values
    return next((j for j in texts if is_pair and sheet.words[j] not in ("currency", "source")), None)


def _wide(sheet: Sheet, timeline: Timeline, numeric: list[int], traded: list[int]) -> Shape:
    if not numeric:
        raise InputError(f"{sheet.name} has no column of prices")
    _refuse_other_times(sheet, timeline, numeric)
    for j in sorted({*timeline.free, *traded} - {*numeric, timeline.column}):
        is_text = sheet.kinds[j] is Cell.TEXT and sheet.words[j] not in (*words.REMARKS, "weekday")
        # A few rows cannot tell text from a damaged number.
        if j in traded or (is_text and j > 0 and len(sheet.rows) < 3):
            numeric = sorted([*numeric, j])
        elif sheet.kinds[j] is not Cell.BLANK:
            sheet.notes.append(f"Left out the column {sheet.title(j)}.")
    labels = [sheet.labels[j] for j in numeric] if sheet.header else None
    return Shape("a column for each asset", numeric, labels)


def _refuse_other_times(sheet: Sheet, timeline: Timeline, columns: list[int]) -> None:
    for j in range(columns[0], columns[-1]):
        if sheet.kinds[j] is Cell.DATE and not sheet.columns[j].equals(sheet.columns[timeline.column or 0]):
            raise sheet.fault(0, j, "starts a second column of times; save each series in a file of its own")


def refuse_unsigned_shorts(sheet: Sheet, column: int) -> None:
    """Some brokers write a short as a positive amount, with its side in another column."""
    for j, kind in enumerate(sheet.kinds):
        if kind is Cell.TEXT and sheet.words[j] not in (*words.SYMBOLS, *words.REMARKS):
            marks = SHORT_MARKS.get(sheet.words[j], SHORT)
            short = matches(trim(sheet.columns[j]), f"(?i)^({marks})$")
            unsigned = matches(trim(sheet.columns[column]), r"^[^-−(]*[1-9][^-]*$")
            if (i := first(pc.and_(short, unsigned))) is not None:
                raise sheet.fault(i, column, f"is marked short in {sheet.title(j)}; give it a minus sign")


def value_column(sheet: Sheet, numeric: list[int], wanted: Wanted) -> int:
    """Return the one column that holds the numbers."""
    if wanted.column is not None:
        return _named_column(sheet, wanted.column)
    filled = [j for j in numeric if sheet.kinds[j] is not Cell.BLANK] or numeric
    # With no other field or symbol beside it, `Price` or `Close` may be one asset of several.
    alone = sum(words.is_field(sheet.words[j]) for j in numeric) == 1 and Cell.TEXT not in sheet.kinds
    alone = alone and find_close(top_numbers(sheet, numeric[:20])) is None
    names = [name for name in wanted.names if name in sheet.words and not (alone and name in words.PRICES)]
    best = next((name for name in names if any(sheet.words[j] == name for j in filled)), None)
    found = [j for j in filled if sheet.words[j] == best]
    # A close that is missing throughout is still the close, whatever else is there.
    found = found or [j for j in numeric if sheet.words[j] in names][:1]
    found = found or [j for j in filled if not words.is_volume(sheet.words[j])]
    if len(found) == 1:
        return found[0]
    doubt = f"there is no telling which of the columns {', '.join(map(sheet.title, numeric[:20]))} is"
    if wanted.bars:
        raise question(sheet, f"{doubt} the price")
    raise InputError(f"{sheet.name}: {doubt} meant. Call it {wanted.names[0]}")


def _named_column(sheet: Sheet, column: str | int) -> int:
    for key in (str, words.fold, words.word):
        found = [j for j, label in enumerate(sheet.labels) if key(label) == key(column)]
        if len(found) == 1:
            return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= len(sheet.columns):
        return int(column) - 1
    titles = map(sheet.title, range(len(sheet.columns)))
    raise InputError(f"{sheet.name}: {unknown('column', column, titles)}")
