"""Telling a download that was cut off from a file that merely does not end its last line."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regretless.core.state import Floats
from regretless.data.sources.files import is_path
from regretless.live.trading.intake.findings import Findings
from regretless.live.trading.stored import Stored

TAIL = 2**16  # In bytes.
EXACT = 7  # With so many digits left, a cut changes a price by less than vendors' own noise.
SEPARATORS = "\t;|,"


def doubt_cuts(book: Stored, source: Any, values: Floats, findings: Findings) -> bool:
    """Doubt a file whose last line stops short of the others. Say whether any file left its last line open."""
    tails = {path: lines for path in _paths(source) if (lines := _open_tail(path))}
    for path, lines in tails.items():
        if _is_short(book, lines, values):
            findings.doubt(
                f"{path} ends in the middle of a line, at {lines[-1][-30:]!r}, as if it were cut off",
                "download it again",
                "the line is whole",
            )
    return bool(tails)


def _paths(source: Any) -> Iterator[Path]:
    parts = (
        source.values()
        if isinstance(source, Mapping)
        else source
        if isinstance(source, list | tuple)
        else [source]
    )
    return (Path(part).expanduser() for part in parts if is_path(part) and os.path.isfile(part))  # noqa: PTH113


def _open_tail(path: Path) -> list[str]:
    """Return the last lines of a text file that does not end its last one."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - TAIL))
        tail = file.read()
    if tail.endswith((b"\n", b"\r")) or re.search(rb"[\x00-\x08]", tail):
        return []
    return tail.decode("latin-1").splitlines()[int(start > 0) :][-40:]


def _is_short(book: Stored, lines: list[str], values: Floats) -> bool:
    separator = next((each for each in SEPARATORS if each in "".join(lines[-2:])), " ")
    *others, last = (re.sub(r'"[^"]*"', "x", line).split(separator) for line in lines)
    if not others:
        return False
    if len(last) < len(others[-1]) or (last[-1] == "" != others[-1][-1]):
        return True
    if (decimals := _decimals(last[-1])) is None or len(re.sub(r"\D", "", last[-1]).lstrip("0")) >= EXACT:
        return False
    usual = [count for cells in others if (count := _decimals(cells[-1])) is not None]
    for j in np.flatnonzero(values[-1] == float(last[-1].replace(",", ".")))[-1:]:
        usual += [
            len(f"{price:.12g}".partition(".")[2]) for price in book.prices(max(0, book.rows - 20))[:, j]
        ]
    # Some sources never end their last line, and drop trailing zeros. Then only a number shorter than any will do.
    arrays = book.journal.arrays
    is_habit = "inputs/unterminated" in arrays.forms and arrays.read("inputs/unterminated")[0]
    return bool(usual and decimals < (min(usual) if is_habit else np.median(usual)))


def _decimals(cell: str) -> int | None:
    found = re.fullmatch(r"\s*[-+]?\d+(?:[.,](\d*))?", cell)
    return len(found[1] or "") if found else None
