"""The quickest capture on a graph, by backward induction over the pairs (evader, pursuer).

With the evader to move, a pair is worth 0 if they meet, and otherwise the most, over the evader's moves, of
1 + the least worth that the pursuer can then move to. Pairs are settled in order of worth, each once, so the
work is about vertices × edges. A pair that is never settled is one from which the evader escapes for ever.
"""

from typing import Any, NamedTuple

import numpy as np

from regretless.core.compiled import kernel
from regretless.core.state import Ints

NEVER = np.iinfo(np.int16).max
_WORK = 5 * 10**7  # Of one call, so that Ctrl-C is heard.


class Induction(NamedTuple):
    starts: Any  # Vertex v and its neighbours are near[starts[v]:starts[v + 1]].
    near: Any
    worth: Any  # (evader, pursuer), with the evader to move.
    won: Any  # (evader, pursuer): the pursuer, to move, is known to win.
    escapes: Any  # (pursuer, evader): the evader's moves that are not known to lose.
    queue: Any  # Settled pairs, as evader × vertices + pursuer.
    tally: Ints  # The queue's head and tail, and the most moves that a capture has needed.


def solve(starts: Any, near: Any) -> tuple[Any, int | None]:
    """Return each pair's worth, and the most moves that a capture takes, or None if the evader can escape."""
    size = len(starts) - 1
    worth, queue = np.full((size, size), NEVER, np.int16), np.empty(size * size, np.int32)
    np.fill_diagonal(worth, 0)
    queue[:size] = np.arange(size) * (size + 1)
    escapes = np.tile(np.diff(starts).astype(np.int16), (size, 1))
    state = Induction(
        starts, near, worth, np.zeros((size, size), bool), escapes, queue, np.array([0, size, 0])
    )
    while state.tally[0] < state.tally[1]:
        _settle(state)
    return worth, int(state.tally[2]) if state.won.all() else None


@kernel
def _settle(state: Induction) -> None:
    starts, near, worth, won, escapes, queue, tally = state
    size, head, tail, work = len(worth), tally[0], tally[1], 0
    while head < tail and work < _WORK:
        evader, landing = divmod(queue[head], size)
        head, moves = head + 1, worth[evader, landing] + 1
        work += starts[landing + 1] - starts[landing]
        for pursuer in near[starts[landing] : starts[landing + 1]]:
            if won[evader, pursuer]:
                continue
            won[evader, pursuer], tally[2] = True, moves
            work += starts[evader + 1] - starts[evader]
            for origin in near[starts[evader] : starts[evader + 1]]:
                escapes[pursuer, origin] -= 1
                if escapes[pursuer, origin] == 0 and origin != pursuer:
                    worth[origin, pursuer], queue[tail] = moves, origin * size + pursuer
                    tail += 1
    tally[0], tally[1] = head, tail
