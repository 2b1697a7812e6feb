"""What is saved, what is refused, and books that earlier releases made."""

import contextlib
import json
import sqlite3
from dataclasses import dataclass

import pytest

import regretless as rl
from tests.live.markets import LIMITS, SAVED, follow, market


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def even(past, holdings):
    return [1 / 3] * 3


def straight(position, leader, step):
    return leader


@dataclass(frozen=True)
class Mine(rl.CRP):
    pass


@pytest.mark.parametrize(
    ("words", "run"),
    [
        ("bcrp uses hindsight", lambda prices, **save: rl.allocate(prices, "bcrp", **save)),
        ("even is Python code", lambda prices, **save: rl.allocate(prices, even, **save)),
        ("Mine is Python code", lambda prices, **save: rl.allocate(prices, Mine(), **save)),
        ("one algorithm", lambda prices, **save: rl.compare(prices, ["up", "crp"], **save)),
        (
            "dates or whole",
            lambda prices, **save: rl.allocate(prices.rename(lambda t: f"d{t.value}"), **save),
        ),
        (
            "straight is Python code",
            lambda prices, **save: follow(prices, follower=rl.PEWR(pursuit=straight), **save),
        ),
        ("mine sees the future", lambda prices, **save: follow(prices, "best-stock", capital=1, **save)),
        ("mine sees the future", lambda prices, **save: follow(prices, rl.Directional(), **save)),
    ],
)
def test_what_cannot_go_live_is_refused_and_leaves_nothing(prices, path, words, run):
    with pytest.raises(rl.InputError, match=words):
        run(prices, save=path, out=path.parent / "out")
    assert not list(path.parent.iterdir())


def test_a_book_is_never_overwritten(prices, book, refused):
    refused("already exists", follow, prices, save=book.path, out=book.path.parent / "out")
    refused("not a folder", follow, prices, save=book.path / "inner", out=book.path.parent / "out")
    assert list(book.path.parent.iterdir()) == [book.path]


def test_every_parameter_is_stored(prices, path):
    follow(prices, "mix:of=olmar+eg", follower="blend:rule=adahedge", capital=1000, save=path)
    run = json.loads(query(path, "SELECT json FROM settings")[0][0])["run"]
    assert run["strategies"]["reversion"]["parameters"] == {"window": 20}
    assert run["strategies"]["mine"]["parameters"]["of"][0]["parameters"] == {"window": 5, "eps": 10.0}
    assert run["follower"]["parameters"]["rule"]["name"] == "adahedge"
    assert run["terms"]["half_life"] == 30


def test_a_follower_is_stored_as_it_was_asked_for(path):
    """At a volatility target, `blend` runs as a class that has no spec."""
    job = {"capital": 1e6, "target_vol": 0.1, "fee": 1e-4, "max_net": "50%", "follower": "blend"}
    prices = market(80)
    rl.follow(prices[:75], ["momentum:window=3", "hold"], save=path, **job)
    step = rl.Book.open(path).step(prices)
    batch = rl.follow(prices, ["momentum:window=3", "hold"], **job).positions.iloc[-1]
    assert batch.any()
    assert step.positions == pytest.approx(batch.to_dict())


def test_weights_from_a_file_outlive_it(prices, path, tmp_path):
    (file := tmp_path / "weights.csv").write_text("asset,weight\nB,0.75\nA,0.25\n")
    rl.allocate(prices[:SAVED], f"crp:weights={file}", save=path)
    file.unlink()
    assert rl.Book.open(path).step(prices).weights == pytest.approx({"A": 0.25, "B": 0.75, "C": 0})


@pytest.mark.parametrize("run", [follow, lambda prices, save: rl.allocate(prices, "up:grid=3", save=save)])
def test_a_step_writes_little_of_an_old_book(path, run):
    prices = market(100_002, freq="min")
    run(prices[:-2], save=path)
    book, pieces = rl.Book.open(path), "SELECT name, start, crc, length(data) FROM pieces"
    for t in (-2, -1):
        before = set(query(path, pieces))
        book.step(prices.iloc[t])
        assert sum(size for *_, size in set(query(path, pieces)) - before) < 80_000 < path.stat().st_size / 50


def test_labels_that_are_numbers_or_odd_text(path):
    prices = market().set_axis([7203, 6758, 9984], axis=1)
    rl.follow(prices[:SAVED], {"a/b'; --": {7203: 1}}, save=path, **LIMITS)
    step = rl.Book.open(path).step(prices, holdings={6758: 2})
    assert step.orders == {"7203": 1, "6758": -2, "9984": 0}
