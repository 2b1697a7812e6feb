import numpy as np
import pytest

import regretless as rl
from regretless.algorithms.portfolios import PORTFOLIOS
from tests import classic


def members(spec):
    return [str(member) for member in PORTFOLIOS.parse(spec).members()]


def wealth(spec, fee=0.0):
    return np.exp(rl.allocate(classic.prices("nyse_o")[:2500], spec, fee).log_wealth.to_numpy())


@pytest.mark.parametrize("spec", ["mix", "mix:of=olmar:window=3..5+tco", "anticor-mix:window=4"])
def test_wealth_is_the_mean_of_the_members(spec):
    assert wealth(spec) == pytest.approx(np.mean([wealth(member) for member in members(spec)], axis=0))


def test_bnn_mix_has_the_toolbox_s_grid():
    grid = [(member.window, member.neighbours) for member in rl.BNNMixture().members()]
    assert grid == [(w, pytest.approx(share)) for w in range(1, 6) for share in np.linspace(0.02, 0.52, 10)]


def test_with_fees_the_members_trades_are_netted():
    spec = "mix:of=olmar+best-so-far:window=3+tco"
    apart = np.mean([wealth(member, 0.001) for member in members(spec)], axis=0)
    assert (wealth(spec, 0.001)[2:] > apart[2:]).all()


def test_members_may_be_functions_planners_and_mixtures():
    def hold(past, holdings):
        return holdings

    parts = [hold, "anticor-mix:window=3"]
    assert wealth(rl.Mixture(parts)) == pytest.approx((wealth("bah") + wealth(parts[1])) / 2)


def test_the_summary_gives_each_members_share_of_the_wealth():
    summary = rl.allocate(classic.prices("nyse_o")[:2500], "mix:of=bah+eg").summary()
    assert summary["shares"]["eg"] == pytest.approx(wealth("eg")[-1] / (2 * summary["wealth"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("olmar:window=3..4+eg", ["olmar:window=3", "olmar:window=4", "eg"]),
        ("pamr:eps=0.7/0.9:variant=1", ["pamr:eps=0.7,variant=1", "pamr:eps=0.9,variant=1"]),
        ("pamr:c=1e+2+soft-bayes", ["pamr:c=100.0", "soft-bayes"]),
        ("crp:weights=BTC/USD=0.6+b=0.4+bah", ["crp:weights=BTC/USD=0.6+b=0.4", "bah"]),
    ],
)
def test_members_are_read_from_text(text, expected):
    assert members(f"mix:of={text}") == expected


def test_a_mixture_of_objects_reads_back_from_its_text():
    mixture = rl.Mixture([rl.OLMAR(window=3, eps=2.0), "pamr:eps=0.9,variant=1/2", rl.Mixture("eg+ons")])
    assert len(members(mixture)) == 5
    assert members(str(mixture)) == members(mixture)


@pytest.mark.parametrize(
    ("of", "message"),
    [
        ([], "from 1 to"),
        ("olmar:window=2..999999999", "from 1 to"),
        ("eg+olmr", "Did you mean 'olmar'"),
        ("eg+bcrp", "hindsight"),
        ("olmar:window=1..3", "window must be"),
        (["eg", 3], "not 3"),
    ],
)
def test_bad_members_are_refused(of, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Mixture(of)
