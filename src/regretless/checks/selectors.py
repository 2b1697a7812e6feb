"""What must hold of every selector."""

import numpy as np

from regretless.algorithms.selectors import SELECTORS, Selector, reveal
from regretless.checks.advice import EXPERTS, ROUNDS, clear_winner, hard_losses, trying
from regretless.core.random import stream
from regretless.core.state import Floats, Ints

DRAWS, CHASE = 4, 3.0


def check_selector(selector: str | Selector, seed: int = 0) -> None:
    """Raise AssertionError, saying what is wrong, unless a selector passes every check.

    Its leaders must be valid on hard sequences of payoffs, and the same again from the same seed. It must
    settle on an expert that is best in every round, and switch in under a fifth of the rounds of coin flips.

    Args:
        selector: A spec, or an `rl.Selector` of your own.
        seed: The seed of the simulated payoffs, and of the selector's draws.

    >>> check_selector("fll")
    """
    selector, cases = SELECTORS.parse(selector), hard_losses(seed)
    for case, losses in cases.items():
        first, second = (_leaders(selector, -losses, case, seed, 0) for _ in range(2))
        if not np.array_equal(first, second):
            raise AssertionError(
                f"with {case}, a second run differs: the selector must draw from its rng alone, and share no state"
            )
    for best in range(EXPERTS):
        payoffs = 1 - clear_winner(best, seed)
        led = [_leaders(selector, payoffs, "a clear winner", seed, draw) == best for draw in range(DRAWS)]
        if np.mean(led) < 0.5:
            raise AssertionError(
                f"the selector does not learn: expert {best} earns most in every round, and seldom leads"
            )
    flips = [_leaders(selector, cases["coin flips"], "coin flips", seed, draw) for draw in range(DRAWS)]
    if (switches := np.count_nonzero(np.diff(flips)) / DRAWS) > ROUNDS / 5:
        raise AssertionError(
            f"the selector is not lazy: it switches {switches:.0f} times in {ROUNDS} coin flips"
        )


def _leaders(selector: Selector, payoffs: Floats, case: str, seed: int, draw: int) -> Ints:
    leaders = []
    with trying(case):
        state = selector.start(payoffs.shape[1], stream(seed, draw))
        for row in [np.zeros(payoffs.shape[1]), *payoffs]:
            reveal(state, row, CHASE)
            leaders.append(state.leader[0])
    return np.array(leaders)
