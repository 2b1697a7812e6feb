"""Opening a file, whose first bytes say what it is."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError

from regretless.core.errors import InputError
from regretless.data.sources import limits
from regretless.data.sources.frames import frame_sheet
from regretless.data.sources.grid import text_grid, workbook_grid
from regretless.data.sources.header import find_top
from regretless.data.sources.layout import find_table
from regretless.data.sources.quick import quick_sheet
from regretless.data.sources.sheet import Sheet

ZIP, OLD_WORKBOOK, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
ENDINGS = r"(?i)(\.(csv|tsv|txt|dat|parquet|pq|xls[xmb]?|ods|gz|bz2|xz|zip))+$"
DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    csv.Error,
    pa.ArrowException,
    CalamineError,
)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def stem(path: str | os.PathLike[str]) -> str:
    """Return a file's name without its endings: `BRK.B` for `BRK.B.csv.gz`."""
    return re.sub(ENDINGS, "", Path(path).name)


def file_sheet(path: str | os.PathLike[str], encoding: str | None = None) -> Sheet:
    name, file = os.fspath(path), Path(path).expanduser()
    try:
        limits.check_bytes(name, file.stat().st_size)
        sheet = None if encoding else quick_sheet(file, name)
        sheet = sheet or _sheet(_unpack(_read(file, name), name), name, encoding)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except DAMAGE as error:
        raise InputError(f"{name} is damaged: {error}") from None
    sheet.stem = stem(path)
    return sheet


def _read(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        return file.read() if path.is_file() else _up_to(file, limits.MAX_BYTES, name)


def _up_to(stream: Any, limit: int, name: str) -> bytes:
    """Read a stream of unknown length, such as a pipe, until just past `limit`."""
    whole = io.BytesIO()
    while whole.tell() <= limit and whole.write(stream.read(2**24)):
        limits.check_bytes(name, whole.tell())
    return whole.getvalue()


def _unpack(data: bytes, name: str) -> bytes:
    stream = next(
        (way.open(io.BytesIO(data)) for start, way in PACKERS.items() if data.startswith(start)), None
    )
    if data.startswith(ZIP):
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return data
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{name} holds several files or has a password; unpack it first")
        stream = archive.open(members[0])
    if stream is None:
        return data
    unpacked = _up_to(stream, limits.unpacked_limit(len(data)), name)
    limits.check_unpacked(name, len(unpacked), len(data))
    return unpacked


def _sheet(data: bytes, name: str, encoding: str | None) -> Sheet:
    if not data or data.isspace():
        raise InputError(f"{name} is empty")
    if data.startswith(PARQUET):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(pa.py_buffer(data))
        limits.check_shape(name, file.metadata.num_rows, file.metadata.num_columns, bytes_per_cell=32)
        return frame_sheet(file.read().to_pandas(date_as_object=False), name)
    is_workbook = data.startswith((ZIP, OLD_WORKBOOK))
    grid = workbook_grid(data, name) if is_workbook else text_grid(data, name, encoding)
    return find_table(grid, find_top(grid))
