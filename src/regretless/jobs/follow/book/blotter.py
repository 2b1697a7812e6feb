"""The orders that a book has sent, beside those that its run assumes.

A run assumes that every row's order goes out and fills. A real account gets one order for each step, and fills
what it can. The blotter keeps the two equal: what was held, plus every order, plus what a step tells of, is what
the run has planned.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless.core.state import Flags, Floats
from regretless.jobs.follow.adjustments import AdjustableRun
from regretless.jobs.follow.book.statement import in_order, named
from regretless.live.trading.stored import FILL_PRICES, Rows

DUST = 1e-11  # Of the shares that are held or ordered: what sums of them are rounded by.


@dataclass
class Sent:
    """A step's orders, until a report could have said what became of them."""

    step: int
    due: int  # The row on which they fill.
    shares: Floats
    costs: dict[str, float] | None = None  # As the run charged them. None: its rates, at the last prices.


class Blotter:
    def __init__(self, run: AdjustableRun, sent: list[dict[str, Any]], unsent: set[int]) -> None:
        """`unsent` are the numbers of the steps that were never delivered."""
        self.run, self.unsent = run, unsent
        self.sent = [replace(Sent(**each), shares=in_order(run, each["shares"])) for each in sent]
        self.expected = run.planned  # But for splits, what the account had coming before this step.
        self.orders, self.cancelled, self.topped_up = np.zeros((3, len(run.assets)))

    def to_json(self) -> list[dict[str, Any]]:
        return [vars(each) | {"shares": named(self.run, each.shares)} for each in self.sent]

    def split(self, asset: int, ratio: float) -> None:
        """Orders that are still to be resent keep their numbers, so this step's make up the difference."""
        for shares in (self.expected, self.orders, self.cancelled):
            shares[asset] *= ratio
        for each in self.sent:
            if each.step in self.unsent:
                self.topped_up[asset] += each.shares[asset] * (ratio - 1)
                self.orders[asset] += each.shares[asset] * (ratio - 1)
            else:
                each.shares[asset] *= ratio

    def watch(self, rows: Rows, before: Floats) -> None:
        """Count what the run planned on some rows. A sent leg that fell due with no price is cancelled."""
        self.orders += self.run.planned - before
        for each in self.sent:
            if rows.first <= each.due < rows.stop:
                lost = each.shares * ~fillable(self.run, rows, each.due)
                self.orders += lost
                self.cancelled += lost
                each.shares -= lost

    def queue(self, row: int) -> Floats:
        """Return the sent orders that fall due from a row on, a row of them for each row."""
        queue = np.zeros((self.run.settings["delay"] + 1, len(self.run.assets)))
        for each in self.sent:
            if each.due >= row:
                queue[min(each.due - row, len(queue) - 1)] += each.shares
        return queue

    def reversal(self) -> dict[str, Any]:
        """Return the positions without any sent order, and the costs that the run charged for those it assumed."""
        assumed = [each for each in self.sent if each.due < self.run.rows]
        costs = [each.costs or self.run.costs_of(each.shares) for each in assumed]
        refunds = {name: -sum(each[name] for each in costs) for name in costs[0]} if costs else {}
        positions = self.run.planned - sum(each.shares for each in self.sent)
        return {"positions": named(self.run, self.clean(positions)), "costs": refunds}

    def close(self, step: Sent, last: int, listed: Flags) -> None:
        """Add this step's orders, and drop those that have fallen due, unless they are being resent."""
        self.sent = [*(each for each in self.sent if each.due > last or each.step in self.unsent), step]
        for each in self.sent:
            each.shares = each.shares * listed

    def clean(self, shares: Floats) -> Floats:
        scale = (
            np.abs(self.expected) + np.abs(self.run.planned) + sum(np.abs(each.shares) for each in self.sent)
        )
        return np.where(np.abs(shares) > DUST * scale, shares, 0.0)


def fillable(run: AdjustableRun, rows: Rows, row: int) -> Flags:
    """Say which assets have what an order needs to fill on a row: a price, and any fill price."""
    one = rows.between(row, row + 1)
    priced = ~np.isnan(one.prices[0]) if run.settings.points else one.prices[0] > 0
    if FILL_PRICES in one.tables:
        priced &= (~np.isnan(one.tables[FILL_PRICES].values)).any(axis=0)
    return priced
