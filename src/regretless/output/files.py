"""Writing a result's files. Users' names never become a path, and never become a formula."""

import csv
import datetime
import io
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from regretless.core.errors import InputError

_LONGEST_NAME = 200  # In bytes. File systems allow 255.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_BLOCK = 2**18  # Cells that one thread formats at a time.
_THREADS = 4


def name_tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the tables by file names that any file system takes and tells apart."""
    named, taken = {}, set()
    for name in sorted(tables, key=lambda name: _stem(name) != name):  # Plain names choose first.
        stem, copy = _stem(name), 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{_stem(name)}-{copy}"
        taken.add(stem.casefold())
        named[f"{stem}.csv"] = tables[name]
    return named


def _stem(name: str) -> str:
    safe = re.sub(r"[^\w.,=+-]|^\.", "_", unicodedata.normalize("NFC", name))
    return safe.encode()[:_LONGEST_NAME].decode(errors="ignore")


def write_folder(folder: Path, contents: Mapping[str, pd.DataFrame | str], inputs: Iterable[object]) -> None:
    """Write every file aside and then move them in, so that a failure leaves an earlier run's files whole."""
    try:
        for source in _paths(inputs):
            if any((folder / name).exists() and source.samefile(folder / name) for name in contents):
                raise InputError(f"writing to {folder} would replace the input {source}: choose another out")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as aside:
            for name, content in contents.items():
                if isinstance(content, str):
                    Path(aside, name).write_text(content, encoding="utf-8", errors="backslashreplace")
                else:
                    write_csv(content, Path(aside, name))
            for name in contents:
                Path(aside, name).replace(folder / name)
    except OSError as error:
        cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to {folder}: {cause}") from None


def _paths(sources: Iterable[object]) -> Iterator[Path]:
    """Yield the files among a job's arguments, which may also be specs, frames or collections of any."""
    for source in sources:
        if isinstance(source, Mapping):
            yield from _paths(source.values())
        elif isinstance(source, list | tuple):
            yield from _paths(source)
        elif isinstance(source, str | Path) and os.path.isfile(source):  # noqa: PTH113 (Path's can raise.)
            yield Path(source)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        stream_csv(table, file)


def stream_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write the index and then the columns, with every digit that a float needs to read back the same."""
    first = table.index.name or ("time" if isinstance(table.index, pd.DatetimeIndex) else "row")
    header = io.StringIO()
    csv.writer(header).writerow(_as_text(name) for name in [first, *table.columns])
    columns = [_column(table.index), *(_column(column) for _, column in table.items())]
    body = pa.table(columns, names=[""] * len(columns))

    rows = max(1, _BLOCK // len(columns))
    blocks = [body.slice(start, rows) for start in range(0, len(body), rows)]
    with ThreadPoolExecutor(_THREADS) as pool:
        file.write(header.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n")
        for start in range(0, len(blocks), _THREADS):
            file.writelines(pool.map(_format, blocks[start : start + _THREADS]))


def _format(block: pa.Table) -> pa.Buffer:
    pool = pa.system_memory_pool()  # Arrow's own keeps tens of megabytes for each thread.
    text = pa.BufferOutputStream(pool)
    pyarrow.csv.write_csv(block, text, pyarrow.csv.WriteOptions(include_header=False), pool)
    return text.getvalue()


def _column(values: Any) -> pa.Array:
    if values.dtype.kind == "M":
        return _times(pd.DatetimeIndex(values))
    if values.dtype.kind in "biuf":
        return pa.array(values, from_pandas=True)
    codes, distinct = pd.factorize(values)
    return pa.array(map(_as_text, distinct), pa.string()).take(pa.array(codes, mask=codes < 0))


def _times(times: pd.DatetimeIndex) -> pa.Array:
    """Return dates, or times no finer than they need be, with the offset from UTC if they have a zone."""
    if times.tz is None and times.is_normalized:
        return pa.array(times).cast(pa.date32())
    local = times.tz_localize(None)
    seconds = local.as_unit("s")
    stamps = pa.array(seconds if (seconds == local).all() else local)
    if times.tz is None:
        return stamps
    # Arrow's own zones are slow, and need a database that not every system has.
    codes, offsets = pd.factorize(local - times.tz_convert(None))
    suffixes = pa.array([str(datetime.time(tzinfo=datetime.timezone(offset)))[8:] for offset in offsets])
    return pyarrow.compute.binary_join_element_wise(stamps.cast(pa.string()), suffixes.take(codes), "")


def _as_text(value: object) -> str:
    """Put an apostrophe before what a spreadsheet would run."""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
