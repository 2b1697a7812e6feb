"""A broker's fills: what really traded, when, at what price and for what fee."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Floats, Ints
from regretless.data.arrange import positions, time_text
from regretless.data.cells import words
from regretless.data.cells.numbers import read_numbers
from regretless.data.cells.patterns import trim
from regretless.data.options import Written
from regretless.data.shapes.timeline import find_timeline
from regretless.data.sources.files import file_sheet, is_path
from regretless.data.sources.frames import as_frame, frame_sheet
from regretless.data.sources.sheet import Sheet
from regretless.live.journal import Event
from regretless.live.trading.events import FILLS
from regretless.live.trading.intake.cuts import has_no_rows
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.stored import Rows, Stored

NAME = "the fills"
QUANTITIES = ("filled", "filledquantity", "filledqty", "quantity", "qty", "shares", "contracts", "size")
PRICES = ("fill", "avg", "average", "avgfill", "trade", "exec", "execution", "price")  # `word` drops "price".
FEES = ("fee", "fees", "commission", "commissions", "comm")
SIDES = ("side", "action", "buysell")
SIGNS = {
    "buy": 1,
    "b": 1,
    "bot": 1,
    "bought": 1,
    "cover": 1,
    "buytocover": 1,
    "buytoopen": 1,
    "buytoclose": 1,
}
SIGNS |= dict.fromkeys(("sell", "s", "sld", "sold", "short", "sellshort", "selltoopen", "selltoclose"), -1)
FARTHEST = 0.3  # A fill's distance from the market's prices around it, as a share of them.


class Fill(NamedTuple):
    time: str
    asset: str
    quantity: float  # Negative for a sale.
    price: float
    fee: float | None  # None: the book's own rates.
    tick: int  # Of the row that it belongs to, if there is one at that very time.


def read_fills(book: Stored, source: Any, written: Written) -> list[Fill]:
    if has_no_rows(source) or (isinstance(source, list | tuple) and not source):
        return []
    sheet = _sheet(source, written)
    asset, quantity, price = (
        _needed(sheet, *each)
        for each in (("asset", words.SYMBOLS), ("quantity", QUANTITIES), ("price", PRICES))
    )
    charges = [j for j, word in enumerate(sheet.words) if word in FEES]
    numbers = read_numbers(sheet, [quantity, price, *charges])
    quantities = _signed(sheet, quantity, numbers[:, 0])
    unpriced = ~np.isfinite(numbers[:, 1]) | ((numbers[:, 1] <= 0) & (not book.settings.points))
    for column, faults in ((quantity, ~np.isfinite(quantities)), (price, unpriced & (quantities != 0))):
        for i in np.flatnonzero(faults).tolist():
            raise sheet.fault(i, column, "cannot be that of a fill")
    fees = np.nansum(numbers[:, 2:], axis=1)
    for i, k in np.argwhere(np.isinf(numbers[:, 2:]) | ((numbers[:, 2:] < 0) & (fees <= 0).all())):
        raise sheet.fault(i, charges[k], "cannot be a fee: write what was paid as a positive number")
    unknown = np.isfinite(numbers[:, 2:]).sum(axis=1) == 0
    labels = trim(sheet.columns[asset]).to_pylist()
    names = {
        label: book.names[positions([label], book.settings.assets, sheet.name)[0]] for label in set(labels)
    }
    times, ticks = _times(book, sheet, written)
    return [
        Fill(
            str(times[i]),
            names[labels[i]],
            float(quantities[i]),
            float(numbers[i, 1]),
            None if unknown[i] else float(fees[i]),
            int(ticks[i]),
        )
        for i in np.flatnonzero(quantities)
    ]


def place_fills(book: Stored, fills: list[Fill], rows: Rows, findings: Findings) -> list[Event]:
    """Return an event for each new row with fills. Those of the book's last row come first, under the row before."""
    since = book.rows - book.journal.last_step().rows
    reported = {
        tuple(each[:4]) for event in book.journal.events(since) if event.kind == FILLS for each in event.value
    }
    if old := [fill for fill in fills if fill.tick < book.last_tick or fill[:4] in reported]:
        findings.doubt(
            f"fills are from before the last step's orders ({len(old):,}), such as that of {old[0].asset} at "
            f"{time_text(old[0].time)}",
            "give only what has traded since those orders",
            "the old fills are left out, and the others are all that traded",
        )
    times, grouped = np.append(book.last_tick, rows.ticks), dict[int, list[Any]]()
    marks = pd.DataFrame(np.vstack([book.last_prices, rows.prices])).ffill().to_numpy()
    for fill in sorted((fill for fill in fills if fill not in old), key=lambda fill: fill.tick):
        t = min(int(times.searchsorted(fill.tick)), len(rows.ticks))
        grouped.setdefault(book.rows + t - 1, []).append([*fill[:5]])
        around = marks[max(0, t - 1) : t + 2, book.names.index(fill.asset)]
        room = FARTHEST * np.abs(around) + (np.ptp(around) * 10 if book.settings.points else 0)
        if np.isfinite(around).any() and not (np.abs(fill.price - around) <= room).any():
            findings.doubt(
                f"{fill.asset} filled at {fill.price:.10g}, far from its price of {around[-1]:.10g}",
                "give fills in the units of the prices",
                "the fill is booked as it is",
            )
    return [Event(row, FILLS, None, each) for row, each in grouped.items()]


def _sheet(source: Any, written: Written) -> Sheet:
    try:
        if is_path(source):
            return file_sheet(source, written.get("encoding"))
        return frame_sheet(as_frame(source, NAME), NAME)
    except InputError as error:
        raise InputError(f"{error}. If nothing traded, give the header alone") from None


def _needed(sheet: Sheet, what: str, names: tuple[str, ...]) -> int:
    for name in names:
        if name in sheet.words:
            return sheet.words.index(name)
    raise InputError(
        f"{sheet.name} has no column of {what}. Fills have time, asset, quantity, price and perhaps fee"
    )


def _signed(sheet: Sheet, column: int, quantities: Floats) -> Floats:
    for side in (j for j, word in enumerate(sheet.words) if word in SIDES):
        signs = np.array([SIGNS.get(words.word(cell), math.nan) for cell in sheet.columns[side].to_pylist()])
        for i in np.flatnonzero(np.isnan(signs) & (quantities != 0)).tolist():
            raise sheet.fault(i, side, "is neither buy nor sell")
        for i in np.flatnonzero((signs > 0) & (quantities < 0)).tolist():
            raise sheet.fault(i, column, "is negative, but its side is to buy")
        return np.abs(quantities) * np.nan_to_num(signs)
    return quantities


def _times(book: Stored, sheet: Sheet, written: Written) -> tuple[pd.Index, Ints]:
    """A time with no zone is in the book's. In a book of days, a fill belongs to the date that it shows."""
    calendar = book.settings.calendar
    times = find_timeline(sheet, written.get("date_format") or book.settings.date_order).times
    if times is None or isinstance(times, pd.DatetimeIndex) != book.blank.dated or times.hasnans:
        raise InputError(
            f"{sheet.name} needs a time for each fill: {'a date' if calendar.unit else 'a row number'}"
        )
    if not calendar.unit:
        return times, np.ceil(times.to_numpy()).astype(np.int64)
    local = (times.tz_convert(calendar.zone) if times.tz and calendar.zone else times).tz_localize(None)
    local = local if calendar.intraday else local.normalize()
    return times, calendar.ticks(
        local.tz_localize(calendar.zone, ambiguous=True, nonexistent="shift_forward")
    )
