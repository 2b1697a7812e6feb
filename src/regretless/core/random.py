"""Random numbers whose whole state is one integer, so that a stored run carries on with the same draws."""

import functools

import numpy as np
from numpy.typing import NDArray

from regretless.core.compiled import kernel

Stream = NDArray[np.uint64]


def stream(seed: int, *purpose: int) -> Stream:
    """Return a new stream. Streams that differ in `purpose` are independent."""
    return np.array([_first_word(seed, purpose)], np.uint64)


@functools.lru_cache
def _first_word(seed: int, purpose: tuple[int, ...]) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


@kernel
def uniform(source: Stream) -> float:
    """Draw from [0, 1) by SplitMix64 (Steele, Lea and Flood, 2014)."""
    source[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = source[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
