"""Compiled kernels on disk, in place of Numba's cache, which can load one signature's code for another.

Each signature has one file, named by the fingerprint of all that determines its code. The file is moved into place
whole, and starts with a checksum of its name and contents. So there is no index to fall out of step and no need of
a lock, and a file that is missing, damaged or under another's name costs a compile.
"""

import contextlib
import hashlib
import logging
import os
import pickle
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from regretless.core.compiled.fingerprint import fingerprint

log = logging.getLogger("regretless")

KEPT_FOR = 30 * 24 * 3600  # Seconds since a file's last use.
_FOLDER = Path(__file__).parent
_TOOLS = (
    sys.version,
    *(library.__version__ for library in (numba, llvmlite, np)),
    # These files steer the compiler from outside the kernels.
    *(file.read_bytes() for file in sorted(_FOLDER.glob("*.py"))),
)
_NUMBA_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML"


class KernelCache(NullCache):
    """What a Numba dispatcher asks before it compiles a signature, and tells afterwards."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Only a compile needs the rest of Numba, which is slow to import.
        name = self._name(sig, target_context.codegen())
        for folder in _folders():
            if contents := _read(folder / name):
                return CompileResult._rebuild(target_context, *pickle.loads(contents))
        log.info("Compiling for this kind of run. It takes some seconds, once.")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # The code holds an address in this process.
            return
        name, contents = self._name(sig, cres.codegen), serialize.dumps(cres._reduce())
        for folder in _folders():
            with contextlib.suppress(OSError):
                _forget_unused(folder)
                _write(folder / name, contents)
                return

    def _name(self, sig: Any, codegen: Any) -> str:
        settings = tuple(getattr(numba.config, name) for name in _NUMBA_SETTINGS)
        types = sigutils.normalize_signature(sig)
        digest = fingerprint(self._function, types, _TOOLS, settings, codegen.magic_tuple())
        return f"{self._function.__name__}-{digest[:32]}.nbc"


def _folders() -> list[Path]:
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        return [Path(chosen, "regretless")]
    own = AppDirs(appname="numba", appauthor=False).user_cache_dir
    return [_FOLDER.parents[1] / "__pycache__" / "kernels", Path(own, "regretless")]


def _checksum(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + contents).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    checksum, contents = stored[:32], stored[32:]
    return contents if checksum == _checksum(path, contents) else None


def _write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f"{uuid.uuid4().hex}.nbc")
    try:
        aside.write_bytes(_checksum(path, contents) + contents)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def _forget_unused(folder: Path) -> None:
    for path in folder.glob("*.nbc"):
        with contextlib.suppress(OSError):  # Another process may be doing the same.
            if time.time() - path.stat().st_mtime > KEPT_FOR:
                path.unlink()
