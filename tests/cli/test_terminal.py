import os
import subprocess
import sys

import pytest

from regretless import cli


def redirected(encoding, *words):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, "-m", "regretless", *words], env=environment, capture_output=True)
    return done.returncode, (done.stdout + done.stderr).decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_mathematics_is_spelled_out_in_a_small_encoding(encoding):
    status, text = redirected(encoding, "list")
    assert status == 0 and "<=" in text and "sqrt" in text and "eta" in text


def test_names_stay_apart_in_a_small_encoding(tmp_path):
    (tmp_path / "p.csv").write_text(
        "date,Nestlé,日経,日立\n2020-01-01,1,2,3\n2020-01-02,2,3,4\n", encoding="utf-8"
    )
    status, text = redirected("cp1252", "show", str(tmp_path / "p.csv"))
    assert status == 0 and all(name in text for name in ["Nestlé", r"\u65e5\u7d4c", r"\u65e5\u7acb"])


def test_running_out_of_memory_is_a_plain_error(monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda **_: bytearray(2**62))
    monkeypatch.setattr(cli.terminal, "show_notices", lambda: None)
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    assert capsys.readouterr().err.startswith("error: out of memory")
