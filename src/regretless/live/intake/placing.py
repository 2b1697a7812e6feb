"""Finding where a table's rows stand among those of the journal."""

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats, Ints
from regretless.data.arrange import Table, on_clock, time_text
from regretless.live.intake.revisions import Overlap, is_same
from regretless.live.stored import Stored


def is_counted(table: Table) -> bool:
    """Say whether the index only counts rows from 0, so that nothing but their numbers can place them."""
    return not table.timed or (isinstance(table.index, pd.RangeIndex) and table.index.start == 0)


def ticks_of(book: Stored, table: Table, overlap: int | None, compounds: bool) -> Ints:
    calendar, count = book.settings.calendar, len(table.index)
    index = on_clock(table, book.settings.blank.index, "the book", daily=not calendar.intraday)
    if is_counted(table):
        first = _first_row(book, table.values, overlap, compounds)
        known = book.journal("time", first, first + count)
        return np.append(known, book.last_tick + np.arange(1, 1 + count - len(known)))
    ticks = calendar.ticks(index)
    if calendar.unit and not calendar.intraday and book.rows > 1:
        for time in calendar.index(ticks[ticks > book.last_tick][:1]):
            if time.date() == book.last_time.date():  # It would be traded twice.
                raise InputError(
                    f"{table.name} has a row at {time}, and the book has one row a day, that day's too"
                )
    return ticks


def _first_row(book: Stored, values: Floats, overlap: int | None, compounds: bool) -> int:
    """Return where rows with no times belong: at the book's start, over its last rows, or after them."""
    start = int(compounds and not np.isnan(values[0]).all())
    head = _seen(book, start, compounds, start + min(len(values), 20))
    given = values[: len(head)]
    same = is_same(given, head)
    # One asset that moves as it did is enough, so that a revised history is not taken for new rows.
    with np.errstate(all="ignore"):
        alike = is_same(given * (head[-1:] / given[-1:]), head) & (given > 0)
    moving = (np.diff(head, axis=0) != 0).sum(axis=0) >= 3
    whole_history = start + len(values) >= book.rows
    if (alike.all(axis=0) & moving).any() or (whole_history and len(head) and same[0].all()):
        return start
    first = max(start, book.rows - len(values))
    tail = _seen(book, first, compounds)
    for i in np.flatnonzero(is_same(values[0], tail).all(axis=1)).tolist():
        own = values[: len(tail) - i]
        # Most of them, so that a changed price among them is refused.
        if is_same(own, tail[i:]).all(axis=1).mean() > 0.5 and (own >= 0).any():
            moved = (np.abs(own - (1 if compounds else own[0])) > 0).any()
            return first + i if moved else book.rows - _stated(overlap, len(own))
    return book.rows


def _stated(overlap: int | None, most: int) -> int:
    """Rows in which nothing moves may be seen ones, or new ones of a quiet market. Only the user knows."""
    if overlap is None:
        raise InputError(
            "the prices have no times, and begin as the book ends, so they may be seen or new. Nothing was "
            f"changed. Date or number the rows, or pass --overlap 0 if all are new, and --overlap {most} if not"
        )
    return min(overlap, most)


def _seen(book: Stored, first: int, compounds: bool, stop: int | None = None) -> Floats:
    """Return the journal's rows from `first` on, as prices or as relatives."""
    if not compounds:
        return book.journal("prices", first, stop)
    prices = book.journal("prices", max(first - 1, 0), stop)
    before = pd.DataFrame(prices).ffill().shift().to_numpy()
    with np.errstate(all="ignore"):
        return (prices / before)[int(first > 0) :]


def find_overlap(book: Stored, values: Floats, ticks: Ints, most: int | None, compounds: bool) -> Overlap:
    """Match rows to the journal's. Those from before the book began, or with no prices, say nothing."""
    calendar = book.settings.calendar
    earliest = 0 if most is None else max(0, book.rows - most)
    first, span = book.rows, len(ticks)
    known = book.journal("time", first)
    while span and first > earliest and not (len(known) and known[0] <= ticks[0]):
        first, span = max(earliest, book.rows - span), 4 * span
        known = book.journal("time", first)
    useful = (ticks >= (known[0] if len(known) else np.inf)) & ~np.isnan(values).all(axis=1)
    values, ticks = values[useful], ticks[useful]
    places = known.searchsorted(ticks)
    for late in calendar.index(ticks[known[places] != ticks][:1]):
        raise InputError(
            f"the row at {time_text(late)} is late: the book has not seen it, and is already at "
            f"{time_text(book.last_time)}. Nothing was changed. Leave it out, or check fewer rows with --overlap"
        )
    seen = _seen(book, first, compounds)[places]
    if compounds:  # A relative cannot be checked without the price before it.
        values = np.where(np.isnan(seen) & (book.journal("prices", first)[places] >= 0), np.nan, values)
    rebases = not compounds and len(ticks) > 0 and ticks[-1] == book.last_tick
    return Overlap(first + places, calendar.index(ticks), values, seen, book.events(first), rebases)
