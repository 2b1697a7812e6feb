"""Tables that are already in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regretless.core.errors import InputError
from regretless.data.cells.times import period_ends
from regretless.data.sources.sheet import Sheet


def is_array(source: object) -> bool:
    """Say whether a source has no labels, so that it is matched by position."""
    if isinstance(source, list | tuple):
        return not (source and isinstance(source[0], Mapping))
    return isinstance(source, np.ndarray) and source.dtype.names is None


def as_frame(source: Any, name: str) -> pd.DataFrame:
    frame = source if isinstance(source, pd.DataFrame) else _framed(source, name)
    if hasattr(frame.index.dtype, "numpy_dtype"):  # Only Arrow's and the nullable types have one.
        plain = pa.array(frame.index).to_pandas(date_as_object=False)
        return frame.set_axis(pd.Index(plain, name=frame.index.name))
    return frame


def _framed(source: Any, name: str) -> pd.DataFrame:
    try:
        if is_array(source) and not isinstance(source, np.ndarray):
            np.shape(source)  # Refuses rows of unequal length, which pandas would pad.
        if isinstance(source, pd.Series | Mapping | np.ndarray | list | tuple):
            return pd.DataFrame(source, copy=False)
        if hasattr(source, "__arrow_c_stream__"):
            table = pa.table(source.to_frame() if hasattr(source, "to_frame") else source)
            return table.to_pandas(date_as_object=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a table of rows and columns: {error}") from None
    raise InputError(f"{name} must be a file, a frame or an array, not {type(source).__name__}")


def frame_sheet(frame: pd.DataFrame, name: str) -> Sheet:
    """Return a frame as a sheet, with its index as the first columns unless that only counts rows."""
    if frame.empty:
        raise InputError(f"{name} has no rows of numbers")
    index = frame.index
    counts = isinstance(index, pd.RangeIndex) and index.name is None and index.start == 0 and index.step == 1
    keys = [] if counts else [index.get_level_values(k) for k in range(index.nlevels)]
    names = ["" if key.name is None else key.name for key in keys]
    header = [[*names, *frame.columns.get_level_values(k)] for k in range(frame.columns.nlevels)]
    columns = [_arrow(column) for column in (*keys, *(column for _, column in frame.items()))]
    return Sheet(name, header, columns, range(1, len(frame) + 1))


def _arrow(column: pd.Series | pd.Index) -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = period_ends(pd.PeriodIndex(column))
    elif isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    # Such cells may be of any type, so go by their text.
    if column.dtype == object or column.dtype.kind in "cm":
        return pa.array([str(cell) for cell in column], pa.string(), mask=np.asarray(pd.isna(column)))
    cells = pa.array(column, from_pandas=True)
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
