"""The demo: both halves of the product, on the bundled euro prices of six currencies."""

from pathlib import Path

from regretless.data import sample_prices
from regretless.jobs.allocate.api import compare
from regretless.jobs.demo.result import Demo
from regretless.jobs.follow.api import follow

STRATEGIES = ["momentum:window=20", "momentum:window=250", "mean-reversion", "hold", "flat"]
FEE = 5e-5


def demo(out: str | Path | None = None) -> Demo:
    """Follow five strategies that cannot see the future, then share a capital between two currencies."""
    prices = sample_prices()
    result = Demo(
        follow(prices, STRATEGIES, max_vol=1000, max_trade_value=25_000, fee=FEE),
        compare(prices[["USD", "CHF"]], ["up", "bah", "bcrp"]),
    )
    if out is not None:
        result.write(out)
    return result
