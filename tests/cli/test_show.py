from typer.testing import CliRunner

from regretless.cli import app

BARS = "Date,Open,Close,Adj Close\n01/17/2024,1,1,50.25\n01/16/2024,1,1,null\n01/15/2024,1,1,100.5\n"


def show(tmp_path, text, *options):
    path = tmp_path / "SPY.csv"
    path.write_text(text)
    result = CliRunner().invoke(app, ["show", str(path), *options], catch_exceptions=False)
    return result.stdout


def test_it_says_how_a_file_was_understood(tmp_path):
    said = show(tmp_path, BARS)
    for part in (
        "column Adj Close",
        "Rows: 3, 2024-01-15 to 2024-01-17",
        "Missing prices: 1",
        "2-for-1 split",
    ):
        assert part in said


def test_csv_is_the_table_alone(tmp_path):
    assert show(tmp_path, BARS, "--csv") == "time,SPY\n2024-01-15,100.5\n2024-01-16,\n2024-01-17,50.25\n"


def test_names_stay_text(tmp_path):
    text = "date,=1+1,[red]\x1b[2J\n" + "2024-01-15,5,6\n" * 20
    assert "[red]\\x1b[2J" in show(tmp_path, text)
    assert show(tmp_path, text, "--csv").startswith("time,'=1+1,[red]\\x1b[2J\n")


def test_it_names_the_encoding_and_takes_one(tmp_path):
    path = tmp_path / "p.csv"
    path.write_bytes("date,Газ\n2024-01-15,5\n2024-01-16,C\n".encode("cp1251"))
    said = CliRunner().invoke(app, ["show", str(path), "--encoding", "cp1251", "--missing", "C"]).stdout
    assert all(part in said for part in ("cp1251", "Газ", "Missing prices: 1"))
