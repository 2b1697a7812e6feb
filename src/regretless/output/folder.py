"""The folder of `--out`: it holds the files of one run, beside whatever else the user keeps there.

The report's last line lists the run's other files with their checksums. A later run replaces or removes just those
that still match, and refuses to write over anything else.
"""

import contextlib
import csv
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from regretless.core.errors import InputError
from regretless.output.tables import file_names, write_csv

REPORT, SUMMARY = "report.html", "summary.json"
_LIST = re.compile(r"<!-- regretless wrote:((?: \S+:\w+)+) -->")


def write_folder(
    folder: Path, tables: Mapping[str, pd.DataFrame], summary: str, report: str, inputs: Iterable[object]
) -> None:
    """Put a run's files in the place of an earlier run's: all of them or, if anything fails, none."""
    aside = folder / f".writing-{uuid.uuid4().hex[:8]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        aside.mkdir()  # Not by mkdtemp, whose owner-only permissions the files would inherit on Windows.
        new = _write(aside, tables, summary, report)
        old = _earlier_run(folder)
        _refuse_others(folder, new, old, inputs)
        _swap(folder, aside, new, old)
    except OSError as error:
        cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to {folder}: {cause or error}") from None
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _write(aside: Path, tables: Mapping[str, pd.DataFrame], summary: str, report: str) -> list[str]:
    """Write the files, and return their names, from the report to the summary."""
    named = file_names(tables)
    for name, table in named.items():
        write_csv(tables[table], aside / name)
    (aside / SUMMARY).write_text(summary, encoding="utf-8", newline="")
    listed = " ".join(f"{name}:{_checksum(aside / name)}" for name in [*named, SUMMARY])
    report += f"<!-- regretless wrote: {listed} -->\n"
    (aside / REPORT).write_text(report, encoding="utf-8", errors="backslashreplace", newline="")
    return [REPORT, *named, SUMMARY]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _earlier_run(folder: Path) -> list[str]:
    """Return the names of an earlier run's files that are as it left them, from the report to the summary."""
    present = {path.name for path in folder.iterdir() if path.is_file()}
    report = (folder / REPORT).read_text(encoding="utf-8", errors="replace") if REPORT in present else ""
    if listed := _LIST.fullmatch(report.rstrip().rpartition("\n")[2]):
        sums = dict(entry.rsplit(":", 1) for entry in listed[1].split())
        return [
            REPORT,
            *(name for name in sums if name in present and _checksum(folder / name) == sums[name]),
        ]
    if '<main class="regretless">' in report:
        return [REPORT, *(name for name in _unlisted_run(folder, present) if name in present)]
    return []


def _unlisted_run(folder: Path, present: set[str]) -> list[str]:
    """Return the files of a run of version 0.1, which made no list, by what its summary speaks of."""
    try:
        summary = dict(json.loads((folder / SUMMARY).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    by_key = {
        "follower": ["positions.csv", "pnl.csv"],
        "last_forecast": ["forecasts.csv", "weights.csv", "regret.csv"],
        "trials": ["trials.csv"],
        "log_wealth": ["log_wealth.csv"],
        "algorithms": ["log_wealth.csv"],
    }
    names = [name for key in by_key if key in summary for name in by_key[key]]
    if "log_wealth.csv" in names and "log_wealth.csv" in present:
        names += file_names(f"weights-{name}" for name in _header(folder / "log_wealth.csv")[1:])
    both = {"trades.csv", "positions.csv"}
    if "traded_rows" in summary and both <= present and len({_header(folder / name) for name in both}) == 1:
        names.append("trades.csv")
    return [*names, SUMMARY] if names else []


def _header(path: Path) -> tuple[str, ...]:
    with path.open(encoding="utf-8", errors="replace") as file:
        return tuple(next(csv.reader([file.readline()])))


def _refuse_others(folder: Path, new: list[str], old: list[str], inputs: Iterable[object]) -> None:
    taken = [folder / name for name in new if os.path.lexists(folder / name)]
    ours = [folder / name for name in old]
    for source in _paths(inputs):
        if _among(source, taken + ours):
            raise InputError(f"writing to {folder} would replace the input {source}: choose another out")
    if others := [path.name for path in taken if path.name not in old and not _among(path, ours)]:
        raise InputError(
            f"writing to {folder} would replace {', '.join(others)}, which no {REPORT} there lists as the "
            "unchanged output of a run: move what is in the way, or choose another out"
        )


def _among(path: Path, others: list[Path]) -> bool:
    """Compare files and not names, which differ by a link, or on some systems by case."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def _paths(sources: Iterable[object]) -> Iterator[Path]:
    """Yield the files among a job's arguments, which may also be specs, frames or collections of any."""
    for source in sources:
        if isinstance(source, Mapping):
            yield from _paths(source.values())
        elif isinstance(source, list | tuple):
            yield from _paths(source)
        elif isinstance(source, str | os.PathLike):
            path = os.path.expanduser(source)  # noqa: PTH111 (Path's methods can raise, given a spec.)
            if os.path.isfile(path):  # noqa: PTH113
                yield Path(path)


def _swap(folder: Path, aside: Path, new: list[str], old: list[str]) -> None:
    """Move every old file out before any new one in, and the summary out first and in last.

    Even a kill then leaves files of one run only, under a report that lists them, and with a summary only if whole.
    """
    (aside / "old").mkdir()
    moves = [(folder / name, aside / "old" / name) for name in reversed(old)]
    moves += [(aside / name, folder / name) for name in new]
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            try:
                source.replace(target)
            except PermissionError as error:
                cause = f"{source.name} cannot be replaced ({error.strerror}). Is it open in another program?"
                raise InputError(f"cannot write to {folder}: {cause}") from None
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        shutil.move(target, source)
