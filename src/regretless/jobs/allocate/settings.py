"""The options of one run, checked and completed."""

import dataclasses
from typing import Any

import pandas as pd

from regretless.algorithms.margin import Margin
from regretless.core.errors import InputError
from regretless.core.options import declared, validate
from regretless.jobs.allocate.options import RunOptions

CASH = "cash"


@dataclasses.dataclass(frozen=True)
class AllocateSettings:
    """`AllocateSettings(algo, **settings.options())` makes them again. None stands for a default."""

    algo: Any
    fee: float = 0.0
    cash: bool = False
    seed: int = 0
    leverage: float = 1.0
    short: bool = False
    rate: float = 0.0
    borrow: float = 0.0

    def __post_init__(self) -> None:
        defaults = {key: getattr(type(self), key) for key in declared(RunOptions)}
        # Only what differs is validated, since a run on the defaults need not wait for pydantic to load.
        given = {key: value for key, value in self.options().items() if repr(value) != repr(defaults[key])}
        vars(self).update(defaults | validate(RunOptions, given))
        if self.fee >= 1:
            raise InputError(
                f"fee is a fraction of the value traded (0.001 is 10 bp), so below 1, not {self.fee}"
            )
        if self.fee * self.leverage >= 1:
            raise InputError(
                f"at a leverage of {self.leverage:g}, a fee of {self.fee:g} takes all the wealth"
            )
        if self.borrow and not self.short:
            raise InputError(
                "borrow is the cost of a short, so it needs short. The interest on money is rate"
            )
        if self.rate > 1:
            raise InputError(f"rate is a fraction (0.06 is 6%), so at most 1, not {self.rate:g}")

    def options(self) -> dict[str, Any]:
        """Return all but the algorithm, as JSON."""
        return {key: getattr(self, key) for key in declared(RunOptions)}

    def margin(self, risky: int) -> Margin | None:
        plain = self.leverage == 1 and not self.short
        return None if plain else Margin(risky, self.cash, self.leverage, self.short, self.rate, self.borrow)


def with_cash(assets: Any, cash: bool) -> pd.Index:
    if not cash:
        return assets if isinstance(assets, pd.Index) else pd.Index(assets)
    if CASH in assets:
        raise InputError(
            f"the prices already have a column named {CASH!r}: rename it, or leave out the cash option"
        )
    return pd.Index([*assets, CASH])
