"""What the checks of rules and of selectors share: hard sequences of losses, and refusals as failures."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from regretless.core.errors import InputError
from regretless.core.state import Floats

ROUNDS, EXPERTS = 600, 3


def hard_losses(seed: int) -> dict[str, Floats]:
    """Return tables (rounds, experts) of losses, by a description of each."""
    coins = np.random.default_rng(seed).integers(0, 2, (ROUNDS, EXPERTS)).astype(float)
    trap = np.zeros((ROUNDS, 2))
    trap[0, 0], trap[1::2, 1], trap[2::2, 0] = 0.5, 1, 1
    return {
        "coin flips": coins,
        "experts that take turns to lead": trap,
        "experts that never differ": np.zeros((50, EXPERTS)),
        "a lone expert": coins[:50, :1],
        "numbers in the millions": 1e6 * coins[:100],
    }


def clear_winner(best: int, seed: int) -> Floats:
    """Return losses from 0 to 1, of which one expert's are the lowest in every round."""
    losses = np.random.default_rng(seed).uniform(0.6, 1.0, (ROUNDS, EXPERTS))
    losses[:, best] -= 0.6
    return losses


@contextmanager
def trying(case: str) -> Iterator[None]:
    """Turn the refusal of an object's answer, or a fault of its arithmetic, into a failed check."""
    try:
        yield
    except (InputError, ArithmeticError) as error:
        raise AssertionError(f"with {case}: {error}") from error
