"""Refusing a job that cannot fit, before it allocates."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from regretless.core.errors import InputError

_ALWAYS_FITS = 2**26
_PROCESS = Path("/proc/self")
# The file that holds a control group's limit, by the type of its file system: version 2, then version 1.
_LIMIT_FILES = {"cgroup2": "memory.max", "cgroup": "memory.limit_in_bytes"}


def require_memory(n_bytes: float, what: str) -> None:
    """Raise InputError if `what`, a phrase such as "a table of 9 rows", needs more than the process can have."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (most := machine_memory()):
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and this machine has {most / 1e9:,.1f} GB for this process"
        )


def machine_memory() -> int:
    """Return the most bytes that this process could have, by the machine's size and every limit on the process."""
    import psutil

    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        # `ulimit -v` and `ulimit -d`. Libraries have mapped much of these before any job starts.
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                limits.append(max(0, cap - taken))
        limits += _group_limits(_PROCESS)
    return min(limits)


@functools.cache
def _group_limits(process: Path) -> list[int]:
    try:
        limits = [file.read_text().strip() for file in _limit_files(process) if file.is_file()]
    except OSError:  # A sandbox may hide them.
        return []
    return [int(limit) for limit in limits if limit.isdigit()]


def _limit_files(process: Path) -> Iterator[Path]:
    """Yield where a limit may be set: in the process's own control group, and in each group around that."""
    entries = (line.split(":", 2) for line in (process / "cgroup").read_text().splitlines())
    groups = {controller: Path(path) for _, names, path in entries for controller in names.split(",")}
    for mount in (process / "mountinfo").read_text(errors="replace").splitlines():
        fields = mount.split()
        root, folder, kind = fields[3], fields[4], fields[fields.index("-") + 1]
        group = groups.get("" if kind == "cgroup2" else "memory")
        if kind in _LIMIT_FILES and group:
            # A container is shown its own part of the tree only, from `root` down.
            inner = group.relative_to(root) if group.is_relative_to(root) else Path()
            yield from (folder / each / _LIMIT_FILES[kind] for each in (inner, *inner.parents))
