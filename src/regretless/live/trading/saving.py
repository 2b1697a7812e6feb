"""Storing a finished backtest as a new book."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regretless.core.state import Floats
from regretless.data import Prices
from regretless.live.answers import Step
from regretless.live.journal import Columns
from regretless.live.keeper import new_book
from regretless.live.trading.intake.schedule import Piece, Schedule, latest
from regretless.live.trading.keeper import TradingKeeper
from regretless.live.trading.settings import Settings
from regretless.live.trading.stored import Rows, write_inputs, write_rows


def save(
    path: str | Path,
    kind: type[TradingKeeper],
    settings: Settings,
    prices: Prices,
    pieces: Mapping[str, Piece],
    run: Any,
    columns: Columns,
    orders: Floats,
) -> None:
    """`pieces` are the user's whole tables, since they may have entries for rows still to come."""
    ticks, tables, schedules = settings.calendar.ticks(prices.index), {}, {}
    for key, piece in pieces.items():
        whole = Schedule.opening(piece.local(prices.offsets), settings, ticks)
        tables[key], schedules[key] = whole.due(ticks)
    with new_book(path, settings.to_json()) as journal:
        write_rows(journal, Rows(0, ticks, prices.clock, prices.values, tables), columns)
        write_inputs(journal, latest(prices.values, np.full(len(prices.assets), np.nan)), schedules)
        keeper = kind(journal)
        keeper.take_over(run)
        keeper.commit("save", Step(len(ticks), prices.index[-1], keeper.by_name(orders), []))
