import json

import numpy as np
import pandas as pd
import pytest

from regretless.output import statistics


def test_columns_agree_with_pandas():
    returns = pd.DataFrame(np.random.default_rng(0).normal(0.001, 0.02, (500, 3)))
    returns.iloc[:40, 1] = np.nan
    wealth = (1 + returns.fillna(0)).cumprod()
    summed = returns.fillna(0).cumsum()
    wanted = {
        statistics.volatility: returns.std() * 12**0.5,
        statistics.sharpe: returns.mean() / returns.std() * 12**0.5,
        statistics.growth: wealth.iloc[-1] ** (12 / returns.count()) - 1,
    }
    for function, figures in wanted.items():
        assert function(returns, 12) == pytest.approx(figures.to_numpy())
    assert statistics.growth(returns, 12, compound=False) == pytest.approx(12 * returns.mean().to_numpy())
    worst = (1 - wealth / wealth.cummax().clip(lower=1)).max()
    assert statistics.drawdown(returns) == pytest.approx(worst.to_numpy())
    worst = (summed.cummax().clip(lower=0) - summed).max()
    assert statistics.drawdown(returns, compound=False) == pytest.approx(worst.to_numpy())


@pytest.mark.parametrize("returns", [[], [0.1], [0.0] * 9, [1000.1] * 9, [np.nan] * 3])
def test_there_is_no_sharpe_ratio_without_a_spread(returns):
    assert json.dumps(statistics.strict(statistics.sharpe(returns, 252))) == "null"


def test_ruin_is_a_loss_of_everything():
    assert (statistics.drawdown([0.1, -1.5, 0.2]), statistics.growth([0.1, -1.5, 0.2], 252)) == (1, -1)
