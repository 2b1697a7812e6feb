"""The mathematics of `follow`, written down as plainly as NumPy allows. It shares only the random stream."""

import numpy as np

from regretless.core.random import stream, uniform

norm = np.linalg.norm


def draw(masses, source):
    return int(np.searchsorted(masses.cumsum(), uniform(source) * masses.sum(), side="right"))


class Exponential:
    """Weights ∝ exp(η·U): at a fixed η, or at AdaHedge's."""

    def __init__(self, k, eta=None, boldness=1):
        self.totals, self.fixed, self.scale, self.gap = np.zeros(k), eta, boldness * np.log(max(k, 2)), 0.0

    def mix(self, totals):
        """Return the weights, and ln(mean(exp(η·totals)))/η."""
        if not self.fixed and self.gap == 0:
            return (totals == totals.max()) / (totals == totals.max()).sum(), totals.max()
        eta = self.fixed or self.scale / self.gap
        masses = np.exp(eta * (totals - totals.max()))
        return masses / masses.sum(), totals.max() + np.log(masses.mean()) / eta

    @property
    def weights(self):
        return self.mix(self.totals)[0]

    def learn(self, u, cost=0.0):
        if np.ptp(u) or cost:
            gain = self.mix(self.totals + u)[1] - self.mix(self.totals)[1]
            self.totals, self.gap = self.totals + u, self.gap + max(0, gain - self.weights @ u + cost)


def hedge(k, eta, source):
    rule, moved = Exponential(k, eta), 0.0
    leader = draw(rule.weights, source)
    while True:
        u, chase = yield leader
        before = rule.weights
        rule.learn(u, moved * chase * np.ptp(u))
        gains = np.maximum(rule.weights - before, 0)
        moved = gains.sum()
        if uniform(source) >= rule.weights[leader] / before[leader]:
            leader = draw(gains, source)


def fll(k, eta, source):
    grid, totals = np.array([uniform(source) for _ in range(k)]) / eta, np.zeros(k)
    while True:
        u, _ = yield int(np.argmax(grid + np.ceil(eta * (totals - grid)) / eta))
        totals += u


def fll_star(k, eta, source):
    z = (
        np.array([-np.log(1 - uniform(source)) * (1 if uniform(source) < 0.5 else -1) for _ in range(k)])
        / eta
    )
    totals = np.zeros(k)
    while True:
        u, _ = yield int(np.argmax(totals + z))
        totals += u
        chance = np.exp(-eta * (norm(z - u, 1) - norm(z, 1)))
        z = z - u if chance >= 1 or uniform(source) < chance else -z


def dartboard(k, eta, source):
    rule = Exponential(k, eta)
    leader = draw(rule.weights, source)
    while True:
        u, _ = yield leader
        rule.learn(u)
        if uniform(source) >= np.exp(-eta * (u.max() - u[leader])):
            leader = draw(rule.weights, source)


def random_walk(k, eta, source):
    leader, scores, u = int(uniform(source) * k), np.zeros(k), np.zeros(k)
    while True:
        scores += u + np.array([1 if uniform(source) < 0.5 else -1 for _ in range(k)]) / (2 * eta)
        leader = leader if scores[leader] >= scores.max() else int(np.argmax(scores))
        u, _ = yield leader


SELECTORS = {
    "hedge": hedge,
    "fll": fll,
    "fll-star": fll_star,
    "dartboard": dartboard,
    "random-walk": random_walk,
}


def toward(start, goal, step):
    gap = norm(goal - start)
    return goal if gap <= step * (1 + 1e-9) else start + (goal - start) * step / gap


def lion(centre, pursuer, evader, step):
    u = (evader - centre) / norm(evader - centre)
    a = (pursuer - centre) @ u
    h = norm(pursuer - centre - a * u)
    return centre + (a + np.sqrt(max(0, step**2 - h**2))) * u


def thaw(position, base, mixture, step):
    """Return the largest share of the way from `base` to the mixture that one step reaches, by bisection."""
    if norm(mixture - position) <= step * (1 + 1e-9):
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if norm(base + middle * (mixture - base) - position) <= step else (low, middle)
        )
    return low


def follower_path(kind, paths, payoffs, step, inside, selector="hedge", eta=None, seed=0, purpose=()):
    """Return the follower's positions, and the payoff of its choice of experts in each round.

    `paths` starts with the common start; `payoffs[t]` follows move t + 1.
    """
    k, position, positions = paths.shape[1], paths[0, 0], []
    chooser = SELECTORS[selector](k, eta, stream(seed, *purpose))
    leader, centre = next(chooser), position
    rule, held = Exponential(k, boldness=2), np.full(k, 1 / k)
    live, frozen, chosen = np.zeros(k), position, []
    for t in range(1, len(paths)):
        if t > 1:
            chase = (1 + norm(np.ptp(paths[t], axis=0)) / step) / 2
            leader, before = chooser.send((payoffs[t - 2], chase)), leader
            centre = position if leader != before else centre
            rule.learn(payoffs[t - 2])
            held = held + (0.03 + norm(rule.weights - held, 1) / 2) / 10 * (rule.weights - held)
        evader = paths[t, leader]
        chosen.append(rule.weights @ payoffs[t - 1] if kind == "blend" else payoffs[t - 1, leader])
        if kind == "blend":
            frozen, live = frozen + np.maximum(live - held, 0) @ paths[t - 1], np.minimum(live, held)
            share = thaw(position, live @ paths[t] + frozen, held @ paths[t], step)
            frozen, live = (1 - share) * frozen, live + share * (held - live)
            position = live @ paths[t] + frozen
        elif kind == "cfll":
            copied = position + evader - paths[t - 1, leader]
            position = copied if inside(copied) else position
        elif kind == "direct" or norm(evader - position) <= step * (1 + 1e-9):
            position = centre = toward(position, evader, step)
        else:
            position = lion(centre, position, evader, step)
        positions.append(position)
    return np.array(positions), np.array(chosen)


def follow(kind, prices, targets, covariance, max_vol, max_trade, fee=0.0, max_position=np.inf, **choice):
    """Return the book's positions, each strategy's P&L, the selection regret and the pursuit cost.

    `targets` is (rows, strategies, assets), and risk is fixed.
    """
    matrix = covariance * np.outer(prices[0], prices[0])

    def volatility(position):
        return np.sqrt(position @ matrix @ position)

    def inside(position):
        return volatility(position) <= max_vol * (1 + 1e-10) and np.abs(position).max() <= max_position * (
            1 + 1e-10
        )

    paths = np.zeros((len(prices) + 1, *targets.shape[1:]))
    for t, i in np.ndindex(targets.shape[:2]):
        target = np.clip(targets[t, i], -max_position, max_position)
        target = target / max(1, volatility(target) / max_vol)
        paths[t + 1, i] = toward(paths[t, i], target, max_trade)
    gains = np.einsum("tij,tj->ti", paths[1:], np.diff(prices, axis=0, append=prices[-1:]))
    payoffs = gains - fee * np.einsum("tij,tj->ti", np.abs(np.diff(paths, axis=0)), prices)
    positions, chosen = follower_path(kind, paths, payoffs, max_trade, inside, purpose=(0,), **choice)
    trades, totals = np.diff(positions, axis=0, prepend=0), payoffs.sum(axis=0)
    earned = (positions[:-1] * np.diff(prices, axis=0)).sum() - fee * (np.abs(trades) * prices).sum()
    return positions, totals, totals.max() - chosen.sum(), chosen.sum() - earned


def covariance_in_shares(prices, weights):
    """Return the risk model's matrix at the last prices, given a weight for each row's returns."""
    returns = (prices[1:] / prices[:-1] - 1)[: len(weights)]
    assets, total = prices.shape[1], weights.sum()
    moments = (returns.T * weights) @ returns / (total - 1)
    floor = np.maximum(np.diag(moments), (returns**2).mean(axis=0))
    return (moments + np.diag(floor) * assets / (assets + 1 + 2 * total)) * np.outer(prices[-1], prices[-1])
