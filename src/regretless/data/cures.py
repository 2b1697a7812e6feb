"""Advice for numbers that cannot be prices. It must fit them, since a wrong kind makes nonsense in silence."""

import numpy as np
import pandas as pd

from regretless.core.state import Floats
from regretless.data.cells import words
from regretless.data.cells.numbers import GAP
from regretless.data.returns import SENTINELS
from regretless.data.shapes.wanted import Wanted
from regretless.data.sources.sheet import Sheet

COLUMN = "Name the price with column (--column), or the assets with assets (--assets)"
PERCENT = 'If these are percentages, pass kind="percent" (--kind)'
POINTS = 'If these are levels of futures or spreads, pass kind="points" (--kind)'
RETURNS = 'If these are returns, pass kind="returns" for 0.01 or "percent" for 1.0 (--kind)'
WEIGHTS = 'If these are weights, pass units="weights" (--units)'


def why_negative(given: Floats, kind: str | None) -> str:
    top = pd.DataFrame(given[:300]).dropna(axis=1, how="all")
    size = top.abs().median()
    if kind in ("returns", "percent"):
        return f"is a loss of more than everything. {PERCENT if kind == 'returns' and size.median() > 0.1 else GAP}"
    noisy = top.diff().abs().median() >= size / 2  # Levels stay near where they were.
    if np.isin(given[given < 0], (*SENTINELS, -99)).all():
        cure = GAP
    elif kind == "relatives":
        cure = RETURNS
    elif kind is None and (noisy.mean() > 0.5 or len(top) < 5):
        cure = f'{RETURNS}. If they are P&L, pass kind="pnl". {POINTS}'
    else:
        cure = COLUMN if 0 < noisy.mean() < 1 and noisy.equals(top.min() < 0) else POINTS
    return f"is negative, and {kind or 'prices'} cannot be. {cure}"


def percent_advice(sheet: Sheet, columns: list[int], wanted: Wanted) -> str:
    if not wanted.bars:
        return f". {WEIGHTS}" if wanted.names == words.AMOUNTS else ""
    is_all = all("%" in str(sheet.columns[j][:20].to_pylist()) for j in columns)
    return f". {PERCENT}" if is_all else f", among plain numbers. {COLUMN}"
