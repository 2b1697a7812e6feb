"""Cutting work into slices, since compiled code does not notice Ctrl-C until it returns."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextvars import ContextVar

SECONDS = 0.1  # For one slice.

# Ctrl-C reaches only the main thread. Work in another stops at its next slice once this event is set.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


def slices(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        _heed_stop()
        yield slice(start, start + size)


class Pace:
    """For rows whose cost is not known beforehand: each slice is sized by the time that the last one took."""

    def __init__(self) -> None:
        self.size = 1

    def spans(self, rows: int) -> Iterator[tuple[int, int]]:
        start = 0
        while start < rows:
            _heed_stop()
            stop, began = min(rows, start + self.size), time.perf_counter()
            yield start, stop
            fitting = (stop - start) * SECONDS / max(time.perf_counter() - began, 1e-9)
            self.size, start = max(1, min(int(fitting), 32 * self.size)), stop


def _heed_stop() -> None:
    if (signal := stop_signal.get()) and signal.is_set():
        raise CancelledError
