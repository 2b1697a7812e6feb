"""What a job implements to be stored as a book: a keeper, which drives the job's run from a journal.

The journal is the truth. A keeper writes into it what happened, under names that never change, and can work out
again from those alone all that its run has learnt.
"""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from regretless.core.errors import InputError
from regretless.live.answers import Status, Step, plain_time
from regretless.live.journal import Entry, Event, Journal, now
from regretless.live.storage.cache import Cache
from regretless.live.storage.file import creation

log = logging.getLogger("regretless")

REBUILT = (
    "Another version of regretless last ran this book, so what it had learnt was worked out again from its journal. "
    "Its history and its account are as they were. Its orders follow this version's algorithms."
)


class Keeper:
    """A subclass's `__init__` opens a run that has seen no rows, by `journal.settings()`."""

    command: ClassVar[str]

    def __init__(self, journal: Journal) -> None:
        self.journal, self.cache = journal, Cache(journal.arrays)
        self.notes: list[str] = []  # For the user, besides the step's own.
        self.replay_events: list[Event] = []  # What a later replay needs, to come out as the last one did.

    @property
    def state(self) -> Any:
        """All that the run has learnt, as a tree of tuples and arrays. It is the cache."""
        raise NotImplementedError

    def resume(self, state: Any) -> None:
        """Go on from a cached `state`. Its arrays are the run's own, filled in, unless their shapes have changed."""

    def replay(self) -> None:
        """Learn everything again from the journal, in a new run, and take on `journal.account()`."""
        raise NotImplementedError

    def account(self) -> dict[str, Any]:
        """Return, by name and as JSON, whatever is not in the journal's rows and no replay may change."""
        return {}

    def step(self, source: Any, **options: Any) -> Step:
        """Take in the rows that are new, and write them to the journal. `options` are those that the user gave."""
        raise NotImplementedError

    def status(self) -> Status:
        raise NotImplementedError

    def prices(self) -> dict[str, list[Any]]:
        """Return each asset's price, and what one share is worth, or None if its orders are in money."""
        return {}

    def amend(self, command: str, **options: Any) -> list[str]:
        """Do `add`, `retire` or `set`, and return sentences that say what was done."""
        raise InputError(f"{command} is not for a book that `regretless {self.command}` saved")

    def wake(self) -> None:
        """Bring the run to the journal's end."""
        if (state := self.cache.load(self.state)) is None:
            self.replay()
            self.notes.append(REBUILT)
        else:
            self.resume(state)

    def commit(self, kind: str, step: Step | None = None) -> Entry | None:
        """Store the cache, and enter what was written to the journal as one step, if anything was."""
        journal = self.journal
        if self.replay_events:
            journal.write_events(self.replay_events, journal.standing()[0].number)
        self.cache.store(self.state)
        if not journal.changed:
            return None
        entry = Entry(journal.number, now(), kind, 0, None, {}, {})
        if step and step.rows:
            prices = {name: each for name, each in self.prices().items() if step.orders.get(name)}
            entry = entry._replace(
                rows=step.rows, time=plain_time(step.time), orders=step.orders, prices=prices
            )
        journal.enter(entry, self.account())
        return entry


@contextlib.contextmanager
def new_book(path: str | Path, settings: Mapping[str, Any]) -> Iterator[Journal]:
    """Yield the journal of a new book. Write the rows so far, and have a keeper `commit("save", step)`."""
    with creation(Path(path).expanduser()) as database:
        journal = Journal(database)
        journal.write_settings(settings)
        yield journal
        # A backtest's last orders are part of where the book starts.
        journal.mark_delivered([journal.number])
    log.info("Saved the book %s. `regretless step` takes in new rows.", path)
