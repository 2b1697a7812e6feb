"""The report of `play`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from regretless.algorithms.graphs import Graph
from regretless.jobs.play import pictures
from regretless.jobs.play.figures import PlayFigures
from regretless.output import drawing, pursuit
from regretless.output.report import NO_PROMISE, Chart, Report, Table, amount, count, percent


def play_report(game: PlayFigures) -> Report:
    summary, experts, totals = game.summary(), game.paths.shape[1], game.pnl.to_numpy()[-1, 1:]
    names = {key: f"expert {key}" for key in game.pnl.columns[1:]}
    shown, ranked = drawing.colours(names, totals), np.argsort(-totals, kind="stable")
    led = np.bincount(game.leaders[1:], minlength=experts) / max(1, game.rounds)
    rows = [[f"expert {i}", amount(totals[i]), percent(led[i])] for i in ranked]
    if summary["bound"] is not None and summary["bound"] >= game.worst_regret:
        basis = "the one that is proved is above all that a follower could lose in so few rounds"
        summary |= {"bound": None, "bound_holds": None, "bound_basis": basis}
    best = {f"expert {i}": game.paths[:, i] for i in ranked[: pursuit.MOST_PANELS - 1]}
    where, paths = _paths(game, {"book": game.positions, **best}, shown, names)
    return Report(
        title=f"A game of {count(game.rounds, 'round')} with {count(experts, 'expert')} {where}, "
        f"followed by {summary['follower']}",
        verdict=f"{pursuit.verdict(summary, 'The book', 'expert ' + summary['best'])} {_bound(summary)}",
        headlines={"Payoff": amount(summary["pnl"])} | pursuit.regret_headlines(summary),
        tables=[Table("Experts", ["Expert", "Payoff", "Rounds led"], rows)],
        charts={
            "pnl": Chart(
                "Payoff against each expert", "", partial(pursuit.pnl, game.pnl, shown, names, "Total payoff")
            ),
            "leaders": Chart(
                "Who led when",
                pursuit.leaders_caption(summary),
                partial(pursuit.leaders, game.pnl.index, game.leaders, game.chasing, shown, names),
            ),
            "paths": paths,
        },
        notes=[NO_PROMISE],
    )


def _bound(summary: Mapping[str, Any]) -> str:
    if summary["bound"] is None:
        return f"There is no bound to show: {summary['bound_basis']}."
    holds = summary["bound_holds"].replace("every", "on every")
    bound = f"Its bound, {holds}, is {amount(summary['bound'])}."
    return f"{bound} That assumes {summary['bound_assumes']}." if summary["bound_assumes"] else bound


def _paths(
    game: PlayFigures, walks: Mapping[str, Any], shown: Mapping[str, str], names: Mapping[str, str]
) -> tuple[str, Chart]:
    """Return the words for where the game was played, and the picture of it."""
    if isinstance(graph := game.region, Graph):
        size = len(graph.vertices)
        caption = "The larger a vertex, the more rounds the book or the expert spent there."
        if len(graph.links) > pictures.MOST_EDGES:
            caption += f" {pictures.MOST_EDGES:,} of the {len(graph.links):,} edges are drawn."
        chart = Chart("Time spent on the graph", caption, partial(pictures.on_graph, graph, walks))
        return f"on a graph of {size:,} {'vertex' if size == 1 else 'vertices'}", chart
    dim = game.paths.shape[2]
    caption = (
        f"The states {'in the first two coordinates, ' if dim > 2 else ''}of the book and the best experts."
    )
    draw = (
        partial(pictures.in_plane, game, walks)
        if dim > 1
        else partial(pictures.along_a_line, game, shown, names)
    )
    return f"in {count(dim, 'dimension')}", Chart("Paths through the region", caption, draw)
