"""The manual's examples run, its links lead somewhere, and the README shows real output."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, name(page), "exec"), names)
    printed = capsys.readouterr().out.split()
    for shown in blocks(page, "output"):
        assert " ".join(shown.split()) in " ".join(printed)
    if page.name == "start.md":  # Its commands go on from the files that its Python wrote.
        commands = re.findall(
            r"^regretless .*", page.read_text(encoding="utf-8").replace("\\\n", ""), re.MULTILINE
        )
        said = [
            subprocess.check_output([sys.executable, "-m", *shlex.split(each)], text=True)
            for each in commands
        ]
        assert sum("New rows: 1" in text for text in said) == 3


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
