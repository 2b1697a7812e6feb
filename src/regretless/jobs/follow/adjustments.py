"""What may happen to a run of `follow` between two rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.algorithms.strategies import Style
from regretless.core.errors import InputError
from regretless.core.state import Floats, leaves
from regretless.jobs.follow.accounts import COMMISSION, FEES, IMPACT
from regretless.jobs.follow.desk import OUTCOME, Holder, open_desk, state_terms
from regretless.jobs.follow.mandate import size_afresh
from regretless.jobs.follow.options import COSTS
from regretless.jobs.follow.run import FollowRun
from regretless.jobs.follow.settings import FollowSettings
from regretless.jobs.follow.survey import withdraw_bounds
from regretless.limits.covariance import split_shares
from regretless.limits.options import LIMITS


class AdjustableRun(FollowRun):
    """The run of a stored book. Assets are given by number."""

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
        counts += [desk.rounding.rests] if desk.rounding else []
        for follower, book in zip(self.followers, self.books, strict=True):
            follower.split(book, asset, ratio)
        withdraw_bounds(desk.survey)  # The bounds are in the old shares.
        if desk.mandate:
            counts += [desk.mandate.sizing.positions, desk.mandate.volumes]
            desk.mandate.sizing.usual[asset] /= ratio
        for shares in counts:
            shares[..., asset] *= ratio
        split_shares(desk.limits.covariance, asset, ratio)
        desk.limits.steady[0] = False

    def hold(self, shares: Floats) -> None:
        """Take on what the account really holds. Pending orders stand."""
        accounts, book = self.desk.accounts, self.desk.strategies
        if not np.allclose(shares, self.held, rtol=1e-12, atol=0):
            accounts.planned[book], accounts.held[book] = shares + (self.planned - self.held), shares
            self.desk.limits.steady[0] = False
            withdraw_bounds(self.desk.survey)
        # An asset that was settled, and is held after all, has had its warm-up.
        risk = self.desk.risk
        risk.seen[(shares != 0) & ~self.desk.market.listed & (risk.weight > 0)] = risk.warmup + 1

    def expect(self, orders: Floats) -> None:
        """Take on the orders that are really pending, a row for each row until they are due.

        Any beyond the delay count in the next decision, and must be given again once it is made.
        """
        accounts, book, delay = self.desk.accounts, self.desk.strategies, self.desk.accounts.delay
        slots = (self.rows + np.arange(delay)) % max(delay, 1)
        accounts.pending[:, book], accounts.upset[book] = 0.0, 0
        accounts.pending[slots[: len(orders)], book] = orders[:delay]
        accounts.planned[book] = accounts.held[book] + orders.sum(axis=0)

    def stand_aside(self, absent: bool) -> None:
        """Have the book order nothing, or order again."""
        self.desk.accounts.absent[self.desk.strategies] = absent
        self.desk.limits.steady[0] &= not absent

    def costs_of(self, shares: Floats, prices: Floats | None = None) -> dict[str, float]:
        """Return what the book's rates charge for a trade, and the value traded: by default at the last prices."""
        rates = self.desk.accounts.rates
        value = np.abs(
            shares * (self.desk.market.price if prices is None else self._in_money(prices[None])[0])
        )
        return {
            "fee": float(rates[FEES] @ value),
            "impact": float(rates[IMPACT] @ value**2),
            "commission": float(rates[COMMISSION] @ np.abs(shares)),
            "traded": float(value.sum()),
        }

    def book_fill(
        self, asset: int, shares: float, price: float, fee: float | None, next_price: float
    ) -> None:
        """Book a real trade. Its price has any impact in it, and with no `fee` it pays the book's rates."""
        market, one = self.desk.market, np.arange(len(self.settings.assets)) == asset
        costs = self.costs_of(shares * one, price * one) | {"impact": 0.0}
        multiplier = self.settings.array("multiplier", 1.0)[asset]
        mark = (
            market.price[asset] if market.listed[asset] else next_price * multiplier
        )  # Of the next row's gain.
        self.hold(self.held + shares * one)
        self.charge(
            costs if fee is None else costs | {"fee": fee, "commission": 0.0},
            loss=float(np.nan_to_num(shares * (price * multiplier - mark))),
        )

    def charge(self, costs: Mapping[str, float], loss: float = 0.0) -> None:
        """Charge the book, as for a trade on the last row. Negative costs are refunds."""
        accounts, book = self.desk.accounts, self.desk.strategies
        paid = np.array([costs.get(name, 0.0) for name in COSTS])
        self.desk.limits.steady[0] = False
        accounts.paid[book] += paid
        withdraw_bounds(self.desk.survey)
        accounts.traded[book] += costs.get("traded", 0.0)
        accounts.pnl[book] -= paid.sum() + loss
        accounts.owed[book] += paid.sum() + loss

    def stand_in(self, slots: Mapping[str, int]) -> None:
        """Have these strategies take given positions in shares, as they are, and the others be themselves."""
        desk, mandate = self.desk, self.desk.mandate
        for slot in {*self.strategies.stand_ins.values()} - {*slots.values()}:
            desk.targets[slot] = 0.0
        for slot in {*self.strategies.stand_ins.values(), *slots.values()}:
            holder = Holder(Style.TARGET) if slot in slots.values() else self.layout.strategies[slot]
            desk.styles[slot] = holder.style
            if mandate:
                mandate.units[slot] = holder.units
                mandate.most_scale[slot] = holder.most_scale if "target_vol" in self.settings else 0.0
        self.strategies.stand_ins = dict(slots)

    def retire(self, asset: int) -> None:
        """Sell an asset within the limits, and never hold it again."""
        self.amend({"retired": [*self.settings.retired, asset]})

    def deposit(self, money: float) -> None:
        """Add to the capital, or take from it."""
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
        if changes.keys() & {*COSTS, "lot"}:  # A bound would take the new terms for the old rows too.
            withdraw_bounds(desk.survey)
        desk.limits.steady[0] = False
        before = self._target_risk()
        moved = any(
            settings.get(name) != self.settings[name] for name in LIMITS.keys() & self.settings.keys()
        )
        self.settings, self.desk = settings, desk
        if min(before, after := self._target_risk()) > 0:
            self._resize(after / before, moved)
        self._changed()

    def _resize(self, factor: float, limit_moved: bool) -> None:
        """The book is sized by the past risk of its strategies' mix, which is about to change in size."""
        desk = self.desk
        assert desk.mandate
        for follower, book in zip(self.followers, self.books, strict=True):
            follower.resize(book, factor)
        if limit_moved:
            size_afresh(desk.mandate, desk.counts[:, OUTCOME])

    def _target_risk(self) -> float:
        """Return the volatility target in money, or 0."""
        gains = self.desk.accounts.pnl[self.desk.strategies] if self.settings.get("compound") else 0.0
        return self.settings.get("target_vol", 0.0) * (self.settings.get("capital", 0.0) + gains)

    def _prices(self) -> list[Floats]:
        return [self.desk.market.price, self.desk.market.previous, *self.strategies.prices()]


_FROM_SETTINGS = ("mandate.dated", "mandate.levels.stated", "mandate.most_scale")
