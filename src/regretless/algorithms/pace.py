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
LONGEST = 2**27  # Rows × bytes of state in a slice, short of that.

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
        self.size = 0

    def run(self, loop: Callable[[int, int], None], rows: int, state: Any) -> Iterator[int]:
        """Call `loop(start, stop)`, which works on `state`, until all the rows are done. Yield each `stop`."""
        start, weight = 0, _bytes(state)
        # Rows can turn dear all at once, as when a warm-up ends, so a slice that cannot be left is kept short.
        first, most = (1, rows) if weight > HEAVY else (32, LONGEST // (weight + 1))
        while start < rows:
            heed_stop()
            stop, began = min(rows, start + min(self.size or first, most)), time.perf_counter()
            call_stoppably(weight, loop, start, stop)
            fitting = (stop - start) * SECONDS / max(time.perf_counter() - began, 1e-9)
            self.size, start = max(1, min(int(fitting), 32 * (self.size or first))), stop
            yield stop


def call_stoppably(n_bytes: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Make a call that works on so much memory. If that is heavy, use a thread that Ctrl-C can leave behind."""
    if n_bytes <= HEAVY:
        return function(*arguments)
    return in_threads(lambda _: function(*arguments), [None], 1)[0]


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
