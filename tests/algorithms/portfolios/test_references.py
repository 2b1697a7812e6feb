import numpy as np
import pytest

import regretless as rl
from regretless.algorithms.portfolios import PORTFOLIOS
from tests.algorithms.portfolios import references

CASES = [
    ("eg", {}),
    ("eg", {"eta": 3}),
    ("soft-bayes", {}),
    ("ons", {}),
    ("ons", {"delta": 1, "beta": 0.05, "eta": 0.1}),
    ("ftl", {}),
    ("ftl", {"window": 7}),
    ("kelly", {"window": 20, "fraction": 0.3, "warmup": 10}),
    ("mean-variance", {"window": 20, "tolerance": 0.03, "warmup": 12}),
    ("mean-variance", {"tolerance": 0, "warmup": 12}),
    ("best-so-far", {}),
    ("best-so-far", {"window": 7}),
    ("pamr", {"eps": 0.99}),
    ("pamr", {"variant": 1, "c": 3}),
    ("pamr", {"variant": 2, "c": 3}),
    ("wmamr", {"eps": 0.99, "window": 4}),
    ("olmar", {"window": 3, "eps": 1.01}),
    ("olmar2", {"alpha": 0.3, "eps": 1.01}),
    ("rmr", {"window": 6, "eps": 1.01}),
    ("rprt", {"window": 4, "eps": 1.01, "theta": 0.6}),
    ("tco", {"eta": 2, "penalty": 0.02}),
    ("tco", {"variant": 2, "window": 4}),
    ("cwmr", {"phi": 0.1, "eps": 0.99}),
    ("anticor", {"window": 2}),
    ("anticor", {"window": 9}),
    ("corn", {}),
    ("corn", {"window": 1, "rho": 0.4}),
    ("bnn", {}),
    ("bnn", {"window": 2, "neighbours": 0.3}),
]


def market(assets, volatility):
    return np.exp(np.random.default_rng(assets).normal(0, volatility, (70, assets)))


@pytest.mark.parametrize("relatives", [market(3, 0.03), market(5, 0.2)], ids=["calm", "wild"])
@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_weights_follow_the_papers_rule(name, parameters, relatives):
    memory = {"ons": {"gradients": []}, "cwmr": {"covariances": []}}.get(name, {})
    expected = references.run(getattr(references, name.replace("-", "_")), relatives, **parameters, **memory)
    result = rl.allocate(relatives, PORTFOLIOS.members[name](**parameters), kind="relatives")
    assert result.weights.to_numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("name", "parameters"), [case for case in CASES if case[1]], ids=str)
def test_other_parameters_pass_the_shared_checks(name, parameters):
    rl.check_portfolio(PORTFOLIOS.members[name](**parameters))


def test_tco_takes_its_penalty_from_the_fee():
    relatives = market(4, 0.03)
    result = rl.allocate(relatives, "tco", fee=0.002, kind="relatives")
    assert result.weights.to_numpy() == pytest.approx(references.run(references.tco, relatives, penalty=0.02))


def test_half_kelly_stakes_half_as_much_on_a_coin():
    # Even money on a coin that lands heads 3 times in 5, for which Kelly stakes a fifth.
    relatives = np.tile([2, 2, 1e-7, 2, 1e-7], 20)[:, None]
    weights = rl.allocate(relatives, "kelly", cash=True, kind="relatives").weights
    assert (weights["cash"].iloc[:60] == 1).all()
    assert weights.iloc[-1].tolist() == pytest.approx([0.1, 0.9])


def test_rmr_sees_through_an_outlier_and_stays_put_when_the_median_is_the_latest_price():
    prices = np.ones((20, 3))
    prices[10, 0] = 50
    weights = rl.allocate(prices, "rmr", kind="prices").weights.to_numpy()
    assert weights[10].tolist() == [0, 0.5, 0.5]
    assert (weights[11:] == weights[10]).all()
