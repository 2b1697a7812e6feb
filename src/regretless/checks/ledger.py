"""A slow and obvious ledger, in shares and money, that shares no code with the engine's."""

import numpy as np
import pandas as pd

from regretless.core.state import Floats


def replay_in_shares(
    prices: pd.DataFrame, weights: pd.DataFrame, fee: float, delist_after: int, rate: float = 0.0
) -> Floats:
    """Return the log wealth that the weights earn. Debt pays `rate` on each row.

    Raise AssertionError if they trade an asset on a row that does not price it.
    """
    priced, last = prices.notna().to_numpy(), prices.ffill().fillna(1.0).to_numpy()
    waiting, shares = np.zeros((2, prices.shape[1]))
    money, history = 1.0, np.full(len(prices), -np.inf)
    for row, wanted in enumerate(weights[prices.columns].to_numpy()):
        held = shares * last[row]
        before = money + rate * min(money, 0.0) + held.sum()
        waiting = np.where(priced[row], 0, waiting + 1)
        held[waiting >= delist_after] = 0
        wealth = before
        for _ in range(1000):
            wealth, guess = before - fee * np.abs(wealth * wanted - held).sum(), wealth
            if wealth == guess:
                break
        if wealth <= 0:
            break
        if np.abs(wealth * wanted - held)[~priced[row]].sum() > 1e-10 * wealth:
            raise AssertionError(f"row {row} trades an asset that has no price")
        shares, money = wealth * wanted / last[row], wealth * (1 - wanted.sum())
        history[row] = np.log(wealth)
    return history
