"""Compiling a step only as a part of the kernels that call it.

Numba optimises and emits each function on its own, with all its callees linked in, so a step at depth n is
compiled n times. No one calls a step's own machine code, and skipping it saves up to half the compile time.
"""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class AsPart(Compiler):
    """A `pipeline_class` for functions that Python never calls."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class AsWhole(Compiler):
    """A `pipeline_class` for kernels: Numba's own, with the garbage collector at rest."""

    def compile_extra(self, func: Any) -> Any:
        collects = gc.isenabled()
        gc.disable()  # The compiler keeps most of what it makes, so collecting finds little, slowly.
        try:
            return super().compile_extra(func)
        finally:
            if collects:
                gc.enable()


class _Part(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return _WithoutCode(super().codegen)


class _WithoutCode:
    """A code generator that has no machine code to write a function's environment into."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass
