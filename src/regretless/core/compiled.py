"""The compilation policy. No other file imports Numba's decorators.

An algorithm's state is a NamedTuple of arrays, and its step is a plain function that changes them in place.
Steps stay callable, and debuggable, as Python. A `kernel` compiles the steps that it reaches, once for each
combination of state types, and keeps the result on disk.
"""

import contextlib
import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable

from regretless.core.linking import AsPart

log = logging.getLogger("regretless")

# A file holds compiled code, or a constant of it, only if it has one of these marks.
_COMPILED = re.compile(rb"core\.compiled import|\.register\(|\(IntEnum\)")


def _options(allocates: bool, reorder: bool) -> dict[str, Any]:
    return {
        # Without Numba's runtime, handing an array to a step costs no atomic reference count.
        "_nrt": allocates,
        "fastmath": {"reassoc", "contract"} if reorder else False,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }


def jitable(
    function: Any = None, *, allocates: bool = False, reorder: bool = False, inline: bool = True
) -> Any:
    """Let kernels call a function.

    `allocates` lets it make arrays, `reorder` lets its sums run in vector lanes, and `inline=False`
    keeps a long or rare path out of its caller's loop.
    """
    decorate = register_jitable(forceinline=inline, pipeline_class=AsPart, **_options(allocates, reorder))
    return decorate(function) if function else decorate


def generic(declaration: Callable[..., Any]) -> Any:
    """Declare a step that each type of state does its own way, in Python and in kernels alike.

    `@step.register(State)` adds a way, with the options of `jitable`. It must name its parameters as
    the declaration does. Where none is registered, the declaration's own body runs, in Python only.
    """
    dispatch = functools.singledispatch(declaration)
    names: dict[str, type] = {}

    @functools.wraps(declaration)
    def step(state: Any, *arguments: Any) -> Any:
        return dispatch(state, *arguments)

    def register(kind: type, *, allocates: bool = False, reorder: bool = False) -> Any:
        # Numba tells NamedTuples apart by name and fields alone, and would run the wrong loop.
        if names.setdefault(kind.__name__, kind) is not kind:
            raise TypeError(f"two states are named {kind.__name__}")

        options: Any = {"forceinline": True, "pipeline_class": AsPart, **_options(allocates, reorder)}

        def add(way: Callable[..., Any]) -> Callable[..., Any]:
            @overload(step, strict=False, jit_options=options)
            def choose(state: Any, *arguments: Any) -> Any:
                matches = state == numba.none if kind is type(None) else _class_of(state) is kind
                return way if matches else None

            return dispatch.register(kind, way)

        return add

    step.register = register  # type: ignore[attr-defined]
    return step


def _class_of(numba_type: Any) -> type | None:
    return getattr(numba_type, "instance_class", None)


def assume(fact: bool) -> None:
    """State a fact that the compiler may rely on, such as the length of a loop."""
    assert fact


@intrinsic
def _assume(_: Any, fact: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.assume(arguments[0])
        return context.get_dummy_value()

    return numba.none(numba.boolean), emit


overload(assume, inline="always", strict=False)(lambda fact: lambda fact: _assume(fact))  # type: ignore[call-arg]


def kernel(
    function: Any = None, *, allocates: bool = False, reorder: bool = False, inline: bool = False
) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, and free of the GIL.

    Its `py_func` is the same function uncompiled, for states that hold a user's Python object.
    `inline` puts it into the loop of any kernel that calls it.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, reorder=reorder, inline=inline)
    # Numba notices a change to the kernel's own file only. The name of the cache covers its callees.
    function.__qualname__ += f"_{_source_digest()}"
    compiled = numba.njit(function, nogil=True, forceinline=inline, **_options(allocates, reorder))
    if compiled is function:  # NUMBA_DISABLE_JIT is set, for debugging.
        function.py_func = function
        return function
    with contextlib.suppress(RuntimeError):  # No folder is writable, so each process compiles.
        compiled.enable_caching()
    return compiled


def bound(loop: Any, *arguments: Any) -> functools.partial[Any]:
    """Return a call of a kernel on these very arguments, which spares Numba working out their types each time."""
    if hasattr(loop, "compile"):
        loop = loop.compile(tuple(map(numba.typeof, arguments)))
    return functools.partial(loop, *arguments)


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    sources = (file.read_bytes() for file in sorted(package.rglob("*.py")))
    compiled = (source for source in sources if _COMPILED.search(source))
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:12]


class _Announcer(event.Listener):
    """Explains the wait when a kernel is not in the cache."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__qualname__.endswith(_source_digest()):
            log.info("Compiling for this kind of run. It takes some seconds, once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
