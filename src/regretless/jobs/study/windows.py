"""Drawing the trials' windows, uniformly among those on which every setting can open."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretless.core.errors import InputError
from regretless.core.state import Flags, Floats
from regretless.data import Prices
from regretless.jobs.follow.settings import FollowSettings
from regretless.jobs.study.design import Windows


def draw_windows(openings: Flags, trials: int, seed: int) -> Windows:
    """More trials add to the draws, and change none of the earlier ones."""
    starts, (places, keys) = np.flatnonzero(openings), np.random.default_rng(seed).spawn(2)
    return Windows(
        starts[places.integers(len(starts), size=trials)], keys.integers(2**64, size=trials, dtype=np.uint64)
    )


def window(prices: Prices, start: int, length: int) -> Prices:
    rows = slice(start, start + length + 1)
    return replace(prices, values=prices.values[rows], index=prices.index[rows])


def refuse_short(prices: Prices, length: int) -> None:
    if (rows := len(prices.index)) <= length:
        raise InputError(
            f"too little history: a window of length {length:,} needs {length + 1:,} rows, and there are {rows:,}. "
            f"Give more rows, or a shorter length such as {max(1, rows // 4):,}"
        )


def warm_up(settings: FollowSettings) -> int:
    """Return how many rows of each window only measure risk."""
    return 0 if "covariance" in settings else settings["warmup"]


def follow_openings(prices: Prices, settings: Sequence[FollowSettings], length: int) -> Flags:
    """Say on which rows a window has the prices that holdings and fixed risk need."""
    if length <= (longest := max(map(warm_up, settings))):
        raise InputError(
            f"length is {length:,}, and the first {longest:,} rows of each window only measure risk. "
            "Give a longer length, a shorter warmup, or a covariance"
        )
    priced = ~np.isnan(prices.values) if prices.points else prices.values > 0
    windows = len(prices.index) - length
    ready = priced[:windows] | (settings[0].array("holdings", 0.0) == 0)
    for warmup in {warm_up(each) for each in settings if each["risk"] == "fixed" and each.measures_risk}:
        ready &= priced[warmup : warmup + windows]
        if warmup:
            ready &= _moves(prices.values, priced, warmup, windows) >= 2
    if not (openings := ready.all(axis=1)).any():
        counts = ready.sum(axis=0)
        raise InputError(
            f"no window of length {length:,} opens with the prices that fixed risk or holdings need. "
            f"Most often missing: {', '.join(map(str, prices.assets[counts == counts.min()]))}. "
            'Choose other assets, or a shorter length, or use risk="rolling"'
        )
    return openings


def _moves(prices: Floats, priced: Flags, warmup: int, windows: int) -> Floats:
    """Count each asset's moves in each window's warm-up."""
    moved = priced[:-1] & (np.abs(np.diff(prices, axis=0)) > 0)
    so_far = np.vstack([np.zeros_like(moved[:1]), moved]).cumsum(axis=0, dtype=np.int32)
    return so_far[warmup - 1 : warmup - 1 + windows] - so_far[:windows]
