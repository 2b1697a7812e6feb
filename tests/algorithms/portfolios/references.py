"""The papers' rules in plain NumPy. Each maps the weights and the relatives so far to new weights."""

import itertools

import numpy as np

from regretless.algorithms.log_optimal import log_optimal


def run(rule, relatives, **parameters):
    weights = [even(relatives)]
    for t in range(len(relatives)):
        weights.append(rule(weights[-1], relatives[: t + 1], **parameters))
    return np.array(weights)


def even(past):
    return np.full(past.shape[1], 1 / past.shape[1])


def project(point):
    falling = np.sort(point)[::-1]
    return np.maximum(point - ((falling.cumsum() - 1) / np.arange(1, len(point) + 1)).max(), 0)


def prices(past):
    return np.vstack([np.ones(past.shape[1]), past.cumprod(axis=0)])


def moving_average(past, window):
    return prices(past)[-window:].mean(axis=0) / prices(past)[-1]


def chase(b, forecast, eps, scale=1):
    d = forecast - forecast.mean()
    return project(b + max(0, eps - b @ forecast) / (d @ d) * scale * d) if d @ d > 1e-20 else b


def eg(b, past, eta=0.05):
    b = b * np.exp(eta * past[-1] / (b @ past[-1]))
    return b / b.sum()


def soft_bayes(b, past):
    t, m = past.shape
    eta, after = np.sqrt(np.log(m) / (2 * m * np.array([t, t + 1])))
    return b * (1 - eta + eta * past[-1] / (b @ past[-1])) * after / eta + (1 - after / eta) / m


def ons(b, past, gradients, delta=0.125, beta=1, eta=0):
    gradients.append(past[-1] / (b @ past[-1]))
    g = np.array(gradients)
    matrix = np.eye(len(b)) + g.T @ g
    point = delta * np.linalg.solve(matrix, (1 + 1 / beta) * g.sum(axis=0))
    nearest = min(_on_each_face(matrix, point), key=lambda p: (p - point) @ matrix @ (p - point))
    return (1 - eta) * nearest + eta * even(past)


def _on_each_face(matrix, point):
    for held in map(np.array, itertools.product([False, True], repeat=len(point))):
        if held.any():
            inverse, p = np.linalg.inv(matrix[held][:, held]), np.zeros(len(point))
            free = inverse @ (matrix @ point)[held]
            p[held] = free + (1 - free.sum()) * inverse.sum(axis=1) / inverse.sum()
            if p.min() >= 0:
                yield p


def ftl(b, past, window=0):
    return log_optimal(past[-window:])[0]


def mean_variance(b, past, window=250, tolerance=0.1, warmup=60):
    if len(past) < warmup:
        return b
    mean, covariance = past[-window:].mean(axis=0) - 1, np.cov(past[-window:].T)
    point = tolerance * np.linalg.solve(covariance, mean)
    return min(_on_each_face(covariance, point), key=lambda p: p @ covariance @ p / 2 - tolerance * mean @ p)


def kelly(b, past, window=1000, fraction=0.5, warmup=60):
    return b if len(past) < warmup else fraction * ftl(b, past, window) + (1 - fraction) * even(past)


def best_so_far(b, past, window=0):
    return np.eye(len(b))[past[-window:].prod(axis=0).argmax()]


def pamr(b, past, eps=0.5, variant=0, c=500, window=1):
    x = past[-window:].mean(axis=0)
    loss, d = max(0, b @ x - eps), x - x.mean()
    return project(b - [loss / (d @ d), min(c, loss / (d @ d)), loss / (d @ d + 0.5 / c)][variant] * d)


def wmamr(b, past, window=5, **parameters):
    return pamr(b, past, window=window, **parameters)


def olmar(b, past, window=5, eps=10):
    forecast = moving_average(past, window) if len(past) > window else past[-1]
    return chase(b, forecast, eps) if len(past) > 1 else b


def olmar2(b, past, alpha=0.5, eps=10):
    average = 1
    for price in prices(past)[1:]:
        average = alpha * price + (1 - alpha) * average
    return chase(b, average / price, eps)


def rmr(b, past, window=5, eps=5):
    if len(past) <= window:
        return chase(b, past[-1], eps)
    rows = prices(past[1:])[-window:]
    median, before = rows.mean(axis=0), 0
    while abs(median / rows[-1] - before).max() > 1e-13:
        before = median / rows[-1]
        median = np.average(rows, axis=0, weights=1 / (np.linalg.norm(rows - median, axis=1) + 1e-100))
    return chase(b, median / rows[-1], eps)


def rprt(b, past, window=5, eps=50, theta=0.8):
    phi = 1
    for x in past:
        gamma = theta * x / (theta * x + phi)
        phi = gamma + (1 - gamma) * phi / x
    return chase(b, phi, eps, moving_average(past, window) if len(past) > window else past[-1])


def tco(b, past, variant=1, window=5, eta=10, penalty=0):
    held = b * past[-1] / (b @ past[-1])
    forecast = 1 / past[-1] if variant == 1 else moving_average(past, window)
    v = forecast / (held @ forecast)
    step = eta * (v - v.mean())
    return project(held + np.sign(step) * np.maximum(abs(step) - eta * penalty, 0))


def cwmr(b, past, covariances, phi=2, eps=0.5):
    x, m = past[-1], len(b)
    sigma = covariances[-1] if covariances else np.eye(m) / m**2
    mean, v, w = b @ x, x @ sigma @ x, x @ sigma.sum(axis=1)
    bar = w / sigma.sum()
    quadratic = [2 * phi * v * (v - bar * w), 2 * phi * v * (eps - mean) + v - bar * w, eps - mean - phi * v]
    size = max(0, *np.roots(quadratic))
    after = np.linalg.inv(np.linalg.inv(sigma) + 2 * size * phi * np.diag(x**2))
    covariances.append(after / (m * after.trace()))
    return project(b - size * sigma @ (x - bar))


def anticor(b, past, window=30):
    if len(past) < 2 * window:
        return b
    m, earlier, later = len(b), np.log(past[-2 * window : -window]), np.log(past[-window:])
    c, means = np.corrcoef(earlier.T, later.T)[:m, m:], later.mean(axis=0)
    after = b.copy()
    for i in range(m):
        claimants = [j for j in range(m) if means[i] >= means[j] and c[i, j] > 0]
        claims = {j: c[i, j] + max(0, -c[i, i]) + max(0, -c[j, j]) for j in claimants}
        for j, claim in claims.items():
            after[i] -= b[i] * claim / sum(claims.values())
            after[j] += b[i] * claim / sum(claims.values())
    return after


def corn(b, past, window=5, rho=0.1):
    latest = past[-window:].ravel()
    rows = range(window, len(past))
    alike = [t for t in rows if np.corrcoef(past[t - window : t].ravel(), latest)[0, 1] >= rho]
    return log_optimal(past[alike])[0]


def bnn(b, past, window=5, neighbours=10):
    count = int(neighbours if neighbours >= 1 else neighbours * len(past))
    rows = sorted(
        range(window, len(past)), key=lambda t: np.linalg.norm(past[t - window : t] - past[-window:])
    )
    return log_optimal(past[rows[:count]])[0] if count <= len(rows) else even(past)
