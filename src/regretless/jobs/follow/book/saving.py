"""Storing a backtest of `follow` as a new book."""

from collections.abc import Callable, Mapping
from typing import Any

from regretless.algorithms.followers import Follower
from regretless.core.options import only
from regretless.data import Prices, Reading
from regretless.jobs.follow.book import amending, history
from regretless.jobs.follow.book.keeper import FollowKeeper
from regretless.jobs.follow.book.tables import targets_piece, term_piece
from regretless.jobs.follow.record import Record
from regretless.jobs.follow.run import FollowRun, Trail
from regretless.live.storage.file import refuse_taken
from regretless.live.storage.specs import describe
from regretless.live.trading import saving
from regretless.live.trading.settings import Settings
from regretless.live.trading.stored import TARGETS, TERMS


def plan_save(
    options: Mapping[str, Any], prices: Prices, follower: Follower, run: FollowRun, tables: Mapping[str, Any]
) -> Callable[[Record, Trail], None]:
    """Refuse, before the run, what could not be saved. Return the function that saves it afterwards."""
    refuse_taken(options["save"])
    terms = run.settings
    strategies = {name: amending.described(name, each, run) for name, each in run.sources.items()}
    own = {"follower": describe(follower, run.assets), "strategies": strategies, "terms": dict(terms)}
    settings = Settings.of("follow", own | {"changes": {}, "joined": {}}, prices, only(Reading, options))

    def save(record: Record, trail: Trail) -> None:
        pieces = {
            TERMS + name: term_piece(options[name], name, terms, prices.written) for name in terms.dated
        }
        for name, table in tables.items():
            pieces[TARGETS + name] = targets_piece(
                table, name, terms["units"].get(name), terms, prices.written
            )
        columns = history.as_columns(0, record, trail)
        saving.save(options["save"], FollowKeeper, settings, prices, pieces, run, columns, run.last_orders)

    return save
