"""The cache on disk, seen from real processes that run a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import regretless
from regretless.core.compiled import generic

STEP = "from regretless.core.compiled import jitable\n@jitable\ndef step():\n    return {}\n"
LOOP = """
from regretless.algorithms.step import step
from regretless.core.compiled import kernel
@kernel
def loop():
    return step()
"""
RUN = "from regretless.algorithms.loop import loop; print(loop(), sum(loop.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "regretless"
    shutil.copytree(Path(regretless.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "algorithms/step.py").write_text(STEP.format(1))
    (copy / "algorithms/loop.py").write_text(LOOP)
    return copy


def run(package, **changes):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | changes
    command = [sys.executable, "-B", "-c", RUN]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_a_kernel_is_cached_until_a_step_in_another_file_changes(package):
    assert [run(package), run(package)] == [["1", "0"], ["1", "1"]]
    (package / "algorithms/step.py").write_text(STEP.format(2))
    assert run(package) == ["2", "0"]


def test_it_runs_where_nothing_can_be_written(package):
    # A file in a folder's place stops even the superuser, whom permissions do not.
    blocked = package / "algorithms/__pycache__"
    blocked.touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["1", "0"]


def test_two_states_of_one_name_are_refused():
    @generic
    def step(state):
        pass

    step.register(NamedTuple("Twin", [("weights", float)]))
    with pytest.raises(TypeError, match="two states are named Twin"):
        step.register(NamedTuple("Twin", [("weights", float)]))
