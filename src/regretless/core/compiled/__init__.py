"""All that the package asks of Numba. No file outside this folder imports it."""

from regretless.core.compiled.gathering import Places, gather, scatter
from regretless.core.compiled.policy import assume, bound, generic, jitable, kernel
from regretless.core.compiled.references import by_reference

__all__ = ["Places", "assume", "bound", "by_reference", "gather", "generic", "jitable", "kernel", "scatter"]
