"""`rl.study`: followers over many random windows and a grid of settings."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from regretless.core.errors import InputError, unknown, whole
from regretless.core.memory import require_memory
from regretless.core.options import declared, only
from regretless.data import Reading, load_prices
from regretless.jobs.follow.config import with_config
from regretless.jobs.follow.inputs import read_targets
from regretless.jobs.follow.naming import name_strategies
from regretless.jobs.follow.options import DeskOptions
from regretless.jobs.study import cluster, paper, threads
from regretless.jobs.study.grid import OWN_AXES, Grid
from regretless.jobs.study.result import StudyResult
from regretless.jobs.study.trials import FIGURES, Design, carried_forward
from regretless.jobs.study.windows import draw_windows

SPELLINGS = {"strategy": "strategies", "followers": "follower"}
OWN = ("prices", "strategies", "follower", "trials", "length", "workers", "scheduler", "seed", "out")
BYTES_A_ROW = 8 * (len(FIGURES) + 16)  # A follower's figures for one trial, and its row of the result.


def study(
    prices: Any = None, strategies: Any = None, *, config: str | Path | None = None, **options: Any
) -> StudyResult:
    """Run followers on many random windows of the prices. By default this is the PEWR paper's experiment.

    With no `prices` the market is a simulated pair. With no `strategies` they are the paper's two experts, who see
    the future. With `strategies` of your own, a trial is `rl.follow` on its window. The keywords:

    - The trials: `trials` (1,000), `length` (5,000 moves), `seed`.
    - Who follows: `follower`, a spec, a list of them, or a mapping from names to them.
    - The paper's parameters: `variance` (1, 0.5 and 0.1), `max_trade` (3), `gamma` (0.002), `eta` (0.05).
    - Every limit, cost and risk setting of `rl.follow`. A list of values, here or above, is an axis of the grid.
    - Where it runs: `workers` (threads; one for each core), or `scheduler`, a Dask address or Client.
      `progress(name, fraction)` is told how far it has got.
    - `out`, `config`, and those of `rl.read_prices`.
    """
    given = {"prices": prices, "strategies": strategies, "config": config, **options}
    given = with_config({SPELLINGS.get(key, key): value for key, value in given.items() if value is not None})
    return _study(**{SPELLINGS.get(key, key): value for key, value in given.items()})


def _study(
    prices: Any = None,
    strategies: Any = None,
    follower: Any = None,
    trials: int = 1000,
    length: int = 5000,
    workers: int | None = None,
    scheduler: Any = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Callable[[str, float], None] = lambda name, fraction: None,
    **options: Any,
) -> StudyResult:
    trials, length, seed = whole("trials", trials, 1), whole("length", length, 1), whole("seed", seed)
    if workers is not None and scheduler is not None:
        raise InputError("give workers or scheduler, not both: a cluster has workers of its own")
    axes = {key: options.pop(key) for key in OWN_AXES if key in options}
    for key in options.keys() - {*declared(DeskOptions), *declared(Reading)}:
        raise unknown("option", key, [*declared(DeskOptions), *declared(Reading), *OWN, *OWN_AXES])
    table = load_prices(paper.simulated_pair(length) if prices is None else prices, **only(Reading, options))
    sources, inputs = (None, {}) if strategies is None else name_strategies(strategies, table.assets)

    grid = Grid(table, only(DeskOptions, options), axes, sources, follower, inputs, seed)
    settings = grid.settings()
    shape = len(settings), trials, len(settings[0].followers), len(FIGURES)
    require_memory(BYTES_A_ROW * shape[0] * shape[1] * shape[2], f"a study of {trials:,} trials")
    starts, keys, excluded = draw_windows(table, [each.desk for each in settings], trials, length, seed)
    targets = {
        name: carried_forward(each) for name, each in read_targets(inputs, settings[0].desk, table).items()
    }
    # In this order no trial copies its window, so threads seldom wait for the GIL.
    table = replace(table, values=np.require(table.values, requirements=["C", "W"]))
    design = Design(table, targets, settings, length, seed, starts, keys)

    # Each figure lies in one piece, which the result's table takes as a column without a copy.
    figures = np.empty((len(FIGURES), design.runs, shape[2])).transpose(1, 2, 0)
    report = functools.partial(progress, "trials")
    if scheduler is None:
        threads.run(design, figures, workers, report)
    else:
        cluster.run(design, figures, scheduler, report)
    result = StudyResult(design, figures.reshape(shape), prices is None, grid.hindsight, excluded, grid.notes)
    if out is not None:
        result.write(out, [prices, inputs, *options.values()])
    return result
