"""What a run has learnt, kept so that a step need not replay the journal. Only the code that wrote it reads it."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.source import source_digest
from regretless.core.state import leaves
from regretless.live.storage.arrays import CACHE, Array, Arrays

# The small arrays lie end to end in one, which spares a query for each. No path within a state has a space.
CONTENTS, PACKED = "table of contents", "small arrays"
SMALL = 2**12  # In bytes.


class Cache:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.stored: dict[str, Array] = {}

    def load(self, state: Any) -> Any:
        """Return a new run's state with the stored arrays in it, or None if other code stored them."""
        if not {CACHE + CONTENTS, CACHE + PACKED} <= self.arrays.forms.keys():
            return None
        self.stored = self.arrays.under(CACHE)
        contents, found = json.loads(self.stored[CONTENTS].tobytes()), dict(self.stored)
        if contents["source"] != source_digest():
            return None
        packed, _ = found.pop(PACKED), found.pop(CONTENTS)
        for path, dtype, shape in contents["packed"]:
            found[path] = np.ndarray(shape, dtype, packed)
            packed = packed[found[path].nbytes :]
        kinds = [
            {path: (each.dtype, each.ndim) for path, each in part.items()}
            for part in (found, _arrays_of(state))
        ]
        return _filled(state, found, "") if kinds[0] == kinds[1] else None

    def store(self, state: Any) -> None:
        arrays = _arrays_of(state)
        small = {path: arrays.pop(path) for path in [*arrays] if arrays[path].nbytes < SMALL}
        forms = [(path, each.dtype.str, each.shape) for path, each in small.items()]
        contents = json.dumps({"source": source_digest(), "packed": forms}).encode()
        for name, content in (
            (CONTENTS, contents),
            (PACKED, b"".join(each.tobytes() for each in small.values())),
        ):
            arrays[name] = np.frombuffer(content, np.uint8)
        self.arrays.refresh(arrays, self.stored)


def _arrays_of(state: Any) -> dict[str, Array]:
    return {path: leaf for path, leaf in leaves(state) if _is_stored(path, leaf)}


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
