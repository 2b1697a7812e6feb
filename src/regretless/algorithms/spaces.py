"""Spaces that are known only by their distances and shortest paths, and the lion's move in them."""

import math
from typing import Any


class Space:
    """A place for `rl.play` and `rl.Game` where the shortest way need not be straight, such as an L-shaped room.

    Subclass this and write `distance` and `toward`, and `contains` if some points are not in it.
    A point is an array of coordinates.

    Attributes:
        cat0: Set it to True if no triangle of shortest paths is fatter than the flat triangle with the same
            sides. That holds in a room without pillars, in a tree and in the hyperbolic plane, and fails on
            a sphere. The lion then always captures. Otherwise the follower pursues by shortest paths.
        diameter: At least the longest distance. A bound on regret needs it, and `cat0`.

    >>> import regretless as rl
    >>> class Corridor(rl.Space):
    ...     cat0, diameter = True, 10.0
    ...     def distance(self, a, b):
    ...         return abs(b[0] - a[0])
    ...     def toward(self, a, b, length):
    ...         return a + (b - a) * length / self.distance(a, b)
    >>> rl.Game(Corridor(), [0.0], experts=1, max_step=1).move([[0.5]])
    array([0.5])

    Reference: Alexander, Bishop and Ghrist, "Pursuit and evasion in non-convex domains of arbitrary
    dimensions" (2006).
    """

    cat0: bool = False
    diameter: float = math.inf

    def distance(self, a: Any, b: Any) -> float:
        """Return the length of a shortest path from a to b."""
        raise NotImplementedError

    def toward(self, a: Any, b: Any, length: float) -> Any:
        """Return the point `length` along a shortest path from a to b, which is longer than that."""
        raise NotImplementedError

    def contains(self, point: Any) -> bool:
        """Say whether a point is in the space."""
        return True


def lion_reach(out: float, away: float, gap: float, step: float) -> float:
    """Return how far from the centre the lion goes, along the shortest path from there to the evader.

    The lion is `out` from the centre, the evader `away` from it, and they are `gap` apart. This is the lion's
    move in the flat triangle with those sides. In a CAT(0) space the same move is no longer, so it is legal.
    """
    if away <= 0:
        return 0.0
    along = (out**2 + away**2 - gap**2) / (2 * away)
    return min(max(along + math.sqrt(max(0.0, step**2 - out**2 + along**2)), 0.0), away)
