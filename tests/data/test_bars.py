import numpy as np
import pandas as pd
import pytest

import regretless as rl
from regretless.data import load_prices


def bars(rows, seed=0):
    paths = 100 * np.exp(np.random.default_rng(seed).normal(0, 0.004, rows * 8).cumsum()).reshape(
        rows, 8
    ).round(2)
    columns = {
        "Ouv": paths[:, 0],
        "Haut": paths.max(axis=1),
        "Bas": paths.min(axis=1),
        "Fin": paths[:, -1],
        "Titres": 5000,
    }
    return pd.DataFrame(columns, pd.bdate_range("2024-01-01", periods=rows, name="date"))


@pytest.mark.parametrize(
    ("header", "taken"),
    [
        ("Open,High,Low,Close,Adj Close,Volume", "Adj Close"),
        ("<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<SPREAD>", "<CLOSE>"),
        ("Close/Last,Volume,Open,High,Low,Other", "Close/Last"),
        ("Price,Open,High,Low,Vol.,Change %", "Price"),
        ("1. open,2. high,3. low,4. close,5. adjusted close,6. volume", "5. adjusted close"),
        ("Prev Close,Open Price,High Price,Low Price,Last Price,Close Price", "Close Price"),
        ("PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME,X", "PX_LAST"),
        ("v,o,c,h,l,n", "c"),
        ("open,high,low,close,Volume BTC,Volume USD", "close"),
    ],
)
def test_bars_give_one_asset_named_by_the_file(header, taken, file):
    prices = load_prices(file(f"Date,{header} / 2024-01-15,1,2,3,4,5,6", "BRK.B.csv"))
    assert prices.frame().to_dict("list") == {"BRK.B": [header.split(",").index(taken) + 1]}
    assert taken in prices.origins[0]


def test_an_empty_adjusted_close_gives_way(file):
    assert rl.read_prices(file("Date,Close,Adj Close / 2024-01-15,4,")).iloc[0, 0] == 4


def test_a_stacked_header_names_its_one_asset(file):
    text = "Price,Close,High,Low / Ticker,SPY,SPY,SPY / Date,,, / 2024-01-15,2,3,1"
    assert rl.read_prices(file(text)).to_dict("list") == {"SPY": [2]}
    assert rl.read_prices(file(text), column="high").to_dict("list") == {"SPY": [3]}


def test_files_are_joined_on_time(file):
    a = file("Date,Open,Close / 2024-01-15,1,2 / 2024-01-17,1,3", "A.csv")
    b = file("Datum;Close / 16.01.2024;5,5 / 15.01.2024;4,5", "B.csv")
    np.testing.assert_equal(
        rl.read_prices([a, b]).to_dict("list"), {"A": [2, np.nan, 3], "B": [4.5, 5.5, np.nan]}
    )
    assert rl.read_prices([a, b], assets="B").to_dict("list") == {"B": [4.5, 5.5]}
    assert list(rl.read_prices([a, file("Date,Value / 2024-01-15,7", "C.csv")])) == ["A", "C"]
    assert list(rl.read_prices({"x": a, "y": bars(3).rename(columns={"Fin": "close"})})) == ["x", "y"]


def test_pieces_of_one_history_must_agree(file):
    early = file("date,A / 2024-01-15,2 / 2024-01-16,3", "1.csv")
    assert rl.read_prices([file("date,A / 2024-01-16,3 / 2024-01-17,4"), early])["A"].tolist() == [2, 3, 4]
    with pytest.raises(rl.InputError, match="two different values"):
        rl.read_prices([early, file("date,A / 2024-01-16,3.5")])
    with pytest.raises(rl.InputError, match="time zone"):
        rl.read_prices([early, file("date,B / 2024-01-16T10:00Z,3.5")])


@pytest.mark.parametrize("rows", [10, 60])
@pytest.mark.parametrize("seed", range(5))
def test_bars_in_any_language_show_in_their_numbers(rows, seed, file):
    table = bars(rows, seed)
    for order in (table[["Fin", "Ouv", "Haut", "Bas"]][::-1], table, table[::-1]):
        path = file(order.to_csv())
        with pytest.raises(rl.InputError, match='column="Fin"'):
            rl.read_prices(path)
    assert rl.read_prices(path, column="Fin")["prices"].tolist() == table["Fin"].tolist()
    assert rl.read_prices(path, assets="Ouv,Haut,Bas,Fin").shape == (rows, 4)


@pytest.mark.parametrize("rows", [2, 3, 5, 10, 25, 100])
def test_assets_that_keep_their_order_are_not_bars(rows, file):
    for seed in range(8):
        walks = np.exp(np.random.default_rng(seed).normal(0, 0.01, (rows, 4)).cumsum(axis=0))
        walks[0] = 1
        table = pd.DataFrame(
            walks * ([100, 110, 90, 101] if seed % 2 else 100), bars(rows).index, list("WXYZ")
        )
        assert rl.read_prices(file(table.round(2).to_csv())).shape == (rows, 4)


def test_bars_in_a_frame_show_too():
    with pytest.raises(rl.InputError, match='column="Fin"'):
        rl.read_prices(bars(40))


def test_a_close_is_stamped_with_the_closing_time(file):
    text = "timeOpen,timeClose,open,close / 2024-01-15T00:00:00Z,2024-01-15T23:59:59Z,1,2"
    assert rl.read_prices(file(text)).index[0] == pd.Timestamp("2024-01-15 23:59:59Z")
    path = file("1609459200000,10,12,9,11,500,1609462799999 / 1609462800000,11,14,10,13,600,1609466399999")
    assert rl.read_prices(path, column=5)["prices"].to_dict() == {
        pd.Timestamp("2021-01-01 00:59:59.999Z"): 11,
        pd.Timestamp("2021-01-01 01:59:59.999Z"): 13,
    }
    with pytest.raises(rl.InputError, match="column"):
        rl.read_prices(path)


def test_a_volume_under_another_name_is_not_taken_for_an_asset(file):
    rng = np.random.default_rng(0)
    close, volume = 100 * np.exp(rng.normal(0, 0.01, 40).cumsum()), rng.integers(10**4, 10**5, 40)
    table = pd.DataFrame({"Kurs": close, "Umsatz": volume}, pd.bdate_range("2024-01-15", periods=40))
    with pytest.raises(rl.InputError, match="Umsatz may be a volume"):
        rl.read_prices(path := file(table.to_csv()))
    assert rl.read_prices(path, column="Kurs").shape == (40, 1)
    assert rl.read_prices(path, assets="Kurs,Umsatz").shape == (40, 2)
    table["Umsatz"] = (500 * close[::-1]).astype(int)  # A price in yen.
    assert rl.read_prices(file(table.to_csv())).shape == (40, 2)
