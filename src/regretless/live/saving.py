"""Storing a finished backtest as a new book."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regretless.algorithms.portfolios import Record
from regretless.core.state import Floats
from regretless.data import Prices, Reading
from regretless.jobs.allocate.run import AllocateRun
from regretless.jobs.follow.kernel import Record as FollowRecord
from regretless.jobs.follow.run import FollowRun, Trail
from regretless.live.intake.schedule import Schedule, latest
from regretless.live.keepers import Series
from regretless.live.keepers.allocating import describe_allocate, growth, idle_share, rebalancing
from regretless.live.keepers.following import describe_follow, follow_series
from regretless.live.settings import Settings
from regretless.live.storage.file import creation, refuse_taken
from regretless.live.stored import Writer

log = logging.getLogger("regretless")


def plan_follow(
    path: str | Path, prices: Prices, reading: Reading, run: FollowRun, tables: Mapping[str, Any]
) -> Callable[[FollowRecord, Trail], None]:
    """Refuse, before the run, what could not be saved. Return the function that saves it afterwards.

    `tables` are the strategies' own, since they may hold targets for rows still to come.
    """
    refuse_taken(Path(path))
    settings = Settings.of("follow", describe_follow(run), prices, reading)

    def save(record: FollowRecord, trail: Trail) -> None:
        orders = run.last_orders
        _save(Path(path), settings, prices, run, follow_series(0, record, trail), orders, tables)

    return save


def plan_allocate(
    path: str | Path, prices: Prices, reading: Reading, name: str, run: AllocateRun
) -> Callable[[Record], None]:
    """Do the same for a portfolio algorithm."""
    refuse_taken(Path(path))
    settings = Settings.of("allocate", describe_allocate(name, run), prices, reading)

    def save(record: Record) -> None:
        before = record.weights[-2] if len(record.weights) > 1 else np.zeros(len(run.assets))
        values = before * growth(run.state.market.previous, run.state.market.price)
        orders = rebalancing(values, idle_share(before), record.weights[-1])
        _save(Path(path), settings, prices, run, record._asdict(), orders, {})

    return save


def _save(
    path: Path,
    settings: Settings,
    prices: Prices,
    run: Any,
    series: Series,
    orders: Floats,
    tables: Mapping[str, Any],
) -> None:
    ticks, targets, schedules = settings.calendar.ticks(prices.index), {}, {}
    for name, table in tables.items():
        targets[name], schedules[name] = Schedule.opening(table, name, settings, ticks)
    with creation(path) as database:
        book = Writer(database)
        book.write_settings(settings)
        book.write_state(run, latest(prices.values, np.full(len(prices.assets), np.nan)), schedules)
        book.write_rows(0, {"time": ticks, "prices": prices.values, **series}, targets)
        book.write_orders(len(ticks), dict(zip(map(str, run.assets), orders.tolist(), strict=True)))
    log.info("Saved the book %s. `regretless step` takes in new rows.", path)
