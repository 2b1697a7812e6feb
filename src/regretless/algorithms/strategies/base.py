"""What a built-in strategy is."""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from regretless.core.specs import Spec


class Style(IntEnum):
    """How the engine reads what a strategy or a follower asks for."""

    TARGET = 0  # A position in shares.
    DIRECTION = 1  # A position to be scaled to the risk limit.
    MOVE = 2  # A trade, skipped if it would leave the region.
    WAIT = 3  # A position, skipped in the same way.


@dataclass(frozen=True)
class Strategy(Spec):
    """The base class of the built-in strategies. One of your own is a table of targets, or a portfolio function.

    >>> import regretless as rl
    >>> isinstance(rl.Momentum(), rl.Strategy)
    True
    """

    style: ClassVar[Style]
