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
MARGIN = {"fee": FEE, "leverage": 1.5, "short": True, "rate": 0.001}

Options = dict[str, Any]


def check_portfolio(algo: Any, assets: int = 4, seed: int = 0, margin: bool = False) -> None:
    """Raise AssertionError, saying what is wrong, unless a spec, object or function passes every check.

    Args:
        algo: What `rl.allocate` takes. It must take any number of assets. Hindsight may look ahead.
        assets: How many the simulated markets have.
        seed: The seed of those markets.
        margin: Also check it with leverage and short sales.

    >>> check_portfolio(lambda past, holdings: np.eye(len(holdings))[0])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: ...the order of the columns matters...
    """
    rng = np.random.default_rng(seed)
    moves = rng.normal(rng.normal(0, 0.01, assets), 0.08, (ROWS, assets))
    clean = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0))).add_prefix("A")
    gapped = clean.mask(rng.random(clean.shape) < 0.05)
    gapped.iloc[:20, 0] = gapped.iloc[110:, -1] = gapped.iloc[50:75, assets // 2] = np.nan

    cases: list[tuple[pd.DataFrame, Options]] = [
        (clean, {}),
        (gapped, {"fee": FEE}),
        (gapped, {"fee": FEE, "cash": True}),
    ]
    for prices, options in cases + [(gapped, MARGIN)] * margin:
        _check_ledger(algo, prices, options)
        _check_column_order(algo, prices, options)
        if not uses_hindsight(as_portfolio(algo)):
            _check_no_look_ahead(algo, prices, options)
            _check_pieces(algo, prices, options)
            check_live_allocate(algo, prices, delist_after=DELIST_AFTER, **options)
    _check_bound(algo, clean)
    _check_plain_markets(algo)
    _check_shocks(algo, clean)


def _run(algo: Any, prices: pd.DataFrame, **options: Any) -> AllocateResult:
    return allocate(prices, algo, kind="prices", zero="bankrupt", delist_after=DELIST_AFTER, **options)


def _close(actual: Any, wanted: Any, tolerance: float, fault: str) -> None:
    assert_allclose(actual, wanted, rtol=0, atol=tolerance, equal_nan=False, err_msg=fault)


def _check_ledger(algo: Any, prices: pd.DataFrame, options: Options) -> None:
    result = _run(algo, prices, **options)
    if options is MARGIN:
        gross = result.weights.abs().sum(axis=1)  # Fees can lift the share of an asset without a price.
        _close(gross, gross.clip(0, options["leverage"]), 0.01, "the gross exposure is above the leverage")
    else:
        _close(result.weights, result.weights.clip(0, 1), 1e-12, "a weight is not from 0 to 1")
    earned = replay_in_shares(
        prices, result.weights, options.get("fee", 0), DELIST_AFTER, options.get("rate", 0)
    )
    _close(result.log_wealth, earned, 1e-10, "the wealth is not what the weights earn")


def _check_column_order(algo: Any, prices: pd.DataFrame, options: Options) -> None:
    one, other = (_run(algo, table, **options) for table in (prices, prices.iloc[:, ::-1]))
    tolerance = 1e-6 + sum(result.findings().get("error", 0) for result in (one, other))
    _close(one.log_wealth.iloc[-1], other.log_wealth.iloc[-1], tolerance, "the order of the columns matters")


def _check_no_look_ahead(algo: Any, prices: pd.DataFrame, options: Options) -> None:
    weights = _run(algo, prices, **options).weights
    for row in (2, 37, 101):
        changed = prices.copy()
        changed.iloc[row:] = prices.iloc[row:, ::-1].to_numpy()[::-1]
        earlier = _run(algo, changed, **options).weights[:row]
        _close(
            earlier, weights[:row], 1e-12, f"weights before row {row} depend on later prices, or on chance"
        )


def _check_pieces(algo: Any, prices: pd.DataFrame, options: Options) -> None:
    """Each piece goes to a new run, which has only a copy of the last one's state."""
    batch, state = _run(algo, prices, **options), None
    for start, stop in itertools.pairwise([0, 1, 2, 3, 19, 60, 61, 127, ROWS]):
        run = AllocateRun(AllocateSettings(algo, **options), prices.columns, Patience(DELIST_AFTER))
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
