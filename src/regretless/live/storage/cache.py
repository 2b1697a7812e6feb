"""What a run has learnt, kept so that a step need not replay the journal. Only the code that wrote it reads it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.source import source_digest
from regretless.core.state import leaves
from regretless.live.storage.arrays import CACHE, Array, Arrays

CODE = "source digest"  # No path within a state has a space.


class Cache:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.code = arrays, np.frombuffer(source_digest().encode(), np.uint8)
        self.stored: dict[str, Array] = {}

    def load(self, state: Any) -> Any:
        """Return a new run's state with the stored arrays in it, or None if other code stored them."""
        if CACHE + CODE not in self.arrays.forms or not np.array_equal(
            self.arrays.read(CACHE + CODE), self.code
        ):
            return None
        self.stored = self.arrays.under(CACHE)
        kinds = [
            {path: (array.dtype, array.ndim) for path, array in each.items()}
            for each in (self.stored, self._arrays_of(state))
        ]
        return _filled(state, self.stored, "") if kinds[0] == kinds[1] else None

    def store(self, state: Any) -> None:
        self.arrays.refresh(self._arrays_of(state), self.stored)

    def _arrays_of(self, state: Any) -> dict[str, Array]:
        return {CODE: self.code} | {path: leaf for path, leaf in leaves(state) if _is_stored(path, leaf)}


def _is_stored(path: str, leaf: Any) -> bool:
    """An array whose name ends in `scratch` carries nothing from row to row."""
    return isinstance(leaf, np.ndarray) and not path.endswith("scratch")


def _filled(part: Any, arrays: Mapping[str, Array], prefix: str) -> Any:
    """Fill arrays in place, since some are shared. An algorithm that keeps the past may have outgrown them."""
    if isinstance(part, tuple):
        names = getattr(part, "_fields", range(len(part)))
        parts = (_filled(each, arrays, f"{prefix}{name}.") for name, each in zip(names, part, strict=True))
        return getattr(part, "_make", tuple)(parts)
    if not _is_stored(path := prefix[:-1], part):
        return part
    if arrays[path].shape != part.shape:
        return arrays[path].copy()
    part[...] = arrays[path]
    return part
