import numpy as np
import pytest
from scipy import signal, stats

from regretless.output.bootstrap import mean_difference, sharpe_difference


def pair(rng, rows, memory):
    """Two correlated AR(1) series with heavy tails, of mean 0 and variance 1."""
    shocks = rng.standard_t(6, (3, rows + 100)) / 1.5**0.5
    mixed = (shocks[:2] + shocks[2]) * ((1 - memory**2) / 2) ** 0.5
    return signal.lfilter([1], [1, -memory], mixed)[:, 100:]


@pytest.mark.parametrize(("rows", "memory"), [(100, 0.0), (600, 0.5)])
def test_the_intervals_cover_the_truth_19_times_in_20(rows, memory):
    rng, covered = np.random.default_rng(1), []
    for seed in range(200):
        one, other = pair(rng, rows, memory)
        means = mean_difference(one + 0.3, 2 * other + 0.2, seed)
        ratios = sharpe_difference(one + 0.3, 2 * other + 0.2, 4, seed)
        covered.append([means.low < 0.1 < means.high, ratios.low < 0.4 < ratios.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def test_independent_rows_give_student_s_interval():
    one, other = np.random.default_rng(2).normal(size=(2, 100_000))
    wanted = stats.ttest_rel(one, other).confidence_interval()
    found = mean_difference(one, other)
    assert found.estimate == pytest.approx((one - other).mean())
    assert found.high - found.low == pytest.approx(wanted.high - wanted.low, rel=0.12)
    assert found == mean_difference(one, other) != mean_difference(one, other, seed=1)


def test_what_cannot_be_judged_could_be_luck():
    noise = np.random.default_rng(3).normal(size=100)
    assert mean_difference(noise, noise) == (0, 0, 0)
    assert sharpe_difference(noise, noise) == pytest.approx((0, 0, 0), abs=1e-12)
    assert mean_difference([5, 7, np.nan], [1, 1, 1]).estimate == 5
    for interval in (
        mean_difference(noise[:29] + 9, noise[:29]),
        mean_difference([], []),
        sharpe_difference(noise, np.zeros(100)),
    ):
        assert np.isnan(interval.low)
        assert interval.could_be_luck
