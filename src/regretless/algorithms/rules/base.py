"""What a weighting rule is."""

from dataclasses import dataclass, field
from typing import Any

from regretless.core.compiled import generic
from regretless.core.specs import Spec
from regretless.core.state import Floats


@dataclass(frozen=True)
class Rule(Spec):
    """A way to weigh experts by their losses.

    For one of your own, subclass this and write two methods. Each run works on its own copy.

    - `reset(experts)` gets the number of experts. The first weights are even, unless it returns others.
    - `update(losses)` gets each expert's loss in a round, and returns the next weights, which sum to 1.

    Args:
        gradient: In `forecast`, give the rule the loss's tangent at the forecast in place of the loss. It then
            competes with the best fixed mix of experts, not only the best one. Where losses are linear in the
            weights, as they are in `follow`, this changes nothing.

    >>> import numpy as np, regretless as rl
    >>> class BestSoFar(rl.Rule):
    ...     def reset(self, experts):
    ...         self.totals = np.zeros(experts)
    ...     def update(self, losses):
    ...         self.totals += losses
    ...         return np.eye(len(losses))[self.totals.argmin()]
    >>> rl.forecast([[0.0, 1.0], [0.0, 1.0]], [1, 1], rule=BestSoFar()).forecasts.tolist()
    [0.5, 1.0]
    """

    gradient: bool = field(default=False, kw_only=True)

    def start(self, experts: int) -> Any:
        """Return a state with `weights`, which sum to 1 and are fixed before the round's losses are seen."""
        raise NotImplementedError

    def certificate(self, state: Any) -> float:
        """Return what the learner's total loss, less the best expert's, cannot exceed on this path."""
        raise NotImplementedError


@generic
def update(state: Any, losses: Floats, suffered: float) -> None:
    """Take in a round: each expert's loss, and the loss that the learner suffered by using the weights.

    Losses are finite, of any sign and size. `suffered` may be anything, such as the weighted loss plus costs.
    """
    raise NotImplementedError
