"""Cutting work into slices, since compiled code does not notice Ctrl-C until it returns."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextvars import ContextVar
from functools import partial
from typing import Any

from regretless.core.state import leaves

SECONDS = 0.1  # For one slice.
HEAVY = 2**20  # Bytes of state with which a single row may take seconds.

# Ctrl-C reaches only the main thread. Work in another stops at its next slice once this event is set.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


def slices(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        _heed_stop()
        yield slice(start, start + size)


class Pace:
    """For rows whose cost is not known beforehand: each slice is sized by the time that the last one took."""

    def __init__(self) -> None:
        self.size = 32

    def run(self, loop: Callable[[int, int], None], rows: int, state: Any) -> None:
        """Call `loop(start, stop)`, which works on `state`, until all the rows are done."""
        start, heavy = 0, sum(getattr(leaf, "nbytes", 0) for _, leaf in leaves(state)) > HEAVY
        while start < rows:
            _heed_stop()
            stop, began = min(rows, start + self.size), time.perf_counter()
            (partial(_aside, loop) if heavy else loop)(start, stop)
            fitting = (stop - start) * SECONDS / max(time.perf_counter() - began, 1e-9)
            self.size, start = max(1, min(int(fitting), 32 * self.size)), stop


def _aside(function: Callable[..., Any], *arguments: Any) -> None:
    """Make a call in a thread that Ctrl-C can leave behind. An executor's threads would hold up the exit."""
    done: Future[None] = Future()

    def work() -> None:
        try:
            done.set_result(function(*arguments))
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([done], 0.1).done:
        _heed_stop()
    done.result()


def _heed_stop() -> None:
    if (signal := stop_signal.get()) and signal.is_set():
        raise CancelledError
