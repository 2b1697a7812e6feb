"""A user's own algorithm, as a plain Python function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.simplex import as_weights
from regretless.core.errors import InputError
from regretless.core.state import Floats


class CustomState(NamedTuple):
    weights: Floats
    choose: Callable[[Floats, Floats], Any]
    by_asset: Callable[[Any, str], Floats]


@dataclass(frozen=True)
class Custom(Portfolio):
    """Start with even weights, and then ask for `choose(past, holdings)` after each row.

    `past` holds the relatives so far, a row for each period, and `holdings` the weights as they have drifted.
    """

    choose: Callable[[Floats, Floats], Any]

    remembers = True

    def __str__(self) -> str:
        return str(getattr(self.choose, "__name__", type(self.choose).__name__))

    def start(self, universe: Universe) -> CustomState:
        return CustomState(universe.even(), self.choose, universe.by_asset)


@learn.register(CustomState)
def _learn(state: CustomState, row: Row) -> None:
    past = row.past.view()
    past.flags.writeable = False
    answer = state.choose(past, row.holdings.copy())
    if hasattr(answer, "keys") and not _is_numbered(answer):
        answer = state.by_asset(answer, f"the algorithm's weights on row {row.number}")
    if (weights := as_weights(answer, len(state.weights))) is None:
        raise InputError(
            f"on row {row.number} the algorithm returned {answer!r}, "
            f"and it must return {len(state.weights)} weights that are not negative and sum to 1"
        )
    state.weights[:] = weights


def _is_numbered(answer: Any) -> bool:
    """A Series that only counts its entries, as one made from `past` does, is in the order of the columns."""
    return hasattr(answer, "index") and list(answer.index) == list(range(len(answer)))
