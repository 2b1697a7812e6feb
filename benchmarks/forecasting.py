"""`forecast`, from arrays to a result, beside river's exponentially weighted average and a transcription."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import regretless as rl
from benchmarks.harness import Case, best_time, peer_time
from tests.forecasting import slow_stack

# River weighs models, so each expert is the cheapest model there can be, and gets its advice ready made.
RIVER = """
    from river import base, ensemble

    class Expert(base.Regressor):
        def __init__(self, column):
            self.column = column

        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return x[self.column]

    rounds = [(dict(enumerate(row)), y) for row, y in zip(advice.tolist(), outcomes.tolist())]

    def run():
        model = ensemble.EWARegressor([Expert(i) for i in range(advice.shape[1])], learning_rate=0.5)
        return [model.learn_predict_one(x, y) for x, y in rounds]
"""


def game(rounds, experts):
    rng = np.random.default_rng(0)
    outcomes = rng.uniform(size=rounds)
    errors = rng.standard_normal((rounds, experts)) * rng.uniform(0.1, 0.3, experts)
    return (outcomes[:, None] + errors).clip(0.001, 0.999), outcomes


def against_river(rule, rounds, experts):
    advice, outcomes = game(rounds, experts)
    return Case(
        f"{rule}, {experts:,} experts, {rounds:,} rounds",
        partial(rl.forecast, advice, outcomes, rule=rule),
        rounds,
        "river",
        partial(peer_time, RIVER, "run()", repeat=2, advice=advice, outcomes=outcomes),
    )


def cases():
    for rule in ("stack", "ewa"):
        for rounds, experts in [(1_000, 10), (100_000, 10), (1_000_000, 10), (5_000, 1_000)]:
            yield against_river(rule, rounds, experts)
    for rounds, experts in [(100_000, 10), (5_000, 1_000)]:
        for rule in ("adahedge", "fixed-share", "mlpoly", "mlpoly:gradient=true", "boa"):
            yield against_river(rule, rounds, experts)
        advice, outcomes = game(rounds, experts)
        name = f"ewa, log loss, {experts:,} experts, {rounds:,} rounds"
        yield Case(name, partial(rl.forecast, advice, outcomes.round(), "log"), rounds)

    for series, rounds in [(24, 100), (10, 20_000), (1_000, 200), (10_000, 20)]:
        advice, outcomes = game(rounds * series, 10)
        index = pd.date_range("1970-01-01", periods=rounds).repeat(series)
        table = pd.DataFrame(advice, index).add_prefix("e").assign(y=outcomes, site=[*range(series)] * rounds)
        run = partial(rl.forecast, table, target="y", by="site")
        slow = partial(slow_stack, advice.reshape(rounds, series, 10), outcomes.reshape(rounds, series))
        baseline = ("a transcription in NumPy", partial(best_time, slow, warm=False)) if series == 24 else ()
        yield Case(f"stack, 10 experts, {series:,} series, {rounds:,} rounds", run, len(table), *baseline)

    with tempfile.TemporaryDirectory() as folder:
        for rounds in (1_000, 1_000_000):
            advice, outcomes = game(rounds, 3)
            index = pd.date_range("2020-01-01", periods=rounds, freq="min", name="time")
            file = Path(folder, "advice.csv")
            pd.DataFrame(advice, index, list("abc")).assign(y=outcomes).round(4).to_csv(file)
            command = ["forecast", file, "--target", "y", "--out", Path(folder, "out")]
            yield Case(f"command with --out, 3 experts, {rounds:,} rounds", command, rounds)
