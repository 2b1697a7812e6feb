"""Running trials on this machine. The engine's loop is free of the GIL, so threads scale."""

import contextlib
import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterable

from regretless.core.errors import whole
from regretless.core.state import Floats
from regretless.jobs.study.trials import Design, run_trials

MOST_WORKERS = 1024
TICK = 0.1  # Seconds between reports of progress.


def run(design: Design, figures: Floats, workers: int | None, progress: Callable[[float], None]) -> None:
    """Fill `figures`, a row for each run."""
    workers = _cores() if workers is None else whole("workers", workers, 1, MOST_WORKERS)
    waiting, stopped, done = iter(range(1, design.runs)), threading.Event(), [0] * workers
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def fill(worker: int, numbers: Iterable[int]) -> None:
        for number, row in run_trials(design, numbers):
            figures[number] = row
            done[worker] += 1

    def work(worker: int) -> None:
        try:
            fill(worker, itertools.takewhile(lambda _: not stopped.is_set(), waiting))
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    fill(0, [0])  # It may compile, which no thread should be left doing as the process exits.
    try:
        for worker in range(workers):  # Daemons, so that Ctrl-C need not wait for a long trial.
            threading.Thread(target=work, args=(worker,), daemon=True).start()
        busy = workers
        while busy:
            with contextlib.suppress(queue.Empty):
                if error := endings.get(timeout=TICK):
                    raise error
                busy -= 1
            progress(sum(done) / design.runs)
    finally:
        stopped.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
