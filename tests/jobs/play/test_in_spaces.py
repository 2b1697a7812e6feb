import numpy as np
import pytest

import regretless as rl
from tests.jobs.play.test_play import BALL, circlers, linear


class Flat(rl.Space):
    cat0, diameter = True, 2.0

    def distance(self, a, b):
        return np.linalg.norm(b - a)

    def toward(self, a, b, length):
        return a + (b - a) * length / self.distance(a, b)


class Hyperbolic(rl.Space):
    """The disc of radius 1 in the hyperbolic plane, in Poincaré's coordinates."""

    cat0, diameter = True, 2.0

    def seen_from(self, a, b):
        a, b = complex(*a), complex(*b)
        return (b - a) / (1 - a.conjugate() * b)

    def distance(self, a, b):
        return 2 * np.arctanh(abs(self.seen_from(a, b)))

    def toward(self, a, b, length):
        way = self.seen_from(a, b)
        way *= np.tanh(length / 2) / abs(way)
        point = self.seen_from(-a, [way.real, way.imag])
        return [point.real, point.imag]


class Circle(rl.Space):
    diameter = np.pi

    def turn(self, a, b):
        return (b[0] - a[0] + np.pi) % (2 * np.pi) - np.pi

    def distance(self, a, b):
        return abs(self.turn(a, b))

    def toward(self, a, b, length):
        return a + np.sign(self.turn(a, b)) * length


class SwitchAt(rl.Selector):
    def __init__(self, when):
        self.left = when

    def reset(self, experts, rng):
        pass

    def choose(self, payoffs):
        self.left -= 1
        return int(self.left < 0)


def test_in_a_flat_space_the_follower_is_the_one_of_a_region():
    paths, slopes = circlers(600, [0.8, -0.9], 0.05), np.random.default_rng(1).normal(size=(600, 2))
    for seed in range(3):
        one, other = (rl.play(paths, linear(slopes), place, 0.05, seed=seed) for place in (Flat(), BALL))
        assert one.chasing.sum() > 20
        np.testing.assert_allclose(one.positions, other.positions, atol=1e-7)
        assert one.summary()["bound"] == pytest.approx(other.summary()["bound"])


def test_in_a_curved_space_the_lion_catches_a_circler_that_shortest_paths_never_do():
    space, step, t = Hyperbolic(), 0.1, np.arange(451)
    turn = 2 * np.arcsin(np.sinh(step / 2) / np.sinh(1))
    circler = np.tanh(np.minimum(t * step, 1) / 2) * np.exp(1j * turn * np.maximum(t - 10, 0))
    paths = np.zeros((len(t), 2, 2))
    paths[:, 1] = np.column_stack([circler.real, circler.imag])
    lion, direct = (
        rl.play(paths, lambda *_: 0, space, step, rl.PEWR(SwitchAt(50), rule)) for rule in ("lion", "direct")
    )
    assert max(map(space.distance, lion.positions, lion.positions[1:])) <= step * (1 + 1e-9)
    assert lion.chasing[51]
    assert not lion.chasing[-1]
    assert direct.chasing[-1]


def test_a_space_has_a_bound_only_on_claims_that_the_run_bears_out():
    paths = (np.arange(601)[:, None] * [0.1, -0.1, 0.0])[:, :, None]
    slopes = np.random.default_rng(0).normal(size=601)

    def basis(**claims):
        space = type("Claimed", (Circle,), claims)()
        summary = rl.play(paths, lambda t, state, _: slopes[t] * np.sin(state[0]), space, 0.1).summary()
        assert summary["bound"] is None
        return summary["bound_basis"]

    assert "not known to be CAT(0)" in basis()
    assert "showed that the space is not CAT(0)" in basis(cat0=True)
    assert "no diameter" in basis(cat0=True, diameter=np.inf)


def test_mixtures_and_faulty_shortest_paths_are_refused():
    class Leaping(Flat):
        def toward(self, a, b, length):
            return b

    paths = circlers(100, [0.8, -0.9], 0.05)
    with pytest.raises(rl.InputError, match="blend needs mixtures"):
        rl.play(paths, lambda *_: 0, Flat(), 0.05, "blend")
    with pytest.raises(rl.InputError, match=r"at step 51, the space's toward went .* asked for 0\.05"):
        rl.play(paths, lambda *_: 0, Leaping(), 0.05, rl.PEWR(SwitchAt(50)))


def walled_game(thickness):
    """Two experts go round either side of a wall, and the prize changes sides."""

    class Walled(rl.Region):
        def contains(self, point):
            return not (abs(point[0] - 0.0123) < thickness / 2 and point[1] > 0.1)

    t = np.arange(301)[:, None]
    paths = np.stack([np.minimum(t * 0.05, 0.5) * [-1, 1], np.clip(t * 0.05 - 0.5, 0, 1) * [1, 1]], axis=-1)
    return rl.play(paths, lambda t, state, _: state[0] * (1 if t > 60 else -1), Walled(), 0.1)


def test_a_jump_through_a_thin_wall_is_refused_and_no_wall_is_thin_enough_to_keep_a_bound():
    with pytest.raises(rl.InputError, match="not convex"):
        walled_game(0.01)
    summary = walled_game(1e-9).summary()
    assert summary["bound"] is None
    assert "convex" in summary["bound_basis"]


def test_only_a_region_s_own_author_can_call_it_convex():
    class Ring(rl.Ball):
        def contains(self, point):
            return super().contains(point) & (np.square(point).sum(axis=-1) > 0.01)

    assert (BALL & rl.Box([0, 0], 1)).convex
    assert not (BALL & Ring(1, 2)).convex
