"""Adding and retiring assets and strategies.

What a book has learnt is a function of its journal. So under new settings the journal is replayed, as if they had
always held, and the replay's learning is joined to the real account.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from regretless.core.errors import InputError, unknown
from regretless.data import Targets
from regretless.data.arrange import positions
from regretless.data.cells.words import fold
from regretless.jobs.follow.settings import BY_ASSET, FollowSettings
from regretless.jobs.follow.strategies import Source
from regretless.live.events import ADD_ASSET, ADD_STRATEGY, RETIRE_ASSET, RETIRE_STRATEGY, Event
from regretless.live.intake.schedule import Schedule, widened
from regretless.live.keepers import new_keeper
from regretless.live.keepers.following import describe_strategy
from regretless.live.settings import Settings
from regretless.live.stored import Stored


def add_asset(book: Stored, asset: str | int, terms: dict[str, Any]) -> Event:
    settings = book.settings
    if not isinstance(asset, str | int) or not fold(asset):
        raise InputError(f"a book needs text or a whole number as an asset's name, not {asset!r}")
    if fold(asset) in map(fold, settings.assets):
        retired = fold(asset) in map(fold, settings.retired)
        raise InputError(
            f"{asset} was retired, which is final" if retired else f"the book already has {asset}"
        )
    assets, run = [*settings.assets, asset], settings.run
    if settings.command == "follow":
        run = run | {"terms": _with_asset(run["terms"], assets, terms)}
    elif terms:
        raise InputError(f"a book of allocate has no {', '.join(terms)} by asset")
    return _replay(book, replace(settings, assets=assets, run=run), Event(book.rows, ADD_ASSET, str(asset)))


def _with_asset(terms: dict[str, Any], assets: list[Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return the terms with those of one more asset: what is given, or what all the others share."""
    if terms["risk"] == "fixed" or "covariance" in terms:
        raise InputError(f"cannot add {assets[-1]}: the book's covariance was fixed, or given, without it")
    by_asset = [name for name in BY_ASSET if name in terms]
    for name in given.keys() - by_asset:
        raise unknown("term that this book sets by asset", name, by_asset)
    for name in by_asset:
        if name not in given and len(set(terms[name])) > 1:
            raise InputError(f"the book's assets differ in {name}, so give that of {assets[-1]}")
    own = {name: given.get(name, terms[name][0]) for name in by_asset}
    checked = FollowSettings(terms | {"holdings": None}, assets[-1:]).amended(own)[0]
    wider = {name: terms[name] + checked[name] for name in by_asset}
    return terms | wider | {"holdings": terms.get("holdings") and [*terms["holdings"], 0.0]}


def retire_asset(book: Stored, asset: Any) -> Event:
    settings = book.settings
    (j,) = positions([asset], settings.assets, "retire")
    if settings.assets[j] in settings.retired:
        raise InputError(f"{asset} is already retired")
    if len(settings.retired) + 1 == len(settings.assets):
        raise InputError(f"cannot retire {asset}: it is the book's last asset")
    event = Event(book.rows, RETIRE_ASSET, book.names[j])
    book.keeper.apply(event, np.full(len(book.names), np.nan))
    book.write_settings(replace(settings, retired=[*settings.retired, settings.assets[j]]))
    book.write_state(book.keeper.run, book.last_prices, book.schedules)
    book.write_events([event])
    return event


def add_strategy(book: Stored, name: str, source: Source, table: Any) -> Event:
    strategies = strategies_of(book)
    if name in strategies:
        raise InputError(f"the book already has a strategy named {name!r}")
    more = strategies | {name: describe_strategy(name, source, book.settings.assets)}
    return _replay(book, _with_strategies(book, more), Event(book.rows, ADD_STRATEGY, name), table)


def retire_strategy(book: Stored, name: str) -> Event:
    strategies = strategies_of(book)
    if name not in strategies:
        raise unknown("strategy", name, strategies)
    if len(strategies) == 1:
        raise InputError(f"cannot retire {name}: it is the book's last strategy")
    rest = {other: each for other, each in strategies.items() if other != name}
    return _replay(book, _with_strategies(book, rest), Event(book.rows, RETIRE_STRATEGY, name))


def strategies_of(book: Stored) -> dict[str, Any]:
    if book.settings.command != "follow":
        raise InputError("a book of allocate has one algorithm, and no strategies")
    return book.settings.run["strategies"]


def _with_strategies(book: Stored, strategies: dict[str, Any]) -> Settings:
    return replace(book.settings, run=book.settings.run | {"strategies": strategies})


def _replay(book: Stored, settings: Settings, event: Event, table: Any = None) -> Event:
    """Rewrite the book for new settings. `table` has the targets of a strategy that is new."""
    journal, assets = book.whole_journal(), len(settings.assets)
    ticks, prices = journal["time"], widened(journal["prices"], assets)
    try:
        keeper = new_keeper(settings)
    except InputError as error:
        raise InputError(f"cannot {event.kind} {event.name}: {error}") from None
    targets, schedules = {}, {}
    for name in keeper.given:
        if name in book.schedules:
            rows, values = book.targets(name)
            targets[name] = Targets(rows, widened(values, assets))
            schedules[name] = book.schedules[name].widened(assets)
        else:
            targets[name], schedules[name] = Schedule.opening(table, name, settings, ticks)
    replayed = keeper.advance(0, prices, settings.prices(prices, ticks).clock, targets, book.events())
    series = keeper.inherit(book.keeper, journal, replayed)

    book.clear()
    book.write_settings(settings)
    book.write_state(keeper.run, widened(book.last_prices, assets), schedules)
    book.write_rows(0, {"time": ticks, "prices": prices, **series}, targets)
    book.write_events([event])
    return event
