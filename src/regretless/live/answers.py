"""What a stored book answers."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from regretless.jobs.allocate.result import Comparison
from regretless.output.result import Result


@dataclass(frozen=True)
class Step:
    """A step's outcome. A book of `follow` has `positions`, and one of `allocate` has `weights`."""

    rows: int  # How many were new.
    time: Any  # Of the book's last row.
    orders: dict[str, float]
    notes: list[str]
    positions: dict[str, float] | None = None
    weights: dict[str, float] | None = None
    pending: dict[str, float] | None = None  # With a delay: all that is ordered and not yet filled.

    def summary(self) -> dict[str, Any]:
        """Return the dictionary that `--json` prints."""
        time = self.time.isoformat() if isinstance(self.time, pd.Timestamp) else int(self.time)
        return {"rows": self.rows, "time": time, **self.by_asset(), "notes": [*self.notes]}

    def by_asset(self) -> dict[str, dict[str, float]]:
        names = "positions", "weights", "pending", "orders"
        return {name: dict(values) for name in names if (values := getattr(self, name)) is not None}

    def __getitem__(self, key: str) -> Any:
        return self.summary()[key]


@dataclass(frozen=True, kw_only=True)
class Status(Step):
    """A book as it stands. `rows` counts all of them, and `orders` are those of the last step that had new ones."""

    made: str  # When that step was committed, in UTC.
    history: Result = field(repr=False)  # The whole run, as the command that saved the book gives it.

    def summary(self) -> dict[str, Any]:
        history = self.history
        run = next(iter(history.algorithms.values())) if isinstance(history, Comparison) else history
        own = super().summary() | {"made": self.made}
        return own | {key: value for key, value in run.summary().items() if key == "notes" or key not in own}
