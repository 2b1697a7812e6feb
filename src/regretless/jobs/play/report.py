"""The report of `play`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless.core.state import Floats
from regretless.output import drawing, pursuit
from regretless.output.drawing import Figure
from regretless.output.report import NO_PROMISE, Chart, Report, Table, amount, count, percent
from regretless.output.thinning import extremes

if TYPE_CHECKING:
    from regretless.jobs.play.result import PlayResult


def play_report(result: "PlayResult") -> Report:
    summary, (steps, experts, dim) = result.summary(), result.paths.shape
    totals = result.pnl.to_numpy()[-1, 1:]
    names = {key: f"expert {key}" for key in result.pnl.columns[1:]}
    shown, ranked = drawing.colours(names, totals), np.argsort(-totals, kind="stable")
    led = np.bincount(result.leaders[1:], minlength=experts) / (steps - 1)
    rows = [[f"expert {i}", amount(totals[i]), percent(led[i])] for i in ranked]
    where = "in the first two coordinates, " if dim > 2 else ""
    return Report(
        title=f"A game of {count(steps - 1, 'round')} with {count(experts, 'expert')} "
        f"in {count(dim, 'dimension')}, followed by {summary['follower']}",
        verdict=pursuit.verdict(summary, "The book", f"expert {summary['best']}"),
        headlines={"Payoff": amount(summary["pnl"])} | pursuit.regret_headlines(summary),
        tables=[Table("Experts", ["Expert", "Payoff", "Rounds led"], rows)],
        charts={
            "pnl": Chart(
                "Payoff against each expert",
                "",
                partial(pursuit.pnl, result.pnl, shown, names, "Total payoff"),
            ),
            "leaders": Chart(
                "Who led when",
                pursuit.leaders_caption(summary),
                partial(pursuit.leaders, result.pnl.index, result.leaders, result.chasing, shown, names),
            ),
            "paths": Chart(
                "Paths through the region",
                f"The states {where}of the book and the best experts.",
                partial(_paths, result, ranked) if dim > 1 else partial(_along_a_line, result, shown, names),
            ),
        },
        notes=[NO_PROMISE],
    )


def _along_a_line(result: "PlayResult", shown: Mapping[str, str], names: Mapping[str, str]) -> Figure:
    states = result.pnl.copy()
    states[:] = np.column_stack([result.positions, result.paths[:, :, 0]])
    return pursuit.pnl(states, shown, names, "State")


def _paths(result: "PlayResult", ranked: Any) -> Figure:
    best = {f"expert {i}": result.paths[:, i] for i in ranked[: pursuit.MOST_PANELS - 1]}
    panels = []
    for name, path in {"book": result.positions, **best}.items():
        rows = extremes(path[:, 0], path[:, 1], stretches=500)
        panels.append((name, rows, path[rows, :2]))
    edge = _edge(result.region, result.paths) if result.paths.shape[2] == 2 else None
    return pursuit.paths(result.pnl.index, panels, "coordinate 0", "coordinate 1", edge)


def _edge(region: Any, paths: Floats) -> Floats:
    """Find the edge by bisection along rays from within. It is NaN where it lies far from every path."""
    centre, rays = paths.mean(axis=(0, 1)), 5 * np.ptp(paths, axis=(0, 1)).max() * pursuit.circle()
    inside = np.zeros((len(rays), 1))
    for step in 0.5 ** np.arange(1, 16):
        inside += step * region.contains_each(centre + (inside + step) * rays)[:, None]
    return np.where(inside < 0.999, centre + inside * rays, np.nan)
