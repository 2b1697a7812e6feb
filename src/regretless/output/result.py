"""What every result can do."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from regretless.output import page
from regretless.output.folder import REPORT, write_folder
from regretless.output.report import Report

log = logging.getLogger("regretless")


class Result:
    """What every job returns: a summary, tables and a report, which it can print, plot and write to a folder.

    Each job's result adds frames of its own, such as `pnl`. Printed, a result gives its verdict.

    Example:
        >>> import regretless as rl
        >>> result = rl.allocate([[1.0, 1.0], [2.0, 1.0], [1.0, 1.0]], "crp")
        >>> isinstance(result, rl.Result), round(result.summary()["wealth"], 3)
        (True, 1.125)
        >>> result.tables()["weights-crp"].shape[1]
        2
    """

    def summary(self) -> dict[str, Any]:
        """Return the dictionary that `--json` prints: strict JSON, with None for what is not finite."""
        raise NotImplementedError

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that `--out` writes, by file name without its ending. Any text is safe as one."""
        raise NotImplementedError

    def report(self) -> Report:
        """Return what `report.html`, `plot` and a notebook show."""
        raise NotImplementedError

    def plot(self, chart: str | None = None, **options: Any) -> Any:
        """Return one of the report's charts as a plotly Figure.

        Args:
            chart: Its name. By default, the first chart.
            options: The chart's own, such as `pair`.
        """
        return self.report().plot(chart, **options)

    def write(self, out: str | Path, inputs: Iterable[object] = ()) -> None:
        """Write the tables, summary.json and report.html, in the place of an earlier run's files.

        Args:
            out: The folder. If a file that no run wrote is in the way, it raises InputError and changes nothing.
            inputs: Files that must stay even if a run wrote them.
        """
        summary = json.dumps(self.summary(), indent=2, allow_nan=False) + "\n"
        write_folder(Path(out).expanduser(), self.tables(), summary, page.document(self.report()), inputs)
        log.info("Wrote %s, with its tables beside it.", Path(out, REPORT))

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return page.notebook_card(self.report())
