"""What every result can do."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from regretless.output import files, page
from regretless.output.report import Report

log = logging.getLogger("regretless")


class Result:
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
        """Return one of the report's charts as a plotly Figure, by default the first."""
        return self.report().plot(chart, **options)

    def write(self, out: str | Path, inputs: Iterable[object] = ()) -> None:
        """Write the files of `--out`, unless one would replace a file among `inputs`."""
        contents: dict[str, pd.DataFrame | str] = {**files.name_tables(self.tables())}
        contents["summary.json"] = json.dumps(self.summary(), indent=2, allow_nan=False) + "\n"
        contents["report.html"] = page.document(self.report())
        files.write_folder(Path(out), contents, inputs)
        log.info("Wrote %s, with its tables beside it.", Path(out, "report.html"))

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return page.notebook_card(self.report())
