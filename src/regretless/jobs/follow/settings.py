"""A desk's terms: its limits, costs and risk model, checked and turned into an engine's state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless.algorithms.market import Patience, open_market
from regretless.algorithms.regions import least_eigenvalue
from regretless.algorithms.strategies import Style
from regretless.core.errors import InputError, number, positive, unknown, whole
from regretless.core.memory import require_memory
from regretless.core.state import Floats, cell
from regretless.data import by_asset, load_covariance
from regretless.data.prices import DAY
from regretless.jobs.follow.accounts import open_accounts
from regretless.jobs.follow.kernel import COUNTS, Desk
from regretless.limits.enforcement import AnyAmount, WholeLots
from regretless.limits.norms import Limits, open_limits
from regretless.limits.risk import start_risk

YEAR = 365 * DAY
LARGEST = 1e50  # Of a price, a limit or a limit's reciprocal, so that products of their squares stay finite.

# Each term that is given by asset: what an unnamed asset gets (None: it must be named), and whether 0 will do.
BY_ASSET = {
    "max_asset_trade": (math.inf, False),
    "max_position": (math.inf, True),
    "lot": (None, False),
    "multiplier": (1.0, False),
    "fee": (None, True),
    "impact": (None, True),
    "borrow": (None, True),
}


@dataclass(frozen=True)
class Terms:
    """The keywords of `follow` that bind the strategies and the book alike. The manual defines each."""

    max_vol: Any = None
    max_trade: Any = None
    max_trade_value: Any = None
    max_asset_trade: Any = None
    max_position: Any = None
    max_gross: Any = None
    long_only: Any = False
    lot: Any = None
    risk: Any = None
    warmup: Any = None
    half_life: Any = None
    covariance: Any = None
    fee: Any = None
    impact: Any = None
    borrow: Any = None
    multiplier: Any = None
    delay: Any = 0
    holdings: Any = None
    capital: Any = None

    def checked(self, assets: Any) -> "Terms":
        """Return the terms with defaults filled in, and numbers by asset as lists in the order of `assets`."""
        needed = []
        if self.max_vol is None:
            needed.append("max_vol is needed: the largest standard deviation of one row's P&L, in money")
        if self.max_trade is None and self.max_trade_value is None and self.max_asset_trade is None:
            needed.append("a trade limit is needed: max_trade in shares, or max_trade_value in money")
        if needed:
            raise InputError("; and ".join(needed))
        if not isinstance(self.long_only, bool | np.bool_):
            raise InputError(f"long_only must be true or false, not {self.long_only!r}")
        risk = self.risk if self.risk is not None else "rolling" if self.covariance is None else "fixed"
        if risk not in ("rolling", "fixed"):
            raise unknown("risk", risk, ("rolling", "fixed"))
        warmup = max(60, 2 * len(assets)) if self.warmup is None else whole("warmup", self.warmup, 0)
        if warmup < 3 and self.covariance is None:
            raise InputError(f"warmup must be at least 3 rows to measure a variance, not {warmup}")
        terms: dict[str, Any] = {
            name: number(name, positive(name, value), 1 / LARGEST, LARGEST)
            for name in ("max_vol", "max_trade", "max_trade_value", "max_gross", "capital")
            if (value := getattr(self, name)) is not None
        }
        terms |= {name: self._by_asset(name, assets) for name in BY_ASSET if getattr(self, name) is not None}
        if self.holdings is not None:
            terms["holdings"] = self._read("holdings", by_asset, assets, "holdings", 0.0).tolist()
        if self.covariance is not None:
            covariance = self._read("covariance", load_covariance, assets)
            least_eigenvalue("covariance", covariance)
            terms["covariance"] = ((covariance + covariance.T) / 2).tolist()
        half_life = max(30, warmup / 2)
        if self.half_life is not None:
            half_life = number("half_life", self.half_life, 2, 1e15)
        delay = whole("delay", self.delay)
        checked = replace(
            self,
            long_only=bool(self.long_only),
            risk=risk,
            warmup=warmup,
            half_life=half_life,
            delay=delay,
            **terms,
        )
        checked._refuse_stuck_lots(assets)
        return checked

    def _read(self, name: str, reader: Callable[..., Floats], *arguments: Any) -> Floats:
        """Read a term that may be a file, and name it in any error."""
        value = getattr(self, name)
        if isinstance(value, bool):
            raise InputError(f"{name} must be numbers, not {value}")
        try:
            return reader(value, *arguments)
        except InputError as error:
            raise InputError(error if str(error).startswith(name) else f"{name}: {error}") from None

    def _by_asset(self, name: str, assets: Any) -> list[float]:
        default, may_be_zero = BY_ASSET[name]
        values = self._read(name, by_asset, assets, name, default)
        for asset, value in zip(assets, values, strict=True):
            whose = name if np.all(values == value) else f"{name} of {asset}"
            if value < 0 or (value == 0 and not (may_be_zero and (name != "max_position" or values.any()))):
                raise InputError(f"{whose} must be positive, not {value:g}")
            if 0 < value < math.inf:
                number(whose, value, 1 / LARGEST, LARGEST)
            if name == "fee" and value >= 1:
                raise InputError(f"{whose} is a fraction of the value traded (0.001 is 10 bp), not {value:g}")
        return values.tolist()

    def _refuse_stuck_lots(self, assets: Any) -> None:
        for name in ("max_trade", "max_asset_trade", "max_position") if self.lot else ():
            for asset, lot, limit in zip(
                assets, self.lot, self.array(name, len(assets), math.inf), strict=True
            ):
                if lot > limit > 0:
                    raise InputError(f"one lot of {asset} is {lot:g} shares, more than {name} ({limit:g})")

    def array(self, name: str, assets: int, absent: float) -> Floats:
        """Return a checked term for each asset."""
        value = getattr(self, name)
        return np.full(assets, absent if value is None else value, dtype=float)


def open_desk(
    terms: Terms,
    assets: int,
    styles: Sequence[Style],
    books: int,
    patience: Patience,
    dated: bool,
    twins: bool,
) -> Desk:
    """Build the state for checked terms. `styles` are the strategies' then the books'."""
    strategies = len(styles) - books
    holders = len(styles) + strategies * twins
    require_memory(
        8 * assets * (2 * assets + holders * (terms.delay + 4)),
        f"{assets} assets with a delay of {terms.delay}",
    )
    market, start = open_market(assets, patience), terms.array("holdings", assets, 0.0)
    rates = np.array([terms.array(name, assets, 0.0) for name in ("fee", "impact", "borrow")])
    rates[-1] /= YEAR if dated else 1
    given = None if terms.covariance is None else np.array(terms.covariance)
    extras = terms.risk == "rolling" or terms.delay or terms.max_gross or rates.any()
    unbounded = np.full(assets, np.inf)
    return Desk(
        strategies,
        assets == 2 or None,
        (0,) * books if assets == strategies == 2 and not extras else None,
        # In lots a stage of a chase could round to nothing, so the book heads for the leader itself.
        terms.max_trade if terms.max_trade and not terms.lot else math.inf,
        market,
        start_risk(assets, terms.risk == "rolling", terms.warmup, terms.half_life, given),
        _limits(terms, market.price, start),
        (WholeLots if terms.lot else AnyAmount)(np.zeros(assets), np.zeros(assets)),
        open_accounts(holders, start, rates, terms.delay),
        styles=np.array(styles, np.int64),
        wishes=np.zeros((len(styles), assets)),
        counts=np.zeros((len(styles), COUNTS), np.int64),
        pursuit_costs=np.zeros(len(styles)),
        time=cell(0),
        work=np.array([start, start, -unbounded, unbounded]),
        highest=np.zeros(assets + 1),
    )


def _limits(terms: Terms, price: Floats, start: Floats) -> Limits:
    assets = len(price)
    lot, high = terms.array("lot", assets, 0.0), terms.array("max_position", assets, math.inf)
    if terms.lot:
        high = np.floor(high / lot + 1e-9) * lot
    moves = terms.risk == "rolling" or terms.max_gross or terms.lot or start.any()
    limits = open_limits(price, lot, np.full(assets, -1))
    limits.per_variance[0], limits.per_gross[0] = terms.max_vol**-2, (terms.max_gross or math.inf) ** -2
    limits.per_trade[0] = (terms.max_trade or math.inf) ** -2
    limits.per_trade_value[0] = (terms.max_trade_value or math.inf) ** -2
    limits.per_asset_trade[:] = terms.array("max_asset_trade", assets, math.inf) ** -2
    limits.low[:], limits.high[:], limits.steady[0] = 0.0 if terms.long_only else -high, high, not moves
    return limits
