"""How much of a limit a finished run used, in plain NumPy. It shares no code with the enforcement."""

from typing import NamedTuple

import numpy as np

from regretless.core.state import Floats, Ints
from regretless.limits.options import Limit, Shape, Unit


class Holdings(NamedTuple):
    """All but `group` have a row for each time and a column for each asset."""

    positions: Floats
    trades: Floats
    prices: Floats  # The last known, in money a share, or 0.
    volume: Floats | None  # The trailing average.
    group: Ints


def measure(limit: Limit, held: Holdings) -> Floats:
    """Return what a limit bounds, by row: in one column, or for each asset its own or its group's.

    Volatility is the risk model's to measure.
    """
    amounts = held.trades if limit.shape >= Shape.TRADE else held.positions
    if limit.unit == Unit.MONEY:
        amounts = amounts * held.prices
    elif limit.unit == Unit.VOLUME:
        assert held.volume is not None
        with np.errstate(divide="ignore"):
            amounts = np.divide(amounts, held.volume, where=amounts != 0, out=np.zeros_like(amounts))
    match limit.shape:
        case Shape.GROSS:
            return np.abs(amounts).sum(axis=1, keepdims=True)
        case Shape.NET:
            return amounts.sum(axis=1, keepdims=True)
        case Shape.TRADE:
            return np.linalg.norm(amounts, axis=1, keepdims=True)
        case Shape.GROUP:
            members = held.group[:, None] == np.arange(held.group.max() + 2)  # The last has none, for −1.
            return (amounts @ members)[:, held.group]
    return amounts
