"""A name that resembles a field of bars never drops or renames a column."""

import numpy as np
import pandas as pd
import pytest

import regretless as rl

DAYS = pd.bdate_range("2024-01-01", periods=30, name="date")


def walks(names, levels=(100, 50, 280, 160, 30)):
    moves = np.random.default_rng(1).normal(0, 0.01, (len(DAYS), len(names)))
    return pd.DataFrame(np.exp(moves.cumsum(axis=0)) * levels[: len(names)], DAYS, names).round(2)


def bars(names):
    close = walks(["close"])["close"]
    start = close.shift().fillna(100)
    columns = [start, np.maximum(start, close) + 0.3, np.minimum(start, close) - 0.2, close, close * 0 + 900]
    return pd.concat(columns[: len(names)], axis=1, keys=names).round(2)


@pytest.mark.parametrize(
    "names",
    [
        "Open House,Close Brothers,High Liner,Price Smart",
        "High Beta,Low Beta,Low Volume,Price Momentum",
        "Low,Mid,High",
        "High,Low,Market",
        "High Momentum,Low Momentum,Price Momentum",
        "LAST,LOW,AAPL",
        "OPEN,LOW",
        "OPEN,NAV,VOL,ADJ,IBM",
        "Volumetric Fund,Trading Volume,Carry",
        "Time Warner,Life Time,Mandate",
        "Bills,Notes,Bonds",
        "Gold Price,Silver Price",
        "A.Close,B.Close",
    ],
)
@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("digits", [0, 2])
def test_every_column_is_an_asset(names, rows, digits, file):
    table = walks(names.split(","))[:rows].round(digits)
    for source in (table, table.reset_index(), file(table.to_csv(float_format="%g"))):
        assert rl.read_prices(source).to_dict() == table.to_dict()
    assert rl.read_prices(file(table.to_csv(index=False))).to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize("names", ["O,H,L,C", "OPEN,HIGH,LOW,LAST", "LAST,LOW"])
def test_numbers_can_contradict_a_header_of_bars(names, file):
    table = walks(names.split(","))
    assert rl.read_prices(file(table.to_csv())).to_dict() == table.to_dict()


def test_bars_near_zero_and_bars_with_an_adjusted_close_are_still_bars(file):
    spread = bars(["Open", "High", "Low", "Close"]) - 97
    assert rl.read_prices(file(spread.to_csv()), kind="points").shape == (30, 1)
    adjusted = bars(["Open", "High", "Low", "Close"]).eval("Close = Close / 3")
    assert rl.read_prices(adjusted).to_dict() == adjusted[["Close"]].to_dict()


@pytest.mark.parametrize(
    "table",
    [
        walks(["Open", "High", "Low", "Close", "Volume"]),
        walks(["Close", "Apple", "Shell"]),
        bars(["Open", "High", "Low"])[["High", "Low"]],
        bars(["Mid", "High", "Low"]),
        walks(["US Open", "US Close"], (100, 280)),
        walks(["Value", "Size", "Volume"]),
        walks(["SPY.Open", "SPY.Close", "VIX"]),
        walks(["Gold"]).assign(TotalVolume=[900, 4000, 1500] * 10),
        walks(["a"]).eval("b = a\nc = a\nd = a\ne = 1"),
    ],
    ids=lambda table: ",".join(table),
)
def test_what_could_be_either_is_asked(table, file):
    for source in (table, file(table.to_csv())):
        with pytest.raises(rl.InputError, match=r"--column.*assets"):
            rl.read_prices(source)
        assert rl.read_prices(source, assets=list(table)).to_dict() == table.to_dict()
        assert (
            rl.read_prices(source, column=table.columns[1]).iloc[:, 0].tolist() == table.iloc[:, 1].tolist()
        )


def test_no_close_is_hinted_at_beside_a_fifth_price(file):
    table = bars(["abe", "max", "min", "ult"])
    table.insert(3, "med", table.mean(axis=1))
    with pytest.raises(rl.InputError, match="one asset's bars") as refusal:
        rl.read_prices(file(table.to_csv()))
    assert "seems" not in str(refusal.value)
