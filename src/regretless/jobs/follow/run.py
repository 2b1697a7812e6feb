"""The run of `follow`, which backtests, studies, learners and books all drive."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless.algorithms.followers import Follower
from regretless.algorithms.followers.baselines import Equal
from regretless.algorithms.market import Patience
from regretless.algorithms.sizing import MOST_SCALE_UP
from regretless.algorithms.strategies import Style
from regretless.core.compiled import bound, kernel
from regretless.core.errors import InputError
from regretless.core.random import stream
from regretless.core.state import Floats, Ints, compiled_for, is_plain
from regretless.data import Prices, Targets
from regretless.jobs.follow.desk import (
    COUNTERS,
    LIMITED,
    Desk,
    Followers,
    Holder,
    Layout,
    open_desk,
    places_of,
)
from regretless.jobs.follow.kernel import trade
from regretless.jobs.follow.record import Earnings, Record
from regretless.jobs.follow.settings import LARGEST, FollowSettings
from regretless.jobs.follow.strategies import Source, Strategies, copy_rows, place_rows
from regretless.limits.risk import unmeasured

BLOCK_CELLS = 2**16  # A block's targets stay in the processor's cache.
LEAST_BLOCK = 32  # Rows. A frame lies in memory by columns, so one row of it costs as much to read as many.
LEADERS = 0  # The purpose of the followers' random streams. It is shared, so one selector makes one choice.
MOST_TRAIL = 5000

Tables = Mapping[str, Targets]


class Trail(NamedTuple):
    """The strategies' positions on a sample of rows, for pictures."""

    rows: Ints
    positions: Floats  # (rows, strategies, assets).


class FollowState(NamedTuple):
    desk: Desk
    followers: Any
    strategies: Any


def suited(followers: Sequence[Follower], settings: FollowSettings) -> list[Follower]:
    return [each.at_target() if "target_vol" in settings else each for each in followers]


class FollowRun:
    """Takes rows of prices in any pieces. All that changes is in `state`."""

    _row: "_OneRow | None"
    mid_row = False  # `step` has begun to change the state, and has not finished.

    def __init__(
        self,
        settings: FollowSettings,
        followers: Sequence[Follower],
        sources: Mapping[str, Source],
        patience: Patience,
        dated: bool,
        future: Prices | None = None,
        recorded: bool = True,
        baseline: Follower | None = None,
    ) -> None:
        """`future` is the whole table, without which strategies that see it are refused.

        A `recorded` run has one follower, and books each strategy without limits too. Any other keeps only totals.
        A `baseline` runs in the follower's place, in the loop that was compiled for it.
        """
        if len(followers) > 1 and (recorded or settings.get("compound")):
            raise ValueError("each of these followers needs a run of its own")
        self.settings, self.assets, self.sources = settings, settings.assets, sources
        followers = suited(followers, settings)
        self.followers = [baseline] if baseline else followers
        self.strategies = Strategies(sources, settings, patience, future)
        books = [
            Holder(Style.WAIT if each.waits else Style.TARGET, most_scale=MOST_SCALE_UP * each.mixes)
            for each in self.followers
        ]
        # A baseline has no use for twins, but the paper's desk has a loop for each shape of its arrays.
        twins = recorded and (not baseline or len(self.assets) == len(sources) == 2)
        self.layout = Layout(len(self.assets), self.strategies.holders, books, patience, dated, twins)
        self.desk = open_desk(settings, self.layout)

        start = self._start_follower
        links = [(start(each), bool(baseline)) for each in followers]
        if recorded:
            links.append((start(baseline or Equal()), not baseline))
        if baseline and not is_plain(links[0][0]):
            links[0] = start(Equal()), True
        self.chain: Any = None
        for state, idle in reversed(links):
            self.chain = Followers(state, idle, self.chain)
        self.books = [state for state, idle in links if not idle]
        self._loop = compiled_for(self.chain, trade)
        self._multiplier = settings.array("multiplier") if "multiplier" in settings else None
        self._changed()

    @property
    def state(self) -> FollowState:
        return FollowState(self.desk, self.chain, self.strategies.state)

    @property
    def rows(self) -> int:
        return int(self.desk.risk.rows[0])

    @property
    def held(self) -> Floats:
        return self.desk.accounts.held[self.desk.strategies].copy()

    @property
    def planned(self) -> Floats:
        """What will be held once the pending orders fill."""
        return self.desk.accounts.planned[self.desk.strategies].copy()

    @property
    def queue(self) -> Floats:
        """The pending orders, a row for each row until they are due."""
        return np.roll(self.desk.accounts.pending[:, self.desk.strategies], -self.rows, axis=0)

    @property
    def last_orders(self) -> Floats:
        return self.desk.accounts.moves[self.desk.strategies].copy()

    def counters(self, holder: int) -> dict[str, int]:
        """Return what was counted of a strategy or, numbered after them, a book."""
        return dict(zip(COUNTERS, self.desk.counts[holder, LIMITED:].tolist(), strict=True))

    def feed(
        self,
        prices: Floats,
        clock: Ints,
        targets: Tables,
        terms: Tables | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> tuple[Record, Trail]:
        """Take in new rows, with the user's targets and the dated terms for them. A table left out carries on."""
        rows, strategies, assets = len(prices), len(self.sources), len(self.assets)
        # No larger than the record, however many strategies there are.
        room = max(2**18, rows * (assets + strategies)) // (strategies * assets)
        sample = np.arange(0, rows, max(1, math.ceil(rows / min(max(room, 1), MOST_TRAIL))))
        record, trail = self._new_record(rows), Trail(sample, np.empty((len(sample), strategies, assets)))
        self.advance(prices, clock, targets, terms, (record, trail), progress)
        unused = {name: each for name, each in record._asdict().items() if len(each) < rows}
        zeros = {name: np.broadcast_to(0.0, (rows, *each.shape[1:])) for name, each in unused.items()}
        return record._replace(**zeros), trail

    def advance(
        self,
        prices: Floats,
        clock: Ints,
        targets: Tables,
        terms: Tables | None = None,
        into: tuple[Record | Earnings, Trail | None] | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """Do what `feed` does, and keep no record unless there is one to write `into`."""
        strategies, assets, before = len(self.sources), len(self.assets), self.rows
        size = max(1, min(len(prices), max(LEAST_BLOCK, BLOCK_CELLS // (strategies * assets))))
        tables = np.empty((size, strategies + len(self._dated), assets))
        places, loop = places_of(self.desk, self.chain), self._loop
        if before == 0 and len(prices):
            self._check_first_row(prices[0])
        for start in range(0, len(prices), size):
            block = self._in_money(prices[start : start + size + 1])
            self._refuse_large(first_too_large(block))
            times = np.require(clock[start : start + size], np.int64, ["C", "W"])
            rows, stop = len(times), start + len(times)
            self.strategies.fill(tables[:rows], block, times, targets, start)
            for slot, name in enumerate(self._dated, strategies):
                place_rows((terms or {}).get(name), start, tables[:rows, slot])
            self._fills_in_money(tables[:rows])
            part = into and type(into[0])(*(column[start:stop] for column in into[0]))
            arguments = places, self.desk, self.chain, times, block[:rows], tables[:rows], part
            if (
                start == 0 and len(prices) > 8 * size
            ):  # The types are then worked out once, for all the blocks.
                loop = bound(loop, *arguments).func
            loop(*arguments)
            if trail := into and into[1]:
                first, last = trail.rows.searchsorted([start, stop])
                trail.positions[first:last] = tables[trail.rows[first:last] - start, :strategies]
            if progress:
                progress(stop)
        if before <= self.desk.risk.warmup < before + len(prices):
            self._check_warm_up()

    def step(self, prices: Floats, time: int, tables: Floats) -> Floats:
        """Take in one row, quickly, and return the position with its pending orders.

        `tables` has a row for each strategy whose targets the user gives, then for each dated term.
        """
        row = self._row = self._row or _OneRow(self)
        row.prices[:] = prices if self._multiplier is None else prices * self._multiplier
        self._refuse_large(row.first_too_large())
        if row.number == 0:
            self._check_first_row(prices)
        self.mid_row = True
        row.clock[0], row.tables[row.slots] = time, tables
        row.fill_strategies()
        self._fills_in_money(row.tables)
        row.trade()
        row.number += 1
        if row.number == row.first_traded:
            self._check_warm_up()
        self.mid_row = False
        return row.planned.copy()

    def __getstate__(self) -> dict[str, Any]:
        """A copy binds its own buffers, since copies of views would no longer share memory."""
        return vars(self) | {"_row": None, "_loop": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loop=compiled_for(state["chain"], trade))

    def _start_follower(self, follower: Follower, key: int = 0) -> Any:
        source = stream(self.settings["seed"], LEADERS) ^ np.uint64(key)
        return follower.start(len(self.sources), len(self.assets), self.desk.step, source)

    def _changed(self) -> None:
        self._row = None
        self._dated = self.settings.dated

    def _new_record(self, rows: int) -> Record:
        """A column that would hold only zeros has no rows."""
        strategies = len(self.sources)
        return Record(
            positions=np.empty((rows, len(self.assets))),
            pnl=np.empty((rows, 1 + strategies)),
            costs=np.zeros((rows * self.desk.accounts.costly, 1 + strategies)),
            weights=np.empty((rows, strategies)),
            scale=np.zeros(rows),
            capital=np.zeros(rows if self.desk.mandate else 0),
            usage=np.empty((rows, 2), np.float32),
            leaders=np.empty(rows, np.int32),
            outcomes=np.empty(rows, np.uint8),
        )

    def _in_money(self, prices: Floats) -> Floats:
        """Return prices times their multipliers, as the one kind of array that kernels are compiled for."""
        if self._multiplier is None and prices.flags.carray and prices.dtype == float:
            return prices
        block = np.empty(prices.shape)
        copy_rows(prices, block)
        return block if self._multiplier is None else block * self._multiplier

    def _fills_in_money(self, tables: Floats) -> None:
        if self._multiplier is not None and "fill_prices" in self._dated:
            tables[..., -1, :] *= self._multiplier

    def _refuse_large(self, asset: int) -> None:
        if asset >= 0:
            raise InputError(
                f"a price of {self.assets[asset]} is above {LARGEST:g}, too large to measure its risk"
            )

    def _check_first_row(self, prices: Floats) -> None:
        if "target_vol" in self.settings and not (self.layout.dated or "periods_per_year" in self.settings):
            raise InputError("target_vol is for a year, and the rows have no dates: give periods_per_year")
        if "holdings" in self.settings:
            unpriced = np.isnan(prices) if self.settings.points else ~(prices > 0)
            for j in np.flatnonzero((self.held != 0) & unpriced):
                raise InputError(f"holdings: {self.assets[j]} is held, but has no price on the first row")

    def _check_warm_up(self) -> None:
        risk = self.desk.risk
        if names := [str(self.assets[j]) for j in unmeasured(risk, self.desk.limits.covariance)]:
            cause = (
                f"too few prices, or none that move, in the {risk.warmup} rows of warm-up"
                if risk.shrinks
                else "no price on the first row"
            )
            raise InputError(
                f'risk="fixed" cannot measure the risk of {", ".join(names)}: {cause}. '
                'Use risk="rolling", which gives each asset its own warm-up'
            )


class _OneRow:
    """Buffers for a single row, and the batch's own kernels bound to them beforehand."""

    def __init__(self, run: FollowRun) -> None:
        strategies, dated = len(run.sources), len(run.settings.dated)
        block, tables = np.zeros((1, len(run.assets))), np.zeros((1, strategies + dated, len(run.assets)))
        self.clock, self.prices, self.tables = np.zeros(1, np.int64), block[0], tables[0]
        slots = [*run.strategies.given.values(), *range(strategies, strategies + dated)]
        self.slots = slice(len(slots)) if slots == [*range(len(slots))] else np.array(slots)
        self.number, self.first_traded = run.rows, run.desk.risk.warmup + 1
        self.first_too_large = bound(first_too_large, block)
        self.fill_strategies = run.strategies.bind(tables, block, self.clock)
        # With a record, the loop is the one that a backtest has compiled.
        self.trade = bound(
            run._loop,
            places_of(run.desk, run.chain),
            run.desk,
            run.chain,
            self.clock,
            block,
            tables,
            run._new_record(1),
        )
        self.planned = run.desk.accounts.planned[strategies]


@kernel
def first_too_large(prices: Floats) -> int:
    """Return the column of a price whose square might overflow, or −1."""
    for t in range(len(prices)):
        for j in range(prices.shape[1]):
            if abs(prices[t, j]) > LARGEST:
                return j
    return -1
