"""`study`, beside a fused loop that runs only the paper's experiment, and beside itself on one thread."""

import tempfile
from functools import partial
from pathlib import Path

import regretless as rl
from benchmarks import fused
from benchmarks.harness import Case, best_time, random_prices


def fused_seconds(rows):
    return rows * fused.seconds_per_row()


def cases():
    pair = fused.minute_pair()
    for trials, length in [(100, 5000), (1000, 5000), (10_000, 5000), (10_000, 100)]:
        rows, size = 3 * trials * length, f"3 × {trials:,} trials of {length:,}"
        study = partial(rl.study, pair, trials=trials, length=length)
        alone = partial(study, workers=1)
        yield Case(
            f"the paper's, {size}, one thread", alone, rows, "fused loop", partial(fused_seconds, rows)
        )
        if trials == 1000:
            both = partial(study, workers=2)
            yield Case(
                f"the paper's, {size}, two threads", both, rows, "one thread", partial(best_time, alone)
            )
            yield from _on_dask(study, size, rows, partial(best_time, both))

    prices, signals = random_prices(5000, 20, freq="D"), ["momentum", "mean-reversion", "hold", "flat"]
    study = partial(rl.study, prices, signals, max_vol=1000, max_trade=50, trials=200, length=1000)
    name = "20 assets, 4 strategies, 3 followers and 2 baselines, 200 trials of 1,000, two threads"
    yield Case(
        name, partial(study, workers=2), 200_000, "one thread", partial(best_time, partial(study, workers=1))
    )

    study = partial(rl.study, prices, algo=["eg", "olmar"], trials=200, length=1000)
    yield Case(
        "20 assets, eg and olmar, 200 trials of 1,000, two threads",
        partial(study, workers=2),
        200_000,
        "one thread",
        partial(best_time, partial(study, workers=1)),
    )

    with tempfile.TemporaryDirectory() as folder:
        pair.round(4).to_csv(file := Path(folder, "pair.csv"))
        for trials, length in [(1000, 5000), (100_000, 100)]:
            command = ["study", file, "--trials", trials, "--length", length, "--out", Path(folder, "out")]
            yield Case(
                f"command with --out, 3 × {trials:,} trials of {length:,}", command, 3 * trials * length
            )


def _on_dask(study, size, rows, baseline):
    from distributed import Client

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, **loopback) as client:
        run = partial(study, scheduler=client)
        yield Case(f"the paper's, {size}, two Dask workers", run, rows, "two threads", baseline)
