"""Tables as CSV files. Users' names never become a path, and never become a formula."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_LONGEST_NAME = 200  # In bytes. File systems allow 255.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_BLOCK = 2**18  # Cells that one thread formats at a time.
_THREADS = 4


def file_names(tables: Iterable[str]) -> dict[str, str]:
    """Return the names of tables by file names that any file system takes and tells apart."""
    named, taken = {}, set()
    for name in sorted(tables, key=lambda name: _stem(name) != name):  # Plain names choose first.
        stem, copy = _stem(name), 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{_stem(name)}-{copy}"
        taken.add(stem.casefold())
        named[f"{stem}.csv"] = name
    return named


def _stem(name: str) -> str:
    safe = re.sub(r"[^\w.,=+-]|^\.", "_", unicodedata.normalize("NFC", name))
    return safe.encode()[:_LONGEST_NAME].decode(errors="ignore")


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
    blocks = body.to_batches(rows)
    with ThreadPoolExecutor(_THREADS) as pool:
        file.write(header.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n")
        for start in range(0, len(blocks), _THREADS):
            file.writelines(pool.map(_format, blocks[start : start + _THREADS]))


def _format(block: pa.RecordBatch) -> pa.Buffer:
    pool = pa.system_memory_pool()  # Arrow's own keeps tens of megabytes for each thread.
    cells = block.columns
    floats = [i for i, column in enumerate(cells) if pa.types.is_floating(column.type)]
    if floats:  # All at once, since a call costs as much as a thousand cells.
        text = _floats(pa.concat_arrays([cells[i] for i in floats], pool), pool)
        for place, i in enumerate(floats):
            cells[i] = text.slice(place * len(block), len(block))
    cells = [each if each.type == pa.string() else each.cast(pa.string(), memory_pool=pool) for each in cells]
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace", memory_pool=pool)
    _, ends, text = pc.binary_join_element_wise(lines, "", "\n", memory_pool=pool).buffers()
    return text[: np.frombuffer(ends, np.int32)[len(block)]]


def _floats(values: pa.Array, pool: pa.MemoryPool) -> pa.Array:
    """Spell floats. Arrow drops a whole number's point, and readers would then take its column for integers."""
    text = values.cast(pa.string(), memory_pool=pool)
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-", memory_pool=pool), memory_pool=pool)
    return pc.binary_join_element_wise(
        text, pc.if_else(whole, ".0", "", memory_pool=pool), "", memory_pool=pool
    )


def _column(values: Any) -> pa.Array:
    if values.dtype.kind == "M":
        return _times(pd.DatetimeIndex(values))
    if values.dtype.kind == "f":
        return pa.array(values.to_numpy(float, na_value=np.nan), from_pandas=True)
    if values.dtype.kind in "biu":
        return pa.array(values, from_pandas=True)
    codes, distinct = pd.factorize(values)
    quoted = ('"' + _as_text(value).replace('"', '""') + '"' for value in distinct)
    return pa.array(quoted, pa.string()).take(pa.array(codes, mask=codes < 0))


def _times(times: pd.DatetimeIndex) -> pa.Array:
    """Return dates, or times no finer than they need be, with the offset from UTC if they have a zone."""
    if times.tz is None and times.is_normalized:
        return pa.array(times).cast(pa.date32())
    local = times.tz_localize(None)
    seconds = local.as_unit("s")
    stamps = pa.array(seconds if ((seconds == local) | local.isna()).all() else local)
    if times.tz is None:
        return stamps
    # Arrow's own zones are slow, and need a database that not every system has.
    codes, offsets = pd.factorize(local - times.tz_convert(None))
    suffixes = pa.array([str(datetime.time(tzinfo=datetime.timezone(offset)))[8:] for offset in offsets])
    return pc.binary_join_element_wise(
        stamps.cast(pa.string()), suffixes.take(pa.array(codes, mask=codes < 0)), ""
    )


def _as_text(value: object) -> str:
    """Put an apostrophe before what a spreadsheet would run."""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
