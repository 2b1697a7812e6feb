"""The report of `follow`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless.core.state import Floats
from regretless.output import drawing, pursuit
from regretless.output.axes import axis
from regretless.output.drawing import PALETTE, Figure
from regretless.output.report import (
    NO_PROMISE,
    Chart,
    Report,
    Table,
    amount,
    count,
    find_pair,
    foresight,
    gaps,
    percent,
    span,
)
from regretless.output.thinning import extremes, means

if TYPE_CHECKING:
    from regretless.jobs.follow.result import FollowResult

_CATCHING_UP = (
    "Catching up, the pursuit cost, is what the chosen leaders or weights would have made, less what the book made. "
    "It is negative when lagging behind them paid."
)
_MOST_DOTS = 2000  # In a panel. Each is an element of the page.


def follow_report(result: "FollowResult") -> Report:
    summary, assets = result.summary(), result.positions.columns
    totals = summary["strategies"]
    names = {name: f"{name} (sees the future)" if name in summary["sees_future"] else name for name in totals}
    shown = drawing.colours(totals, list(totals.values()))
    charts = {
        "pnl": Chart(
            "P&L against each strategy",
            "Net of costs. The strategies keep the same limits as the book, and pay the same costs.",
            partial(pursuit.pnl, result.pnl, shown, names, "Cumulative P&L"),
        ),
        "leaders": Chart(
            "Who led when", pursuit.leaders_caption(summary), partial(_leaders, result, shown, names)
        ),
        "risk": Chart(
            "Risk against its limit", _risk_caption(result, summary), partial(_use, result, "risk")
        ),
        "trades": Chart(
            "Trade size against its limit",
            "Each row's trade, as a share of the tightest trade limit.",
            partial(_use, result, "trade"),
        ),
        "paths": Chart("Paths through the risk limit", _paths_caption(result), partial(_paths, result, names))
        if len(assets) > 1
        else Chart("The book's position", "", partial(_position, result)),
    }
    return Report(
        title=f"Following {count(len(totals), 'strategy')} in {count(len(assets), 'asset')} "
        f"by {summary['follower']}: {span(result.pnl.index)}",
        verdict=pursuit.verdict(summary, "The book", names[summary["best"]]),
        warnings=foresight(summary["sees_future"]),
        headlines={"P&L": amount(summary["pnl"]), **_costs(summary), **pursuit.regret_headlines(summary)},
        tables=[_strategies(result, summary, names)],
        charts=charts,
        notes=[*gaps(summary["missing"]), *result.notes, _CATCHING_UP, NO_PROMISE],
    )


def _costs(summary: Mapping[str, Any]) -> dict[str, str]:
    paid = ["fees", *(cost for cost in ("impact", "borrow") if summary[cost])]
    return {cost.title(): amount(summary[cost]) for cost in paid}


def _strategies(result: "FollowResult", summary: Mapping[str, Any], names: Mapping[str, str]) -> Table:
    totals, traded = summary["strategies"], max(1, summary["traded_rows"])
    led = result.activity["leader"].iloc[-traded:].value_counts(normalize=True)
    rows = [
        [
            names[name],
            amount(totals[name]),
            amount(summary["unlimited_strategies"].get(name)),
            percent(summary["rows_limited"][name] / traded),
            percent(led[name]),
        ]
        for name in sorted(totals, key=lambda name: -totals[name])
    ]
    return Table(
        "Strategies", ["Strategy", "P&L", "With no limits", "Rows held back by a limit", "Rows led"], rows
    )


def _leaders(result: "FollowResult", shown: Mapping[str, str], names: Mapping[str, str]) -> Figure:
    activity = result.activity
    leader = activity["leader"].cat.codes.to_numpy().copy()
    leader[: len(leader) - result.summary()["traded_rows"]] = -1  # Nobody leads during the warm-up.
    return pursuit.leaders(activity.index, leader, activity["chasing"].to_numpy(), shown, names)


def _risk_caption(result: "FollowResult", summary: Mapping[str, Any]) -> str:
    caption = f"The standard deviation of the next row's P&L. Its limit is {amount(result.terms.max_vol)}."
    if over := summary["rows_over_limit"]:
        caption += (
            f" On {count(over, 'row')} the book was outside a limit, and went back as fast as it could."
        )
    return caption


def _use(result: "FollowResult", limit: str) -> Figure:
    index, used = result.activity.index, result.activity[f"{limit}_used"].to_numpy()
    traces = [drawing.line(index, used, "book", PALETTE[4], width=1), drawing.level(index, 1, "limit")]
    if len(average := means(used)) < len(used):
        traces.append(drawing.curve(drawing.stretch_edges(index)[:-1], average, "average", PALETTE[0]))
    y = axis("Of the limit", tickformat="~%", hoverformat=".1%", rangemode="tozero")
    return drawing.over_time(index, traces, y, height=240)


def _risk_held(result: "FollowResult") -> Floats:
    sample = result.positions.to_numpy()[result.trail.rows]
    return np.abs(sample).mean(axis=0) * np.sqrt(np.diag(result.covariance))


def _position(result: "FollowResult") -> Figure:
    held = drawing.line(result.positions.index, result.positions.iloc[:, 0], "book", PALETTE[0])
    return drawing.over_time(result.positions.index, [held], axis("Shares"), height=320)


def _paths_caption(result: "FollowResult") -> str:
    caption = "Positions in shares, coloured by time, of the book and the best strategies."
    if result.positions.shape[1] > 2:
        caption += (
            " The ellipse is the limit's shadow on two assets, by default those the book risked most on."
        )
    if result.terms.risk != "fixed":
        caption += (
            " The limit moves with the market and is drawn for the last row, so earlier dots may be outside."
        )
    return caption


def _paths(result: "FollowResult", names: Mapping[str, str], pair: Sequence[Any] | None = None) -> Figure:
    assets, trail = result.positions.columns, result.trail
    chosen = (
        np.sort(np.argsort(-_risk_held(result), kind="stable")[:2])
        if pair is None
        else find_pair("asset", pair, list(assets))
    )
    book = result.positions.to_numpy()[:, chosen]
    every = -(-len(trail.rows) // _MOST_DOTS)
    sampled, held = trail.rows[::every], trail.positions[::every]
    rows = np.union1d(sampled, extremes(*book.T, stretches=100))
    labels = list(names.values())
    best = np.argsort(-result.pnl.to_numpy()[-1, 1:], kind="stable")[: pursuit.MOST_PANELS - 1]
    panels = [
        ("book", rows, book[rows]),
        *((labels[i], sampled, held[:, i, chosen]) for i in best),
    ]
    edge = ellipse(result.covariance, chosen, result.terms.max_vol)
    return pursuit.paths(result.positions.index, panels, assets[chosen[0]], assets[chosen[1]], edge)


def ellipse(covariance: Floats, pair: Any, max_vol: float) -> Floats | None:
    """Return the outline of the risk ellipsoid as seen along the other assets, if the pair's risk is known."""
    scale = np.sqrt(np.diag(covariance))
    if not scale[pair].all():
        return None
    scale = np.where(scale > 0, scale, 1.0)
    shadow = np.linalg.pinv(covariance / np.outer(scale, scale), hermitian=True)[np.ix_(pair, pair)]
    lengths, directions = np.linalg.eigh(shadow)
    return max_vol * (pursuit.circle() * np.sqrt(lengths.clip(0))) @ directions.T / scale[pair]
