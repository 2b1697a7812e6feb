"""Changing what a book trades.

What a book has learnt is a function of its journal. So in a new shape the journal is replayed, as if that shape had
always held, and what the replay learns is joined to the real account.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from regretless.core.errors import InputError
from regretless.data.arrange import positions
from regretless.data.cells.words import fold
from regretless.live.journal import Columns, Event
from regretless.live.trading.events import ACCOUNT, ADD_ASSET, RETIRE_ASSET, sentence
from regretless.live.trading.intake.schedule import widened
from regretless.live.trading.keeper import TradingKeeper
from regretless.live.trading.settings import Settings
from regretless.live.trading.stored import Stored


def with_asset(settings: Settings, asset: str | int) -> Settings:
    if not isinstance(asset, str | int) or not fold(asset):
        raise InputError(f"a book needs text or a whole number as an asset's name, not {asset!r}")
    if fold(asset) in map(fold, settings.assets):
        retired = fold(asset) in map(fold, settings.retired)
        raise InputError(
            f"{asset} was retired, which is final" if retired else f"the book already has {asset}"
        )
    return replace(settings, assets=[*settings.assets, asset])


def add_asset(keeper: TradingKeeper, settings: Settings, columns: Columns) -> list[str]:
    """`settings` have the new asset, and `columns` are those of the job's own that are now wider."""
    journal, count = keeper.journal, len(settings.assets)
    journal.rewrite({"prices": widened(keeper.book.prices(), count), **columns})
    for key in keeper.keys:
        journal.arrays.replace({f"{key}/values": widened(keeper.book.table(key).values, count)})
    event = Event(keeper.book.rows, ADD_ASSET, str(settings.assets[-1]))
    reshape(keeper, settings, event, keeper.account())
    return [sentence(event, keeper.book.last_time)]


def retire_asset(keeper: TradingKeeper, asset: Any) -> list[str]:
    settings = keeper.book.settings
    (j,) = positions([asset], settings.assets, "retire")
    if settings.assets[j] in settings.retired:
        raise InputError(f"{asset} is already retired")
    if len(settings.retired) + 1 == len(settings.assets):
        raise InputError(f"cannot retire {asset}: it is the book's last asset")
    changed = replace(settings, retired=[*settings.retired, settings.assets[j]])
    return change(keeper, changed, Event(keeper.book.rows, RETIRE_ASSET, keeper.names[j]))


def change(keeper: TradingKeeper, settings: Settings, event: Event) -> list[str]:
    """Make a change that applies from the next row, and needs no replay."""
    _write(keeper, settings, event)
    keeper.advance(keeper.book.no_rows(), [event])
    return [sentence(event, keeper.book.last_time)]


def reshape(keeper: TradingKeeper, settings: Settings, event: Event, account: Mapping[str, Any]) -> Columns:
    """Replay the journal under new settings, take on `account`, and return what the replay made of each row."""
    _write(keeper, settings, event)
    try:
        replayed = keeper.learn()
    except InputError as error:
        raise InputError(f"cannot {event.kind} {event.name or 'that'}: {error}") from None
    keeper.adopt(account)
    keeper.journal.write_events([Event(event.row, ACCOUNT, None, keeper.account())])
    return replayed


def _write(keeper: TradingKeeper, settings: Settings, event: Event) -> None:
    keeper.journal.write_settings(settings.to_json())
    keeper.journal.write_events([event])
    keeper.book = Stored(keeper.journal)
