import itertools

import networkx as nx
import numpy as np
import pytest

import regretless as rl

KINGS = nx.strong_product(nx.path_graph(5), nx.path_graph(5))
ODD = nx.relabel_nodes(nx.path_graph(4), {0: "=a", 1: (1, "b"), 2: frozenset([2]), 3: 3.5})


def walks(graph, rounds, experts=3):
    rng, rows = np.random.default_rng(0), [[next(iter(graph))] * experts]
    for _ in range(rounds):
        choices = [[vertex, *graph[vertex]] for vertex in rows[-1]]
        rows.append([each[rng.integers(len(each))] for each in choices])
    return rows


def noise(graph, rounds):
    table = dict(zip(graph, np.random.default_rng(1).random((len(graph), rounds + 1)), strict=True))
    return lambda t, vertex, edge: table[vertex][t] - 0.1 * (edge[0] != edge[1])


@pytest.mark.parametrize("edges", [KINGS, ODD, nx.balanced_tree(2, 4), nx.cycle_graph(7)])
def test_the_follower_walks_the_edges_and_is_paid_for_its_own_walk(edges, tmp_path):
    graph, payoff = rl.Graph(edges), noise(edges, 400)
    result = rl.play(walks(edges, 400), payoff, graph, out=tmp_path)
    moves, summary = list(itertools.pairwise(result.positions)), result.summary()
    assert result.positions.shape == (401,)
    assert all(a == b or edges.has_edge(a, b) for a, b in moves)
    assert summary["pnl"] == pytest.approx(sum(payoff(t, move[1], move) for t, move in enumerate(moves, 1)))
    assert summary["switches"] > 0
    assert (summary["bound"] is None) == (graph.capture_time is None)
    assert summary["bound"] or result.chasing.any()
    assert not summary["bound"] or result.chasing.sum() < graph.capture_time * summary["switches"]
    assert len(result.plot("paths").data[1].x) == len(edges)


def test_vertices_that_numpy_spread_into_an_axis_are_the_same_vertices():
    paths, graph = walks(KINGS, 50), rl.Graph(KINGS)
    one, other = (rl.play(each, noise(KINGS, 50), graph) for each in (paths, np.array(paths)))
    assert one.positions.tolist() == other.positions.tolist()


def test_the_baseline_leader_walks_to_the_best_so_far():
    paths, graph = [[2, 2], [1, 3]] + [[0, 4]] * 4, rl.Graph(nx.path_graph(5))
    result = rl.play(paths, lambda t, vertex, edge: vertex, graph, follower="leader")
    assert result.positions.tolist() == [2, 1, 2, 3, 4, 4]
    assert result.summary()["bound"] is None


def test_where_the_evader_can_escape_the_text_says_so():
    for edges, why in [
        (nx.cycle_graph(4), "cannot always catch"),
        (nx.Graph([(0, 1), (2, 3)]), "2 separate pieces"),
    ]:
        assert why in repr(rl.play(walks(edges, 9), noise(edges, 9), rl.Graph(edges)))


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ([[0, 0], [1, 2]], {}, "expert 1 moves from 0 to 2 at step 1"),
        ([[0, 0], [1, 7]], {}, r"paths\[1\]\[1\] is 7, which is not a vertex"),
        ([[0, 1], [1, 1]], {}, "expert 1 does not start"),
        ([[0, 0], [1]], {}, "shape"),
        ([0, 1], {}, "shape"),
        ([[0], [1]], {"max_step": 1}, "no max_step"),
        ([[0], [1]], {"follower": "blend"}, "mixtures"),
        ([[0], [1]], {"follower": "cfll"}, "on a graph"),
        ([[0], [1]], {"follower": rl.PEWR(pursuit=lambda *_: 9)}, "returned 9"),
    ],
)
def test_bad_input_is_named(paths, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.play(paths, lambda *_: 0, rl.Graph([(0, 1), (1, 2)]), **options)
