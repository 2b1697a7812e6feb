"""Pointing out moves that look like unadjusted splits, or bad ticks."""

import numpy as np
import pandas as pd

from regretless.core.state import Floats
from regretless.data.arrange import time_text

RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
# The price also moves on the day of a split. A fall by a third is often real, so it must fit more closely.
TOLERANCES = np.where(RATIOS < 2, 0.025, 0.07)
MOST_NOTES = 10


def jump_notes(values: Floats, index: pd.Index, assets: pd.Index, compounded: bool) -> list[str]:
    """Return a sentence for each move that is near a usual ratio and far beyond the asset's usual moves."""
    notes = []
    for prices, asset in zip(values.T, assets, strict=True):
        priced = prices > 0
        known = prices if priced.all() else prices[priced]
        moves = known[1:] / known[:-1]
        if not len(large := np.flatnonzero((moves < 0.7) | (moves > 1.85))):
            continue
        sizes, rows = np.abs(np.log(moves[large])), np.flatnonzero(priced)
        usual = np.quantile(np.abs(np.log(moves[:10_000])), 0.5, method="lower") if len(moves) > 1 else 0.0
        misses, noted = np.abs(sizes[:, None] - np.log(RATIOS)), -1
        for k in np.flatnonzero((misses < TOLERANCES).any(axis=1) & (sizes > 8 * usual))[: MOST_NOTES + 1]:
            t, ratio = large[k] + 1, RATIOS[misses[k].argmin()]
            fallen = values[rows[t]] < 0.9 * values[rows[t - 1]]
            if ratio < 2 and fallen.sum() > max(2, (values[rows[t]] > 0).sum() / 2):  # The market crashed.
                continue
            if t - 1 == noted and _is_undone(known[t - 2 : t + 1]):
                continue
            noted = t
            split = "3-for-2" if ratio < 2 else f"{ratio:g}-for-1" if moves[t - 1] < 1 else f"1-for-{ratio:g}"
            cause = "a bad tick" if _is_undone(known[t - 1 : t + 2]) else f"an unadjusted {split} split"
            move = f"goes from {known[t - 1]:g} to {known[t]:g}"
            if compounded:
                move = f"returns {moves[t - 1] - 1:.1%}"
            notes.append(f"{asset} {move} at {time_text(index[rows[t]])}, which looks like {cause}.")
    return notes[:MOST_NOTES] + ["More moves look like splits."] * (len(notes) > MOST_NOTES)


def _is_undone(prices: Floats) -> bool:
    """Say whether the last of three prices is back near the first."""
    return len(prices) == 3 and abs(np.log(prices[2] / prices[0])) < 0.1
