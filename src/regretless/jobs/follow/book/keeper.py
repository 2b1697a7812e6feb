"""The keeper of a book of `follow`."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regretless.algorithms.followers import Follower
from regretless.algorithms.market import Market
from regretless.core.state import Flags, Floats
from regretless.data import Prices, Targets, by_asset
from regretless.data.options import Written
from regretless.jobs.follow.adjustments import AdjustableRun, Fills
from regretless.jobs.follow.book import amending, history
from regretless.jobs.follow.book.blotter import DUST, Blotter
from regretless.jobs.follow.book.statement import adopt, in_queue, named, statement
from regretless.jobs.follow.book.tables import step_pieces
from regretless.jobs.follow.book.trading import Trading
from regretless.jobs.follow.inputs import Inputs
from regretless.jobs.follow.record import Record
from regretless.jobs.follow.result import FollowResult
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import DATED, FollowSettings
from regretless.live.answers import Step
from regretless.live.journal import Columns, Event
from regretless.live.storage.specs import revive
from regretless.live.trading import events as kinds
from regretless.live.trading import stepping
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.intake.schedule import Piece
from regretless.live.trading.keeper import Report, Trade, TradingKeeper
from regretless.live.trading.stored import FILL_PRICES, TARGETS, TERMS, Rows

STAND_INS = "stand-ins/"


class FollowKeeper(TradingKeeper):
    command = "follow"
    run: AdjustableRun
    blotter: Blotter | None = None  # It watches a step, and not a replay.
    sent: list[dict[str, Any]] | None = None  # The blotter's orders, where they are not the journal's.

    def start(self, from_scratch: bool, baseline: Follower | None = None) -> None:
        settings, blank = self.book.settings, self.book.blank
        sources = {name: revive(each) for name, each in settings.run["strategies"].items()}
        follower = revive(settings.run["follower"])
        self.opening = FollowSettings(settings.run["terms"], blank.assets)
        self.joined = settings.run["joined"]  # The row from which each added strategy counts.
        self.run = AdjustableRun(
            self.opening, [follower], sources, blank.patience, blank.dated, baseline=baseline
        )
        if not from_scratch and (settings.run["changes"] or settings.retired):
            retired = blank.assets.get_indexer(settings.retired).tolist()
            self.run.amend(settings.run["changes"] | {"retired": retired})

    def take_over(self, run: Any) -> None:
        self.run, last = run, run.rows - 1
        due = enumerate(run.queue, run.rows) if len(run.queue) else [(last, run.last_orders)]
        self.sent = [
            {"step": self.journal.number, "due": row, "shares": named(run, each)} for row, each in due
        ]

    def resume(self, state: Any) -> None:
        portfolios = self.run.strategies.portfolios.values()
        for portfolio, own in zip(portfolios, state.strategies.portfolios, strict=True):
            portfolio.state = own

    @property
    def market(self) -> Market:
        return self.run.desk.market

    @property
    def keys(self) -> list[str]:
        given = (name for name, each in self.book.settings.run["strategies"].items() if each is None)
        return [*(TARGETS + name for name in given), *(TERMS + name for name in self.opening.dated)]

    def counts_shares(self, key: str) -> bool:
        units = self.opening.get("units", {}).get(key.removeprefix(TARGETS), "shares")
        return key.startswith(TARGETS) and units == "shares"

    def keeps_coming(self, key: str) -> bool:
        is_dated = key != FILL_PRICES and self.run.settings.get(key.removeprefix(TERMS)) == DATED
        return key.startswith(TARGETS) or is_dated

    def account(self) -> dict[str, Any]:
        sent = self.journal.account()["sent"] if self.sent is None else self.sent
        return statement(self.run) | {"sent": sent}

    def adopt(self, account: Mapping[str, Any]) -> bool:
        return adopt(self.run, account)

    def step(self, source: Any, **options: Any) -> Step:
        unsent = {entry.number for entry in self.journal.unsent()}
        self.blotter = Blotter(self.run, self.journal.account()["sent"], unsent)
        step = stepping.step(self, source, **options)
        self.sent = self.blotter.to_json()
        return step

    def pieces(self, options: Mapping[str, Any], written: Written, findings: Findings) -> dict[str, Piece]:
        return step_pieces(self.run, self.opening.dated, options, written, findings)

    def read_holdings(self, source: Any, written: Written) -> Floats:
        return by_asset(source, self.run.assets, "holdings", 0.0, encoding=written.get("encoding"))

    def exposure(self) -> Floats:
        assert self.blotter
        shares = np.abs([self.run.held, *self.run.queue, *self.blotter.queue(self.run.rows)]).sum(axis=0)
        return np.where(shares > DUST * max(shares.max(), 1), shares, 0.0)

    def needs_prices(self, holdings: Floats | None, traded: Sequence[str] | None) -> Flags:
        assert self.blotter
        reported: list[Any] = [] if holdings is None else [holdings]
        if traded is not None:  # A sale that is not among the fills has left its asset held.
            reported += [np.isin(self.names, traded), self.in_order(self.blotter.reversal()["positions"])]
        return np.count_nonzero([self.exposure(), *reported], axis=0) > 0

    def trade(self, rows: Rows, events: list[Event], report: Report, findings: Findings) -> Trade:
        assert self.blotter
        return Trading(self, self.blotter, rows, findings).trade(events, report)

    def whole(self) -> Rows:
        """A strategy with no credit for its past is replayed as if it had ordered what the book did."""
        rows, tables = super().whole(), {}
        for name, joined in self.joined.items():
            filled = np.minimum(np.arange(joined) + self.opening["delay"], joined - 1)
            tables[STAND_INS + name] = Targets(
                np.arange(joined), self.journal.column("positions", 0, joined)[filled]
            )
        return rows._replace(tables={**rows.tables, **tables})

    def feed(self, rows: Rows) -> Columns:
        run, before = self.run, self.run.planned
        absent = {
            name: slot for slot, name in enumerate(run.sources) if self.joined.get(name, 0) > rows.first
        }
        run.stand_in(absent)
        targets = rows.under(TARGETS) | {name: rows.tables[STAND_INS + name] for name in absent}
        record, trail = run.feed(rows.prices, rows.clock, targets, rows.under(TERMS))
        if not run.desk.accounts.costly:  # The loop then records none, but fills or earlier rates had theirs.
            paid = np.roll(run.desk.accounts.paid[: len(run.sources) + 1].sum(axis=1), 1)
            record = record._replace(costs=record.costs + paid)
        if self.blotter:
            self.blotter.watch(rows, before)
        return history.as_columns(rows.first, record, trail)

    def apply(self, event: Event, following: Rows) -> None:
        run, value = self.run, event.value
        match event.kind:
            case kinds.DIVIDEND:
                run.rebase(self.column(event), value)
            case kinds.ROLL:
                run.shift(self.column(event), value)
            case kinds.SPLIT:
                run.split(self.column(event), value)
                if self.blotter:
                    self.blotter.split(self.column(event), value)
            case kinds.HOLDINGS:
                run.hold(self.in_order(value))
            case kinds.MISSED:
                run.stand_aside(True)
            case kinds.PENDING:
                run.stand_aside(False)
                run.expect(in_queue(run, value))
            case kinds.REVERSAL:
                run.hold(self.in_order(value["positions"]))
                run.expect(in_queue(run, []))
                run.charge(value["costs"])
            case kinds.FILLS:
                self._book_fills(event, following)
            case kinds.RETIRE_ASSET:
                run.retire(self.column(event))
            case kinds.ADD_STRATEGY:
                self._admit(str(event.name), event.row)
            case kinds.SET:
                run.amend(self._widened(value))
            case kinds.DEPOSIT:
                run.deposit(value)
            case kinds.ACCOUNT:
                adopt(run, value)

    def amend(self, command: str, **options: Any) -> list[str]:
        return amending.amend(self, command, options)

    def completed(self, recorded: Columns, replayed: Columns) -> Columns:
        """Format 1 kept no weights, and only the totals of costs. The replay's costs are scaled to those."""
        missing = {name: each for name, each in replayed.items() if name not in recorded}
        if "costs" in missing:
            account = statement(self.run)
            totals = [sum(each["costs"].values()) for each in (account, *account["strategies"].values())]
            missing["costs"] *= totals / np.where(missing["costs"][-1] > 0, missing["costs"][-1], 1.0)
            missing["costs"][-1] = totals
        return missing

    def prices(self) -> dict[str, list[Any]]:
        worth = self.market.price
        quoted = (worth / self.opening.array("multiplier", 1.0)).tolist()
        return {name: [float(f"{quoted[j]:.15g}"), float(worth[j])] for j, name in enumerate(self.names)}

    def standing(self) -> dict[str, Any]:
        pending = {"pending": self.by_name(self.run.queue.sum(axis=0))} if self.opening["delay"] else {}
        return {"positions": self.by_name(self.run.held), **pending}

    def result(self, prices: Prices, columns: Columns, events: Sequence[Event]) -> FollowResult:
        """The baselines go through the same dividends and changes, and hold what they order."""
        rows, stages = self.whole(), [(0, self.opening)]
        self.past = rows, events
        for event in (each for each in events if each.kind == kinds.SET):
            settings = FollowSettings(stages[-1][1] | self._widened(event.value), prices.assets)
            stages.append((event.row, settings))

        def rerun(baseline: Follower) -> tuple[FollowRun, Record]:
            run, made = self._rerun(rows.stop, self.joined, baseline)
            return run, history.as_record(made)[0]

        marks = replace(prices, values=columns["prices"])  # Positions are in the shares of their day.
        vars(marks)["notes"] = prices.notes
        inputs = Inputs(marks, terms=history.terms_as_they_stood(stages, rows.tables, rows.stop))
        result = FollowResult(self.run, *history.as_record(columns), inputs, rerun)
        trades = history.real_trades(columns["positions"], self.opening, events)
        result.trades = pd.DataFrame(trades, prices.index, prices.assets)
        return result

    def _book_fills(self, event: Event, row: Rows) -> None:
        _, names, *numbers = zip(*event.value, strict=True)
        fills = Fills(pd.Index(self.names).get_indexer(names), *np.array(numbers, float))
        if event.name == kinds.OF_ROW_BEFORE:
            self.run.book_fills(fills, row.prices[0], None, {})
        else:
            dated, tables = self.run.settings.dated, row.under(TERMS)
            terms = {name: tables[name].values[0] for name in dated if len(tables[name].values)}
            self.run.book_fills(fills, row.prices[0], row.clock[0], terms)

    def _admit(self, name: str, row: int) -> None:
        """Let a strategy be itself from this row on. Its past tells its risk, though it earns it nothing."""
        stand_ins = dict(self.run.strategies.stand_ins)
        if name not in stand_ins or self.joined[name] != row:  # It had credit, or has been retired since.
            return
        slot = stand_ins.pop(name)
        self.run.stand_in(stand_ins)
        if "target_vol" in self.opening:
            self.run.admit(slot, self._rerun(row, joined={})[0])

    def _rerun(
        self, stop: int, joined: Mapping[str, int], baseline: Follower | None = None
    ) -> tuple[FollowRun, Columns]:
        """Go through the past again, up to a row, in another run that holds what it orders."""
        other, (rows, events) = copy.copy(self), self.past
        other.start(True, baseline)
        other.joined = joined
        earlier = [event for event in events if event.row < stop and event.kind not in kinds.REPORTS]
        return other.run, other.advance(rows.between(0, stop), earlier)

    def _widened(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Give the assets that were added after a change the terms that they have now, if they still have them."""
        now, count = self.book.settings.run["changes"], len(self.book.names)
        return {
            key: each + (now[key] or each[:1] * count)[len(each) :] if isinstance(each, list) else each
            for key, each in changes.items()
        }
