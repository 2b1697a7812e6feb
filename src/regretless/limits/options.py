"""Every limit, declared once.

A limit is a shape and a unit. From its line here it reaches Python, the command, the config file, studies, books,
the enforcement (`levels`), the shared checks and the report (`usage`).
"""

from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import Annotated, TypedDict

from regretless.core.options import ByAsset, Input, Option, Table, declared

PANEL = "Limits"


class Shape(IntEnum):
    """What is measured: of the position, and from TRADE on, of one row's trade."""

    VOLATILITY = 0
    GROSS = 1  # Long plus short.
    NET = 2  # Long less short.
    GROUP = 3  # The net of each group.
    POSITION = 4  # Each asset's.
    TRADE = 5  # Its Euclidean length.
    ASSET_TRADE = 6


class Unit(IntEnum):
    SHARES = 0
    MONEY = 1  # A percentage is then of the capital.
    VOLUME = 2  # A fraction of the asset's trailing average.


@dataclass(frozen=True)
class Limit(Input):
    panel: str | None = PANEL
    _: KW_ONLY
    shape: Shape
    unit: Unit

    @property
    def by_asset(self) -> bool:
        return self.shape in (Shape.POSITION, Shape.ASSET_TRADE)

    @property
    def needs_value(self) -> bool:
        return self.unit == Unit.MONEY and self.shape != Shape.VOLATILITY


class BookLimits(TypedDict, total=False):
    max_vol: Annotated[
        ByAsset | None,
        Limit(
            "The largest standard deviation of one row's P&L, in money.",
            shape=Shape.VOLATILITY,
            unit=Unit.MONEY,
        ),
    ]
    max_gross: Annotated[
        ByAsset | None,
        Limit("The most money held, long plus short, as 1e6 or 200%.", shape=Shape.GROSS, unit=Unit.MONEY),
    ]
    max_net: Annotated[
        ByAsset | None, Limit("The most money long less short, either way.", shape=Shape.NET, unit=Unit.MONEY)
    ]
    max_group: Annotated[
        ByAsset | None,
        Limit(
            "The most net money in a group. One number, or one per group.", shape=Shape.GROUP, unit=Unit.MONEY
        ),
    ]
    max_trade: Annotated[
        ByAsset | None,
        Limit(
            "The largest Euclidean length of a row's trade, in shares.", shape=Shape.TRADE, unit=Unit.SHARES
        ),
    ]
    max_trade_value: Annotated[
        ByAsset | None,
        Limit("The largest Euclidean length of a row's trade, in money.", shape=Shape.TRADE, unit=Unit.MONEY),
    ]


class AssetLimits(TypedDict, total=False):
    """Those with a level for each asset, which a stored book also takes for an asset that is added."""

    max_value: Annotated[
        ByAsset | None,
        Limit("The most money in an asset. One number, or A=1,B=2.", shape=Shape.POSITION, unit=Unit.MONEY),
    ]
    max_position: Annotated[
        ByAsset | None,
        Limit("The most shares of an asset. One number, or A=1,B=2.", shape=Shape.POSITION, unit=Unit.SHARES),
    ]
    max_asset_trade: Annotated[
        ByAsset | None,
        Limit("The most shares of an asset traded in a row.", shape=Shape.ASSET_TRADE, unit=Unit.SHARES),
    ]
    max_participation: Annotated[
        ByAsset | None,
        Limit(
            "The share of an asset's mean volume over 20 rows that one row's trade may take.",
            shape=Shape.ASSET_TRADE,
            unit=Unit.VOLUME,
        ),
    ]
    lot: Annotated[
        ByAsset | None, Input("Hold whole lots of this many shares. One number, or A=1,B=2.", PANEL)
    ]


class LimitOptions(BookLimits, AssetLimits, total=False):
    long_only: Annotated[bool | None, Option("Never sell short.", PANEL)]
    groups: Annotated[
        ByAsset | None, Input("Each asset's group, for max_group: a file, or A=tech,B=oil.", PANEL)
    ]
    volume: Annotated[Table | None, Input("A table of the shares traded, for max_participation.", PANEL)]


LIMITS = {key: each.option for key, each in declared(LimitOptions).items() if isinstance(each.option, Limit)}
