"""A table of prices, sorted into the rows that a book has seen and those that it has not."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.algorithms.market import Market
from regretless.core.errors import InputError, positive, whole
from regretless.core.state import Flags, Floats, Ints
from regretless.data import Reading, by_asset
from regretless.data.arrange import Table
from regretless.data.returns import compound
from regretless.live.journal import Event
from regretless.live.trading.events import SPLIT
from regretless.live.trading.intake.cuts import doubt_cut_prices
from regretless.live.trading.intake.doubts import doubt_moves, doubt_times
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.intake.placing import find_overlap, is_counted, ticks_of
from regretless.live.trading.intake.quotes import read_quotes
from regretless.live.trading.intake.revisions import revisions, split_among_new
from regretless.live.trading.stored import Stored


class Arrival(NamedTuple):
    given: Ints  # The time of every row that was given. The last of them are those of `prices`.
    prices: Floats  # Of the new rows.
    events: list[Event]
    unterminated: bool  # A file did not end its last line.
    offsets: pd.Series | None  # From UTC, if the times were written as local midnights.


def read_rows(
    book: Stored,
    market: Market,
    wanted: Flags,
    source: Any,
    split: Any,
    overlap: int | None,
    reading: Reading,
    findings: Findings,
) -> Arrival:
    overlap = None if overlap is None else whole("overlap", overlap)
    table, compounds = read_quotes(book, market.listed, wanted, source, reading)
    splits, last = _stated(book, split, compounds), book.last_prices
    given = ticks_of(book, table, overlap, compounds, findings)
    old = int(given.searchsorted(book.last_tick, "right"))
    prices, findings.notes = table.values[old:], findings.notes + table.notes
    unterminated = bool(len(prices)) and doubt_cut_prices(book, source, prices[-1], findings)
    seen, events = find_overlap(book, table.values[:old], given[:old], overlap, compounds, findings)
    events += revisions(seen, book.names, splits, book.rows, findings)
    if compounds and len(prices):
        # The last levels go first, as moves from the starting row.
        onward = Table(table.name, np.vstack([last, prices]), pd.RangeIndex(len(prices) + 1), table.labels)
        prices = compound(onward, book.settings.points).values[-len(prices) :]
    if old and is_counted(table):
        findings.notes.append(
            f"The rows have no times. By their numbers, the first {old:,} are rows that the book has seen."
        )
    for j, ratio in splits.items():
        name = book.names[j]
        if not any(event[1:] == (SPLIT, name, ratio) for event in [*events, *seen.events]):
            row = book.rows + split_among_new(last[j], prices[:, j], name, ratio)
            events.append(Event(row, SPLIT, name, ratio))
    if len(prices):
        doubt_times(book, given[old:], findings)
        doubt_moves(book, given[old:], prices, events, findings)
        if not (compounds or (seen.rebases and overlap != 0)):
            missed = "a roll would be booked as P&L" if book.settings.points else "a dividend would be missed"
            findings.notes.append(
                f"The book's last row was not checked against these prices, so if they are adjusted, {missed}. "
                "Keep two or more seen rows in the file."
            )
    return Arrival(given, prices, sorted(events, key=lambda event: event.row), unterminated, table.offsets)


def _stated(book: Stored, split: Any, compounds: bool) -> dict[int, float]:
    if split is None:
        return {}
    if compounds or book.settings.points:
        raise InputError("returns and points already allow for splits, so none can be stated")
    if isinstance(split, int | float) or (isinstance(split, str) and "=" not in split):
        raise InputError("name the asset that split, and its new shares for each old one: A=2")
    ratios = by_asset(split, book.settings.assets, "split", 1.0).tolist()
    return {
        j: positive(f"the split of {book.names[j]}", ratio) for j, ratio in enumerate(ratios) if ratio != 1
    }
