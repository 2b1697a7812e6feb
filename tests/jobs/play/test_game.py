import copy
import json
import pickle

import numpy as np
import pytest

import regretless as rl
from tests.jobs.play.test_play import BALL, circlers, linear

PATHS, SLOPES = circlers(300, [0.8, -0.9, 0.1], 0.05), np.random.default_rng(1).normal(size=(300, 2))
LINE, SIDES = rl.Box(-1, 1), np.array([[-1.0], [1.0]])


def new_game(follower="pewr"):
    return rl.Game(BALL, [0, 0], experts=3, max_step=0.05, follower=follower, seed=4)


def play_round(game, t):
    position = game.move(PATHS[t])
    game.observe([SLOPES[t - 1] @ state for state in PATHS[t]], SLOPES[t - 1] @ position)
    position[:] = 9  # It is the caller's to keep.


def assert_is_the_batch(game, follower="pewr"):
    batch = rl.play(PATHS, linear(SLOPES), BALL, 0.05, follower, seed=4)
    np.testing.assert_array_equal(game.result().positions, batch.positions)
    assert game.summary() == batch.summary()


@pytest.mark.parametrize("follower", ["pewr", "blend", "cfll"])
def test_a_game_is_play_however_often_it_is_looked_at_or_copied(follower):
    game = new_game(follower)
    for t in range(1, 301):
        if t % 50 == 1:
            assert json.loads(json.dumps(game.summary(), allow_nan=False))["rounds"] == t - 1
            assert "A game of" in repr(game.result())
            game = pickle.loads(pickle.dumps(copy.deepcopy(game)))
        play_round(game, t)
    assert_is_the_batch(game, follower)


def test_refused_calls_change_nothing():
    game = new_game()

    def refused(message, call, *arguments):
        with pytest.raises(rl.InputError, match=message):
            call(*arguments)

    for t in range(1, 301):
        refused("call move before observe", game.observe, [0, 0, 0], 0)
        refused(f"expert 2 moves .* at step {t}", game.move, PATHS[t] + [[0], [0], [0.2]])
        refused("not finite", game.move, PATHS[t] * np.nan)
        refused("3 experts", game.move, PATHS[t, :2])
        position = game.move(PATHS[t])
        assert t % 50 or game.summary()["rounds"] == t - 1
        refused("call observe before", game.move, PATHS[t])
        refused("3 numbers", game.observe, [0, 0], 0)
        refused("a number for each", game.observe, 1.0, 0)
        refused("finite", game.observe, [0, 0, 0], np.inf)
        game.observe([SLOPES[t - 1] @ state for state in PATHS[t]], SLOPES[t - 1] @ position)
    assert_is_the_batch(game)


def test_a_game_whose_follower_failed_does_not_go_on():
    game = rl.Game(LINE, [1.0], 1, 0.5, rl.PEWR(pursuit=lambda *_: [9.0]))
    for message in ("left the region", "the game is over"):
        with pytest.raises(rl.InputError, match=message):
            game.move([[1.0]])
    assert game.summary()["rounds"] == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": [2.0]}, "outside the region"),
        ({"start": [0, 0]}, "2 dimensions"),
        ({"experts": 0}, "experts"),
        ({"max_step": None}, "give max_step"),
        ({"payoff_range": (1, 0)}, "low to high"),
        ({"lipschitz": -1}, "positive"),
        ({"lipshitz": 1}, "Did you mean"),
        ({"region": [(0, 1)]}, "rl.Graph"),
    ],
)
def test_bad_options_are_named(given, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Game(**{"region": LINE, "start": [0.0], "experts": 2, "max_step": 1} | given)


def two_sides(slope, rounds, seed=0, penalty=0.0, **options):
    game = rl.Game(LINE, [0.0], 2, 1, seed=seed, **options)
    for t in range(rounds):
        position = game.move(SIDES)[0]
        game.observe(slope(t, position) * SIDES[:, 0], slope(t, position) * position - penalty)
    return game.result()


def test_an_opponent_that_reacts_breaks_the_bound_whose_condition_is_stated(tmp_path):
    result = two_sides(lambda t, position: -np.sign(position), 1500)
    summary = result.summary()
    assert summary["regret"] > 2 * summary["bound"]  # So the bound is not true by definition.
    result.write(tmp_path)
    for shown in (repr(result), result._repr_html_(), (tmp_path / "summary.json").read_text()):
        assert "do not react" in shown


@pytest.mark.parametrize("options", [{}, {"lipschitz": 1}, {"payoff_range": (-1, 1)}])
def test_the_bound_holds_on_average_against_an_oblivious_opponent(options):
    runs = [
        two_sides(lambda t, _: (-1) ** ((t + 2) // 5), 400, seed, **options).summary() for seed in range(12)
    ]
    regrets, bounds = ([run[key] for run in runs] for key in ("regret", "bound"))
    assert 0 < np.mean(regrets) <= np.mean(bounds) < 400
    assert not options or np.ptp(bounds) < 1e-6


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"lipschitz": 0.5}, "more than lipschitz allows"),
        ({"payoff_range": (0, 1)}, "outside payoff_range"),
        ({"penalty": 0.01}, "paid less than its leader"),
    ],
)
def test_payoffs_that_contradict_the_proof_leave_no_bound(options, why):
    summary = two_sides(lambda t, _: 1 if t > 20 else -1, 100, **options).summary()
    assert summary["bound"] is None
    assert why in summary["bound_basis"]


def test_a_bound_above_any_possible_loss_is_not_shown():
    result = rl.play(PATHS, linear(SLOPES), BALL, 0.05)
    report, bound = result.report(), result.summary()["bound"]
    assert bound > 300 * 2 * np.linalg.norm(SLOPES, axis=1).max()
    assert f"{bound:,.0f}" not in report.text() + str(report.headlines)
