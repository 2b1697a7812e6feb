"""A strategy's targets, which may come in any pieces, early or late, and again."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints, cell
from regretless.data import Targets, by_asset
from regretless.data.arrange import check_same_clock
from regretless.data.cells import words
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.frames import is_array
from regretless.data.tables import load_table
from regretless.data.targets import in_asset_order, is_one_target, known_from, place
from regretless.live.settings import Settings

NEVER = np.iinfo(np.int64).min


class Schedule(NamedTuple):
    whole_days: Flags  # No target has had a time of day, so midnight means the day's end.
    reached: Ints  # The time of the latest target that was applied.
    told: Floats  # Each asset's latest target that was applied, as it was given.
    times: Ints  # This and the next are the targets that still wait.
    values: Floats

    @classmethod
    def opening(cls, source: Any, name: str, settings: Settings, ticks: Ints) -> tuple[Targets, "Schedule"]:
        """Return a new strategy's targets on a book's rows so far, and its schedule after them."""
        assets = len(settings.assets)
        empty = cls(cell(True), cell(NEVER), np.full(assets, np.nan), ticks[:0], np.empty((0, assets)))
        recent = ticks[:1] if is_one_target(source, settings.blank.assets) else ticks
        return empty.reading(source, name, settings, recent, ticks, len(ticks)).due(ticks)

    def reading(
        self,
        source: Any,
        name: str,
        settings: Settings,
        recent: Ints,
        given: Ints,
        new: int,
        date_format: str | None = None,
    ) -> "Schedule":
        """Return the schedule with a table's targets, or this very one if they are all too old.

        `recent` has the book's latest times, which show how often it trades. `given` has those of the prices that
        came with the table, of which the last `new` are unseen.
        """
        name, blank = f"strategy {name}", settings.blank
        if is_one_target(source, blank.assets):  # It is today's, and was not known on rows that were missed.
            target = by_asset(source, blank.assets, name, default=0.0)
            return self._with(recent[-1:], target[None])
        wanted = Wanted(words.AMOUNTS, date_format=date_format or settings.reading["date_format"])
        table = load_table(source, name, wanted)
        values, times = in_asset_order(table, blank.assets, np.nan), table.index
        counted = isinstance(times, pd.RangeIndex) and times.start == 0 and len(times) == len(given)
        if is_array(source) or (not blank.dated and (counted or not table.timed)):
            if not new:
                return self
            if len(values) < new or len(values) not in (new, len(given), len(given) + 1):
                raise InputError(
                    f"{table.name} has no times, so it needs the prices' {len(given)} rows, not {len(values)}"
                )
            return self._with(given[-new:], values[-new:])
        if not blank.dated:
            check_same_clock(times, table.name, blank.index, "the book")
            return self._with(np.ceil(times.to_numpy()).astype(np.int64), values)
        self.whole_days[0] &= table.local_days
        return self._with(known_from(table, settings.calendar.index(recent), self.whole_days[0]), values)

    def _with(self, times: Ints, values: Floats) -> "Schedule":
        """Skip the targets that were applied, unless their last word has changed. The rest replace those waiting."""
        reached = self.reached[0]
        if times[-1] < reached:
            return self
        old = times.searchsorted(reached, "right")
        kept = (self.times < times[0]) | (self.times > times[-1])
        parts = [(self.times[kept], self.values[kept]), (times[old:], values[old:])]
        last = latest(values[:old], self.told)
        if (changed := (last != self.told) & ~np.isnan(last)).any():
            parts.append((self.reached, np.where(changed, last, np.nan)[None]))
        times, values = (np.concatenate(each) for each in zip(*parts, strict=True))
        order = times.argsort(kind="stable") if (np.diff(times) < 0).any() else slice(None)
        return self._replace(times=times[order], values=values[order])

    def due(self, ticks: Ints) -> tuple[Targets, "Schedule"]:
        """Return the targets for new rows, and what is left. A late target applies on the first of them."""
        rows = ticks.searchsorted(self.times)
        targets, used = place(rows, self.values, len(ticks)), rows.searchsorted(len(ticks))
        if not used:
            return targets, self
        told = latest(targets.values, self.told)
        return targets, Schedule(
            self.whole_days, cell(self.times[used - 1]), told, self.times[used:], self.values[used:]
        )

    def split(self, asset: int, ratio: float, after: int) -> "Schedule":
        """Return the schedule with the targets that wait beyond a time turned into the new shares."""
        values = self.values.copy()
        values[self.times > after, asset] *= ratio
        return self._replace(values=values)

    def widened(self, assets: int) -> "Schedule":
        return self._replace(told=widened(self.told, assets), values=widened(self.values, assets))


def widened(values: Floats, assets: int) -> Floats:
    """Return values by asset with NaN for assets that were added since."""
    return np.concatenate([values, np.full((*values.shape[:-1], assets - values.shape[-1]), np.nan)], axis=-1)


def latest(values: Floats, otherwise: Floats) -> Floats:
    """Return each column's last number."""
    if not len(values):
        return otherwise
    last = values[len(values) - 1 - np.isnan(values[::-1]).argmin(axis=0), np.arange(values.shape[1])]
    return np.where(np.isnan(last), otherwise, last)
