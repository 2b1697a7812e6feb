"""`add`, `retire`, `set` and `deposit`, for a book of `follow`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless.core.errors import InputError, number, unknown
from regretless.core.options import declared
from regretless.data import Targets
from regretless.jobs.follow.book.statement import figures
from regretless.jobs.follow.book.tables import targets_piece
from regretless.jobs.follow.naming import name_strategies, name_units
from regretless.jobs.follow.options import CostOptions
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import BY_ASSET, LARGEST, FollowSettings
from regretless.jobs.follow.strategies import Source, sees_future
from regretless.limits.options import LimitOptions
from regretless.live.journal import Event
from regretless.live.storage.specs import describe
from regretless.live.trading import amending
from regretless.live.trading.events import ADD_STRATEGY, DEPOSIT, RETIRE_STRATEGY, SET, sentence
from regretless.live.trading.intake.schedule import Schedule
from regretless.live.trading.keeper import TradingKeeper
from regretless.live.trading.settings import Settings
from regretless.live.trading.stored import INPUTS, TARGETS, write_inputs, write_table

SETTABLE = [
    *(name for name in declared(LimitOptions) if name != "volume"),
    *declared(CostOptions),
    "target_vol",
]


def amend(keeper: TradingKeeper, command: str, options: dict[str, Any]) -> list[str]:
    if command == "set":
        money = options.pop("deposit", None)
        return (_set(keeper, options) if options else []) + ([] if money is None else _deposit(keeper, money))
    if command == "retire":
        if "asset" in options:
            return amending.retire_asset(keeper, options["asset"])
        return _retire_strategy(keeper, options["strategy"])
    if "asset" in options:
        return _add_asset(keeper, options.pop("asset"), options)
    sources, tables = name_strategies(options.pop("strategy"), keeper.run.assets)
    stated = keeper.run.settings.get("units", {})
    usual = {stated.get(name) for name in keeper.run.strategies.given}
    if tables and len(usual) > 1 and "units" not in options:
        raise InputError("the book's strategies differ in their units, so give the new one's")
    units, credit = (
        name_units(options.pop("units", next(iter(usual), None)), tables),
        options.pop("credit", False),
    )
    if options:
        raise InputError(f"{', '.join(options)} can be given only with an asset")
    return [
        _add_strategy(keeper, name, each, tables.get(name), units, credit) for name, each in sources.items()
    ]


def described(name: str, source: Source, run: FollowRun) -> dict[str, Any] | None:
    if sees_future(source):
        raise InputError(
            f"the strategy {name} sees the future (foresight or hindsight), so it cannot go live"
        )
    return None if source is None else describe(source, run.assets)


def _with(keeper: TradingKeeper, **entries: Mapping[str, Any]) -> Settings:
    """Return the book's settings with more entries in some of the run's mappings."""
    settings = keeper.book.settings
    return replace(
        settings, run=settings.run | {key: settings.run[key] | more for key, more in entries.items()}
    )


def _set(keeper: TradingKeeper, options: Mapping[str, Any]) -> list[str]:
    now: FollowSettings = keeper.run.settings
    for name in options.keys() - SETTABLE:
        raise unknown("limit or cost", name, SETTABLE)
    if "target_vol" in options and "target_vol" not in now:
        raise InputError("the book was saved with no target_vol, so it cannot be given one: use max_vol")
    measuring = {}
    if "max_vol" in options and not now.measures_risk:  # Its risk is measured from the start, by a replay.
        opening = FollowSettings.of({"max_vol": LARGEST}, now.assets)[0]
        measuring = {name: opening[name] for name in ("max_vol", "warmup", "half_life")}
        if keeper.book.rows <= opening["warmup"]:
            raise InputError(f"the book has too few rows for max_vol, which needs over {opening['warmup']}")
    settings, tables = FollowSettings(now | measuring, now.assets).amended(options, keeper.book.blank.written)
    for name in tables:
        raise InputError(f"{name}: set takes numbers with no times, which apply from the next row")
    changes = {name: settings[name] for name in options}
    event, changed = (
        Event(keeper.book.rows, SET, None, changes),
        _with(keeper, changes=changes, terms=measuring),
    )
    if not measuring:
        return amending.change(keeper, changed, event)
    amending.reshape(keeper, changed, event, keeper.account())
    return [sentence(event, keeper.book.last_time)]


def _deposit(keeper: TradingKeeper, money: float) -> list[str]:
    settings, account = keeper.run.settings, keeper.account()
    if "capital" not in settings:
        raise InputError(
            "the book was saved with no capital, so nothing is sized by one. Change its limits with set"
        )
    if account["ruined_at"] is not None:
        raise InputError("the book's equity has run out, and it has stopped trading: save a new one")
    capital = settings["capital"] + number("a deposit", money, -LARGEST, LARGEST)
    if min(capital + account["pnl"], np.inf if settings.get("compound") else capital) <= 0:
        raise InputError(f"cannot withdraw {-money:,.2f}: it would leave the book no capital")
    event = Event(keeper.book.rows, DEPOSIT, None, float(money))
    return amending.change(keeper, _with(keeper, changes={"capital": capital}), event)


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
            key: each + own[key] if isinstance(each, list) else each for key, each in run[part].items()
        }
    wider = {name: keeper.journal.column(name) for name in ("positions", "trail.positions")}
    wider = {name: np.insert(each, len(now.assets), 0.0, axis=-1) for name, each in wider.items()}
    return amending.add_asset(keeper, replace(settings, run=run), wider)


def _add_strategy(
    keeper: TradingKeeper, name: str, source: Source, table: Any, units: Mapping[str, str], credit: bool
) -> str:
    """Without credit its past is the book's own, as if it had held what the book did."""
    book, run, journal, account = keeper.book, keeper.run, keeper.journal, keeper.account()
    if name in run.sources:
        raise InputError(f"the book already has a strategy named {name!r}")
    stated = {"units": run.settings.get("units", {}) | ({name: units[name]} if name in units else {})}
    joined = {name: 0 if credit else book.rows}
    settings = _with(keeper, strategies={name: described(name, source, run)}, terms=stated, joined=joined)
    if source is None:
        piece = targets_piece(table, name, units.get(name), run.settings, book.blank.written)
        ticks = journal.column("time")
        targets, schedule = Schedule.opening(piece, settings, ticks).due(ticks if credit else ticks[:0])
        write_table(journal, TARGETS + name, 0, targets)
        write_inputs(journal, book.last_prices, {TARGETS + name: schedule})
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
    for field in Targets._fields:
        journal.arrays.drop(f"{TARGETS}{name}/{field}")
    for field in Schedule._fields:
        journal.arrays.drop(f"{INPUTS}{TARGETS}{name}/{field}")
    event, leaders = Event(book.rows, RETIRE_STRATEGY, name), recorded["leaders"]
    amending.reshape(keeper, replace(book.settings, run=run), event, keeper.account())
    places = {"pnl": slot + 1, "costs": slot + 1, "weights": slot, "trail.positions": slot}
    journal.rewrite({key: np.delete(recorded[key], place, axis=1) for key, place in places.items()})
    journal.rewrite(
        {"leaders": np.where(leaders == slot, -1, leaders - (leaders > slot)).astype(leaders.dtype)}
    )
    return [sentence(event, book.last_time)]
