"""The paper's two experts. Both see the next row's returns, so their profits cannot be had."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from regretless.algorithms.strategies.base import Strategy, Style
from regretless.core.compiled import kernel
from regretless.core.errors import number, positive
from regretless.core.random import Stream, uniform
from regretless.core.state import Floats


class Seer(NamedTuple):
    source: Stream
    slot: int
    hedged: bool
    gamma: float
    gain: float


@dataclass(frozen=True)
class Foresight(Strategy):
    """`gamma` is the half-width of uniform noise on each return, and `move` the mean move in shares."""

    style = Style.MOVE
    source = "Dworkin, Kearns and Nevmyvaka (2014)"
    hedged: ClassVar[bool]

    gamma: float = 0.0
    move: float = 2.0

    def __post_init__(self) -> None:
        number(f"{self.name}: gamma", self.gamma, 0)
        positive(f"{self.name}: move", self.move)

    def start(self, slot: int, future: Floats, source: Stream) -> Seer:
        """Start with the gain that gives the mean move over `future`, the whole table of prices."""
        seer = Seer(source, 0, self.hedged, float(self.gamma), 1.0)
        moves = np.zeros((len(future) - 1, 1, future.shape[1]))
        foresee(seer, np.array(future, order="C"), moves)
        typical = np.sqrt(np.einsum("tij,tij->t", moves, moves)).mean() if len(moves) else 0
        return seer._replace(slot=slot, gain=float(self.move / typical) if typical > 0 else 0.0)


@dataclass(frozen=True)
class Directional(Foresight):
    """SEES THE FUTURE: trades each asset in proportion to its next return, with noise.

    The move is c(r + γξ), for the next returns r. From Dworkin, Kearns and Nevmyvaka (2014).

    Args:
        gamma: γ, the half-width of the uniform noise on each return.
        move: The mean length of a move over the whole table, in shares. It sets c.

    >>> str(Directional(gamma=0.01))
    'directional:gamma=0.01'
    """

    name, hedged = "directional", False

    gamma: float = 0.002


@dataclass(frozen=True)
class Relative(Foresight):
    """SEES THE FUTURE: trades each asset in proportion to its next return, less the assets' mean.

    The move is c(r + γξ) less its mean, for the next returns r. From Dworkin, Kearns and Nevmyvaka (2014).

    Args:
        gamma: γ, the half-width of the uniform noise on each return.
        move: The mean length of a move over the whole table, in shares. It sets c.

    >>> str(Relative(move=1.0))
    'relative:move=1.0'
    """

    name, hedged = "relative", True


@kernel
def foresee(seer: Seer, prices: Floats, moves: Floats) -> None:
    """Write each row's move. `prices` has one row more than `moves`, except at the end of the table."""
    assets = prices.shape[1]
    for t in range(len(moves)):
        move, mean = moves[t, seer.slot], 0.0
        for j in range(assets):
            ahead = prices[t + 1, j] / prices[t, j] - 1 if t + 1 < len(prices) else math.nan
            noise = seer.gamma * (2 * uniform(seer.source) - 1) if seer.gamma > 0 else 0.0
            move[j] = seer.gain * (ahead + noise) if math.isfinite(ahead) else 0.0
            mean += move[j]
        if seer.hedged:
            mean /= assets
            for j in range(assets):
                move[j] -= mean
