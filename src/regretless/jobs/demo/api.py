"""The demo: both halves of the product, on the bundled euro prices of six currencies."""

from pathlib import Path

from regretless.data import sample_prices
from regretless.jobs.allocate.api import compare
from regretless.jobs.demo.result import Demo
from regretless.jobs.follow.api import follow

STRATEGIES = ["momentum:window=20", "momentum:window=250", "mean-reversion", "hold"]


def demo(out: str | Path | None = None) -> Demo:
    """Run four strategies on 10 million at 10% a year, then share a capital between two currencies."""
    prices = sample_prices()
    result = Demo(
        follow(prices, STRATEGIES, capital=10e6, target_vol=0.10, fee=0.00005),
        compare(prices[["USD", "CHF"]], ["up", "bah", "bcrp"]),
    )
    if out is not None:
        result.write(out)
    return result
