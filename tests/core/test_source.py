import runpy
import shutil
from pathlib import Path

import regretless
from regretless.core.source import source_digest


def test_the_digest_follows_any_source_and_not_its_place(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(Path(regretless.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))

    def digest():
        return runpy.run_path(copy / "core/source.py")["source_digest"]()

    assert digest() == source_digest()
    with (copy / "core/state.py").open("a") as file:
        file.write("MARGIN = 128\n")
    assert digest() != source_digest()
