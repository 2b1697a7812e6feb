"""Sequential investment: `rl.allocate` runs one portfolio algorithm, and `rl.compare` several."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, Unpack

from regretless.algorithms.portfolios import Portfolio, as_portfolio
from regretless.core.errors import InputError
from regretless.core.memory import require_memory
from regretless.core.state import Ints
from regretless.data import Reading, load_prices
from regretless.data.side import load_side
from regretless.jobs.allocate.hindsight import Hindsight
from regretless.jobs.allocate.result import AllocateResult, Comparison
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings, uses_hindsight
from regretless.live.saving import plan_allocate

Progress = Callable[[str, float], None]


def allocate(
    prices: Any,
    algo: Any = "up",
    fee: float = 0.0,
    cash: bool = False,
    seed: int = 0,
    *,
    side: Any = None,
    out: str | Path | None = None,
    save: str | Path | None = None,
    **reading: Unpack[Reading],
) -> AllocateResult:
    """Invest a capital of 1 by a portfolio algorithm.

    `algo` is a spec such as "up:prior=0.5", an object such as `rl.CRP({"A": 0.6, "B": 0.4})`, or a function
    `choose(past, holdings)` of your own. `fee` is one-way, a fraction of the value traded, and `cash` adds
    an asset of that name whose price never moves. `side` is side information for `up`: a state for each
    time, known by then. `save` stores the run as a book, for `rl.Book`.
    """
    if isinstance(algo, list | tuple | Mapping):
        raise InputError("rl.allocate runs one algorithm; give several to rl.compare")
    (result,) = compare(prices, [algo], fee, cash, seed, side=side, save=save, **reading).algorithms.values()
    if out is not None:
        result.write(out, [prices, side])
    return result


def compare(
    prices: Any,
    algo: Iterable[Any] | Mapping[str, Any],
    fee: float = 0.0,
    cash: bool = False,
    seed: int = 0,
    *,
    side: Any = None,
    out: str | Path | None = None,
    save: str | Path | None = None,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Comparison:
    """Run several algorithms on one market, in parallel. `algo` is a list, or a mapping from names.

    `progress(name, fraction)` is told how far each has got. The other options are those of `allocate`.
    """
    settings = {name: AllocateSettings(each, fee, cash, seed) for name, each in _named(algo).items()}
    if save is not None and (len(settings) > 1 or side is not None):
        raise InputError("a saved book has one algorithm, and no side information")
    table = load_prices(prices, **reading).detached_from(prices)
    require_memory(
        table.values.nbytes * (4 + 2 * len(settings)), f"allocating over {len(table.index):,} rows"
    )
    market = Hindsight(table, float(fee), cash)
    if side is not None and not any(each.algo.takes_side for each in settings.values()):
        raise InputError("side information is for up, which is not among the algorithms")
    states = None if side is None else load_side(side, table)
    sides = {name: states if each.algo.takes_side else None for name, each in settings.items()}
    # Every run opens first, so that a bad parameter is refused before any algorithm sets off.
    runs = {name: _open(each, market, sides[name]) for name, each in settings.items()}
    first = next(iter(runs))
    store = None if save is None else plan_allocate(save, table, reading, first, runs[first])

    def finish(name: str, report: Progress) -> AllocateResult:
        run, rows = runs[name], len(table.index)
        track = run.feed(table.values, table.clock, sides[name], lambda done: report(name, done / rows))
        return AllocateResult(name, run.portfolio, track, market, run.findings, sides[name])

    result = Comparison(_in_threads(finish, list(runs), progress or (lambda name, fraction: None)))
    if out is not None:
        result.write(out, [prices, side])
    if store:
        store(result[first].track)
    return result


def _named(algo: Any) -> dict[str, Portfolio]:
    if isinstance(algo, Mapping):
        named = {str(name): as_portfolio(each) for name, each in algo.items()}
    else:
        named = {}
        for each in algo if isinstance(algo, Iterable) and not isinstance(algo, str) else [algo]:
            portfolio = as_portfolio(each)
            name = each if isinstance(each, str) else str(portfolio)
            if name in named:
                raise InputError(f"the algorithm {name!r} is given twice. To keep both, name them in a dict")
            named[name] = portfolio
    if not named:
        raise InputError("give at least one algorithm")
    return named


def _open(settings: AllocateSettings, market: Hindsight, side: Ints | None) -> AllocateRun:
    future = market.relatives if uses_hindsight(settings.algo) else None
    states = 1 if side is None else int(side.max()) + 1
    return AllocateRun(settings, market.prices.assets, market.prices.patience, future, states)


def _in_threads(
    finish: Callable[[str, Progress], AllocateResult], names: list[str], progress: Progress
) -> dict[str, AllocateResult]:
    if len(names) == 1:
        return {names[0]: finish(names[0], progress)}
    stopped = threading.Event()

    def report(name: str, fraction: float) -> None:
        if stopped.is_set():
            raise CancelledError
        progress(name, fraction)

    with ThreadPoolExecutor(min(len(names), os.cpu_count() or 1)) as pool:
        futures = {name: pool.submit(finish, name, report) for name in names}
        try:
            for future in as_completed(futures.values()):
                future.result()
        finally:  # After an error or Ctrl-C, the others stop at their next block.
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return {name: future.result() for name, future in futures.items()}
