"""One state for each series, in a form that a kernel can take whatever the type of the state."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretless.core.compiled import generic, jitable
from regretless.core.memory import require_memory
from regretless.core.state import MARGIN, Ints, cell, is_plain, packed


class Shelf(NamedTuple):
    """The arrays of `state` lie in `block`, so to copy a row of `stored` there makes it that row's state."""

    state: Any
    block: Ints
    stored: Ints  # The row in use is out of date.
    in_use: Ints


@generic
def take(states: Any, slot: int) -> Any:
    """Return one slot's state. This body serves a list, of states that hold a user's own object."""
    return states[slot]


@take.register(type(None))
def _nothing(states: Any, slot: int) -> Any:
    return None


@take.register(Shelf)
def _take(states: Shelf, slot: int) -> Any:
    if slot != states.in_use[0]:
        _move(states.block, states.stored[states.in_use[0]])
        _move(states.stored[slot], states.block)
        states.in_use[0] = slot
    return states.state


@jitable(inline=False)
def _move(source: Ints, target: Ints) -> None:
    for j in range(len(target)):
        target[j] = source[j]


class Slots:
    """States by key, each made when its key is first seen."""

    def __init__(self, start: Callable[[], Any]) -> None:
        self.start = start
        self.numbers: dict[Any, int] = {}
        # Most runs have one series, and so no need of a block.
        state, block = start(), np.empty(0, np.int64)
        self.states: Any = Shelf(state, block, block[None], cell(0)) if is_plain(state) else [state]

    def find(self, keys: list[Any]) -> Ints:
        """Return each key's slot."""
        count = len(self.numbers) + len({key for key in keys if key not in self.numbers})
        if isinstance(self.states, list):
            self.states += [self.start() for _ in range(len(self.states), count)]
        elif count > len(self.states.stored):
            stored, blank = self._stored(), _shelved(self.start()).block
            require_memory(2 * count * blank.nbytes, f"a forecast of {count:,} series")
            more = np.tile(blank, (count - len(stored), 1))
            self.states = self.states._replace(stored=np.concatenate([stored, more]))
        return np.array([self.numbers.setdefault(key, len(self.numbers)) for key in keys], np.int64)

    def __getitem__(self, slot: int) -> Any:
        """Return a slot's state, which holds until another is asked for."""
        if isinstance(shelf := self.states, list):
            return shelf[slot]
        shelf.stored[shelf.in_use[0]] = shelf.block
        shelf.block[:], shelf.in_use[0] = shelf.stored[slot], slot
        return shelf.state

    def snapshot(self) -> tuple[Any, Ints]:
        """Return the keys, as the bytes of JSON, and the states."""
        return np.frombuffer(json.dumps([*self.numbers]).encode(), np.uint8).copy(), self._stored()

    def restore(self, keys: Any, stored: Ints) -> None:
        self._fill([*map(tuple, json.loads(keys.tobytes()))], stored)

    def __getstate__(self) -> tuple[Any, ...]:
        """A plain copy would part a state's arrays from their block."""
        return self.start, [*self.numbers], self._stored()

    def __setstate__(self, kept: tuple[Any, ...]) -> None:
        Slots.__init__(self, kept[0])
        self._fill(*kept[1:])

    def _stored(self) -> Any:
        if isinstance(self.states, list):
            return self.states
        if not len(self.states.block):
            self.states = _shelved(self.states.state)
        self[0]  # Puts the state in use back.
        return self.states.stored

    def _fill(self, keys: list[Any], stored: Any) -> None:
        self.numbers = {key: slot for slot, key in enumerate(keys)}
        if isinstance(self.states, Shelf):
            shelf = _shelved(self.states.state)
            shelf.block[:] = stored[0]
            stored = shelf._replace(stored=stored)
        self.states = stored


def _shelved(state: Any) -> Shelf:
    state, whole = packed(state)
    block = whole[MARGIN:-MARGIN].view(np.int64)
    return Shelf(state, block, block[None].copy(), cell(0))
