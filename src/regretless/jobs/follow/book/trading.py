"""A step's new rows, traded: as the backtest would, or from what the user reports of the real account."""

from typing import Any

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats
from regretless.data.arrange import time_text
from regretless.jobs.follow.book.blotter import Blotter, Sent, fillable
from regretless.jobs.follow.book.statement import figures, named
from regretless.limits.options import LIMITS, Unit
from regretless.live.journal import Columns, Entry, Event
from regretless.live.trading.events import HOLDINGS, MISSED, OF_ROW_BEFORE, PENDING, REVERSAL, SPLIT
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.keeper import Report, Trade, TradingKeeper, joined
from regretless.live.trading.stored import FILL_PRICES, TARGETS, Rows

MOST_NAMED = 12
LEAP = 10  # Weights are doubted past this many times both the capital and their own recent size.
RECENT_TARGETS = 60


def trade(
    keeper: TradingKeeper,
    blotter: Blotter,
    rows: Rows,
    events: list[Event],
    report: Report,
    findings: Findings,
) -> Trade:
    run, last, before, lapsed = keeper.run, rows.stop - 1, keeper.run.planned, []
    _tell_splits(keeper, events, findings)
    if not len(rows.ticks):
        if blotter.unsent and any(event.kind == SPLIT for event in events):
            raise InputError(
                "orders are still to be resent in the old shares, so state the split with a new row"
            )
        keeper.advance(rows, events)
        return Trade({}, events, 0 * before, [], run.planned - before)
    _doubt_fill_prices(keeper, rows, findings)
    _doubt_weights(keeper, rows, findings)
    costs, delay = None, run.settings["delay"]
    if report.given:
        waiting = {each.step for each in blotter.sent if each.due > last}
        lapsed = [entry for entry in keeper.journal.unsent() if entry.number not in waiting]
        columns, events, orders = _from_report(keeper, blotter, rows, events, report, findings)
        blotter.unsent &= waiting
        costs = None if delay else run.costs_of(orders)
        undone = {entry.number for entry in report.undone}
        working = sum(
            (each.shares for each in blotter.sent if each.step in undone and each.due > last), 0 * orders
        )
        opening = (
            "Undone, but not yet due, so still expected. If you cancel them, report that once they are due"
        )
        _tell(keeper, findings, opening, working)
        opening = "The account differs from what the book had assumed, and the orders start from it"
        _tell(keeper, findings, opening, blotter.clean(run.planned - orders - working - blotter.expected))
    else:
        paid, columns = _paid(run), keeper.advance(rows, events)
        orders = blotter.clean(blotter.orders) * keeper.market.listed
        costs = None if delay else {name: total - paid[name] for name, total in _paid(run).items()}
        listed = keeper.market.listed
        _tell(
            keeper, findings, "Cancelled for want of a price, so cancel at the broker too", blotter.cancelled
        )
        _tell(
            keeper,
            findings,
            "Ordered besides, since resent orders are in shares before a split",
            blotter.topped_up,
        )
        opening = (
            "Settled at the last price, with no order. Report any that the account still has as holdings"
        )
        _tell(keeper, findings, opening, blotter.clean(blotter.expected - blotter.cancelled) * ~listed)
    _tell_standing(keeper, columns, findings)
    blotter.close(Sent(keeper.journal.number, last + delay, orders, costs), last, keeper.market.listed)
    return Trade(columns, events, orders, lapsed, blotter.clean(run.planned - before - orders))


def _from_report(
    keeper: TradingKeeper,
    blotter: Blotter,
    rows: Rows,
    events: list[Event],
    report: Report,
    findings: Findings,
) -> tuple[Columns, list[Event], Floats]:
    """Nobody was sent the orders of missed rows, so the book makes none until the last."""
    run, first, last = keeper.run, rows.first, rows.stop - 1
    opening, fills = [Event(first, MISSED)] * (last > first), report.fills or []
    if report.fills is not None and (reason := _spares_last_orders(keeper, fills, report.undone)):
        findings.notes.append(f"{reason}, so the positions that the book had are taken as held.")
    elif report.fills is not None:
        opening.append(Event(first, REVERSAL, None, blotter.reversal()))
    # Fills of the book's last row are in the prices and shares of before any rebase.
    opening += [event._replace(row=first, name=OF_ROW_BEFORE) for event in fills if event.row < first]
    events = opening + sorted(
        [*events, *(each for each in fills if each.row >= first)], key=lambda each: each.row
    )
    earlier = keeper.advance(rows, events, last)

    blotter.sent += [_as_sent(keeper, rows, entry) for entry in report.undone]
    queue, closing = blotter.queue(last), []
    queue[0] *= report.fills is None
    if report.holdings is not None:
        holdings = _priced(keeper, rows, report.holdings, findings)
        # What is new since the row before is first of all the order that fell due.
        change = (holdings - run.held) * fillable(run, rows, last)
        queue[0] = np.clip(change, np.minimum(queue[0], 0), np.maximum(queue[0], 0))
        closing.append(Event(last, HOLDINGS, None, named(run, holdings - queue[0])))
    if last > first or run.settings["delay"]:
        closing.append(Event(last, PENDING, None, [named(run, each) for each in queue]))
    columns = joined([earlier, keeper.advance(rows.between(last, rows.stop), closing)])
    orders = run.last_orders
    for name in {each[1] for event in fills for each in event.value}:
        if not keeper.market.listed[keeper.names.index(name)]:
            findings.doubt(
                f"{name} has fills, but is unlisted", "give its prices", "the book does not hold it"
            )
    if queue[-1].any():  # An undone order falls due with this step's own.
        queue[-1] += orders
        closing.append(Event(rows.stop, PENDING, None, [named(run, each) for each in queue[1:]]))
        keeper.apply(closing[-1], rows.between(rows.stop, rows.stop))
    return columns, events + closing, orders


def _spares_last_orders(keeper: TradingKeeper, fills: list[Event], undone: list[Entry]) -> str | None:
    """Say why some fills are silent on the last orders that stand, where that does not mean that those failed."""
    if keeper.run.settings["delay"]:
        return None
    if not fills:
        return (
            "There are no fills, and no step has sent orders"
            if keeper.journal.last_step().kind == "save"
            else None
        )
    traded = sum(keeper.in_order({each[1]: each[2]}) for event in fills for each in event.value)
    ordered = sum(keeper.in_order(entry.orders) for entry in undone)
    is_undone = undone and np.allclose(traded, ordered, rtol=1e-9, atol=1e-9)
    return "The fills are exactly the orders that were undone" if is_undone else None


def _as_sent(keeper: TradingKeeper, rows: Rows, entry: Entry) -> Sent:
    calendar = keeper.book.settings.calendar
    tick = calendar.ticks(pd.DatetimeIndex([entry.time]))[0] if calendar.unit else entry.time
    row = min(rows.first + int(rows.ticks.searchsorted(tick)), rows.stop - 1)
    delay = keeper.run.settings["delay"]
    return Sent(entry.number, row + delay if delay else -1, keeper.in_order(entry.orders))


def _priced(keeper: TradingKeeper, rows: Rows, holdings: Floats, findings: Findings) -> Floats:
    """Return the holdings that the book can value."""
    unpriced = ~keeper.market.listed & ~fillable(keeper.run, rows._replace(tables={}), rows.stop - 1)
    for j in np.flatnonzero(unpriced & (holdings != 0)):
        what = f"{keeper.names[j]} is held, but it is unlisted and has no price"
        if np.isnan(keeper.book.last_prices[j]):
            findings.doubt(what, "give its price", "it is left out of the holdings")
        else:
            findings.notes.append(f"{what}. It is left out of the holdings until it has one.")
    return holdings * ~unpriced


def _doubt_fill_prices(keeper: TradingKeeper, rows: Rows, findings: Findings) -> None:
    if FILL_PRICES in rows.tables:
        lacking = np.isfinite(rows.prices).sum(axis=1) > 0
        lacking[rows.tables[FILL_PRICES].rows] = False
        for t in np.flatnonzero(lacking)[:1]:
            findings.doubt(
                f"there are no fill_prices for {time_text(keeper.book.time(rows.ticks[t]))}",
                "give them, with --fill-prices",
                "every order that is due then is cancelled",
            )


def _doubt_weights(keeper: TradingKeeper, rows: Rows, findings: Findings) -> None:
    """Percentages, money or shares in a file of weights would order many times the capital."""
    units = keeper.run.settings.get("units", {})
    for name in (name for name in keeper.run.strategies.given if units.get(name) == "weights"):
        if (gross := _gross(rows.tables[TARGETS + name].values)) > LEAP:
            usual = _gross(keeper.book.table(TARGETS + name, -RECENT_TARGETS).values)
            if gross > LEAP * usual:
                findings.doubt(
                    f"the weights of {name} come to {gross:,.0f} times the capital, and lately to {usual:.3g} at most",
                    "give fractions of the capital",
                    "they are weights",
                )


def _gross(weights: Floats) -> float:
    return float(np.nansum(np.abs(weights), axis=-1).max(initial=0))


def _tell_splits(keeper: TradingKeeper, events: list[Event], findings: Findings) -> None:
    settings = keeper.run.settings
    in_shares = [name for name, limit in LIMITS.items() if limit.unit == Unit.SHARES and name in settings]
    if in_shares and any(event.kind == SPLIT for event in events):
        findings.notes.append(
            f"A split changes no limit in shares, so check {' and '.join(in_shares)}. `regretless set` changes them."
        )


def _tell_standing(keeper: TradingKeeper, columns: Columns, findings: Findings) -> None:
    """Say why the last row's orders may not be what the strategies ask for."""
    run, names = keeper.run, np.array(keeper.names)
    limits, priced = run.desk.limits, keeper.market.tradable
    for opening, assets in (
        (
            "Not traded, since a dated limit, cost or volume is unknown or zero",
            priced & limits.open & ~limits.free,
        ),
        ("Held, but not traded until its risk is measured", priced & ~limits.open & (run.planned != 0)),
    ):
        if assets.any():
            findings.notes.append(f"{opening}: {', '.join(names[assets])}.")
    if run.desk.mandate and run.desk.mandate.ruined_at[run.desk.strategies] >= 0:
        findings.notes.append(
            "Ruin: the book's equity has reached zero. It sells what it holds, and trades no more."
        )
    elif columns["over_limit"][-1]:
        findings.notes.append(
            "The position is outside the limits, and is brought back as fast as trading allows."
        )


def _paid(run: Any) -> dict[str, float]:
    accounts = figures(run, run.desk.strategies)
    return {name: cost for name, cost in accounts["costs"].items() if name != "borrow"} | {
        "traded": accounts["traded"]
    }


def _tell(keeper: TradingKeeper, findings: Findings, opening: str, shares: Floats) -> None:
    legs = [f"{name} {each:+,.10g}" for name, each in named(keeper.run, shares).items()]
    if legs:
        more = f", and {len(legs) - MOST_NAMED:,} more" * (len(legs) > MOST_NAMED)
        findings.notes.append(f"{opening}: {'; '.join(legs[:MOST_NAMED])}{more}.")
