"""Graphs as places for pursuit."""

import math
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from regretless.algorithms.capture import solve
from regretless.algorithms.spaces import Space
from regretless.core.errors import InputError

MOST_VERTICES = 5_000  # The induction keeps 9 bytes for each pair of them.
MOST_WORK = 10**9  # Vertices × edges.


class Graph(Space):
    """A graph for `rl.play` and `rl.Game`. A state is a vertex, and a move stays or crosses one edge.

    `pewr` chases its leader by the quickest capture, and has its bound, if one pursuer can always catch an
    evader. That is so exactly when the graph can be taken apart by removing, one at a time, a vertex whose
    neighbourhood lies within another's. Trees qualify, and a cycle of four or more does not. On other graphs
    it pursues by shortest paths.

    Args:
        edges: Pairs of vertices, or an undirected networkx graph. A vertex is any hashable value. Every edge
            goes both ways and takes one move. There may be 5,000 vertices, and vertices × edges may be 10⁹.

    >>> Graph([("a", "b"), ("b", "c"), ("c", "d")]).capture_time
    3
    >>> print(Graph([(0, 1), (1, 2), (2, 3), (3, 0)]).capture_time)
    None

    Reference: Nowakowski and Winkler, "Vertex-to-vertex pursuit in a graph" (1983).
    """

    def __init__(self, edges: Iterable[Any]) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._distances: dict[int, Any] = {}
        if hasattr(edges, "nodes") and hasattr(edges, "edges"):
            edges = self._from_networkx(edges)
        pairs = set()
        for a, b in _pairs(edges):
            i, j = self._add(a), self._add(b)
            if i != j:
                pairs.add((i, j) if i < j else (j, i))
            if len(self._numbers) * len(pairs) > MOST_WORK:
                raise InputError(f"the graph is too large: vertices × edges may be at most {MOST_WORK:,}")
        if not self._numbers:
            raise InputError("a graph needs at least one edge")
        self.vertices: list[Any] = list(self._numbers)
        self.links = np.array(list(pairs), np.int32).reshape(-1, 2)  # Each edge, as places among `vertices`.
        stays = np.arange(len(self.vertices), dtype=np.int32)
        ends = np.concatenate([*self.links.T, stays]), np.concatenate([*self.links.T[::-1], stays])
        self._moves = csr_array((np.ones(len(ends[0])), ends))

    def __repr__(self) -> str:
        return f"<Graph of {len(self.vertices):,} vertices and {len(self.links):,} edges>"

    def _from_networkx(self, graph: Any) -> Iterable[Any]:
        if graph.is_directed():
            raise InputError("the graph is directed, and moves go both ways: give graph.to_undirected()")
        for vertex in graph.nodes:
            self._add(vertex)
        return graph.edges()

    def _add(self, vertex: Any) -> int:
        vertex = _hashable(vertex)
        try:
            number = self._numbers.setdefault(vertex, len(self._numbers))
        except TypeError:
            raise InputError(
                f"a vertex must be hashable, as numbers, texts and tuples are: {vertex!r}"
            ) from None
        if vertex is None or (isinstance(vertex, float) and math.isnan(vertex)):
            raise InputError(f"an edge lacks a vertex: it has {vertex}")
        if number >= MOST_VERTICES:
            raise InputError(f"the graph is too large: it may have at most {MOST_VERTICES:,} vertices")
        return number

    def number(self, vertex: Any) -> int:
        """Return a vertex's place among `vertices`, or −1 if it is none of them."""
        try:
            return self._numbers.get(_hashable(vertex), -1)
        except TypeError:
            return -1

    def contains(self, point: Any) -> bool:
        return self.number(point) >= 0

    def neighbours(self, vertex: Any) -> list[Any]:
        """Return the vertices that one move can reach, this one included."""
        return [self.vertices[i] for i in self._near(self._known(vertex))]

    def joins(self, a: Any, b: Any) -> bool:
        """Say whether one move can go from a to b."""
        return self._known(b) in self._near(self._known(a))

    def distance(self, a: Any, b: Any) -> float:
        """Return the fewest moves from a to b, which is infinite if there is no way."""
        return float(self.distances(self._known(b))[self._known(a)])

    def distances(self, number: int) -> Any:
        """Return every vertex's distance from the one at this place among `vertices`."""
        if number not in self._distances:
            self._distances[number] = csgraph.dijkstra(self._moves, indices=number).astype(np.float32)
        return self._distances[number]

    def toward(self, a: Any, b: Any, length: float = 1) -> Any:
        """Return the vertex that is `length` moves along a shortest path from a to b."""
        at, left = self._known(a), self.distances(self._known(b))
        for _ in range(int(length)):
            at = self._near(at)[left[self._near(at)].argmin()] if left[at] < math.inf else at
        return self.vertices[at]

    @cached_property
    def pieces(self) -> int:
        """The number of connected components."""
        return int(csgraph.connected_components(self._moves)[0])

    @property
    def capture_time(self) -> int | None:
        """The most moves that a pursuer needs from any start, moving first. None if an evader can escape."""
        return self._solution[1]

    def pursue(self, pursuer: Any, evader: Any) -> Any:
        """Return the move that captures soonest against any flight, or else the next on a shortest path."""
        worth, capture_time = self._solution
        if capture_time is None:
            return self.toward(pursuer, evader)
        near, target = self._near(self._known(pursuer)), self._known(evader)
        return self.vertices[near[np.lexsort((self.distances(target)[near], worth[target, near]))[0]]]

    @cached_property
    def _solution(self) -> tuple[Any, int | None]:
        return solve(self._moves.indptr, self._moves.indices)

    def _near(self, number: int) -> Any:
        return self._moves.indices[self._moves.indptr[number] : self._moves.indptr[number + 1]]

    def _known(self, vertex: Any) -> int:
        if (number := self.number(vertex)) < 0:
            raise InputError(f"{vertex!r} is not a vertex of the graph")
        return number


def _pairs(edges: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(edges, str | dict) or not isinstance(edges, Iterable):
        raise InputError(f"edges must be pairs of vertices or a networkx graph, not {type(edges).__name__}")
    for edge in edges.itertuples(index=False) if hasattr(edges, "itertuples") else edges:
        try:
            a, b = tuple([edge] if isinstance(edge, str) else edge)
        except (TypeError, ValueError):
            raise InputError(f"an edge must be a pair of vertices, with no weight, not {edge!r}") from None
        yield a, b


def _hashable(vertex: Any) -> Any:
    """Undo what NumPy and JSON do to a vertex: a tuple comes back from them as an array or a list."""
    if isinstance(vertex, np.ndarray | np.number | np.str_):
        vertex = vertex.tolist()
    return tuple(map(_hashable, vertex)) if isinstance(vertex, list) else vertex
