"""What may happen to a run of `follow` between two rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.core.errors import InputError
from regretless.core.state import Floats, leaves
from regretless.jobs.follow.desk import Desk, Layout, open_desk, state_terms
from regretless.jobs.follow.settings import FollowSettings
from regretless.jobs.follow.strategies import Strategies


class Adjustments:
    """A part of `FollowRun`. Assets are given by number."""

    settings: FollowSettings
    layout: Layout
    desk: Desk
    strategies: Strategies

    @property
    def held(self) -> Floats:
        return self.desk.accounts.held[self.desk.strategies].copy()

    @property
    def pending(self) -> Floats:
        """All that is ordered and not yet filled."""
        return self.desk.accounts.planned[self.desk.strategies] - self.held

    @property
    def last_orders(self) -> Floats:
        return self.desk.accounts.moves[self.desk.strategies].copy()

    def rebase(self, asset: int, factor: float) -> None:
        """Multiply an asset's earlier prices by a factor, as for a dividend."""
        for prices in self._prices():
            prices[..., asset] *= factor

    def shift(self, asset: int, points: float) -> None:
        """Add to an asset's earlier prices, as a roll does to back-adjusted futures."""
        for prices in self._prices():
            prices[..., asset] += points * self.settings.array("multiplier", 1.0)[asset]

    def split(self, asset: int, ratio: float) -> None:
        """Turn each share of an asset into `ratio` new ones. Limits and lots in shares keep their numbers."""
        desk, accounts = self.desk, self.desk.accounts
        self.rebase(asset, 1 / ratio)
        counts = [accounts.held, accounts.planned, accounts.pending, desk.targets]
        if desk.mandate:
            counts += [desk.mandate.sizing.positions, desk.mandate.volumes]
            desk.mandate.sizing.usual[asset] /= ratio
        for shares in counts:
            shares[..., asset] *= ratio
        desk.limits.covariance[asset : asset + 1] /= ratio
        desk.limits.covariance[:, asset] /= ratio
        desk.limits.steady[0] = False

    def hold(self, shares: Floats) -> None:
        """Take on what the account really holds. Pending orders stand."""
        accounts, book = self.desk.accounts, self.desk.strategies
        if not np.allclose(shares, self.held, rtol=1e-12, atol=0):
            accounts.planned[book], accounts.held[book] = shares + self.pending, shares
            self.desk.limits.steady[0] = False

    def retire(self, asset: int) -> None:
        """Sell an asset within the limits, and never hold it again."""
        self.amend({"retired": [*self.settings.retired, asset]})

    def deposit(self, money: float) -> None:
        """Add to the capital, or take from it."""
        if "capital" not in self.settings:
            raise InputError("the book has no capital to add to")
        equity = self.settings["capital"] + float(self.desk.accounts.pnl[self.desk.strategies])
        if (
            money < 0
            and min(equity, equity if self.settings.get("compound") else self.settings["capital"]) <= -money
        ):
            raise InputError(f"cannot withdraw {-money:,.2f}: it would leave the book no capital")
        self.amend({"capital": self.settings["capital"] + money})

    def amend(self, changes: Mapping[str, Any]) -> None:
        """Go on under other limits, costs or capital. `changes` are entries of the settings, None to drop one."""
        settings = FollowSettings({**self.settings, **changes}, self.settings.assets)
        if settings.measures_risk > self.settings.measures_risk:
            raise InputError("the run began with neither max_vol nor target_vol, so it has measured no risk")
        desk, old = open_desk(settings, self.layout), dict(leaves(self.desk))
        for path, leaf in leaves(desk):
            kept = isinstance(leaf, np.ndarray) and getattr(old.get(path), "shape", None) == leaf.shape
            if kept and path not in _FROM_SETTINGS:
                leaf[...] = old[path]
        state_terms(desk, settings, self.layout)
        desk.limits.steady[0] = False
        self.settings, self.desk = settings, desk
        self._changed()

    def _changed(self) -> None:
        raise NotImplementedError

    def _prices(self) -> list[Floats]:
        return [self.desk.market.price, self.desk.market.previous, *self.strategies.prices()]


_FROM_SETTINGS = ("mandate.dated", "mandate.levels.stated", "mandate.most_scale")
