"""Running trials on this machine. The jobs' loops are free of the GIL, so threads scale."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from typing import Any

from regretless.algorithms.pace import stop_signal
from regretless.core.cores import cores
from regretless.core.state import Floats
from regretless.jobs.study.design import Batch, Design

BATCH_CELLS = 2**20  # Rows × assets × holders: some hundredths of a second.
TICK = 0.1  # Seconds between reports of progress.


def run(design: Design, figures: Floats, workers: int | None, progress: Callable[[float], None]) -> None:
    """Fill `figures`, which is (settings, trials, candidates, figures)."""
    batches = design.batches(BATCH_CELLS, workers := workers or cores())
    first, batches[0] = Batch(0, slice(0, 1)), Batch(0, slice(1, batches[0].size))
    waiting, stopped, done = iter([each for each in batches if each.size]), threading.Event(), [0] * workers
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def check(*_: Any) -> None:
        if stopped.is_set():
            raise CancelledError

    def fill(worker: int, batches: Iterable[Batch]) -> None:
        for batch, found in design.run(batches, check):
            figures[batch] = found
            done[worker] += batch.size
            check()

    def work(worker: int) -> None:
        stop_signal.set(stopped)
        try:
            fill(worker, waiting)
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    fill(0, [first])  # It may compile, which no thread should be left doing as the process exits.
    try:
        for worker in range(busy := workers):  # Daemons, so that Ctrl-C need not wait for a compile.
            threading.Thread(target=work, args=(worker,), daemon=True).start()
        while busy:
            with contextlib.suppress(queue.Empty):
                if error := endings.get(timeout=TICK):
                    raise error
                busy -= 1
            progress(sum(done) / design.runs)
    finally:
        stopped.set()
