import re
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numba
import pytest

import regretless
from regretless.core.compiled import generic
from regretless.core.compiled.fingerprint import fingerprint

SOURCE = """
import enum
from typing import NamedTuple
import numpy as np
from regretless.core.compiled import generic, jitable, kernel

RATE, TABLE, PAIR, UNUSED = 0.5, np.arange(2000.0), (1, 2), 7
other.LIMIT = 9

class Slot(enum.IntEnum):
    FIRST = 0

class Inner(NamedTuple):
    x: float
    y: float

class Made(NamedTuple):
    z: float = 1.5

class Absent(NamedTuple):
    x: float

@generic
def step(state): ...

@step.register(Inner, reorder=False)
def _inner(state):
    return state.x * RATE + step(Made()) + step(None)

@step.register(Made)
def _made(state):
    return state.z + 11

@step.register(type(None))
def _none(state):
    return 12

@step.register(Absent)
def _absent(state):
    return 13

def scaled(factor):
    return jitable(lambda x: x * factor)

scale = scaled(14)

@jitable(inline=True)
def deep(x, shift=15):
    def within():
        return TABLE[Slot.FIRST]
    return scale(x) + within() + PAIR[1] + other.LIMIT + shift

@kernel
def callee(x):
    return deep(x) - 16

@kernel
def loop(state):
    return step(state[0]) + callee(1.0)
"""


def digest(source):
    module = {"__name__": __name__, "other": ModuleType("other")}
    exec(source, module)
    return fingerprint(module["loop"], numba.typeof((module["Inner"](1.0, 2.0), 3)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5", "0.25"),
        ("np.arange(2000.0)", "np.arange(2000.0) + (np.arange(2000) == 1000)"),
        ("(1, 2)", "(1, 2.0)"),
        ("LIMIT = 9", "LIMIT = 10"),
        ("FIRST = 0", "FIRST = 1"),
        ("x: float\n    y: float", "y: float\n    x: float"),
        ("1.5", "2.5"),
        ("reorder=False", "reorder=True"),
        ("inline=True", "inline=False"),
        ("+ 11", "- 11"),
        *((str(number), "99") for number in (12, 14, 15, 16)),
    ],
)
def test_whatever_a_kernel_reads_is_in_its_fingerprint(old, new):
    assert old in SOURCE and digest(SOURCE.replace(old, new)) != digest(SOURCE)


def test_what_it_cannot_reach_is_not():
    assert digest("\n# A comment.\n" + SOURCE.replace(", 7", ", 8").replace("13", "99")) == digest(SOURCE)


def test_only_the_policy_imports_numba():
    """A step that was compiled by other means would be missing from its kernels' fingerprints."""
    files = Path(regretless.__file__).parent.rglob("*.py")
    users = {file.parent.name for file in files if re.search(rb"(import|from) numba", file.read_bytes())}
    assert users == {"compiled"}


def test_two_states_of_one_name_are_refused():
    @generic
    def step(state):
        pass

    step.register(NamedTuple("Twin", [("weights", float)]))
    with pytest.raises(TypeError, match="two states are named Twin"):
        step.register(NamedTuple("Twin", [("weights", float)]))
