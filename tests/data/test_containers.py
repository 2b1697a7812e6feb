"""Workbooks, packed files and encodings."""

import bz2
import contextlib
import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import regretless as rl
from regretless.data import by_asset, load_prices

DAYS = [datetime.date(2024, 1, day) for day in (15, 16, 17)]
TABLE = pd.DataFrame({"A": [5.0, 6, 7], "B": [8.0, 9, 10]}, pd.Index(DAYS, name="date"))


def workbook(rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    return book


def saved(book):
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize("code", ["#REF!", "#DIV/0!", "#VALUE!", "#NAME?"])
@pytest.mark.parametrize("cells", [["B3"], ["B2", "B3", "B4"], ["A3", "B3", "C3"], ["A4"]], ids=str)
def test_a_workbooks_errors_are_not_missing_prices(code, cells, file):
    book = workbook([["date", "A", "B"], *TABLE.itertuples()])
    for cell in cells:
        book.active[cell] = code
    with pytest.raises(rl.InputError, match=f"row {cells[0][1]}.*{code}"):
        rl.read_prices(file(saved(book)))


def test_not_available_is_missing(file):
    book = workbook([["date", "A"], [DAYS[0], 5], [DAYS[1], "#N/A"]])
    np.testing.assert_equal(rl.read_prices(file(saved(book)))["A"].to_numpy(), [5, np.nan])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over(state, file):
    book = workbook([["date", "shown"], [DAYS[0], 5]])
    old = book.create_sheet("old", 0)
    old.append(["date", "hidden"]), old.append([DAYS[0], 6])
    old.sheet_state, book.active = state, 1
    assert list(rl.read_prices(file(saved(book)))) == ["shown"]


def test_a_cell_that_shows_a_percentage_is_that_percentage(file):
    rows = [["Returns"], [], ["date", "A", "B", "C"], [DAYS[0], 0.015, 1.5, 1.5]]
    path = file(saved(workbook(rows, {"B4": "0.00%", "D4": '0.0"%"'})))
    assert rl.read_prices(path, kind="percent").iloc[-1].tolist() == pytest.approx([1.015] * 3)
    assert rl.read_prices(path, kind="returns")["A"].iloc[-1] == pytest.approx(1.015)
    fees = file(saved(workbook([["asset", "fee"], ["A", 0.001]], {"B2": "0.0%"})))
    assert by_asset(fees, ["A"], "fee").tolist() == [0.001]


@pytest.mark.parametrize("level", [1, 5])
def test_bzip2_of_any_level(level, file):
    assert rl.read_prices(file(bz2.compress(TABLE.to_csv().encode(), level)))["A"].tolist() == [5, 6, 7]


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("p.csv", TABLE.to_csv())
    return data.getvalue()


@pytest.mark.parametrize("make", [zipped, TABLE.to_parquet, lambda: saved(workbook(TABLE.itertuples()))])
def test_damage_gives_no_other_error_than_ours(make, file):
    whole, refusals = make(), 0
    for at in np.linspace(4, len(whole) - 1, 60).astype(int):
        refusals += 1
        with contextlib.suppress(rl.InputError):
            rl.read_prices(file(whole[:at] + bytes([whole[at] ^ 0x91]) + whole[at + 1 :]))
            refusals -= 1
    assert refusals > 10


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("L’Oréal,Hermès", "cp1252"),
        ("Moody’s,Société Générale", "cp1252"),
        ("São Paulo,Ações", "cp1252"),
        ("平安,万科A", "gb18030"),
        ("任天堂,B", "cp932"),
    ],
)
def test_names_in_old_encodings(names, encoding, file):
    prices = load_prices(file(TABLE.to_csv(header=names.split(",")).encode(encoding)))
    assert ",".join(prices.assets) == names
    assert encoding[-3:] in prices.origins[0]


def test_a_stated_encoding(file):
    path = file(TABLE.to_csv(header=["Газ", "Нефть"]).encode("cp1251"))
    assert list(rl.read_prices(path, encoding="cp1251")) == ["Газ", "Нефть"]
    for wrong in ("utf-8", "no such"):
        with pytest.raises(rl.InputError, match="--encoding"):
            rl.read_prices(path, encoding=wrong)


def test_percentages_whose_format_cannot_be_seen_are_asked_about(file):
    def ods(number, form="float"):
        cells = "".join(
            f'<table:table-cell office:value-type="{each}" office:value="{number}"/>'
            for each in (form, "float")
        )
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f'<table:table table:name="a"><table:table-row>{cells}</table:table-row></table:table>',
            )
        return file(data.getvalue(), "returns.ods")

    assert rl.read_prices(ods(1.5), kind="percent").iloc[-1, 0] == pytest.approx(1.015)
    assert rl.read_prices(ods(0.015), kind="percent").iloc[-1, 0] == pytest.approx(1.00015)
    assert rl.read_prices(ods(0.15, "percentage"), kind="returns").iloc[-1, 0] == pytest.approx(1.15)
    with pytest.raises(rl.InputError, match="xlsx"):
        rl.read_prices(ods(0.15, "percentage"), kind="percent")
    with pytest.raises(rl.InputError, match="xlsx"):
        by_asset(ods(0.2, "percentage"), ["A", "B"], "max_position", percent=1)
