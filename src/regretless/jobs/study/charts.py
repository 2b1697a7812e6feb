"""The charts of `study`: a panel for each setting."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless.output import drawing
from regretless.output.axes import in_panel, label, panels
from regretless.output.drawing import GREY, PALETTE, RED, Figure, Trace
from regretless.output.report import Chart, find_pair

if TYPE_CHECKING:
    from regretless.jobs.study.result import StudyResult

_MOST_PANELS, _MOST_DOTS, _BINS = 12, 2000, 40


def trial_charts(result: "StudyResult", settings: Sequence[str]) -> dict[str, Chart]:
    shown = settings[:_MOST_PANELS]
    cut = f" The first {len(shown)} of {len(settings):,} settings are drawn." * (len(shown) < len(settings))
    charts = {}
    if len(result.followers) > 1:
        caption = "Each mark is a trial. Above the diagonal, the follower on the left axis won."
        if result.figures["pnl"].shape[1] > _MOST_DOTS:
            caption += f" The first {_MOST_DOTS:,} are drawn, and the most extreme of the rest."
        charts["wins"] = Chart("Trial by trial", caption + cut, partial(_wins, result, shown))
    caption = "How far each follower fell short of each window's best strategy, known only in hindsight."
    charts["regret"] = Chart("The distribution of regret", caption + cut, partial(_regrets, result, shown))
    return charts


def _wins(result: "StudyResult", settings: Sequence[str], pair: Sequence[str] | None = None) -> Figure:
    a, b = (0, 1) if pair is None else find_pair("follower", pair, result.followers)
    traces = []
    for panel in range(len(settings)):
        y, x = result.figures["pnl"][panel, :, a], result.figures["pnl"][panel, :, b]
        drawn, wide = np.arange(len(x)) < _MOST_DOTS, result.wins_by_25(panel, a, b)
        for values in (x, y, y - x):
            drawn[[values.argmin(), values.argmax()]] = True
        ends = [min(x.min(), y.min()), max(x.max(), y.max())]
        marks = [
            _dots(x, y, drawn & ~wide, "within 25%", color=PALETTE[0], opacity=0.5),
            _dots(
                x,
                y,
                drawn & wide,
                "won by over 25%",
                color=RED,
                symbol="x-thin",
                line={"color": RED, "width": 1},
            ),
            drawing.curve(ends, ends, "tie", GREY, width=1),
        ]
        traces += _sharing_a_legend(marks, panel)
    x_title, y_title = (f"P&amp;L of {label(result.followers[i])}" for i in (b, a))
    return _grid(traces, settings, x_title, y_title)


def _dots(x: Any, y: Any, chosen: Any, name: str, **marker: Any) -> Trace:
    # Plotly leaves an empty trace out of the legend, which every panel shares.
    x, y = np.append(x[chosen], np.nan), np.append(y[chosen], np.nan)
    return drawing.curve(x, y, name, GREY) | {"mode": "markers", "marker": {"size": 5} | marker}


def _regrets(result: "StudyResult", settings: Sequence[str]) -> Figure:
    traces = []
    for panel, regrets in enumerate(result.figures["regret"][: len(settings)]):
        margin = 1e-9 * (np.abs(regrets).max() or 1)  # So that equal regrets have a bin.
        edges, marks = np.linspace(regrets.min() - margin, regrets.max() + margin, _BINS + 1), []
        for name, values, colour in zip(result.followers, regrets.T, PALETTE, strict=False):
            shares = 100 * np.histogram(values, edges)[0] / len(values)
            marks.append(
                drawing.steps(edges, shares, name, colour)
                | {"fill": "tozeroy", "fillcolor": drawing.tint(colour)}
            )
        traces += _sharing_a_legend(marks, panel)
    return _grid(traces, settings, "Regret", "Trials, in %")


def _sharing_a_legend(marks: Sequence[Trace], panel: int) -> list[Trace]:
    return [in_panel(mark, panel) | {"legendgroup": mark["name"], "showlegend": panel == 0} for mark in marks]


def _grid(traces: Sequence[Trace], settings: Sequence[str], x: str, y: str) -> Figure:
    figure = drawing.figure(traces, **panels(settings, x, y, shared=False))
    figure["layout"]["legend"]["y"] += 28 / figure["layout"]["height"]  # Clear of the panels' headings.
    return figure
