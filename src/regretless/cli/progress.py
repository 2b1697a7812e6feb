"""Progress bars, on a terminal and for work that turns out long."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from regretless.cli.terminal import plain

PATIENCE = 1.0  # Seconds before any bar shows.


@contextlib.contextmanager
def bars() -> Iterator[Callable[[str, float], None] | None]:
    """Yield `progress(name, fraction)`, which any thread may call, if there is a terminal to show it on."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

    name_column = TextColumn("{task.description}", markup=False)
    columns = name_column, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}
    due, lock = time.monotonic() + PATIENCE, threading.Lock()

    def progress(name: str, fraction: float) -> None:
        if time.monotonic() > due:
            with lock:
                display.start()
                if name not in tasks:
                    tasks[name] = display.add_task(plain(name), total=1)
                display.update(tasks[name], completed=fraction, visible=fraction < 1)

    try:
        yield progress
    finally:
        if tasks:
            display.stop()
