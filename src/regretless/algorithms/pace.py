"""Keeping long work stoppable: compiled code does not notice Ctrl-C until it returns, and threads never do."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any

SECONDS = 0.1  # For one slice.
TICK = 0.1  # Seconds between two looks at other threads.
HEAVY = 2**20  # Bytes of state with which a single call may take seconds.

# Work in a thread stops at its next slice once this event is set.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


def heed_stop(*_: Any) -> None:
    if (signal := stop_signal.get()) and signal.is_set():
        raise CancelledError


def slices(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        heed_stop()
        yield slice(start, start + size)


class Pace:
    """For rows whose cost is not known beforehand: each slice is sized by the time that the last one took."""

    def __init__(self) -> None:
        self.size = 32

    def spans(self, rows: int) -> Iterator[tuple[int, int]]:
        start = 0
        while start < rows:
            heed_stop()
            stop, began = min(rows, start + self.size), time.perf_counter()
            yield start, stop
            fitting = (stop - start) * SECONDS / max(time.perf_counter() - began, 1e-9)
            self.size, start = max(1, min(int(fitting), 32 * self.size)), stop


def stoppable(loop: Callable[..., Any], state: Any) -> Callable[..., Any]:
    """Return the loop. If its state is heavy, each call runs in a thread that Ctrl-C can leave behind."""
    if _bytes(state) <= HEAVY:
        return loop
    return lambda *arguments: in_threads(lambda _: loop(*arguments), [None], 1)[0]


def _bytes(state: Any) -> int:
    return sum(map(_bytes, state)) if isinstance(state, tuple) else getattr(state, "nbytes", 0)


def in_threads(
    work: Callable[[Any], Any], items: Sequence[Any], workers: int, tick: Callable[[], None] = heed_stop
) -> list[Any]:
    """Return `work(item)` for each item, and call `tick` meanwhile. After an error or Ctrl-C, all work stops."""
    results: list[Any] = [None] * len(items)
    waiting, stopped = iter([*enumerate(items)]), threading.Event()
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def serve() -> None:
        stop_signal.set(stopped)
        try:
            for place, item in waiting:
                heed_stop()
                results[place] = work(item)
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    errors: list[BaseException] = []
    try:
        for _ in range(busy := min(workers, len(items))):
            threading.Thread(target=serve, daemon=True).start()  # An executor's would hold up the exit.
        while busy:
            with contextlib.suppress(queue.Empty):
                if error := endings.get(timeout=TICK):
                    errors.append(error)
                    stopped.set()
                busy -= 1
            tick()
    finally:
        stopped.set()
    if errors:
        raise errors[0]
    return results
