import csv
import json

import numpy as np
import pandas as pd
import pytest

from regretless import InputError
from regretless.output import files
from regretless.output.report import Report
from regretless.output.result import Result

TABLE = pd.DataFrame({"a": [1.5, -2.0]})


class Tables(Result):
    def __init__(self, tables):
        self.given = tables

    def summary(self):
        return {"tables": len(self.given)}

    def tables(self):
        return self.given

    def report(self):
        return Report("Tables", "They were written.")


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("1962-07-03", periods=700),
        pd.date_range("2020-01-01 09:30", periods=700, freq="min"),
        pd.date_range("2020-01-01", periods=700, freq="1500us"),
        pd.date_range("2020-03-01", periods=700, freq="h", tz="America/New_York"),
        pd.date_range("2020-10-01", periods=700, freq="D", tz="Europe/Paris"),
    ],
)
def test_times_numbers_and_ordinary_names_read_back_unchanged(index, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 500)
    names = ["BRK-B", "^GSPC", "EUR=X", "-1.5", 'say "a, b"', "two\nlines", "日経"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(700, 7)) * 10.0 ** rng.integers(-300, 300, (700, 7)), index, names)
    table.iloc[3, :3] = np.nan, np.inf, 0
    files.write_csv(table, tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv", index_col="time", dtype=str)
    assert list(back.columns) == names
    assert (pd.to_datetime(back.index, utc=index.tz is not None) == index).all()
    np.testing.assert_array_equal(back.map(float), table)


def test_no_cell_is_a_formula(tmp_path):
    names = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "\r=1"]
    table = pd.DataFrame([names] * 7, pd.Index(names, name="=A1"), names)
    files.write_csv(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert cells == {f"'{name}" for name in [*names, "=A1"]}


def test_names_stay_inside_the_folder_and_apart(tmp_path):
    names = ["../../up", "/up", "..\\up", "a/b", "a:b", "a_b", "A_B", "nul\0", "é" * 300, "é" * 301, "up"]
    out = tmp_path / "deep" / "out"
    Tables({f"weights-{name}": TABLE + i for i, name in enumerate(names)}).write(out)
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file()} == {out}
    written = {file.name.lower(): pd.read_csv(file)["a"][0] - 1.5 for file in out.glob("*.csv")}
    assert sorted(written.values()) == list(range(len(names)))
    assert written["weights-up.csv"] == names.index("up")
    assert written["weights-a_b.csv"] == names.index("a_b")
    assert json.loads((out / "summary.json").read_text()) == {"tables": len(names)}


@pytest.mark.parametrize("out", ["taken", "taken/below"])
def test_a_folder_that_cannot_be_written_is_named(out, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match=r"cannot write to .*taken"):
        Tables({"a": TABLE}).write(tmp_path / out)
    assert (tmp_path / "taken").read_text() == "mine"


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "positions.csv").write_text("mine")
    with pytest.raises(InputError, match="would replace the input"):
        Tables({"positions": TABLE}).write(tmp_path, [TABLE, "up", {"a": [str(tmp_path / "positions.csv")]}])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_full_disk_leaves_the_earlier_run_whole(tmp_path, monkeypatch):
    Tables({"a": TABLE}).write(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_text", fail)
    with pytest.raises(InputError, match="No space left"):
        Tables({"a": TABLE + 1}).write(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
