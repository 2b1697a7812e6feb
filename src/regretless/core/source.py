"""Telling one version of the package from another."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def source_digest() -> str:
    """Return a digest of all the package's source, wherever it is installed and whenever it was written."""
    package = Path(__file__).parents[1]
    files = {file.relative_to(package).as_posix(): file for file in package.rglob("*.py")}
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(b"%s\0%s\0" % (name.encode(), files[name].read_bytes()))
    return digest.hexdigest()[:16]
