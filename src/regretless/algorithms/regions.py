"""Convex regions for the general game."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless.algorithms.spaces import Space
from regretless.core.errors import InputError, positive, whole
from regretless.core.state import Floats

SLACK = 1e-9  # Relative: a point on the boundary is inside, whatever its rounding.


class Region:
    """A convex set of points, for `rl.play` and `rl.Game`. `a & b` is the points in both.

    For one of your own, subclass this and write `contains`. For a set that is not convex, see `rl.Space`.

    Attributes:
        convex: Set it to True to vouch that the region is convex, which no test of points can prove. Without
            that there is no bound on regret, and the follower's moves are probed for walls.
        diameter: At least the longest distance between two points, if you know one.
        dim: The number of coordinates, if it is fixed.

    >>> class Diamond(Region):
    ...     convex = True
    ...     def contains(self, point):
    ...         return np.abs(point).sum() <= 1
    >>> (Diamond() & Box([0, 0], [1, 1])).contains(np.array([0.5, -0.2]))
    False
    """

    convex: bool = False
    diameter: float = math.inf
    dim: int | None = None

    def __init_subclass__(cls) -> None:
        # A new `contains`, such as a ball's with a hole in it, does not inherit its parent's word.
        if "contains" in vars(cls) and "convex" not in vars(cls):
            cls.convex = False

    def contains(self, point: Floats) -> Any:
        """Say whether a point is in the region."""
        raise NotImplementedError

    def contains_each(self, points: Floats) -> Any:
        """Say which of the points, one in each row, are inside."""
        return np.array([bool(self.contains(point)) for point in points])

    def radius(self, start: Floats) -> float:
        """Return a bound on the distance from `start`, which is inside, to any point of the region."""
        return self.diameter

    def __and__(self, other: Any) -> "Region":
        return Intersection(self, as_region(other))

    __rand__ = __and__


def as_region(region: Any) -> Region:
    """Take any object that has `contains`."""
    if isinstance(region, Region):
        return region
    if not isinstance(region, Space) and hasattr(region, "contains"):
        return _Wrapped(region)
    raise InputError(
        "region must be a region such as rl.Ball(1, 2), an rl.Graph(edges), an rl.Space, or have a method "
        "contains(point). Only regions can be intersected"
    )


class _Wrapped(Region):
    def __init__(self, region: Any) -> None:
        self.region, self.diameter = region, getattr(region, "diameter", math.inf)
        self.convex = getattr(region, "convex", False) is True

    def contains(self, point: Floats) -> Any:
        return self.region.contains(point)


class _Vectorised(Region):
    """A region whose `contains` takes rows of points too."""

    def contains_each(self, points: Floats) -> Any:
        return self.contains(points)


class Ellipsoid(_Vectorised):
    """The points with xᵀ·matrix·x ≤ limit.

    Args:
        matrix: Symmetric and positive definite, such as a covariance.
        limit: A positive number, such as the most variance.

    >>> Ellipsoid([[4, 0], [0, 1]], limit=1).diameter
    2.0
    """

    convex = True

    def __init__(self, matrix: ArrayLike, limit: float) -> None:
        self.matrix, self.limit = _finite("matrix", matrix, 2), positive("limit", limit)
        self.dim = len(self.matrix)
        self.diameter = 2 * math.sqrt(self.limit / least_eigenvalue("an ellipsoid's matrix", self.matrix))

    def contains(self, point: Floats) -> Any:
        return (point @ self.matrix * point).sum(axis=-1) <= self.limit * (1 + SLACK)

    def radius(self, start: Floats) -> float:
        return self.diameter / 2 + float(np.linalg.norm(start))


class Ball(Ellipsoid):
    """The points within `radius` of the origin.

    Args:
        radius: A positive length.
        dim: The number of coordinates.

    >>> print(Ball(1, dim=2).contains(np.array([0.6, 0.8])))
    True
    """

    convex = True

    def __init__(self, radius: float, dim: int) -> None:
        self.limit, self.dim = positive("radius", radius) ** 2, whole("dim", dim, 1)
        self.diameter = 2.0 * radius

    def contains(self, point: Floats) -> Any:
        return np.square(point).sum(axis=-1) <= self.limit * (1 + SLACK)


class Box(_Vectorised):
    """The points with low ≤ x ≤ high in every coordinate.

    Args:
        low: The least value of each coordinate, or one for all. It may be −∞.
        high: The greatest, likewise.

    >>> Box([0, 0], [3, 4]).diameter
    5.0
    """

    convex = True

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        try:
            self.low, self.high = np.array(np.broadcast_arrays(*np.atleast_1d(low, high)), dtype=float)
        except (TypeError, ValueError):
            self.low = self.high = np.array(np.nan)
        if self.low.ndim != 1 or not (self.low <= self.high).all():
            raise InputError("a box needs a low and a high for each coordinate, with low ≤ high")
        self.dim, self.diameter = len(self.low), float(np.linalg.norm(self.high - self.low))

    def contains(self, point: Floats) -> Any:
        width = self.high - self.low
        slack = SLACK * np.where(width < math.inf, width, np.abs(point).max(axis=-1, keepdims=True))
        return ((self.low - slack <= point) & (point <= self.high + slack)).all(axis=-1)

    def radius(self, start: Floats) -> float:
        return float(np.linalg.norm(np.maximum(self.high - start, start - self.low)))


class Polytope(_Vectorised):
    """The points with A·x ≤ b.

    Args:
        A: A row for each face, and a column for each coordinate.
        b: A number for each face.

    >>> triangle = Polytope([[1, 1], [-1, 0], [0, -1]], [1, 0, 0])
    >>> print(triangle.contains(np.array([0.5, 0.6])))
    False
    """

    convex = True

    def __init__(self, A: ArrayLike, b: ArrayLike) -> None:
        self.A, self.b = _finite("A", A, 2), _finite("b", b, 1)
        if len(self.A) != len(self.b):
            raise InputError(f"a polytope needs one b for each row of A, not {len(self.b)} for {len(self.A)}")
        self.dim = self.A.shape[1]

    def contains(self, point: Floats) -> Any:
        size = np.abs(point).max(axis=-1, keepdims=True) * np.abs(self.A).sum(axis=1) + np.abs(self.b).max()
        return (point @ self.A.T <= self.b + SLACK * size).all(axis=-1)


class Intersection(Region):
    """The points in both regions: `a & b`."""

    def __init__(self, first: Region, second: Region) -> None:
        if first.dim and second.dim and first.dim != second.dim:
            raise InputError(f"regions of {first.dim} and {second.dim} dimensions cannot be intersected")
        self.parts, self.convex = (first, second), first.convex and second.convex
        self.dim, self.diameter = first.dim or second.dim, min(first.diameter, second.diameter)

    def contains(self, point: Floats) -> Any:
        return all(part.contains(point) for part in self.parts)

    def contains_each(self, points: Floats) -> Any:
        return self.parts[0].contains_each(points) & self.parts[1].contains_each(points)

    def radius(self, start: Floats) -> float:
        return min(part.radius(start) for part in self.parts)


def least_eigenvalue(name: str, matrix: Floats) -> float:
    """Return it, or refuse a matrix whose ellipsoid would be unbounded."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    if matrix.shape != matrix.T.shape or (np.abs(matrix - matrix.T) > 1e-6 * np.outer(scale, scale)).any():
        raise InputError(f"{name} must be square and symmetric")
    if (np.diag(matrix) <= 0).any() or np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] < 1e-12:
        raise InputError(
            f"{name} is not positive definite, so some direction has no limit: "
            "look for a variance of zero, or for columns that repeat each other"
        )
    # By the inverse, whose largest eigenvalue stays accurate when the scales differ widely.
    return float(1 / np.linalg.eigvalsh(np.linalg.inv(matrix))[-1])


def _finite(name: str, values: ArrayLike, axes: int) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != axes or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must be a {'vector' if axes == 1 else 'matrix'} of finite numbers")
    return array
