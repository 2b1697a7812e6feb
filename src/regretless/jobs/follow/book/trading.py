"""A step's new rows, traded: as the backtest would, or from what the user reports of the real account."""

import itertools
from collections import defaultdict

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats
from regretless.data import Targets
from regretless.data.arrange import time_text
from regretless.jobs.follow.adjustments import AdjustableRun
from regretless.jobs.follow.book.blotter import Blotter, Sent, fillable
from regretless.jobs.follow.book.statement import figures, named
from regretless.limits.options import LIMITS, Unit
from regretless.live.journal import Columns, Entry, Event
from regretless.live.trading.events import HOLDINGS, MISSED, OF_ROW_BEFORE, PENDING, REVERSAL, SPLIT
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.keeper import Report, Trade, TradingKeeper, joined
from regretless.live.trading.stored import FILL_PRICES, TARGETS, Rows
from regretless.output.report import listed

MOST_NAMED = 12
LEAP = 10  # Weights are doubted past this many times both the capital and their own recent size.
RECENT_TARGETS = 60

CANCELLED = "Cancelled for want of a price, so cancel at the broker too"
TOPPED_UP = "Ordered besides, since resent orders are in shares before a split"
SETTLED = "Settled at the last price, with no order. Report any that the account still has as holdings"
WORKING = "Undone, but not yet due, so still expected. If you cancel them, report that once they are due"
DIFFERS = "The account differs from what the book had assumed, and the orders start from it"
HALTED = "Not traded, since a dated limit, cost or volume is unknown or zero"
UNMEASURED = "Held, but not traded until its risk is measured"


class Trading:
    def __init__(self, keeper: TradingKeeper, blotter: Blotter, rows: Rows, findings: Findings) -> None:
        self.keeper, self.blotter, self.rows, self.findings = keeper, blotter, rows, findings
        self.run: AdjustableRun = keeper.run
        self.last, self.delay = rows.stop - 1, keeper.run.settings["delay"]

    def trade(self, events: list[Event], report: Report) -> Trade:
        run, blotter, before = self.run, self.blotter, self.run.planned
        if any(event.kind == SPLIT for event in events):
            self._check_split()
        if not len(self.rows.ticks):
            self.keeper.advance(self.rows, events)
            return Trade({}, events, 0 * before, [], run.planned - before)
        self._doubt_fill_prices()
        self._doubt_weights()
        trade, costs = self._from_report(events, report) if report.given else self._as_backtest(events)
        self._tell_standing(trade.columns)
        sent = Sent(
            self.keeper.journal.number, self.last + self.delay, trade.orders, None if self.delay else costs
        )
        blotter.close(sent, self.last, self.keeper.market.listed)
        return trade._replace(adjustments=blotter.clean(run.planned - before - trade.orders))

    def _as_backtest(self, events: list[Event]) -> tuple[Trade, dict[str, float]]:
        """Take every row's orders to have filled. Return the net of them, and what the run charged."""
        blotter, is_listed, paid = self.blotter, self.keeper.market.listed, self._paid()
        columns = self.keeper.advance(self.rows, events)
        self._tell(CANCELLED, blotter.cancelled)
        self._tell(TOPPED_UP, blotter.topped_up)
        self._tell(SETTLED, blotter.clean(blotter.expected - blotter.cancelled) * ~is_listed)
        costs = {name: total - paid[name] for name, total in self._paid().items()}
        return Trade(columns, events, blotter.clean(blotter.orders) * is_listed, []), costs

    def _from_report(self, events: list[Event], report: Report) -> tuple[Trade, dict[str, float]]:
        """Nobody was sent the orders of missed rows, so the book makes none until the last."""
        keeper, run, blotter, rows, last = self.keeper, self.run, self.blotter, self.rows, self.last
        waiting = {each.step for each in blotter.sent if each.due > last}
        lapsed = [entry for entry in keeper.journal.unsent() if entry.number not in waiting]
        events = [Event(rows.first, MISSED)] * (last > rows.first) + self._with_fills(events, report)
        earlier = keeper.advance(rows, events, last)

        undone = [self._as_sent(entry) for entry in report.undone]
        blotter.sent += undone
        queue, closing = blotter.queue(last), []
        queue[0] *= report.fills is None
        if report.holdings is not None:
            holdings = self._priced(report.holdings)
            # What is new since the row before is first of all the order that fell due.
            change = (holdings - run.held) * fillable(run, rows, last)
            queue[0] = np.clip(change, np.minimum(queue[0], 0), np.maximum(queue[0], 0))
            closing.append(Event(last, HOLDINGS, None, named(run, holdings - queue[0])))
        if last > rows.first or self.delay:
            closing.append(Event(last, PENDING, None, [named(run, each) for each in queue]))
        columns = joined([earlier, keeper.advance(rows.between(last, rows.stop), closing)])
        orders = run.last_orders
        if queue[-1].any():  # An undone order falls due with this step's own.
            queue[-1] += orders
            closing.append(Event(rows.stop, PENDING, None, [named(run, each) for each in queue[1:]]))
            keeper.apply(closing[-1], rows.between(rows.stop, rows.stop))
        blotter.unsent &= waiting

        filled = {name for event in report.fills or [] for _, name, *_ in event.value}
        for name in filled & named(run, ~keeper.market.listed).keys():
            self.findings.doubt(
                f"{name} has fills, but is unlisted", "give its prices", "the book does not hold it"
            )
        working = sum((each.shares for each in undone if each.due > last), 0 * orders)
        self._tell(WORKING, working)
        self._tell(DIFFERS, blotter.clean(run.planned - orders - working - blotter.expected))
        return Trade(columns, events + closing, orders, lapsed), run.costs_of(orders)

    def _with_fills(self, events: list[Event], report: Report) -> list[Event]:
        """Return the events with the real fills among them, after one that takes back the assumed fills."""
        if report.fills is None:
            return events
        first, opening = self.rows.first, []
        if reason := self._spares_last_orders(report.fills, report.undone):
            self.findings.notes.append(f"{reason}, so the positions that the book had are taken as held.")
        else:
            opening.append(Event(first, REVERSAL, None, self.blotter.reversal()))
        # Fills of the book's last row are in the prices and shares of before any rebase.
        opening += [each._replace(row=first, name=OF_ROW_BEFORE) for each in report.fills if each.row < first]
        later = [each for each in report.fills if each.row >= first]
        return opening + sorted(events + later, key=lambda each: each.row)

    def _spares_last_orders(self, fills: list[Event], undone: list[Entry]) -> str | None:
        """Say why some fills are silent on the last orders that stand, where that does not mean that those failed."""
        if self.delay:
            return None
        if not fills and self.keeper.journal.last_step().kind == "save":
            return "There are no fills, and no step has sent orders"
        if fills and undone:
            traded = defaultdict[str, float](float)
            for _, name, shares, *_ in itertools.chain(*(event.value for event in fills)):
                traded[name] += shares
            ordered = sum(self.keeper.in_order(entry.orders) for entry in undone)
            if np.allclose(self.keeper.in_order(traded), ordered, rtol=1e-9, atol=1e-9):
                return "The fills are exactly the orders that were undone"
        return None

    def _as_sent(self, entry: Entry) -> Sent:
        calendar = self.keeper.book.settings.calendar
        tick = calendar.ticks(pd.DatetimeIndex([entry.time]))[0] if calendar.unit else entry.time
        row = min(self.rows.first + int(self.rows.ticks.searchsorted(tick)), self.last)
        return Sent(entry.number, row + self.delay if self.delay else -1, self.keeper.in_order(entry.orders))

    def _priced(self, holdings: Floats) -> Floats:
        """Return the holdings that the book can value."""
        book = self.keeper.book
        unpriced = ~self.keeper.market.listed & ~fillable(self.run, self.rows._replace(tables={}), self.last)
        for j in np.flatnonzero(unpriced & (holdings != 0)):
            what = f"{book.names[j]} is held, but it is unlisted and has no price"
            if np.isnan(book.last_prices[j]):
                self.findings.doubt(what, "give its price", "it is left out of the holdings")
            else:
                self.findings.notes.append(f"{what}. It is left out of the holdings until it has one.")
        return holdings * ~unpriced

    def _paid(self) -> dict[str, float]:
        own = figures(self.run, self.run.desk.strategies)
        return {name: cost for name, cost in own["costs"].items() if name != "borrow"} | {
            "traded": own["traded"]
        }

    def _check_split(self) -> None:
        if self.blotter.unsent and not len(self.rows.ticks):
            raise InputError(
                "orders are still to be resent in the old shares, so state the split with a new row"
            )
        stated = [
            name for name, limit in LIMITS.items() if limit.unit == Unit.SHARES and name in self.run.settings
        ]
        if stated:
            self.findings.notes.append(
                f"A split changes no limit in shares, so check {' and '.join(stated)}. `regretless set` changes them."
            )

    def _doubt_fill_prices(self) -> None:
        if FILL_PRICES in self.rows.tables:
            lacking = np.isfinite(self.rows.prices).sum(axis=1) > 0
            lacking[self.rows.tables[FILL_PRICES].rows] = False
            for tick in self.rows.ticks[lacking][:1]:
                self.findings.doubt(
                    f"there are no fill_prices for {time_text(self.keeper.book.time(tick))}",
                    "give them, with --fill-prices",
                    "every order that is due then is cancelled",
                )

    def _doubt_weights(self) -> None:
        """Percentages, money or shares in a file of weights would order many times the capital."""
        for name, table in self.rows.under(TARGETS).items():
            if self.run.settings.get("units", {}).get(name) == "weights" and (gross := _gross(table)) > LEAP:
                usual = _gross(self.keeper.book.table(TARGETS + name, -RECENT_TARGETS))
                if gross > LEAP * usual:
                    what = f"the weights of {name} come to {gross:,.0f} times the capital, and lately to {usual:.3g}"
                    self.findings.doubt(
                        f"{what} at most", "give fractions of the capital", "they are weights"
                    )

    def _tell_standing(self, columns: Columns) -> None:
        """Say why the last row's orders may not be what the strategies ask for."""
        desk, notes, priced = self.run.desk, self.findings.notes, self.keeper.market.tradable
        halted = priced & desk.limits.open & ~desk.limits.free
        unmeasured = priced & ~desk.limits.open & (self.run.planned != 0)
        for opening, assets in ((HALTED, halted), (UNMEASURED, unmeasured)):
            if assets.any():
                notes.append(f"{opening}: {listed([*named(self.run, assets)], MOST_NAMED)}.")
        if desk.mandate and desk.mandate.ruined_at[desk.strategies] >= 0:
            notes.append(
                "Ruin: the book's equity has reached zero. It sells what it holds, and trades no more."
            )
        elif columns["over_limit"][-1]:
            notes.append("The position is outside the limits, and is brought back as fast as trading allows.")

    def _tell(self, opening: str, shares: Floats) -> None:
        if shares.any():
            legs = [f"{name} {each:+,.10g}" for name, each in named(self.run, shares).items()]
            more = f", and {len(legs) - MOST_NAMED:,} more" * (len(legs) > MOST_NAMED)
            self.findings.notes.append(f"{opening}: {'; '.join(legs[:MOST_NAMED])}{more}.")


def _gross(weights: Targets) -> float:
    return float(np.nansum(np.abs(weights.values), axis=-1).max(initial=0))
