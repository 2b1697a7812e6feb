import functools
import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import regretless as rl

SMALL = [graph for graph in nx.graph_atlas_g()[1:209] if nx.is_connected(graph)]  # All, up to six vertices.
RANDOM = [nx.gnp_random_graph(11, 0.6, seed) for seed in range(30)]


def near(graph, vertex):
    return {vertex, *graph[vertex]}


def dismantles(graph):
    graph = graph.copy()
    while corners := [v for v, w in itertools.permutations(graph, 2) if near(graph, v) <= near(graph, w)]:
        graph.remove_node(corners[0])
    return len(graph) == 1


def slowest_capture(graph):
    """Grow the set of pairs that are won within so many moves, straight from the rules."""
    pairs = set(itertools.product(graph, repeat=2))
    won, moves = {(p, e) for p, e in pairs if e in near(graph, p)}, 1
    while won != pairs:
        more = {
            (p, e)
            for p, e in pairs
            if any(all((q, f) in won for f in near(graph, e)) for q in near(graph, p))
        }
        if more <= won:
            return None
        won, moves = won | more, moves + 1
    return moves


def test_one_pursuer_wins_exactly_on_dismantlable_graphs_and_in_the_least_time():
    times = [rl.Graph(graph).capture_time for graph in SMALL + RANDOM]
    assert times == [slowest_capture(graph) for graph in SMALL + RANDOM]
    assert [time is not None for time in times] == [dismantles(graph) for graph in SMALL + RANDOM]


def test_no_flight_outlasts_the_capture_time_and_one_takes_all_of_it():
    kings = nx.strong_product(nx.path_graph(5), nx.path_graph(4))
    for edges in filter(dismantles, [*SMALL, *RANDOM, kings]):
        graph = rl.Graph(edges)

        @functools.cache
        def moves(pursuer, evader, graph=graph, edges=edges):
            landing = graph.pursue(pursuer, evader)
            assert landing in near(edges, pursuer)
            return 1 if landing == evader else 1 + max(moves(landing, to) for to in near(edges, evader))

        assert max(itertools.starmap(moves, itertools.product(edges, repeat=2))) == graph.capture_time


def test_a_thousand_vertices():
    assert rl.Graph(nx.path_graph(1000)).capture_time == 999
    assert rl.Graph(nx.grid_2d_graph(32, 32)).capture_time is None


@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1), (1, 0), (1, 1), (1, 2)],
        np.array([[0, 1], [1, 2]]),
        pd.DataFrame({"from": [0, 1], "to": [1, 2]}),
        nx.path_graph(3).edges,
        nx.MultiGraph([(0, 1), (0, 1), (1, 2)]),
    ],
)
def test_edges_come_in_many_forms(edges):
    graph = rl.Graph(edges)
    assert (graph.vertices, len(graph.links), graph.neighbours(0)) == ([0, 1, 2], 2, [0, 1])


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([], "at least one edge"),
        ([(0, 1, 2.5)], "no weight"),
        (["ab"], "pair of vertices"),
        ({(0, 0): [(0, 1)]}, "not dict"),
        ([({}, 1)], "hashable"),
        ([(0, np.nan)], "lacks a vertex"),
        (nx.DiGraph([(0, 1)]), "directed"),
        (((i, i + 1) for i in itertools.count()), "at most 5,000 vertices"),
        (itertools.combinations(range(4000), 2), "vertices × edges"),
    ],
)
def test_other_edges_are_refused(edges, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Graph(edges)
