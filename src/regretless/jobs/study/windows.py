"""Drawing the trials' windows, uniformly among those on which every setting can open."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats, Ints
from regretless.data import Prices
from regretless.jobs.follow.settings import FollowSettings


def draw_windows(
    prices: Prices, settings: Sequence[FollowSettings], trials: int, length: int, seed: int
) -> tuple[Ints, Any, float]:
    """Return each trial's first row and random key, and the share of windows that could not be used.

    More trials add to the draws, and change none of the earlier ones.
    """
    rows = len(prices.values)
    if rows <= length:
        raise InputError(
            f"too little history: a window of length {length:,} needs {length + 1:,} rows, and there are {rows:,}. "
            f"Give more rows, or a shorter length such as {max(1, rows // 4):,}"
        )
    warmups = {(each["risk"], 0 if "covariance" in each else each["warmup"]) for each in settings}
    longest = max(warmup for _, warmup in warmups)
    if length <= longest:
        raise InputError(
            f"length is {length:,}, and the first {longest:,} rows of each window only measure risk. "
            "Give a longer length, a shorter warmup, or a covariance"
        )

    ready = (prices.values[: rows - length] > 0) | (settings[0].array("holdings", 0.0) == 0)
    for risk, warmup in warmups:
        if risk == "fixed":
            ready &= _measurable(prices.values, warmup, rows - length)
    starts = np.flatnonzero(ready.all(axis=1))
    if not len(starts):
        openings = ready.sum(axis=0)
        scarce = ", ".join(map(str, prices.assets[openings == openings.min()]))
        raise InputError(
            f"no window of length {length:,} opens with the prices that fixed risk or holdings need. "
            f"Most often missing: {scarce}. "
            'Choose other assets, or a shorter length, or use risk="rolling"'
        )
    places, keys = np.random.default_rng(seed).spawn(2)
    drawn = starts[places.integers(len(starts), size=trials)]
    return drawn, keys.integers(2**64, size=trials, dtype=np.uint64), 1 - len(starts) / len(ready)


def _measurable(prices: Floats, warmup: int, windows: int) -> Flags:
    """Say, by window and asset, whether there is a price on the first traded row, and two moves in any warm-up."""
    priced = prices[warmup : warmup + windows] > 0
    if not warmup:
        return priced
    moved = (prices[:-1] > 0) & (np.abs(np.diff(prices, axis=0)) > 0)
    so_far = np.vstack([np.zeros_like(moved[:1]), moved]).cumsum(axis=0, dtype=np.int32)
    return priced & (so_far[warmup - 1 : warmup - 1 + windows] - so_far[:windows] >= 2)
