"""What must hold of every weighting rule."""

import numpy as np

from regretless.algorithms.rules import RULES, Rule
from regretless.checks.advice import EXPERTS, clear_winner, hard_losses, trying
from regretless.core.state import Floats
from regretless.jobs.forecast.api import forecast


def check_rule(rule: str | Rule, seed: int = 0) -> None:
    """Raise AssertionError, saying what is wrong, unless a rule passes every check.

    Its weights must be valid on hard sequences of losses, the same on a second run, and in the end mostly on
    an expert that is best in every round. Its regret must be within any bound that is printed for it.

    Args:
        rule: A spec, or an `rl.Rule` of your own.
        seed: The seed of the simulated losses.

    >>> check_rule("adahedge")
    """
    rule = RULES.parse(rule)
    for case, losses in hard_losses(seed).items():
        if not np.array_equal(_weights(rule, losses, case), _weights(rule, losses, case)):
            raise AssertionError(
                f"with {case}, a second run differs: the rule draws, or shares state between runs"
            )
    for best in range(EXPERTS):
        if (weight := _weights(rule, clear_winner(best, seed), "a clear winner")[-100:, best].mean()) < 0.5:
            raise AssertionError(
                f"the rule does not learn: expert {best} loses least in every round, and its weight is {weight:.2g}"
            )


def _weights(rule: Rule, losses: Floats, case: str) -> Floats:
    with trying(case):
        # Advice about an outcome of 0 is its own absolute loss.
        result = forecast(losses, np.zeros(len(losses)), "absolute", rule, (0, max(1, losses.max())))
    weights, summary = result.weights.to_numpy(), result.summary()
    if not ((weights >= 0).all() and np.allclose(weights.sum(axis=1), 1)):
        raise AssertionError(f"with {case}, the weights are negative or do not sum to 1")
    if summary["bound"] is not None and summary["regret"] > summary["bound"] + 1e-9 * losses.sum():
        raise AssertionError(
            f"with {case}, the regret, {summary['regret']}, is above its bound, {summary['bound']}"
        )
    return weights
