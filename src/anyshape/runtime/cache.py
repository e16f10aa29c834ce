"""The per-user folder of things that were compiled before. Whatever goes wrong with it counts as a miss.

An entry is a saved program that has the digest of its weights in their place. The weights are a file of that name, so
they can be written while LLVM is still at work, and programs with equal weights share them.
"""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import llvmlite
import platformdirs

from anyshape.codegen.artifact import Artifact
from anyshape.errors import CompileError
from anyshape.runtime import files
from anyshape.version import __version__

LIMIT = 4 << 30
"""The most bytes that the folder holds. The entries that were used longest ago go first."""

_ENTRY = re.compile(r"[0-9a-f]{32}\.(anyshape|weights)")
_DRAFT = re.compile(r"\.[0-9a-f]{16}\.part")
_ABANDONED_SECONDS = 3600
_TROUBLES = (OSError, CompileError, RuntimeError)
"""The last is what platformdirs raises for a user without a home."""


def folder() -> Path:
    return Path(os.environ.get("ANYSHAPE_CACHE_DIR") or platformdirs.user_cache_dir("anyshape"))


def key_of(*facts: object) -> str:
    """The name of whatever this compiler makes from `facts`, which are told apart by their reprs."""
    return files.digest([repr((_compiler_identity(), facts)).encode()]).hex()


def has_any(prefix: str) -> bool:
    """Whether the key of some entry starts so."""
    with contextlib.suppress(*_TROUBLES):
        return any(folder().glob(f"{prefix}*.anyshape"))
    return False


@cache
def _compiler_identity() -> bytes:
    """Covers the source files too, because the version stays the same while someone edits a checkout."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, sources)]
    return files.digest([repr((__version__, llvmlite.__version__, stamps)).encode()])


def fetch(key: str) -> Artifact | None:
    with contextlib.suppress(*_TROUBLES):
        program = files.read(_used(folder() / f"{key}.anyshape"))
        weights = files.mapped(_used(path := folder() / f"{program.weights.hex()}.weights"))
        if files.digest([weights]) == program.weights:
            return program._replace(weights=weights)
        path.unlink()
    return None


class NewEntry:
    """Its weights may be stored ahead, before its code or its key is known."""

    def __init__(self) -> None:
        self._digest = b""

    def store_weights(self, weights: memoryview) -> None:
        self._digest = files.digest([weights])
        with contextlib.suppress(*_TROUBLES):
            if not _used(folder() / (name := f"{self._digest.hex()}.weights")).exists():
                _write(name, [weights])

    def store(self, key: str, artifact: Artifact) -> None:
        if not self._digest:
            self.store_weights(artifact.weights)
        _write(f"{key}.anyshape", files.encode(artifact._replace(weights=memoryview(self._digest))))


def _used(path: Path) -> Path:
    with contextlib.suppress(OSError):  # A read-only cache still serves.
        os.utime(path)
    return path


def _write(name: str, parts: Sequence[files.Bytes]) -> None:
    size = sum(map(len, parts))
    if size > LIMIT:
        return
    with contextlib.suppress(*_TROUBLES):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_room(size)
        # No need to wait for the disk: the checksum exposes an entry that a power cut tore.
        files.write_atomically(folder() / name, parts, durable=False)


def _make_room(size: int) -> None:
    """Deletes only what we named, since the folder may be one that holds other things too."""
    entries = []
    for item in list(os.scandir(folder())):
        with contextlib.suppress(FileNotFoundError):  # Another process is making room as well.
            status = item.stat()
            if _ENTRY.fullmatch(item.name):
                entries.append((status.st_mtime, status.st_size, item.path))
            elif _DRAFT.fullmatch(item.name) and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                os.unlink(item)
    for _, entry_size, path in sorted(entries, reverse=True):
        size += entry_size
        if size > LIMIT:
            Path(path).unlink(missing_ok=True)
