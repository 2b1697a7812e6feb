"""`set` and `deposit`: other limits, costs or capital for a book of `follow`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless.algorithms.strategies import Strategy, Style
from regretless.algorithms.strategies.signals import Flat
from regretless.core.errors import InputError, number, unknown
from regretless.core.options import declared
from regretless.data.shapes.wanted import listed
from regretless.jobs.follow.options import COSTS
from regretless.jobs.follow.settings import LARGEST, MOST_LEVERAGE, FollowSettings
from regretless.jobs.follow.strategies import Source
from regretless.limits.options import LimitOptions
from regretless.live.journal import Event
from regretless.live.trading import amending
from regretless.live.trading.events import DEPOSIT, SET, sentence
from regretless.live.trading.keeper import TradingKeeper
from regretless.live.trading.settings import Settings

REMOVABLE = [name for name in (*declared(LimitOptions), *COSTS) if name not in ("groups", "volume")]
SETTABLE = [*REMOVABLE, "groups", "target_vol"]


def with_entries(keeper: TradingKeeper, **entries: Mapping[str, Any]) -> Settings:
    """Return the book's settings with more entries in some of the run's mappings."""
    settings = keeper.book.settings
    return replace(
        settings, run=settings.run | {key: settings.run[key] | more for key, more in entries.items()}
    )


def set_terms(keeper: TradingKeeper, options: dict[str, Any]) -> list[str]:
    now: FollowSettings = keeper.run.settings
    removed = _removed(keeper, options.pop("remove", []))
    if not (options or removed):
        raise InputError("remove names no limit or cost")
    for name in options.keys() - SETTABLE:
        raise unknown("limit or cost", name, SETTABLE)
    for name in options.keys() & removed.keys():
        raise InputError(f"{name} cannot be both set and removed")
    if "target_vol" in options and "target_vol" not in now:
        raise InputError("the book was saved with no target_vol, so it cannot be given one: use max_vol")
    measuring = {}
    if "max_vol" in options and not now.measures_risk:  # Its risk is measured from the start, by a replay.
        opening = FollowSettings.of({"max_vol": LARGEST}, now.assets)[0]
        measuring = {name: opening[name] for name in ("max_vol", "warmup", "half_life")}
        if keeper.book.rows <= opening["warmup"]:
            raise InputError(f"the book has too few rows for max_vol, which needs over {opening['warmup']}")
    before = FollowSettings(now | measuring | removed, now.assets)
    settings, tables = before.amended(options, keeper.book.blank.written)
    for name in tables:
        raise InputError(f"{name}: set takes numbers with no times, which apply from the next row")
    changes = removed | {name: settings[name] for name in options}
    event, changed = (
        Event(keeper.book.rows, SET, None, changes),
        with_entries(keeper, changes=changes, terms=measuring),
    )
    if not measuring:
        return amending.change(keeper, changed, event)
    amending.reshape(keeper, changed, event, keeper.account())
    return [sentence(event, keeper.book.last_time)]


def _removed(keeper: TradingKeeper, names: Any) -> dict[str, Any]:
    """Return these limits and costs as they are in a book that was never given them."""
    now, removed = keeper.run.settings, dict[str, Any]()
    for name in (name.lstrip("-").replace("-", "_") for name in listed(names)):
        if name not in REMOVABLE:
            raise unknown("limit or cost to remove", name, REMOVABLE)
        if name not in now:
            raise InputError(f"the book has no {name} to remove")
        removed[name] = MOST_LEVERAGE if name == "max_gross" and "target_vol" in now else None
    for name, source in keeper.run.sources.items():
        if "max_vol" in removed and fills_max_vol(source, now):
            raise InputError(f"cannot remove max_vol: the strategy {name} is sized by it")
    return removed


def fills_max_vol(source: Source, settings: FollowSettings) -> bool:
    is_sized = (
        isinstance(source, Strategy) and source.style == Style.DIRECTION and not isinstance(source, Flat)
    )
    return is_sized and "target_vol" not in settings


def lacks_max_vol(keeper: TradingKeeper, ever: bool) -> bool:
    """Say whether risk is measured and not limited: now, or `ever`."""
    stages = [keeper.run.settings]
    if ever:
        sets = [event.value for event in keeper.journal.events() if event.kind == SET]
        stages += [keeper.book.settings.run["terms"], *sets]
    return any(each["max_vol"] in (None, LARGEST, math.inf) for each in stages if "max_vol" in each)


def free_groups(settings: FollowSettings) -> list[str]:
    """A group that came after `max_group` was given has no level in it."""
    levels = settings.get("max_group")
    free = [group for group in settings.groups if group not in levels] if isinstance(levels, dict) else []
    return [f"No max_group applies to {', '.join(free)} until `regretless set` gives one."] * bool(free)


def deposit(keeper: TradingKeeper, money: float) -> list[str]:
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
    return amending.change(keeper, with_entries(keeper, changes={"capital": capital}), event)
