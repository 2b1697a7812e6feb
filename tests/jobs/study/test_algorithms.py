"""A study of portfolio algorithms: a trial is `allocate` on its window."""

import json
import threading
import time

import pandas as pd
import pytest
from scipy import stats

import regretless as rl
from benchmarks.harness import random_prices
from regretless.jobs.study.grid import candidates

PRICES = random_prices(400, 3, freq="B")


def study(algo, prices=PRICES, **options):
    return rl.study(prices, algo=algo, **{"trials": 4, "length": 60} | options)


def test_a_trial_is_allocate_on_its_window():
    holed = PRICES.copy()
    holed.iloc[:150, 2] = float("nan")
    result = study(["olmar:window=3/5", "best-stock"], holed, fee=[0, 0.01], leverage=[1, 2], rate=0.05)
    assert len(result.trials) == 4 * 3 * 4 and "best-stock sees the future" in repr(result)
    for table, borrows in ((result.trials, True), (result.baselines, False)):
        for row in table.itertuples():
            margin = {"leverage": row.leverage, "rate": 0.05} if borrows else {}
            alone = rl.allocate(holed[row.start : row.start + 61], row.algo, row.fee, **margin)
            assert row.log_wealth == alone.log_wealth.iloc[-1]
            if row.trial == 0:
                assert row.sharpe == alone.summary()["sharpe"]


def test_the_summary_and_the_text_are_what_the_table_says(tmp_path):
    result = study({"dear": "olmar", "even": "crp"}, trials=30, fee=0.02, out=tmp_path)
    (setting,) = json.loads((tmp_path / "summary.json").read_text())["settings"]
    wealth = pd.concat([result.trials, result.baselines]).pivot(
        index="trial", columns="algo", values="log_wealth"
    )
    assert setting["algorithms"]["dear"]["log_wealth"] == pytest.approx(wealth["dear"].mean())
    against = setting["against_baselines"][0]
    assert against["difference_interval"] == pytest.approx(
        stats.ttest_rel(wealth["dear"], wealth["bah"]).confidence_interval()
    )
    assert against["losses"] == (wealth["dear"] < wealth["bah"]).mean() == 1
    assert "even earned the most on average." in result.report().verdict
    assert "dear lost to buy and hold" in result.report().verdict
    assert list(result.report().charts) == ["wins", "log_wealth", "sharpe"]


def test_a_large_grid_is_summed_up():
    result = study("olmar:window=2/3/4/5/6/7/8,eps=5/10", fee=0.02)
    assert "they lost to buy and hold in 14 of 14 cases" in result.report().verdict
    assert len(result.summary()["settings"][0]["comparisons"]) == 13


def test_a_win_in_every_setting_is_called_one():
    assert "best-stock beat buy and hold in every setting" in repr(study("best-stock", fee=[0, 1e-4]))


def test_luck_is_seldom_taken_for_skill_however_many_the_trials():
    """Neither of two like assets is the better, though any one table says that one is."""
    narrow = claimed = 0
    for seed in range(20):
        result = study("crp:weights=A0=1", random_prices(60, 2, seed=seed), trials=2000, length=10, workers=1)
        low, high = result.summary()["settings"][0]["against_baselines"][0]["difference_interval"]
        narrow, claimed = narrow + (low * high > 0), claimed + ("could be luck" not in repr(result))
    assert narrow >= 15 and claimed <= 3


def test_nor_is_it_among_several_algorithms_or_settings():
    leads = wins = 0
    for seed in range(5):
        prices, specs = random_prices(40, 2, seed=seed), ["crp:weights=A0=1", "crp:weights=A1=1"]
        verdict = study(specs, prices, trials=2000, length=10, fee=[0, 1e-6], workers=1).report().verdict
        leads += "earned the most on average at fee 0; fee 1e-06, but that could be luck." in verdict
        wins += "Every win could be luck." in verdict
    assert leads >= 4 and wins >= 4


def test_threads_change_nothing():
    one, five = (study("olmar:eps=2/10", trials=11, workers=workers).trials for workers in (1, 5))
    pd.testing.assert_frame_equal(one, five, check_exact=True)


def test_ruin_is_counted_and_not_averaged_away(tmp_path):
    crash = PRICES.copy()
    crash[200:] /= 30
    result = study("crp", crash, trials=40, leverage=3, out=tmp_path)
    share = result.trials["start"].between(140, 199).mean()
    found = result.summary()["settings"][0]["algorithms"]["crp"]
    assert found["ruined"] == share > 0 and found["log_wealth"] is None
    assert "Ruin" in repr(result) and "crp lost to buy and hold" in result.report().verdict


def test_a_spec_lists_values_as_a_mixture_does():
    specs = ["olmar:window=3/5,eps=5/10", "mix:of=eg:eta=0.1/0.2", "crp:weights=BTC/USD=1"]
    assert list(candidates("algorithm", specs, str)) == [
        *(f"olmar:window={window},eps={eps}" for window in (3, 5) for eps in (5, 10)),
        *specs[1:],
    ]


def test_an_interrupt_stops_the_threads_too():
    def interrupt(name, fraction):
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        study("olmar", trials=200_000, workers=2, progress=interrupt)
    deadline = time.monotonic() + 10
    while set(threading.enumerate()) - before:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": ["hold"]}, "strategies is for a study of followers"),
        ({"max_vol": 1}, "max_vol is for a study of followers"),
        ({"eta": [1, 2]}, "go in its spec"),
        ({"algo": None, "leverage": 2}, "name them with algo"),
        ({"algo": []}, "at least one algorithm"),
        ({"algo": "olmar:window=3/3"}, "none twice"),
        ({"algo": "olmar:window=3/x"}, "window must be a whole number"),
        ({"algo": "olmar:" + ",".join(["eps=1/2"] * 30)}, "at most 1,000"),
        ({"fee": [0, 2]}, "fee is a fraction"),
        ({"leverage": [2, 0.5]}, "leverage must be at least 1"),
        ({"kind": "points"}, "allocate needs prices"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises(rl.InputError, match=message):
        study(**{"algo": "crp"} | options)
