"""A keeper that trades: it takes in rows of prices and events, and says what to order."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.market import Market
from regretless.core.state import Floats
from regretless.data import Prices
from regretless.data.options import Written
from regretless.live.answers import Status
from regretless.live.delivery import as_resent
from regretless.live.journal import Columns, Entry, Event, Journal
from regretless.live.keeper import Keeper
from regretless.live.trading.events import ACCOUNT, FILLS, HOLDINGS, REPORTS, adjusted, sentence
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.intake.schedule import Piece
from regretless.live.trading.stored import Rows, Stored
from regretless.output.result import Result


class Report(NamedTuple):
    """What the user says of the real account."""

    holdings: Floats | None
    fills: list[Event] | None
    undone: list[Entry]  # Steps that were undone after their orders went out. With a report, those stand.

    @property
    def given(self) -> bool:
        return self.holdings is not None or self.fills is not None


class Trade(NamedTuple):
    """What came of some new rows."""

    columns: Columns
    events: list[Event]  # All that were applied, in order.
    orders: Floats
    lapsed: list[Entry]  # Undelivered steps whose orders a report has overtaken.
    adjustments: Floats | None = None


class TradingKeeper(Keeper):
    run: Any
    past: tuple[
        Rows, Sequence[Event]
    ]  # All that a replay goes through. A result's baselines outlive the journal.

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self.book = Stored(journal)
        self.start(from_scratch=False)

    def start(self, from_scratch: bool) -> None:
        """Open a run: `from_scratch` as it was on its first row, or else in the shape that it has now."""
        raise NotImplementedError

    @property
    def market(self) -> Market:
        raise NotImplementedError

    @property
    def keys(self) -> list[str]:
        """The tables that come with the prices."""
        return []

    def counts_shares(self, key: str) -> bool:
        """Say whether a split changes a table's numbers."""
        return False

    def keeps_coming(self, key: str) -> bool:
        """Say whether a table that has gone quiet may be a file that is no longer updated."""
        return True

    def pieces(self, options: Mapping[str, Any], written: Written, findings: Findings) -> dict[str, Piece]:
        """Read the tables among a step's options, and refuse any option that is not this job's."""
        raise NotImplementedError

    def read_holdings(self, source: Any, written: Written) -> Floats:
        raise NotImplementedError

    def exposure(self) -> Floats:
        """Return a number for each asset, which is zero unless it is held or ordered."""
        raise NotImplementedError

    def needs_prices(self, holdings: Floats | None, traded: Sequence[str] | None) -> Any:
        """Say which assets would still need prices if they were retired."""
        raise NotImplementedError

    def feed(self, rows: Rows) -> Columns:
        raise NotImplementedError

    def apply(self, event: Event, following: Rows) -> None:
        """Act on an event. `following` is the row that comes after it, if one has come."""
        raise NotImplementedError

    def trade(self, rows: Rows, events: list[Event], report: Report, findings: Findings) -> Trade:
        """Take in new rows, of which there may be none, for a step."""
        raise NotImplementedError

    def adopt(self, account: Mapping[str, Any]) -> bool:
        """Put the real account in the place of a replayed one. Say whether they differed."""
        raise NotImplementedError

    def completed(self, recorded: Columns, replayed: Columns) -> Columns:
        """Return the columns that a book of an earlier format lacks."""
        return {}

    def standing(self) -> dict[str, Any]:
        """Return what the book holds now, as fields of a `Step`."""
        raise NotImplementedError

    def result(self, prices: Prices, columns: Columns, events: Sequence[Event]) -> Result:
        """Return the whole history as the original command's result. `prices` have no jumps at events."""
        raise NotImplementedError

    def take_over(self, run: Any) -> None:
        """Go on from the backtest that is being saved."""
        self.run = run

    @property
    def state(self) -> Any:
        return self.run.state

    @property
    def names(self) -> list[str]:
        return [*map(str, self.run.assets.tolist())]

    def column(self, event: Event) -> int:
        return self.names.index(str(event.name))

    def by_name(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, (values + 0.0).tolist(), strict=True))

    def in_order(self, named: Mapping[str, float]) -> Floats:
        return np.array([named.get(name, 0.0) for name in self.names])

    def advance(self, rows: Rows, events: Sequence[Event], stop: int | None = None) -> Columns:
        """Take in rows, each after its events. Of the row numbered `stop`, take only the events."""
        due, parts, stop = defaultdict(list), [], rows.stop if stop is None else stop
        for event in events:
            due[event.row].append(event)
        for start, end in itertools.pairwise([*sorted({rows.first, *due, stop}), stop]):
            for event in due[start]:
                self.apply(event, rows.between(start, start + 1))
            if start < end:
                parts.append(self.feed(rows.between(start, end)))
        return joined(parts)

    def whole(self) -> Rows:
        return self.book.whole(self.keys)

    def learn(self) -> Columns:
        """Run the whole journal anew, and return what the present code makes of it."""
        self.start(from_scratch=True)
        self.past = self.whole(), self.journal.events()
        return self.advance(*self.past)

    def replay(self) -> None:
        account, replayed = self.journal.account(), self.learn()
        if self.adopt(account):
            self.replay_events = [Event(self.book.rows, ACCOUNT, None, account)]
        self.journal.append(self.completed(self.journal.columns(), replayed))

    def status(self) -> Status:
        book, columns, events = self.book, self.journal.columns(), self.journal.events()
        prices = book.settings.prices(adjusted(columns["prices"], book.names, events), columns["time"])
        told = [event for event in events if event.kind not in REPORTS]
        notes = [sentence(event, prices.index[event.row - 1]) for event in told[-20:]]
        if count := sum(each.kind == HOLDINGS for each in events):
            notes.append(f"Steps that started from the account's real holdings: {count:,}.")
        if count := sum(len(each.value) for each in events if each.kind == FILLS):
            notes.append(f"Fills: {count:,}.")
        history = self.result(replace(prices, remarks=book.settings.remarks + notes), columns, events)
        last, unsent = self.journal.last_step(), self.journal.unsent()
        if unsent:
            notes.append(
                f"Never delivered, so the next step resends them: {', '.join(each.id for each in unsent)}."
            )
        if self.journal.in_doubt():
            notes.append("Delivered orders were undone, so the next step needs holdings, fills or accept.")
        return Status(
            book.rows,
            prices.index[-1],
            dict.fromkeys(self.names, 0.0) | last.orders,
            self.notes + notes,
            id=last.id,
            made=last.made,
            history=history,
            undelivered=as_resent(unsent),
            **self.standing(),
        )


def joined(parts: Sequence[Columns]) -> Columns:
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else {}
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
