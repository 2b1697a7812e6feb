"""Tables of advice, and the default rule of `forecast` written slowly, from its description."""

import numpy as np
import pandas as pd


def market(days=120, series=3, experts=4, seed=0):
    """Return a long table, whose series differ in size and whose experts have biases that drift."""
    rng = np.random.default_rng(seed)
    size = 10.0 ** np.arange(series)[:, None] if series < 5 else 1.0
    actual = 50 + rng.normal(size=(days, series, 1)).cumsum(axis=0)
    errors = rng.normal(size=(days, series, experts)) * np.linspace(1, 3, experts)
    errors += rng.normal(size=(days, 1, experts)).cumsum(axis=0) / 3 + rng.normal(size=(days, series, 1))
    cells = np.concatenate([actual + errors, actual], axis=2) * size
    index = pd.date_range("2024-01-01", periods=days, name="date").repeat(series)
    table = pd.DataFrame(
        cells.reshape(-1, experts + 1), index, [*(f"e{i}" for i in range(experts)), "actual"]
    )
    return table.assign(region=[f"r{j}" for j in range(series)] * days)


class Poly:
    """ML-Poly on the gradient. Without `clips` and `keep`, it is the default rule of R's opera."""

    def __init__(self, experts, keep=1.0, clips=True):
        self.regrets, self.squares, self.largest = np.zeros(experts), np.zeros(experts), 0.0
        self.keep, self.clips = keep, clips

    def predict(self, advice, *_):
        weights = self.regrets.clip(0) / (self.squares + self.largest + 1e-300)
        return np.average(advice, weights=weights if weights.any() else None)

    def fade(self):
        self.regrets, self.squares, self.largest = (
            self.keep * x for x in (self.regrets, self.squares, self.largest)
        )

    def learn(self, advice, forecast, outcome, unit=1.0, crowd=None):
        gaps = np.where(abs(forecast - advice) > 1e-12 * abs(forecast), forecast - advice, 0)
        regrets, most = 2 * (forecast - outcome) * gaps / unit**2, np.sqrt(self.largest + self.squares.max())
        if self.clips and 0 < most < abs(regrets).max():
            regrets *= most / abs(regrets).max()
        self.regrets, self.squares = self.regrets + regrets, self.squares + regrets**2
        self.largest = max(self.largest, (regrets**2).max())


class Kalman:
    def __init__(self, experts, memory):
        self.keep, self.prior = 1 - 1 / memory, np.eye(experts) * np.sqrt(memory) / 4
        self.theta, self.covariance = np.zeros(experts), self.prior

    def predict(self, advice, seen):
        fitted = advice.mean() + self.theta @ (advice - advice.mean()) / np.sqrt(len(advice))
        return np.clip(fitted, min(*advice, *seen), max(*advice, *seen))

    def fade(self):
        self.theta = self.keep * self.theta
        self.covariance = self.keep**2 * self.covariance + (1 - self.keep**2) * self.prior

    def learn(self, advice, forecast, outcome, unit, crowd):
        x = (advice - advice.mean()) / unit / np.sqrt(len(advice))
        error = (outcome - advice.mean()) / unit - self.theta @ x
        gain = self.covariance @ x / (x @ self.covariance @ x + crowd * max(1, abs(error)))
        self.theta, self.covariance = (
            self.theta + gain * error,
            self.covariance - np.outer(gain, x @ self.covariance),
        )


def panel(experts):
    return [part for memory in (200, 20) for part in (Poly(experts, 1 - 1 / memory), Kalman(experts, memory))]


class Series:
    def __init__(self, experts):
        self.panel, self.anchor, self.top = panel(experts), Poly(experts, clips=False), Poly(3)
        self.seen, self.unit, self.spread, self.rows = [], 0.0, 0.0, 0

    def averaged(self, typical, size):
        return typical + ((min(size, 5 * typical) if typical else size) - typical) / min(self.rows, 20)


def slow_stack(advice, outcomes):
    """Return the forecasts for complete advice (round, series, expert), without glitches, under square loss."""
    rounds, count, experts = advice.shape
    pool, judge, series = panel(experts), Poly(10), [Series(experts) for _ in range(count)]
    forecasts = np.empty((rounds, count))
    for t in range(rounds):
        issued = []
        for j, (own, row) in enumerate(zip(series, advice[t], strict=True)):
            parts = np.array(
                [row.mean(), *(part.predict(row, own.seen) for part in [*own.panel, *pool, own.anchor])]
            )
            judged, trust = judge.predict(parts), min(1, 3 * own.spread / np.ptp(row)) ** 2 or 1
            finalists = (1 - trust) * parts[-1] + trust * np.array([parts[-1], judged, parts.mean()])
            forecasts[t, j] = own.top.predict(finalists)
            issued.append((own, row, parts, judged, finalists))
        for part in [*pool, *(part for own in series for part in own.panel)]:
            part.fade()
        for j, (own, row, parts, judged, finalists) in enumerate(issued):
            outcome, error = outcomes[t, j], abs(outcomes[t, j] - row.mean())
            own.rows += 1
            own.unit, own.spread = own.averaged(own.unit, error), own.averaged(own.spread, np.ptp(row))
            own.seen = [min(*own.seen, *row, outcome), max(*own.seen, *row, outcome)]
            own.top.learn(finalists, forecasts[t, j], outcome)
            own.anchor.learn(row, parts[-1], outcome)
            judge.learn(parts, judged, outcome, own.unit)
            for k, part in enumerate([*own.panel, *pool]):
                part.learn(row, parts[1 + k], outcome, own.unit, 1 if k < 4 else count if t else j + 1)
    return forecasts
