"""Running trials on this machine. The jobs' loops are free of the GIL, so threads scale."""

from collections.abc import Callable, Iterable

from regretless.algorithms.pace import heed_stop, in_threads
from regretless.core.cores import cores
from regretless.core.state import Floats
from regretless.jobs.study.design import Batch, Design

BATCH_CELLS = 2**20  # Rows × assets × holders: some hundredths of a second.


def run(design: Design, figures: Floats, workers: int | None, progress: Callable[[float], None]) -> None:
    """Fill `figures`, which is (settings, trials, candidates, figures)."""
    batches = design.batches(BATCH_CELLS, workers := workers or cores())
    first, batches[0] = Batch(0, slice(0, 1)), Batch(0, slice(1, batches[0].size))
    waiting, done = iter([each for each in batches if each.size]), [0] * workers

    def fill(worker: int, batches: Iterable[Batch] = waiting) -> None:
        for batch, found in design.run(batches):
            figures[batch] = found
            done[worker] += batch.size
            heed_stop()

    fill(0, [first])  # It may compile, which no thread should be left doing as the process exits.
    in_threads(fill, range(workers), workers, lambda: progress(sum(done) / design.runs))
