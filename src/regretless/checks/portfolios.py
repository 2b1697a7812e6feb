"""What must hold of every portfolio algorithm. `check_portfolio` runs it all on simulated markets."""

import copy
import itertools
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from regretless.algorithms.market import Patience
from regretless.algorithms.portfolios import as_portfolio
from regretless.checks.ledger import replay_in_shares
from regretless.checks.live import check_live_allocate
from regretless.jobs.allocate.api import allocate
from regretless.jobs.allocate.result import AllocateResult
from regretless.jobs.allocate.run import AllocateRun, AllocateSettings, uses_hindsight

ROWS, DELIST_AFTER, FEE = 150, 10, 0.002


def check_portfolio(algo: Any, assets: int = 4, seed: int = 0) -> None:
    """Raise AssertionError, saying what is wrong, unless a spec, object or function passes every check.

    The algorithm must take any number of assets. Those marked as hindsight may look ahead.
    """
    rng = np.random.default_rng(seed)
    moves = rng.normal(rng.normal(0, 0.01, assets), 0.08, (ROWS, assets))
    clean = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0))).add_prefix("A")
    gapped = clean.mask(rng.random(clean.shape) < 0.05)
    gapped.iloc[:20, 0] = gapped.iloc[110:, -1] = gapped.iloc[50:75, assets // 2] = np.nan

    for prices, fee, cash in [(clean, 0.0, False), (gapped, FEE, False), (gapped, FEE, True)]:
        _check_ledger(algo, prices, fee, cash)
        _check_column_order(algo, prices, fee, cash)
        if not uses_hindsight(as_portfolio(algo)):
            _check_no_look_ahead(algo, prices, fee, cash)
            _check_pieces(algo, prices, fee, cash)
            check_live_allocate(algo, prices, fee=fee, cash=cash, delist_after=DELIST_AFTER)
    _check_bound(algo, clean)
    _check_plain_markets(algo)
    _check_shocks(algo, clean)


def _run(algo: Any, prices: pd.DataFrame, fee: float = 0.0, cash: bool = False) -> AllocateResult:
    return allocate(prices, algo, fee, cash, kind="prices", zero="bankrupt", delist_after=DELIST_AFTER)


def _close(actual: Any, wanted: Any, tolerance: float, fault: str) -> None:
    assert_allclose(actual, wanted, rtol=0, atol=tolerance, equal_nan=False, err_msg=fault)


def _check_ledger(algo: Any, prices: pd.DataFrame, fee: float, cash: bool) -> None:
    result = _run(algo, prices, fee, cash)
    _close(result.weights, result.weights.clip(0, 1), 1e-12, "a weight is not from 0 to 1")
    earned = replay_in_shares(prices, result.weights, fee, DELIST_AFTER)
    _close(result.log_wealth, earned, 1e-10, "the wealth is not what the weights earn")


def _check_column_order(algo: Any, prices: pd.DataFrame, fee: float, cash: bool) -> None:
    one, other = (_run(algo, table, fee, cash) for table in (prices, prices.iloc[:, ::-1]))
    tolerance = 1e-6 + sum(result.findings().get("error", 0) for result in (one, other))
    _close(one.log_wealth.iloc[-1], other.log_wealth.iloc[-1], tolerance, "the order of the columns matters")


def _check_no_look_ahead(algo: Any, prices: pd.DataFrame, fee: float, cash: bool) -> None:
    weights = _run(algo, prices, fee, cash).weights
    for row in (2, 37, 101):
        changed = prices.copy()
        changed.iloc[row:] = prices.iloc[row:, ::-1].to_numpy()[::-1]
        earlier = _run(algo, changed, fee, cash).weights[:row]
        _close(
            earlier, weights[:row], 1e-12, f"weights before row {row} depend on later prices, or on chance"
        )


def _check_pieces(algo: Any, prices: pd.DataFrame, fee: float, cash: bool) -> None:
    """Each piece goes to a new run, which has only a copy of the last one's state."""
    batch, state = _run(algo, prices, fee, cash), None
    for start, stop in itertools.pairwise([0, 1, 2, 3, 19, 60, 61, 127, ROWS]):
        run = AllocateRun(AllocateSettings(algo, fee, cash), prices.columns, Patience(DELIST_AFTER))
        run.state = copy.deepcopy(state or run.state)
        record, state = run.feed(prices.to_numpy()[start:stop], np.arange(start, stop)), run.state
        fault = f"rows {start} to {stop - 1}, fed as a piece, differ from the batch"
        _close(record.weights, batch.weights[start:stop], 1e-12, fault)
        _close(record.log_wealth, batch.log_wealth[start:stop], 1e-12, fault)


def _check_bound(algo: Any, prices: pd.DataFrame) -> None:
    result = _run(algo, prices)
    if result.bound is not None and not result.regret <= result.bound + 1e-9:
        raise AssertionError(f"the regret, {result.regret}, is above its bound, {result.bound}")


def _check_plain_markets(algo: Any) -> None:
    rising = pd.DataFrame({"A": 1.1 ** np.arange(12), "B": 1.1 ** np.arange(12)})
    _close(_run(algo, rising[["A"]]).weights, 1, 1e-12, "a lone asset's weight is not 1")
    rising.loc[5, "B"] = np.nan
    _close(_run(algo, rising).log_wealth.iloc[-1], 11 * np.log(1.1), 1e-12, "a missing price changes wealth")


def _check_shocks(algo: Any, prices: pd.DataFrame) -> None:
    shocked = prices.copy()
    shocked.iloc[40:, 0] *= 1000
    shocked.iloc[60:80] = shocked.iloc[60].to_numpy()
    shocked.iloc[100:, -1] = 0
    weights = _run(algo, shocked).weights
    _close(
        weights.to_numpy().sum(axis=1), 1, 1e-12, "an outlier, a still market or a ruin breaks the weights"
    )
    _close(weights.iloc[100:, -1], 0, 0, "a bankrupt asset is held")
