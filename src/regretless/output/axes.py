"""Where marks go, and the words around them: labels, axes and grids of panels."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretless.core.state import Floats

_LONGEST_LABEL = 60  # One that is cut short keeps its end, where "(sees the future)" goes.


def label(name: object) -> str:
    """Return a name as plotly must be given it, since it reads tags, entities and $TeX$ in any text."""
    text = str(name)
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL - 21]}…{text[-20:]}"
    return _escape(text)


def paragraph(text: str) -> str:
    return "<br>".join(map(_escape, textwrap.wrap(text, 110)))


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 12}, **options}


def time_axis(index: pd.Index) -> dict[str, Any]:
    if not isinstance(index, pd.DatetimeIndex):
        return axis("Step" if index.name == "step" else "Row")
    return axis("Trading time", **ticks(index, 7)) if _mostly_closed(index) else {"type": "date"}


def times(index: pd.Index, rows: Any) -> Floats:
    """Return where rows stand on the time axis: milliseconds on the local clock, or else a number."""
    if isinstance(index, pd.DatetimeIndex) and not _mostly_closed(index):
        return index[rows].tz_localize(None).as_unit("us").asi8 / 1e3
    return np.asarray(index[rows] if index.dtype.kind in "iuf" else rows, dtype=float)


def _mostly_closed(index: pd.DatetimeIndex) -> bool:
    """Say whether nights and weekends would take up most of a calendar axis, as with a stock's minute bars."""
    clock = index.asi8
    return len(clock) > 2 and np.median(np.diff(clock[:200])) * len(clock) < 0.5 * (clock[-1] - clock[0])


def ticks(index: pd.Index, count: int) -> dict[str, Any]:
    """Mark a scale of row numbers with their times."""
    rows = np.unique(np.linspace(0, len(index) - 1, count).astype(int))
    if not isinstance(index, pd.DatetimeIndex):
        return {"tickvals": rows, "ticktext": [f"{row:,}" for row in rows]}
    pattern = "%Y-%m-%d" if (index[-1] - index[0]).days > 2 * count else "%b %d %H:%M"
    return {"tickvals": rows, "ticktext": list(index[rows].strftime(pattern))}


def panels(titles: Sequence[str], x: str, y: str, shared: bool = True) -> dict[str, Any]:
    """Return the layout of a grid of small charts. If `shared`, they have the same scales and zoom together."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = -(-len(titles) // columns)
    grid = {
        "rows": rows,
        "columns": columns,
        "pattern": "independent",
        "xgap": 0.1 if shared else 0.18,
        "ygap": 0.24,
    }
    layout: dict[str, Any] = {"grid": grid, "height": 80 + 290 * rows, "annotations": []}
    for panel, title in enumerate(titles):
        number, left, bottom = _axis_number(panel), panel % columns == 0, panel + columns >= len(titles)
        across, up = axis(x if bottom else ""), axis(y if left else "", showticklabels=left or not shared)
        if shared and panel:
            across["matches"], up["matches"] = "x", "y"
        heading = {"text": label(title), "showarrow": False, "x": 0.5, "y": 1, "yanchor": "bottom"}
        layout["annotations"].append(heading | {"xref": f"x{number} domain", "yref": f"y{number} domain"})
        layout |= {f"xaxis{number}": across, f"yaxis{number}": up}
    return layout


def in_panel(trace: dict[str, Any], panel: int) -> dict[str, Any]:
    return trace | {"xaxis": f"x{_axis_number(panel)}", "yaxis": f"y{_axis_number(panel)}"}


def _axis_number(panel: int) -> str:
    return str(panel + 1) if panel else ""
