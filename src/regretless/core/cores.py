"""How many threads are worth starting."""

import os
import sys


def cores() -> int:
    """Return the number of cores that this process may run on, which can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
