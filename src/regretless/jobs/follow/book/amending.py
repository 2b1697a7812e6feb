"""`add` and `retire`: other assets or strategies for a book of `follow`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless.core.errors import InputError, unknown
from regretless.jobs.follow.book.setting import (
    deposit,
    fills_max_vol,
    free_groups,
    lacks_max_vol,
    set_terms,
    with_entries,
)
from regretless.jobs.follow.book.statement import figures
from regretless.jobs.follow.book.tables import targets_piece
from regretless.jobs.follow.naming import name_strategies, name_units
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import BY_ASSET, FollowSettings
from regretless.jobs.follow.strategies import Source, sees_future
from regretless.live.journal import Event
from regretless.live.storage.specs import describe
from regretless.live.trading import amending
from regretless.live.trading.events import ADD_STRATEGY, RETIRE_STRATEGY, sentence
from regretless.live.trading.intake.schedule import Schedule
from regretless.live.trading.keeper import TradingKeeper
from regretless.live.trading.stored import TARGETS, drop_table, write_inputs, write_table


def amend(keeper: TradingKeeper, command: str, options: dict[str, Any]) -> list[str]:
    if command == "set":
        money = options.pop("deposit", None)
        said = set_terms(keeper, options) if options else []
        return said + ([] if money is None else deposit(keeper, money)) + free_groups(keeper.run.settings)
    if command == "retire" and "asset" in options:
        return amending.retire_asset(keeper, options["asset"])
    if command == "retire":
        return _retire_strategy(keeper, options["strategy"])
    if "asset" in options:
        return _add_asset(keeper, options.pop("asset"), options) + free_groups(keeper.run.settings)
    return _add_strategies(keeper, **options)


def described(name: str, source: Source, run: FollowRun) -> dict[str, Any] | None:
    if sees_future(source):
        raise InputError(
            f"the strategy {name} sees the future (foresight or hindsight), so it cannot go live"
        )
    return None if source is None else describe(source, run.assets)


def _add_asset(keeper: TradingKeeper, asset: str | int, given: dict[str, Any]) -> list[str]:
    """The new asset's terms are those that are given, or those that all the others share."""
    settings, now = amending.with_asset(keeper.book.settings, asset), keeper.run.settings
    if now["risk"] == "fixed" or "covariance" in now or "loadings" in now:
        raise InputError(f"cannot add {asset}: the book's covariance was fixed, or given, without it")
    by_asset = [name for name in BY_ASSET if isinstance(now.get(name), list)]
    group = given.pop("group", None) if "groups" in now else None
    if group is None and None not in now.get("groups", [None]):
        raise InputError(f"every asset of the book is in a group, so give that of {asset}")
    for name in given.keys() - by_asset:
        raise unknown("term that this book sets by asset", name, by_asset)
    for name in by_asset:
        if name not in given and len(set(now[name])) > 1:
            raise InputError(f"the book's assets differ in {name}, so give that of {asset}")
    shared = {
        key: value[:1] if isinstance(value, list) else value for key, value in now.items() if key != "retired"
    }
    own = FollowSettings(shared, [asset]).amended(given)[0]
    own.update(holdings=[0.0], groups=[group])
    run = dict(settings.run)
    for part in ("terms", "changes"):
        run[part] = {
            key: each + own.get(key, each[:1]) if isinstance(each, list) else each
            for key, each in run[part].items()
        }
    wider = {name: keeper.journal.column(name) for name in ("positions", "trail.positions")}
    wider = {name: np.insert(each, len(now.assets), 0.0, axis=-1) for name, each in wider.items()}
    return amending.add_asset(keeper, replace(settings, run=run), wider)


def _add_strategies(
    keeper: TradingKeeper, strategy: Any, units: Any = None, credit: bool = False, **others: Any
) -> list[str]:
    if others:
        raise InputError(f"{', '.join(others)} can be given only with an asset")
    run = keeper.run
    sources, tables = name_strategies(strategy, run.assets)
    usual = {run.settings.get("units", {}).get(name) for name in run.strategies.given}
    if units is None and tables and len(usual) > 1:
        raise InputError("the book's strategies differ in their units, so give the new one's")
    units = name_units(next(iter(usual), None) if units is None else units, tables)
    for name, source in sources.items():
        if fills_max_vol(source, run.settings) and lacks_max_vol(keeper, ever=credit):
            lacks = "once lacked" if credit else "lacks"
            raise InputError(f"the strategy {name} is sized by max_vol, which the book {lacks}")
    return [
        _add_strategy(keeper, name, each, tables.get(name), units, credit) for name, each in sources.items()
    ]


def _add_strategy(
    keeper: TradingKeeper, name: str, source: Source, table: Any, units: Mapping[str, str], credit: bool
) -> str:
    """Without credit its past is the book's own, as if it had held what the book did."""
    book, run, journal, account = keeper.book, keeper.run, keeper.journal, keeper.account()
    if name in run.sources:
        raise InputError(f"the book already has a strategy named {name!r}")
    stated = {"units": run.settings.get("units", {}) | ({name: units[name]} if name in units else {})}
    joined = {name: 0 if credit else book.rows}
    settings = with_entries(
        keeper, strategies={name: described(name, source, run)}, terms=stated, joined=joined
    )
    if source is None:
        piece = targets_piece(table, name, units.get(name), run.settings, book.blank.written)
        ticks = journal.column("time")
        whole = Schedule.opening(piece, settings, ticks)
        past, rest = whole.due(ticks)
        write_table(journal, TARGETS + name, 0, past)
        write_inputs(journal, book.last_prices, {TARGETS + name: rest if credit else whole})
    if not credit:
        account["strategies"][name] = figures(run, len(run.sources)) | {"unlimited_pnl": account["pnl"]}
    event = Event(book.rows, ADD_STRATEGY, name, "credit" if credit else None)
    replayed, recorded = amending.reshape(keeper, settings, event, account), journal.columns()
    own = {key: replayed[key][:, -1] if credit else recorded[key][:, 0] for key in ("pnl", "costs")}
    own["weights"] = np.zeros(book.rows)
    columns = {key: np.column_stack([recorded[key], column]) for key, column in own.items()}
    nearest = replayed["trail.rows"].searchsorted(recorded["trail.rows"], "right") - 1
    trail = np.concatenate([recorded["trail.positions"], replayed["trail.positions"][nearest, -1:]], axis=1)
    journal.rewrite(columns | {"trail.positions": trail})
    return sentence(event, book.last_time)


def _retire_strategy(keeper: TradingKeeper, name: str) -> list[str]:
    book, journal, names = keeper.book, keeper.journal, [*keeper.run.sources]
    if name not in names:
        raise unknown("strategy", name, names)
    if len(names) == 1:
        raise InputError(f"cannot retire {name}: it is the book's last strategy")

    def without(mapping: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in mapping.items() if key != name}

    run, slot, recorded = book.settings.run, names.index(name), journal.columns()
    terms = run["terms"] | {"units": without(run["terms"].get("units", {}))}
    run = run | {"strategies": without(run["strategies"]), "joined": without(run["joined"]), "terms": terms}
    drop_table(journal, TARGETS + name)
    event, leaders = Event(book.rows, RETIRE_STRATEGY, name), recorded["leaders"]
    amending.reshape(keeper, replace(book.settings, run=run), event, keeper.account())
    places = {"pnl": slot + 1, "costs": slot + 1, "weights": slot, "trail.positions": slot}
    columns = {key: np.delete(recorded[key], place, axis=1) for key, place in places.items()}
    columns["leaders"] = np.where(leaders == slot, -1, leaders - (leaders > slot)).astype(leaders.dtype)
    journal.rewrite(columns)
    return [sentence(event, book.last_time)]
