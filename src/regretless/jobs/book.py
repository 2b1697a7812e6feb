"""`rl.Book`: a saved run that goes on, one step at a time."""

from pathlib import Path
from typing import Any, Unpack

from regretless.core.errors import InputError, unknown
from regretless.data import Reading
from regretless.jobs.follow.naming import name_strategies
from regretless.live import amending, stepping
from regretless.live.answers import Status, Step
from regretless.live.intake.rows import read_rows
from regretless.live.storage.file import transaction, verify
from regretless.live.stored import Stored, opened, read_settings

VERIFIED_BYTES = 2**21  # Opening checks the whole of a book up to this size, which takes milliseconds.


class Book:
    """A file that `save=` made. Each call is one transaction on it, and nothing is held open in between."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()

    @classmethod
    def open(cls, path: str | Path) -> "Book":
        with transaction(Path(path), writes=False) as database:
            verify(database, VERIFIED_BYTES)
            read_settings(database)
        return cls(path)

    def step(
        self,
        prices: Any,
        strategies: Any = None,
        holdings: Any = None,
        *,
        split: Any = None,
        overlap: int | None = None,
        **reading: Unpack[Reading],
    ) -> Step:
        """Take in the rows that the book has not seen, and return its position and the orders that reach it.

        Args:
            prices: As for the run that was saved, whose reading options are remembered. Seen rows are checked.
            strategies: New targets, as {"name": table} or a list of files. A strategy left out carries on.
            holdings: What the account holds now: shares for `follow`, and values for `allocate`.
            split: New shares for each old one, by asset, as in {"A": 2}.
            overlap: Check only this many of the book's last rows against `prices`.
        """
        with opened(self.path, writes=True) as book:
            tables = _tables(book, strategies)
            return stepping.step(book, read_rows(book, prices, split, overlap, reading), tables, holdings)

    def status(self, out: str | Path | None = None) -> Status:
        """Return the book's position, last orders and whole history. `out` gets the original command's files."""
        with transaction(self.path, writes=False) as database:
            verify(database)
            status = stepping.status(Stored(database))
        if out is not None:
            status.history.write(out, [self.path])
        return status

    def add(
        self, *, asset: str | int | None = None, strategy: Any = None, **terms: float | None
    ) -> list[str]:
        """Add an asset, or strategies as `rl.follow` takes them, and return sentences that say what was done.

        `terms` are the asset's own `fee`, `lot` and so on, needed where the book's assets differ in them.
        """
        given = {name: value for name, value in terms.items() if value is not None}
        _refuse_both(asset, strategy)
        if asset is None and given:
            raise InputError(f"{', '.join(given)} can be given only with an asset")
        with transaction(self.path, writes=True) as database:
            book = Stored(database)
            if asset is not None:
                events = [amending.add_asset(book, asset, given)]
            else:
                sources, tables = name_strategies(strategy, book.settings.assets)
                events = [
                    amending.add_strategy(Stored(database), name, source, tables.get(name))
                    for name, source in sources.items()
                ]
            return [event.sentence(book.last_time) for event in events]

    def retire(self, *, asset: str | int | None = None, strategy: str | None = None) -> list[str]:
        """Retire an asset, which the next steps sell, or a strategy."""
        _refuse_both(asset, strategy)
        with opened(self.path, writes=True) as book:
            event = (
                amending.retire_asset(book, asset)
                if strategy is None
                else amending.retire_strategy(book, strategy)
            )
            return [event.sentence(book.last_time)]


def _refuse_both(asset: Any, strategy: Any) -> None:
    if (asset is None) == (strategy is None):
        raise InputError("give either an asset or a strategy")


def _tables(book: Stored, strategies: Any) -> dict[str, Any]:
    """Return the tables of targets by name. The book's own built-in strategies may be named again."""
    if strategies is None or (isinstance(strategies, list | tuple | dict) and not strategies):
        return {}
    known = amending.strategies_of(book)
    sources, tables = name_strategies(strategies, book.settings.assets)
    for name, source in sources.items():
        if name not in known:
            raise InputError(
                f"{unknown('strategy', name, known)}. A new one must be added with `regretless add`"
            )
        if (source is None) != (known[name] is None):
            kind = "takes a table of targets" if source else "is built in, so it takes no targets"
            raise InputError(f"the strategy {name} {kind}")
    return {name: table for name, table in tables.items() if not getattr(table, "empty", False)}
