import numpy as np
import pytest

import regretless as rl
from tests import transcription

BALL = rl.Ball(1.0, 2)


def circlers(rounds, speeds, step):
    """Experts that walk out from the centre of the unit disc and then circle near its edge."""
    t = np.arange(rounds + 1)[:, None]
    radius = np.minimum(t * step / 3, 0.95)
    angle = t * step * np.array(speeds) + np.arange(len(speeds))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)


def linear(slopes):
    return lambda t, state, action: slopes[t - 1] @ state


@pytest.mark.parametrize(
    ("spec", "kind", "selector", "eta"),
    [("pewr", "lion", "hedge", None), ("blend", "blend", "hedge", None), ("cfll:eta=0.5", "cfll", "fll", 0.5)]
    + [("pewr:selector=fll,pursuit=direct,eta=0.5", "direct", "fll", 0.5)]
    + [(f"pewr:selector={name},eta=0.2", "lion", name, 0.2) for name in transcription.SELECTORS],
)
def test_the_compiled_path_is_the_mathematics(spec, kind, selector, eta):
    paths, slopes = circlers(600, [0.8, -0.9, 0.1], 0.05), np.random.default_rng(1).normal(size=(600, 2))
    payoffs = np.einsum("tij,tj->ti", paths[1:], slopes)
    for seed in range(3):
        result = rl.play(paths, linear(slopes), BALL, 0.05, spec, seed)
        wanted, chosen = transcription.follower_path(
            kind, paths, payoffs, 0.05, BALL.contains, selector, eta, seed
        )
        np.testing.assert_allclose(result.positions[1:], wanted, atol=1e-6)
        summary = result.summary()
        assert summary["switches"] > 0
        assert summary["pnl"] == pytest.approx(np.einsum("tj,tj", wanted, slopes), abs=1e-4)
        assert summary["selection_regret"] == pytest.approx(payoffs.sum(axis=0).max() - chosen.sum())


def test_regret_per_round_falls_for_pewr_and_not_for_cfll():
    """Two experts part ways and stand still, and payoff favours first one side and then the other."""

    def mean_regret(follower, rounds):
        side = np.minimum(np.arange(rounds + 1) * 0.1, 1.0)
        paths = np.stack([side, -side], axis=1)[:, :, None]

        def payoff(t, state, action):
            return state[0] * (1 if t < rounds / 4 else -1)

        games = [rl.play(paths, payoff, rl.Box([-1], [1]), 0.1, follower, seed) for seed in range(8)]
        return np.mean([game.summary()["regret"] for game in games]) / rounds

    pewr = [mean_regret("pewr", rounds) for rounds in (200, 3200)]
    cfll = [mean_regret(f"cfll:eta={rounds**-0.5}", rounds) for rounds in (200, 3200)]
    assert pewr[1] < 0.5 * pewr[0]
    assert cfll[1] > 0.8 * cfll[0] > 3 * pewr[1] * 0.8


def test_a_bound_is_given_only_where_one_is_proved():
    paths, slopes = circlers(300, [0.8, -0.9], 0.05), np.random.default_rng(2).normal(size=(300, 2))

    def holds(spec):
        summary = rl.play(paths, linear(slopes), BALL, 0.05, spec).summary()
        assert (summary["bound"] is None) == (summary["bound_holds"] is None)
        return summary["bound_holds"]

    assert holds("pewr") == holds("pewr:selector=random-walk") == "in expectation"
    assert holds("cfll") is holds("pewr:selector=fll,pursuit=direct") is None
    assert holds("pewr:selector=random-walk,eta=100") is None  # The payoffs are wider than it was told.


@pytest.mark.parametrize("selector", transcription.SELECTORS)
def test_with_no_rate_given_the_units_of_payoff_change_nothing(selector):
    paths, slopes = circlers(400, [0.8, -0.9, 0.1], 0.05), np.random.default_rng(3).normal(size=(400, 2))
    one, other = (
        rl.play(paths, linear(slopes * unit), BALL, 0.05, f"pewr:selector={selector}") for unit in (1, 100)
    )
    np.testing.assert_allclose(one.positions, other.positions, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_shrunk_blend_keeps_its_promise_against_an_adversary_that_watches_it(seed):
    rounds, step, rng = 2500, 0.5, np.random.default_rng(seed)
    paths, slopes = circlers(rounds, rng.uniform(-0.05, 0.05, 4), step), {}

    def payoff(t, state, action):
        # The follower is asked first. Reward whoever is doing best, from where it stands.
        if t not in slopes:
            totals = sum((paths[s] @ slopes[s] for s in range(max(1, t - 50), t)), np.zeros(4))
            away = paths[t, np.argmax(totals) if seed else t % 4] - state + 1e-9
            slopes[t] = away / np.linalg.norm(away)
        return slopes[t] @ state

    result = rl.play(paths, payoff, BALL, step, rl.ShrunkBlend(lipschitz=1, horizon=rounds))
    summary = result.summary()
    assert summary["bound_in_advance"] == pytest.approx(2 * np.sqrt(rounds * np.log(4) * (1 + 2 / step) / 2))
    assert summary["regret"] <= summary["bound"] <= summary["bound_in_advance"] < rounds / 5
    assert summary["pursuit_share"] == 0  # No step had to be cut.


def test_shrunk_blend_withdraws_its_promise_when_its_constants_were_wrong():
    paths, slopes = circlers(200, [0.8, -0.9], 0.05), np.ones((200, 2))
    for keys in ("lipschitz=0.01,horizon=200", "lipschitz=2,horizon=100"):
        assert (
            rl.play(paths, linear(slopes), BALL, 0.05, f"shrunk-blend:{keys}").summary()["bound_in_advance"]
            is None
        )
    with pytest.raises(rl.InputError, match="lipschitz"):
        rl.play(paths, linear(slopes), BALL, 0.05, "shrunk-blend")


def test_a_region_and_a_pursuit_rule_of_ones_own():
    class Diamond(rl.Region):
        def contains(self, point):
            return np.abs(point).sum() <= 1.4

    def halfway(position, leader, max_step):
        return (position + leader) / 2

    paths, slopes = circlers(100, [0.8], 0.05), np.ones((100, 2))
    result = rl.play(paths, linear(slopes), Diamond() & BALL, 0.05, rl.PEWR(pursuit=halfway))
    np.testing.assert_allclose(result.positions[1], paths[1, 0] / 2)
    assert result.summary()["bound"] is None
    with pytest.raises(rl.InputError, match="left the region"):
        rl.play(paths, linear(slopes), BALL, 0.05, rl.PEWR(pursuit=lambda *_: [9.0, 9.0]))


@pytest.mark.parametrize(
    ("region", "inside", "outside"),
    [
        (rl.Ball(2, 2), [0, 2], [1.5, 1.5]),
        (rl.Ellipsoid([[4, 0], [0, 1]], 1), [0.5, 0], [0.51, 0]),
        (rl.Box([0, -1], [1, 1]), [0, 1], [-0.01, 0]),
        (rl.Polytope([[1, 1], [-1, 0], [0, -1]], [1, 0, 0]), [0.3, 0.7], [0.5, 0.51]),
        (rl.Ball(1, 2) & rl.Box([0, 0], np.inf), [0.6, 0.8], [-0.1, 0]),
    ],
)
def test_regions_hold_their_boundaries(region, inside, outside):
    assert region.contains_each(np.array([inside, outside], float)).tolist() == [True, False]


@pytest.mark.parametrize(
    ("row", "value", "message"),
    [
        (0, [0.01, 0], "expert 1 does not start"),
        (3, [0.5, 0.5], r"expert 1 moves .* at step 3"),
        (3, [np.nan, 0], "expert 1 .* not finite at step 3"),
    ],
)
def test_a_path_that_breaks_the_limits_is_refused(row, value, message):
    paths = circlers(100, [0.8, -0.9], 0.05)
    paths[row, 1] = value
    with pytest.raises(rl.InputError, match=message):
        rl.play(paths, linear(np.ones((100, 2))), BALL, 0.05)


def test_other_bad_input_is_named():
    paths = circlers(100, [0.8, -0.9], 0.05)
    with pytest.raises(rl.InputError, match="expert 0 is outside the region at step 31"):
        rl.play(paths, linear(np.ones((100, 2))), rl.Ball(0.5, 2), 0.05)
    with pytest.raises(rl.InputError, match="payoff of step 1"):
        rl.play(paths, lambda *_: np.nan, BALL, 0.05)
    with pytest.raises(rl.InputError, match="not positive definite"):
        rl.Ellipsoid([[1, 1], [1, 1]], 1)
