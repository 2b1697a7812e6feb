"""One step of a book that trades: read, doubt, trade, and write what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.options import only
from regretless.core.state import Floats, Ints
from regretless.data import Reading, Targets
from regretless.data.options import Written
from regretless.data.sources.files import is_path
from regretless.live.answers import Step
from regretless.live.trading.events import SPLIT, adjusted, sentence
from regretless.live.trading.intake.cuts import doubt_cut_tables, has_no_rows
from regretless.live.trading.intake.doubts import doubt_settlements
from regretless.live.trading.intake.fills import Fill, place_fills, read_fills
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.intake.rows import Arrival, read_rows
from regretless.live.trading.intake.schedule import NEVER, Piece, Schedule, latest
from regretless.live.trading.keeper import Report, TradingKeeper
from regretless.live.trading.stored import (
    FILL_PRICES,
    TERMS,
    UNTERMINATED,
    Rows,
    Stored,
    write_inputs,
    write_rows,
)

RECENT = 10  # Rows enough to show whether a book is daily or intraday, and how often a table has an entry.
PATIENCE = 20  # Rows after which a table's only entry is called old.


def step(
    keeper: TradingKeeper,
    source: Any,
    holdings: Any = None,
    fills: Any = None,
    accept: bool = False,
    split: Any = None,
    overlap: int | None = None,
    **options: Any,
) -> Step:
    book, journal, findings, reading = keeper.book, keeper.journal, Findings(), only(Reading, options)
    written: Any = book.blank.written | only(Written, options)
    pieces = keeper.pieces({key: options[key] for key in options.keys() - reading}, written, findings)
    is_flat = has_no_rows(holdings)
    held = None if holdings is None else keeper.read_holdings({} if is_flat else holdings, written)
    traded = None if fills is None else read_fills(book, fills, written)
    wanted = ~book.retired  # A retired asset's prices are left out, once it has been sold.
    if book.settings.retired:
        wanted |= keeper.needs_prices(held, None if traded is None else [fill.asset for fill in traded])
    arrival = read_rows(book, keeper.market, wanted, source, split, overlap, reading, findings)
    doubt_cut_tables([holdings, fills, options], findings)

    new = len(arrival.prices)
    times = np.append(book.last_tick, arrival.given[len(arrival.given) - new :])  # From the last seen row on.
    tables, schedules = _due(keeper, arrival, pieces, times, findings)
    rows = book.new_rows(book.rows, times[1:], arrival.prices, tables)
    findings.notes += [sentence(event, book.time(times[event.row - book.rows])) for event in arrival.events]
    if new and is_flat and is_path(holdings) and keeper.exposure().any():
        findings.doubt(f"{holdings} lists nothing", "get the whole file", "the account holds nothing")
    report = _report(keeper, rows, held, traded, findings)
    trade = keeper.trade(rows, arrival.events, report, findings)
    findings.settle(accept)

    for entry in trade.lapsed:
        findings.notes.append(
            f"The orders {entry.id} were never delivered, and are withdrawn: this step starts from the real account."
        )
    last = adjusted(book.last_prices[None], book.names, arrival.events, book.rows - 1)[0]
    last = latest(adjusted(rows.prices, book.names, arrival.events, book.rows), last)
    write_inputs(journal, last, schedules)
    journal.write_events(trade.events)
    if new:
        journal.lapse([*trade.lapsed, *report.undone])
        write_rows(journal, rows, trade.columns)
        journal.arrays.replace({UNTERMINATED: np.array([arrival.unterminated])})
    elif not trade.events:
        findings.notes.append("No row is new. `regretless status` shows the last orders again.")
    changes = None if trade.adjustments is None else keeper.by_name(trade.adjustments)
    adjustments = changes and {name: change for name, change in changes.items() if change}
    orders, time = keeper.by_name(trade.orders), book.time(times[-1])
    return Step(new, time, orders, findings.notes, adjustments=adjustments, **keeper.standing())


def _report(
    keeper: TradingKeeper, rows: Rows, held: Floats | None, traded: list[Fill] | None, findings: Findings
) -> Report:
    """Return what the new rows are to use of the user's word on the account."""
    book, new, is_given = keeper.book, len(rows.ticks), held is not None or traded is not None
    if not new:
        if is_given:
            unused = "holdings were" if traded is None else "fills, which the next new row will need, were"
            findings.notes.append(f"The {unused} not used, since orders are made only on a new row.")
        return Report(None, None, [])
    if np.isnan(rows.prices).any():
        doubt_settlements(book, keeper.market, keeper.exposure(), held, rows, findings)
    undone = keeper.journal.in_doubt()
    if undone and not is_given:
        findings.doubt(
            f"the orders {', '.join(each.id for each in undone)} were delivered, and then undone",
            "say what the account has, with --holdings or --fills",
            "they were never traded",
        )
    if new > 1 and not is_given:
        findings.notes.append(f"The orders are the net of {new:,} rows' trades.")
    return Report(held, None if traded is None else place_fills(book, traded, rows, findings), undone)


def _due(
    keeper: TradingKeeper, arrival: Arrival, pieces: Mapping[str, Piece], times: Ints, findings: Findings
) -> tuple[dict[str, Targets], dict[str, Schedule]]:
    """Return each table's entries for the new rows, and its schedule after them."""
    book, tables, schedules, new = keeper.book, {}, {}, len(times) - 1
    for key in keeper.keys:
        schedule, (folder, name) = book.schedule(key), key.split("/", 1)
        what = f"The targets of {name}" if folder == "targets" else f"The rows of {name}"
        for event in arrival.events:
            if event.kind == SPLIT and keeper.counts_shares(key):
                applied = (
                    times[event.row - book.rows] if event.row > book.rows else NEVER
                )  # Before the split.
                schedule = schedule.split(keeper.column(event), event.value, applied)
        if key in pieces:
            recent = np.append(book.journal.column("time", -RECENT), times[1:])
            before = schedule
            findings.notes += pieces[key].table.notes
            schedule = schedule.reading(
                pieces[key].local(arrival.offsets), book.settings, recent, arrival.given, new
            )
            if new and schedule is before:
                findings.notes.append(f"{what} end before those that the book has, and were not used.")
        if key == FILL_PRICES:
            schedule = schedule.after(book.last_tick)
        if new and schedule.reached[0] > NEVER and (schedule.times <= book.last_tick).any():
            late = f"A target of {name}" if folder == "targets" else f"A row of {name}"
            findings.notes.append(f"{late} came late, or was revised. It applies from the first new row.")
        tables[key], schedules[key] = schedule.due(times[1:])
        awaited = new and not len(schedules[key].times) and keeper.keeps_coming(key)
        if awaited and (age := _staleness(book, key, tables[key], new, given=key in pieces)):
            findings.notes.append(
                f"{what} are stale: the latest came {age:,} rows ago, and carries on. Is the file still being updated?"
            )
    return tables, schedules


def _staleness(book: Stored, key: str, due: Targets, new: int, given: bool) -> int:
    """Return the age in rows of a table's latest entry, if it has been quiet for much longer than it used to be."""
    assert due.rows is not None
    if new - 1 in due.rows[-1:]:
        return 0
    past = book.table(key, -RECENT)
    rows = np.append(np.asarray(past.rows), book.rows + due.rows)[-RECENT:]
    if key.startswith(TERMS):  # A limit or a cost is meant to stand, unless it has changed time after time.
        values = np.vstack([past.values, due.values])[-RECENT:]
        if len(rows) < RECENT or not (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
            return 0
    elif len(rows) < (1 if given else 2):  # So is one target that is never given again.
        return 0
    age = book.rows + new - 1 - int(rows[-1])
    return age if age > (2 * np.diff(rows).max() if len(rows) > 1 else PATIENCE) else 0
