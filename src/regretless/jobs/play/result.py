"""The result of `play`."""

import pandas as pd

from regretless.jobs.play.figures import PlayFigures
from regretless.jobs.play.report import play_report
from regretless.output.report import Report
from regretless.output.result import Result


class PlayResult(PlayFigures, Result):
    """What `rl.play` and `Game.result` return. Row 0 is the start, and row t is after round t.

    Attributes:
        positions: The follower's states, an array (T + 1, dim), or (T + 1,) of vertices on a graph.
        paths: The experts' states, (T + 1, experts, dim), or (T + 1, experts) on a graph.
        leaders: The number of the expert that was followed, or weighed most, in each round.
        chasing: Whether the follower fell short of its goal in each round.
        pnl: A frame of running payoffs: `book`, the follower's, then each expert's under its number.

    >>> import regretless as rl
    >>> paths = [["b", "b"], ["a", "c"], ["a", "c"]]
    >>> result = rl.play(paths, lambda t, vertex, edge: vertex == "c", rl.Graph([("a", "b"), ("b", "c")]))
    >>> result.summary()["strategies"]
    {'0': 0.0, '1': 2.0}
    """

    def tables(self) -> dict[str, pd.DataFrame]:
        states = self.positions if self.positions.ndim > 1 else {"vertex": self.positions}
        return {"positions": pd.DataFrame(states, self.pnl.index), "pnl": self.pnl}

    def report(self) -> Report:
        return play_report(self)
