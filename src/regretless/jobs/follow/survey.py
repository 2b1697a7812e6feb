"""What a run notes of its own course, for its followers' calendar and for their bounds."""

import math
from typing import NamedTuple

import numpy as np

from regretless.algorithms.selectors.base import extremes
from regretless.algorithms.sizing import LONG_BREAK, YEAR
from regretless.core.compiled import by_reference, jitable
from regretless.core.state import Floats, Ints, cell


@by_reference
class Survey(NamedTuple):
    periods_per_year: float  # 0 to count them from the times, or NaN if there are none.
    began: Ints  # The first row's time, moved on by any long breaks.
    scale: Floats  # What a follower last multiplied its weights by. A record has only one.
    rows: Ints  # Those that the rest covers. A bound needs them all.
    box: Floats  # The least and the most of each asset that any strategy or book has held.
    swing: Floats  # The most that a row has paid one corner of the box over another.
    worst: Floats  # The sum of each row's lowest payoff.


def start_survey(start: Floats, periods_per_year: float) -> Survey:
    return Survey(
        periods_per_year, cell(0), cell(1.0), cell(0), np.array([start, start]), cell(0.0), cell(0.0)
    )


def withdraw_bounds(survey: Survey) -> None:
    """Note that the run has done something that the survey does not cover."""
    survey.rows[0] = -1


@jitable
def note_time(survey: Survey, row: int, time: int, ticks: int) -> None:
    """A long break counts as a usual step. Or else a year would seem to have few rows, each with too much risk."""
    before = time - ticks - survey.began[0]
    if row == 0:
        survey.began[0] = time
    elif row > 1 and ticks > LONG_BREAK and ticks / 10 > before / (row - 1):
        survey.began[0] += ticks - before // (row - 1)
    elif row == 2 and before > LONG_BREAK and before / 10 > ticks:  # The first step was the break.
        survey.began[0] = time - 2 * ticks


@jitable
def rows_per_year(survey: Survey, rows: int, time: int) -> float:
    stated, elapsed = survey.periods_per_year, time - survey.began[0]
    if stated == 0 and elapsed > 0:
        return (rows - 1) * YEAR / elapsed
    return 0.0 if math.isnan(stated) else stated


@jitable
def take_in(survey: Survey, positions: Floats, payoffs: Floats) -> None:
    survey.rows[0] += 1
    survey.worst[0] += extremes(payoffs)[0]
    low, high = survey.box[0], survey.box[1]
    for i in range(len(positions)):
        for j in range(positions.shape[1]):
            shares = positions[i, j]
            low[j], high[j] = shares if shares < low[j] else low[j], shares if shares > high[j] else high[j]
