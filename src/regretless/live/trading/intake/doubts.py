"""New rows that are more likely a fault than news. Each test is loose enough to pass nearly all real days."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.algorithms.market import Market, observe
from regretless.core.state import Floats, Ints
from regretless.data.arrange import time_text
from regretless.data.prices import DAY, NANOSECONDS
from regretless.data.splits import RATIOS, TOLERANCES
from regretless.live.journal import Event
from regretless.live.trading.events import adjusted
from regretless.live.trading.intake.findings import MOST_SHOWN, Findings
from regretless.live.trading.stored import Rows, Stored

RECENT = 60  # Rows that show an asset's usual move, and the usual time between rows.
# A move is doubted beyond both numbers of any pair: its size in logarithms, and as a multiple of the usual size.
LARGE_MOVES = (math.log(8), 0), (math.log(1.4), 8), (math.log(1.15), 40)
LARGE_POINTS = 40  # Points have only the multiple.
FIRST_GUESS = 0.015  # Of the usual move of a price with no past.
LONGEST_HOLIDAY = 14  # In days, or in the numbers of rows that have no dates.


def doubt_times(book: Stored, ticks: Ints, findings: Findings) -> None:
    """A row dated far ahead would make every true row late."""
    unit = book.settings.calendar.unit
    holiday = LONGEST_HOLIDAY * (DAY // NANOSECONDS[unit] if unit else 1)
    if int(ticks[-1]) - book.last_tick <= holiday:
        return
    known = book.journal.column("time", max(0, book.rows - RECENT))
    times = np.append(known, ticks)
    gaps = np.diff(times.astype(float))
    for t in np.flatnonzero(gaps > holiday):
        if t >= max(1, len(known) - 1) and gaps[t] > 3 * gaps[max(0, t - RECENT) : t].max():
            findings.doubt(
                f"the row at {time_text(book.time(times[t + 1]))} comes long after the one before it, at "
                f"{time_text(book.time(times[t]))}",
                "correct its time, or give the rows between",
                "it is traded, and no earlier row can follow",
            )


def doubt_moves(
    book: Stored, ticks: Ints, prices: Floats, events: Sequence[Event], findings: Findings
) -> None:
    first, points = max(0, book.rows - RECENT), book.settings.points
    latest = adjusted(np.vstack([book.last_prices, prices]), book.names, events, book.rows - 1)
    low, high = np.fmin.reduce(latest), np.fmax.reduce(latest)
    if not len(moved := np.flatnonzero(high > low * (1 if points else math.exp(LARGE_MOVES[-1][0])))):
        return
    known = adjusted(book.prices(first), book.names, [*book.journal.events(first), *events], first)
    levels = np.vstack([known[:-1], latest])
    with np.errstate(all="ignore"):
        scaled = levels if points else np.log(levels)
        for j in moved:
            rows = np.flatnonzero(~np.isnan(scaled[:, j]))
            sizes = np.abs(np.diff(scaled[rows, j]))
            large = _are_large(sizes, points) & (rows[1:] >= len(known))
            for k in np.flatnonzero(large)[:MOST_SHOWN]:
                time = time_text(book.time(ticks[rows[k + 1] - len(known)]))
                _doubt_move(book, book.names[j], time, levels[rows[k], j], levels[rows[k + 1], j], findings)


def _are_large(sizes: Floats, points: bool) -> Any:
    """Compare each move with the mean of the recent ones before it. A price that stood still shows nothing."""
    finite = np.where(np.isfinite(sizes), sizes, 0.0)
    sums, counts = (np.append(0, np.cumsum(each)) for each in (finite, finite > 0))
    now = np.arange(len(sizes))
    total, count = (each[now] - each[np.maximum(now - RECENT, 0)] for each in (sums, counts))
    usual = np.where(count >= 5, total / count, np.inf if points else FIRST_GUESS)
    if points:
        return sizes > LARGE_POINTS * usual
    return np.any([(sizes > least) & (sizes > multiple * usual) for least, multiple in LARGE_MOVES], axis=0)


def _doubt_move(book: Stored, name: str, time: str, before: float, after: float, findings: Findings) -> None:
    what, cure = f"{name} goes from {before:.10g} to {after:.10g} at {time}", "correct the file"
    if book.settings.reading["kind"] in ("returns", "percent", "relatives"):
        what = f"{name} returns {after / before - 1:+.1%} at {time}"
    misses = np.abs(np.abs(np.log(after / before)) - np.log(RATIOS))
    if book.settings.reading["kind"] == "prices" and (misses < TOLERANCES).any():
        ratio = RATIOS[misses.argmin()]
        split = f"1-for-{ratio:g}" if after > before else "3-for-2" if ratio == 1.5 else f"{ratio:g}-for-1"
        what += f", which looks like an unadjusted {split} split"
        cure += f", or state the split with --split {name}={1 / ratio if after > before else ratio:.10g}"
    else:
        what += ", far beyond its usual moves"
    findings.doubt(what, cure, "the move is real, and is traded")


def doubt_settlements(
    book: Stored, market: Market, exposure: Floats, holdings: Floats | None, rows: Rows, findings: Findings
) -> None:
    """The backtest settles an asset that has gone too long without a price. No real account does that by itself."""
    count, retired = len(book.names), book.retired
    held = exposure[:count] != 0 if holdings is None else (exposure[:count] != 0) | (holdings[:count] != 0)
    gapped = np.flatnonzero(held & np.isnan(rows.prices).any(axis=0) & market.listed[:count])
    trial = Market._make(np.copy(each) if isinstance(each, np.ndarray) else each for each in market)
    unpriced = []
    for j in gapped:
        sold = holdings is not None and holdings[j] == 0
        for time, price in zip(rows.clock, rows.prices[:, j], strict=True):
            observe(trial, j, time, price)
            if not trial.listed[j] and np.isnan(price) and not sold and not retired[j]:
                findings.doubt(
                    f"{book.names[j]} is held, but has had no price for {trial.missed[j]:,} rows",
                    "give its prices, or report with --holdings that it is gone",
                    "the book settles it at its last price, with no order, and buys anew if it is priced again",
                )
                break
        if trial.listed[j] and not trial.tradable[j]:
            unpriced.append(book.names[j])
    if unpriced:
        findings.notes.append(
            f"Held, but with no price on the last row, so not traded: {', '.join(unpriced)}."
        )
