"""The online portfolio selection algorithms through `rl.allocate`, beside universal-portfolios."""

from functools import partial

import regretless as rl
from benchmarks.harness import Case, peer_time, random_prices
from tests import classic

# Each spec, and the peer's class with the same parameters.
LINEAR = {
    "eg": "EG()",
    "ons": "ONS()",
    "best-so-far": "BestSoFar()",
    "pamr": "PAMR()",
    "wmamr": "WMAMR()",
    "olmar": "OLMAR()",
    "olmar2": "OLMAR(ma_type='EMA')",
    "rprt": "RPRT()",
    "tco": "TCO1()",
    "cwmr": "CWMR()",
    "rmr:eps=10": "RMR()",
    "anticor": "Anticor()",
}
# These search their whole history on every row, so the peer is timed on a short one only.
QUADRATIC = {"ftl": "DynamicCRP(n=10**6, min_history=1)", "corn": "CORN()", "bnn": "BNN()"}

SETUP = """
    import warnings
    from universal import algos
    warnings.simplefilter("ignore")
    prices = pd.DataFrame(prices)
"""


def case(spec, market, prices, peer=None):
    name, run = f"allocate {spec}, {market}", partial(rl.allocate, prices, spec)
    if peer is None:
        return Case(name, run, len(prices))
    seconds = partial(peer_time, SETUP, f"algos.{peer}.run(prices)", prices=prices.to_numpy())
    return Case(name, run, len(prices), "universal-portfolios", seconds)


def cases():
    nyse, djia = classic.prices("nyse_o"), classic.prices("djia")
    for spec, peer in LINEAR.items():
        yield case(spec, "NYSE(O)", nyse, peer)
    for spec, peer in QUADRATIC.items():
        yield case(spec, "DJIA", djia, peer)
    for spec in (*QUADRATIC, "soft-bayes", "kelly", "mean-variance", "anticor-mix"):
        yield case(spec, "NYSE(O)", nyse)
    yield case("bnn-mix", "DJIA", djia)
    for rows, assets in ((250, 5), (56_000, 36), (2500, 500)):
        prices = random_prices(rows, assets)
        for spec in ("eg", "olmar", "ons", "rmr", "anticor", "ftl:window=250"):
            yield case(spec, f"{rows:,} × {assets}", prices, LINEAR.get(spec) if rows == 250 else None)
