import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import regretless as rl
from regretless.cli import app
from tests.markets import market, wandering


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def test_the_command_is_the_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices = market()
    mine = wandering(prices)["s0"]
    prices.to_csv("prices.csv"), mine.to_csv("[bold]mine.csv")
    command = ["follow", "prices.csv", "--strategy=[bold]mine.csv", "--strategy=hold"]
    command += ["--max-vol", 30, "--max-trade", 3]
    command += ["--max-position", "A0=5,A1=9", "--long-only", "--fee", "0.001"]
    terms = {"max_position": {"A0": 5, "A1": 9}, "long_only": True, "fee": 0.001}
    wanted = rl.follow(prices, {"[bold]mine": mine, "hold": "hold"}, max_vol=30, max_trade=3, **terms)

    assert json.loads(printed(*command, "--json", "--out", "run")) == wanted.summary()
    for name, table in wanted.tables().items():
        written = pd.read_csv(f"run/{name}.csv", index_col=0)
        assert written.to_numpy() == pytest.approx(table.to_numpy(), rel=1e-12) and list(written) == list(
            table
        )
    assert "[bold]mine" in printed(*command)


def test_bad_input_gets_one_line_and_a_failing_exit(tmp_path):
    command = [sys.executable, "-m", "regretless", "follow", tmp_path / "none.csv", "--strategy", "hold"]
    done = subprocess.run([*command, "--max-vol", "1", "--max-trade", "1"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "none.csv" in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_demo_writes_both_runs_and_credits_its_data(tmp_path):
    assert "European Central Bank" in printed("demo", "--out", tmp_path)
    assert {"positions.csv", "log_wealth.csv", "report.html"} < {file.name for file in tmp_path.iterdir()}
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["sees_future"] == []
    assert summary["algorithms"]["up"]["regret"] <= summary["algorithms"]["up"]["bound"]


def test_the_list_has_parameters_guarantees_and_sources():
    listing = printed("list")
    assert "momentum:window=60" in listing and "SEES THE FUTURE" in listing and "Cover" in listing
    assert json.loads(printed("list", "--json"))["portfolios"]["olmar"]["parameters"]["window"] == 5


@pytest.mark.parametrize("command", [[], ["follow"], ["study"]])
def test_help_imports_neither_numba_nor_pandas(command):
    run = [sys.executable, "-X", "importtime", "-m", "regretless", *command, "--help"]
    done = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not {"numba", "pandas", "numpy"} & imported
