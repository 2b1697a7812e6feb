"""Finding where a table's rows stand among those of the journal."""

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats, Ints
from regretless.data.arrange import Table, on_clock, time_text
from regretless.live.journal import Event
from regretless.live.trading.events import LATE_ROWS, filled
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.intake.revisions import Overlap, is_same
from regretless.live.trading.stored import Stored

SEARCHED, TELLING = 1000, 8  # An old piece is sought in so many rows, if so many of its prices change.


def is_counted(table: Table) -> bool:
    """Say whether the index only counts rows from 0, so that nothing but their numbers can place them."""
    return not table.timed or (isinstance(table.index, pd.RangeIndex) and table.index.start == 0)


def ticks_of(book: Stored, table: Table, overlap: int | None, compounds: bool, findings: Findings) -> Ints:
    calendar, count = book.settings.calendar, len(table.index)
    index = on_clock(table, book.blank.index, "the book", daily=not calendar.intraday)
    if is_counted(table):
        first = _first_row(book, table.values, overlap, compounds)
        if first == book.rows:
            _doubt_old_piece(book, table.values, compounds, findings)
        known = book.journal.column("time", first, first + count)
        return np.append(known, book.last_tick + np.arange(1, 1 + count - len(known)))
    ticks = calendar.ticks(index)
    if calendar.unit and not calendar.intraday and book.rows > 1:
        for time in map(book.time, ticks[ticks > book.last_tick][:1]):
            if time.date() == book.last_time.date():  # It would be traded twice.
                raise InputError(
                    f"{table.name} has a row at {time}, and the book has one row a day, that day's too"
                )
    return ticks


def _first_row(book: Stored, values: Floats, overlap: int | None, compounds: bool) -> int:
    """Return where rows with no times belong: at the book's start, over its last rows, or after them."""
    start = int(compounds and not np.isnan(values[0]).all())
    opening = _seen(book, start, compounds, start + min(len(values), 20))
    given = values[: len(opening)]
    same = is_same(given, opening)
    # One asset that moves as it did is enough, so that a revised history is not taken for new rows.
    with np.errstate(all="ignore"):
        alike = is_same(given * (opening[-1:] / given[-1:]), opening) & (given > 0)
    moving = (np.diff(opening, axis=0) != 0).sum(axis=0) >= 3
    whole_history = start + len(values) >= book.rows
    if (alike.all(axis=0) & moving).any() or (whole_history and len(opening) and same[0].all()):
        return start
    first = max(start, book.rows - len(values))
    tail = _seen(book, first, compounds)
    for i in np.flatnonzero(is_same(values[0], tail).all(axis=1)).tolist():
        own = values[: len(tail) - i]
        # Most of them, so that a changed price among them is refused.
        if is_same(own, tail[i:]).all(axis=1).mean() > 0.5 and not np.isnan(own).all():
            moved = (np.abs(own - (own[0] if not compounds else 0 if book.settings.points else 1)) > 0).any()
            return first + i if moved else book.rows - _stated(overlap, len(own))
    return book.rows


def _doubt_old_piece(book: Stored, values: Floats, compounds: bool, findings: Findings) -> None:
    """Rows with no times that repeat a stretch of the journal are more likely an old file than news."""
    opening = values[:20]
    if (np.abs(np.diff(opening, axis=0)) > 0).sum() < TELLING:
        return
    seen = _seen(book, max(0, book.rows - SEARCHED), compounds)
    for i in np.flatnonzero(is_same(opening[0], seen[: max(0, len(seen) + 1 - len(opening))]).all(axis=1)):
        if is_same(opening, seen[i : i + len(opening)]).all():
            what = f"the prices have no times, and begin as those of {len(seen) - i:,} rows ago did"
            findings.doubt(what, "give the new rows", "they are new")
            return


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
        return book.prices(first, stop)
    prices = book.prices(max(first - 1, 0), stop)
    before = np.vstack([prices[:1] * np.nan, filled(prices)[:-1]])
    with np.errstate(all="ignore"):
        return (prices - before if book.settings.points else prices / before)[int(first > 0) :]


def find_overlap(
    book: Stored, values: Floats, ticks: Ints, most: int | None, compounds: bool, findings: Findings
) -> tuple[Overlap, list[Event]]:
    """Match rows to the journal's, and return an event for those that it lacks.

    Rows from before the book began, or with no prices, say nothing. Only the book's last `most` rows are checked.
    """
    checked = 0 if most is None else max(0, book.rows - most)
    if not len(ticks):
        return Overlap(
            ticks, ticks, book.time, values, values, book.journal.events(book.rows), False, False, 0
        ), []
    first = book.journal.search("time", ticks[0])
    known = book.journal.column("time", first)
    useful = ~np.isnan(values).all(axis=1) & (first > 0 or ticks >= known[0])
    values, ticks, events = values[useful], ticks[useful], book.journal.events(first)
    places = known.searchsorted(ticks)
    found = known[places] == ticks
    late = ~found & ~np.isin(
        ticks, [tick for each in events if each.kind == LATE_ROWS for tick in each.value]
    )
    for time in map(book.time, ticks[late & (first + places > checked)][:1]):
        findings.doubt(
            f"the row at {time_text(time)} is late: the book has not seen it, and is already at "
            f"{time_text(book.last_time)}",
            "correct its time, or `regretless undo` back to before it",
            "it is left out, now and later",
        )
    skipped = [Event(book.rows, LATE_ROWS, None, ticks[late].tolist())] if late.any() else []
    values, ticks, places = values[found], ticks[found], places[found]
    seen = _seen(book, first, compounds)[places]
    # A move cannot be checked without the price before it, and a retired asset's prices may have been left out.
    unchecked = ~np.isnan(book.prices(first)[places]) if compounds else False
    values = np.where(np.isnan(seen) & (unchecked | book.retired), np.nan, values)
    rebases = not compounds and len(ticks) > 0 and ticks[-1] == book.last_tick
    rows, points = first + places, book.settings.points
    return Overlap(rows, ticks, book.time, values, seen, events, rebases, points, checked), skipped
