"""Where the book and the experts went: along a line, in a plane or on a graph."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from regretless.algorithms.graphs import Graph
from regretless.algorithms.regions import Region
from regretless.algorithms.spaces import Space
from regretless.core.state import Floats
from regretless.jobs.play.figures import PlayFigures
from regretless.output import drawing, pursuit
from regretless.output.axes import in_panel, label, panels
from regretless.output.drawing import FAINT, INK, PALETTE, Figure
from regretless.output.report import percent
from regretless.output.thinning import extremes

MOST_EDGES, MOST_NAMED = 10_000, 30
PIVOTS, SWEEPS = 200, 80  # Of a graph's layout.
CELLS = 100  # Across the grid that a space's walls are looked for on.


def along_a_line(game: PlayFigures, shown: Mapping[str, str], names: Mapping[str, str]) -> Figure:
    states = game.pnl.copy()
    states[:] = np.column_stack([game.positions, game.paths[:, :, 0]])
    return pursuit.pnl(states, shown, names, "State")


def in_plane(game: PlayFigures, walks: Mapping[str, Floats]) -> Figure:
    thinned = []
    for name, path in walks.items():
        moved = np.flatnonzero(np.diff(path, axis=0, prepend=np.nan).any(axis=1))
        rows = moved[extremes(path[moved, 0], path[moved, 1], stretches=500)]
        thinned.append((name, rows, path[rows, :2]))
    edge = None
    if game.paths.shape[2] == 2:
        edge = (
            _walls(game.region, game.paths)
            if isinstance(game.region, Space)
            else _edge(game.region, game.paths)
        )
    return pursuit.paths(game.pnl.index, thinned, "coordinate 0", "coordinate 1", edge)


def _edge(region: Region, paths: Floats) -> Floats:
    """Find the edge by bisection along rays from within. It is NaN where it lies far from every path."""
    centre, rays = paths.mean(axis=(0, 1)), 5 * np.ptp(paths, axis=(0, 1)).max() * pursuit.circle()
    inside = np.zeros((len(rays), 1))
    for step in 0.5 ** np.arange(1, 16):
        inside += step * region.contains_each(centre + (inside + step) * rays)[:, None]
    return np.where(inside < 0.999, centre + inside * rays, np.nan)


def _walls(space: Space, paths: Floats) -> Floats:
    """Return the sides between a grid's cells that are inside and those that are not, around the paths."""
    low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
    cell = 2 * (high - low).max() / CELLS
    grid = (low + high) / 2 + cell * (np.moveaxis(np.indices((CELLS, CELLS)), 0, -1) - CELLS / 2)
    inside = np.apply_along_axis(lambda point: bool(space.contains(point)), 2, grid)
    sides = []
    for axis, across in enumerate(np.eye(2) * cell / 2):
        middles = grid[np.diff(inside, axis=axis).nonzero()] + across
        sides.append(np.stack([middles - across[::-1], middles + across[::-1], middles * np.nan], axis=1))
    return np.concatenate(sides).reshape(-1, 2)


def on_graph(graph: Graph, walks: Mapping[str, Any]) -> Figure:
    """Draw the graph once for each walk, with each vertex as large as the walk's share of time there."""
    places, size = _layout(graph), len(graph.vertices)
    links = np.random.default_rng(0).permutation(graph.links)[:MOST_EDGES]
    lines = np.column_stack([places[links], np.full(len(links), complex(np.nan, np.nan))]).ravel()
    names, traces = [label(vertex) for vertex in graph.vertices], []
    for panel, (walker, walk) in enumerate(walks.items()):
        shares = np.bincount([graph.number(vertex) for vertex in walk], minlength=size) / len(walk)
        edges = drawing.curve(lines.real, lines.imag, "edges", FAINT, width=1) | {"hoverinfo": "skip"}
        sizes = np.where(shares > 0, 4 + 14 * np.sqrt(shares / shares.max()), 3 if size < 500 else 1)
        colour = PALETTE[0] if panel else INK
        dots = {
            "mode": "markers+text" if size <= MOST_NAMED else "markers",
            "marker": {
                "size": sizes,
                "color": [colour if share else FAINT for share in shares],
                "line": {"width": 0},
            },
            "text": names,
            "textposition": "top center",
            "cliponaxis": False,
            "hovertext": [f"{name}: {percent(share)}" for name, share in zip(names, shares, strict=True)],
            "hoverinfo": "text",
        }
        vertices = drawing.curve(places.real, places.imag, walker, colour) | dots
        traces += [in_panel(edges, panel), in_panel(vertices, panel)]
    layout = panels(list(walks), "", "")
    hidden = {key: axis | {"visible": False} for key, axis in layout.items() if "axis" in key}
    return drawing.figure(traces, **layout | hidden, showlegend=False)


def _layout(graph: Graph) -> Any:
    """Return a place in the complex plane for each vertex. Pairs of numbers stand where they say."""
    if all(isinstance(v, tuple) and [isinstance(x, Real) for x in v] == [True] * 2 for v in graph.vertices):
        return np.array([complex(*vertex) for vertex in graph.vertices])
    # Scaling by the distances to some pivots gives a first guess, and lowering the stress then improves it.
    size, rng = len(graph.vertices), np.random.default_rng(0)
    pivots = rng.permutation(size)[:PIVOTS]
    far = np.column_stack([graph.distances(pivot) for pivot in pivots]).astype(float)
    far[np.isinf(far)] = far[np.isfinite(far)].max() + 1
    squares = far**2 - (far**2).mean(axis=0)
    axes = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)[0]
    places = (axes[:, 0] + 1j * axes[:, min(1, size - 1)]) * far.max() * np.sqrt(size) / 4
    places += rng.normal(0, 0.1, (size, 2)) @ [1, 1j]
    links = rng.permutation(graph.links)[:MOST_EDGES]
    own = np.concatenate([np.repeat(np.arange(size), len(pivots)), *links.T])
    other = np.concatenate([np.tile(pivots, size), *links.T[::-1]])
    wanted = np.concatenate([far.ravel(), np.ones(2 * len(links))])
    weights = 1 / np.maximum(wanted, 1) ** 2
    for _ in range(SWEEPS):
        apart = places[own] - places[other]
        pulls = weights * (places[other] + wanted * apart / np.maximum(np.abs(apart), 1e-9))
        places = (np.bincount(own, pulls.real) + 1j * np.bincount(own, pulls.imag)) / np.bincount(
            own, weights
        )
    return places
