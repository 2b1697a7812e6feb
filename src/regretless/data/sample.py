"""Real prices to try things on."""

from pathlib import Path

import pandas as pd

from regretless.data.reading import read_prices

SAMPLE = Path(__file__).with_name("euro_prices.csv")


def sample_prices() -> pd.DataFrame:
    """Return daily prices in euros of USD, GBP, JPY, CHF, AUD and CAD, from 2015 to 2024.

    Source: the European Central Bank's euro reference rates, which it publishes free of charge.
    The bank quotes units of each currency per euro; these are the reciprocals, to six digits.

    >>> sample_prices().loc["2024-12-31", ["USD", "GBP"]].round(2).to_dict()
    {'USD': 0.96, 'GBP': 1.21}
    """
    return read_prices(SAMPLE)
