"""The fixed weights, not negative and summing to 1, that would have lost least. They use hindsight."""

from typing import Any

import numpy as np
from scipy import optimize, special

from regretless.algorithms.losses import LEAST_CHANCE, LogLoss, PinballLoss, SquareLoss
from regretless.core.state import Floats

MOST_ROWS = 5_000  # That one linear programme starts with.


def best_mix(loss: Any, advice: Floats, outcomes: Floats, level: float) -> Floats:
    """Return the weights for complete rows. They are NaN for a user's own loss, which may not be convex."""
    errors = advice - outcomes[:, None]
    errors /= np.abs(errors).mean() or 1.0
    if isinstance(loss, SquareLoss):
        weights = _least_squares(errors)
    elif isinstance(loss, PinballLoss):
        weights = _least_pinball(errors, level)
    elif isinstance(loss, LogLoss):
        weights = _most_likely(advice, outcomes)
    else:
        return np.full(advice.shape[1], np.nan)
    return weights / weights.sum()


def _least_squares(errors: Floats) -> Floats:
    """The least |Ew|² + (Σw − 1)² over w ≥ 0 is a multiple of the least |Ew|² over the simplex."""
    root = np.linalg.qr(errors, mode="r") / np.sqrt(len(errors))
    system = np.vstack([root, np.ones(errors.shape[1])])
    return optimize.nnls(system, np.append(np.zeros(len(root)), 1), maxiter=50 * errors.shape[1])[0]


def _least_pinball(errors: Floats, level: float) -> Floats:
    """Solve on a sample first. Rows far from that fit keep their side, so they are summed into two.

    This is the preprocessing of Portnoy and Koenker (1997). It is exact once no summed row has changed side.
    """
    if len(errors) <= MOST_ROWS:
        return _programme(errors, level)
    fitted = errors @ _least_pinball(errors[::4], level)
    distance = np.abs(fitted) / (errors.std(axis=1) + 1e-300)
    apart = np.zeros(len(errors), bool)
    apart[distance.argpartition(MOST_ROWS)[:MOST_ROWS]] = True
    while True:
        sides = [(~apart & side) @ errors for side in (fitted > 0, fitted <= 0)]
        weights = _programme(np.vstack([errors[apart], *sides]), level)
        crossed = ~apart & (np.where(fitted > 0, -1, 1) * (errors @ weights) > 1e-9)
        if not crossed.any():
            return weights
        apart[np.flatnonzero(crossed)[distance[crossed].argsort()[: apart.sum()]]] = True


def _programme(errors: Floats, level: float) -> Floats:
    """Solve the dual, which has a constraint for each expert: the most z ≤ uᵀE, with slopes u from −τ to 1 − τ."""
    rows, experts = errors.shape
    bounds = np.vstack([np.tile([-level, 1 - level], (rows, 1)), [-np.inf, np.inf]])
    limits = np.column_stack([-errors.T, np.ones(experts)])
    solved = optimize.linprog(np.append(np.zeros(rows), -1), limits, np.zeros(experts), bounds=bounds)
    return np.maximum(-solved.ineqlin.marginals, 0) if solved.success else np.full(experts, np.nan)


def _most_likely(advice: Floats, outcomes: Floats) -> Floats:
    """Over unscaled weights w ≥ 0, the mean log loss plus Σw is least where they sum to 1."""
    yes, no = advice + LEAST_CHANCE**0.25, 1 - advice + LEAST_CHANCE**0.25

    def objective(weights: Floats) -> tuple[float, Floats]:
        up, down = yes @ weights, no @ weights
        loss = -(special.xlogy(outcomes, up) + special.xlogy(1 - outcomes, down)).mean()
        return loss + weights.sum(), 1 - (outcomes / up @ yes + (1 - outcomes) / down @ no) / len(up)

    experts = advice.shape[1]
    bounds, options = [(1e-12, None)] * experts, {"ftol": 1e-13, "gtol": 1e-9}
    return optimize.minimize(
        objective, np.full(experts, 1 / experts), jac=True, bounds=bounds, options=options
    ).x
