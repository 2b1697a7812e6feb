"""Side information: a state, such as "calm" or "stormy", for each row of the prices."""

from typing import Any

import numpy as np
import pandas as pd

from regretless.core.errors import InputError
from regretless.core.state import Ints
from regretless.data.prices import Prices
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.frames import is_array
from regretless.data.tables import load_table
from regretless.data.targets import by_position, first_rows

MOST_STATES = 100


def load_side(source: Any, prices: Prices) -> Ints:
    """Return each row's state, numbered as they appear.

    A state holds from when it could be known until the next. The rows before the first share one of their own.
    """
    if isinstance(source, pd.Series) or (is_array(source) and np.ndim(source) == 1):
        codes = pd.Series(source).factorize()[0]
        numbers = np.where(codes < 0, np.nan, codes)
        source = pd.Series(numbers, source.index) if isinstance(source, pd.Series) else numbers
    table = load_table(source, "the side information", Wanted(**prices.written))
    if len(table.labels) != 1:
        raise InputError(f"{table.name} must have one column of states, not {len(table.labels)}")
    count = len(prices.index)
    if table.timed:
        rows = first_rows(table, prices)
    elif len(table.index) == count:
        by_position(table, prices)
        rows = np.arange(count)
    else:
        raise InputError(
            f"{table.name} has no times, so it needs a state for each of the {count} rows of prices, "
            f"not {len(table.index)}. A row's state picks the portfolio that is held until the next row."
        )
    known = pd.Series(table.values[:, 0]).groupby(rows).last().reindex(range(count)).ffill()
    states = known.factorize(use_na_sentinel=False)[0].astype(np.int64)
    if states.max() >= MOST_STATES:
        raise InputError(
            f"{table.name} has {states.max() + 1:,} different states, and the most is {MOST_STATES}. "
            "Put its values in a few bins."
        )
    return states
