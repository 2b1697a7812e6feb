"""The result of `study`."""

import pandas as pd

from regretless.jobs.study.figures import StudyFigures
from regretless.jobs.study.report import study_report
from regretless.output.report import Report
from regretless.output.result import Result


class StudyResult(StudyFigures, Result):
    """What `rl.study` returns.

    Attributes:
        trials: A frame with a row for each setting, trial and follower or algorithm.
        baselines: The same for the baselines: `equal` and `leader`, or `bah`.

    >>> import regretless as rl
    >>> result = rl.study(rl.sample_prices(), algo="crp", fee=[0, 0.001], trials=5, length=100)
    >>> list(result.trials), len(result.trials), list(result.baselines["algo"].unique())
    (['trial', 'start', 'algo', 'log_wealth', 'sharpe', 'fee'], 10, ['bah'])
    """

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"trials": self.trials, "baselines": self.baselines}
        return {name: table.set_index(table.columns[0]) for name, table in tables.items() if len(table)}

    def report(self) -> Report:
        return study_report(self)
