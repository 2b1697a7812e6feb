"""Choosing the rows to draw, so that a page stays small and no spike is lost."""

import numpy as np

from regretless.core.state import Flags, Floats, Ints

FINE, COARSE = 1000, 400  # Stretches of a line, about one to a pixel, and of an area.


def extremes(*series: Floats, stretches: int = FINE) -> Ints:
    """Return the first and last rows, and those on which a series is lowest or highest in each stretch."""
    rows = len(series[0])
    if rows <= 2 * stretches * len(series):
        return np.arange(rows)
    width = -(-rows // stretches)
    starts = np.arange(0, rows, width)
    kept = [np.array([0, rows - 1])]
    for values in series:
        blocks = np.pad(values, (0, -rows % width), mode="edge").reshape(-1, width)
        holes = np.isnan(blocks)
        for pick, never in ((np.argmin, np.inf), (np.argmax, -np.inf)):
            kept.append(starts + pick(np.where(holes, never, blocks) if holes.any() else blocks, axis=1))
    return np.unique(np.concatenate(kept).clip(max=rows - 1))


def stretch_starts(rows: int) -> Ints:
    """Return the first row of each stretch of an area."""
    return np.arange(COARSE) * rows // COARSE if rows > 2 * COARSE else np.arange(rows)


def means(values: Floats | Flags) -> Floats:
    """Return the mean of a series, or of each column, over each stretch."""
    starts = stretch_starts(len(values))
    return (np.add.reduceat(values, starts, dtype=float).T / np.diff(starts, append=len(values))).T
