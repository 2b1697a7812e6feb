"""One step of a stored book, and its status."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless.core.state import Ints
from regretless.data import Targets, by_asset
from regretless.live.answers import Status, Step
from regretless.live.events import HOLDINGS, SPLIT, Event, adjusted
from regretless.live.intake.rows import Arrival
from regretless.live.intake.schedule import latest
from regretless.live.stored import Stored

RECENT = 10  # Rows enough to show whether a book is daily or intraday.


def step(book: Stored, arrival: Arrival, tables: Mapping[str, Any], holdings: Any) -> Step:
    """Take in new rows, with the strategies' tables, and write what changed."""
    keeper, new, events, notes = book.keeper, len(arrival.prices), [*arrival.events], [*arrival.notes]
    times = np.append(book.last_tick, arrival.given[len(arrival.given) - new :])  # From the last seen row on.
    ticks, index = times[1:], book.settings.calendar.index(times)
    notes += [event.sentence(index[event.row - book.rows]) for event in events]
    if holdings is not None:
        held = by_asset(holdings, keeper.run.assets, "holdings", 0.0)
        if new:  # The account held them until now, whatever rows were missed.
            events.append(Event(book.rows + new - 1, HOLDINGS, None, keeper.by_name(held)))
        else:
            notes.append("The holdings were not used, since orders are made only on a new row.")
    elif new > 1:
        notes.append(f"The orders are the net of {new:,} rows' trades.")

    targets = _due(book, arrival, tables, times, notes)
    clock = book.settings.prices(arrival.prices, ticks).clock + (
        0 if book.settings.blank.dated else book.rows
    )
    series = keeper.advance(book.rows, arrival.prices, clock, targets, events)
    orders = keeper.by_name(keeper.orders() if new else np.zeros(len(keeper.names)))

    last = adjusted(book.last_prices[None], book.names, events)[0]
    book.write_state(keeper.run, latest(arrival.prices, last), book.schedules)
    book.write_events(events)
    if new:
        book.write_rows(book.rows, {"time": ticks, "prices": arrival.prices, **series}, targets)
        book.write_orders(new, orders)
    elif not events:
        notes.append("No row is new. `regretless status` shows the last orders again.")
    return Step(new, index[-1], orders, notes, **keeper.standing())


def _due(
    book: Stored, arrival: Arrival, tables: Mapping[str, Any], times: Ints, notes: list[str]
) -> dict[str, Targets]:
    """Return each given strategy's targets for the new rows, and bring its schedule up to date."""
    targets, new = {}, len(times) - 1
    for name, schedule in book.schedules.items():
        for event in (each for each in arrival.events if each.kind == SPLIT):
            schedule = schedule.split(book.keeper.column(event), event.value, times[event.row - book.rows])
        if name in tables:
            before, recent = schedule, np.append(book.journal("time", max(0, book.rows - RECENT)), times[1:])
            schedule = before.reading(
                tables[name], name, book.settings, recent, arrival.given, new, arrival.date_format
            )
            if new and schedule is before:
                notes.append(f"The targets of {name} end before those that the book has, and were not used.")
        if new and (schedule.times <= book.last_tick).any():
            notes.append(f"A target of {name} came late, or was revised. It applies from the first new row.")
        targets[name], book.schedules[name] = schedule.due(times[1:])
    return targets


def status(book: Stored) -> Status:
    settings, keeper, journal, events = book.settings, book.keeper, book.whole_journal(), book.events()
    prices = settings.prices(adjusted(journal["prices"], settings.assets, events), journal["time"])
    told = [event for event in events if event.kind != HOLDINGS]
    notes = [event.sentence(prices.index[event.row - 1]) for event in told[-20:]]
    if reset := len(events) - len(told):
        notes.append(f"Steps that started from the account's real holdings: {reset:,}.")
    history = keeper.result(replace(prices, remarks=settings.remarks + notes), journal, events)
    made, orders = book.last_orders()
    orders = dict.fromkeys(keeper.names, 0.0) | orders
    return Status(book.rows, prices.index[-1], orders, notes, made=made, history=history, **keeper.standing())
