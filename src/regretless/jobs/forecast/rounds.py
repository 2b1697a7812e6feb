"""Rounds: the rows that are all forecast before any of their outcomes is seen."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Flags, Ints
from regretless.jobs.forecast.advice import Advice
from regretless.jobs.forecast.keyed import local_times

# Pandas' periods, by the spellings of them in lower case.
UNITS = {unit.lower(): unit for unit in ("s", "min", "h", "D", "W", "Q", "Y")}
UNITS |= dict.fromkeys(["mo", "ms", "me"], "M")


class Batch(NamedTuple):
    size: int = 1
    unit: str = ""  # Of the calendar. With none, the size counts distinct times.

    def __str__(self) -> str:
        return f"{self.size}{self.unit}"


def read_batch(given: Any) -> Batch:
    if given is None:
        return Batch()
    text = f"{given.total_seconds():.12g}s" if isinstance(given, datetime.timedelta) else str(given).strip()
    found = re.fullmatch(r"([1-9]\d{0,8})? ?([a-z]*)", re.sub("M$", "mo", text).lower())
    if not (text and found and found[2] in ("", *UNITS)):
        raise InputError(
            f"batch must be a period such as 15min, 1h, 1D, 1W or 1M, or a number of times, not {given!r}"
        )
    return Batch(int(found[1] or 1), UNITS.get(found[2], ""))


class Clock:
    """Numbers the rounds of rows that come oldest first. A period with no row is no round."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        # The last row's time; and its number among the times, its round and its period.
        self.time: Any = None
        self.counts = [-1, -1, -(2**63)]

    def rounds(self, advice: Advice) -> Ints:
        (size, unit), times, (step, round, period) = self.batch, advice.times, self.counts
        if unit:
            if not isinstance(times, pd.DatetimeIndex):
                raise InputError(
                    f"batch={self.batch} needs rows with dates. Without them, give a number of rows"
                )
            # By the local clock, which may go back an hour.
            periods = local_times(times, advice.offsets).to_period(unit).asi8 // size
            periods = np.maximum.accumulate(np.maximum(periods, period))
            rounds, period = round + _changes(periods).cumsum() - (periods[0] == period), periods[-1]
        else:
            step += bool(times[0] != self.time)
            steps = (
                np.arange(step, step + len(times))
                if times.is_unique
                else _changes(times).cumsum() + (step - 1)
            )
            rounds, step = steps // size if size > 1 else steps, steps[-1]
        self.time, self.counts = times[-1], [step, rounds[-1], period]
        return rounds


def _changes(values: Any) -> Flags:
    """Say which values differ from the one before, as the first does."""
    return np.concatenate([[True], values[1:] != values[:-1]])
