"""A run's state as arrays by path, and back. Its fixed numbers are not stored: the settings give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.errors import InputError
from regretless.core.state import leaves
from regretless.jobs.allocate.run import AllocateRun, AllocateState
from regretless.jobs.follow.run import FollowRun
from regretless.live.storage.arrays import Array

_FROM_SETTINGS = ("per_variance", "per_gross", "per_trade", "per_trade_value", "max_net", "group")


def arrays_of(run: FollowRun | AllocateRun) -> dict[str, Array]:
    return {path: leaf for path, leaf in leaves(run.state) if _is_stored(path, leaf)}


def _is_stored(path: str, leaf: Any) -> bool:
    """An array named `scratch` carries nothing from row to row, so a release is free to reshape it."""
    return isinstance(leaf, np.ndarray) and not path.endswith(("scratch", ".missed", *_FROM_SETTINGS))


def restore(run: FollowRun | AllocateRun, arrays: Mapping[str, Array]) -> None:
    """Give a new run a stored state."""
    arrays = {
        path.replace("investor.", "account.").replace(".cloud.", ".particles."): each
        for path, each in arrays.items()
    }
    for path in sorted(arrays.keys() ^ arrays_of(run).keys()):
        raise _misfit(path, "is stored but unknown" if path in arrays else "is not stored")
    state = _filled(run.state, arrays, "", grows=False)
    if isinstance(run, AllocateRun):
        run.state = state
    else:
        for portfolio, own in zip(
            run.strategies.portfolios.values(), state.strategies.portfolios, strict=True
        ):
            portfolio.state = own


def _filled(part: Any, arrays: Mapping[str, Array], prefix: str, grows: bool) -> Any:
    """Fill arrays in place, since some are shared. Only an algorithm that remembers may have outgrown them."""
    if isinstance(part, tuple):
        grows |= isinstance(part, AllocateState) and len(arrays[prefix + "past"]) > 0
        names = getattr(part, "_fields", range(len(part)))
        parts = (
            _filled(each, arrays, f"{prefix}{name}.", grows) for name, each in zip(names, part, strict=True)
        )
        return getattr(part, "_make", tuple)(parts)
    if not _is_stored(path := prefix[:-1], part):
        return part
    stored = arrays[path]
    if stored.dtype != part.dtype or stored.ndim != part.ndim or not (grows or stored.shape == part.shape):
        raise _misfit(path, f"is {stored.dtype}{list(stored.shape)}, not {part.dtype}{list(part.shape)}")
    if stored.shape != part.shape:
        return stored.copy()
    part[...] = stored
    return part


def _misfit(path: str, problem: str) -> InputError:
    return InputError(f"the book's state does not fit its settings in this release: {path} {problem}")
