"""The demo's two runs, as one folder and one page."""

from dataclasses import replace
from typing import Any

import pandas as pd

from regretless.output.report import Report
from regretless.output.result import Result

CREDIT = (
    "Data: the European Central Bank's euro reference rates, inverted to give each currency's price in euros."
)


class Demo(Result):
    def __init__(self, followed: Result, allocated: Result) -> None:
        self.followed, self.allocated = followed, allocated

    def summary(self) -> dict[str, Any]:
        first, second = self.followed.summary(), self.allocated.summary()
        return first | second | {"notes": [*first.get("notes", []), *second["notes"]], "data": CREDIT}

    def tables(self) -> dict[str, pd.DataFrame]:
        return self.followed.tables() | self.allocated.tables()

    def report(self) -> Report:
        first, second = self.followed.report(), self.allocated.report()
        caption = " ".join([second.verdict, *second.warnings])
        tables = [replace(second.tables[0], title=second.title, caption=caption), *second.tables[1:]]
        charts = {
            f"allocate {name}": replace(chart, title=f"Portfolio: {chart.title}")
            for name, chart in second.charts.items()
        }
        notes = list(dict.fromkeys([CREDIT, *second.notes, *first.notes]))
        return replace(first, tables=[*first.tables, *tables], charts={**first.charts, **charts}, notes=notes)
