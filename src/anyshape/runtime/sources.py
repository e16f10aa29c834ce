"""Recognizes a model that was compiled before, without parsing it."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from anyshape.codegen.artifact import Artifact, literal
from anyshape.runtime import cache, files, wire

# How protobuf writes the entry of an ONNX tensor that names its external file, up to the name's length. Constants that
# happen to hold these bytes do no harm, and finding them takes neither the onnx package nor a parse.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")

_ANY_PATH = "\0"
_FAMILY_DIGITS = 6

Build = Callable[[Callable[[memoryview], object]], Artifact]
"""Compiles, and calls its argument with the weights as soon as it has them."""


class _Stamp(NamedTuple):
    """Changes when the file does."""

    inode: int
    size: int
    changed_ns: int


def build_file_once(path: str, options: object, build: Build) -> Artifact:
    """What `build` makes of the model at `path`, from the cache if the model and its external data are unchanged.

    A key starts with a digest of the files' sizes. If no entry has that, the compile need not wait for the disk.
    """
    stamps = _stamps_of_model(Path(path))
    if not stamps:
        return build(lambda weights: None)
    facts, entry = (Path(path).suffix.lower(), options), cache.NewEntry()
    family = cache.key_of([stamp and stamp.size for stamp in stamps.values()], facts)[:_FAMILY_DIGITS]
    if cache.has_any(family):
        if (key := _key_in(family, stamps, facts)) and (artifact := cache.fetch(key)):
            return _moved(artifact, _ANY_PATH, path)
        artifact = build(entry.store_weights)
    else:
        from anyshape.threads import Threads  # A warm start has no use for it.

        with Threads(1) as reader:
            reading = reader.submit(_key_in, family, stamps, facts)
            artifact, key = build(entry.store_weights), reading.result()
    if key and all(_stamp(file) == stamp for file, stamp in stamps.items()):
        entry.store(key, _moved(artifact, path, _ANY_PATH))
    return artifact


def build_proto_once(model: Any, options: object, build: Build) -> Artifact:
    """The same for an `onnx.ModelProto`."""
    try:
        key = cache.key_of(files.digest([model.SerializeToString()]), options)
    except Exception:  # Over 2 GB, for which each protobuf release has an exception of its own.
        return build(lambda weights: None)
    if artifact := cache.fetch(key):
        return artifact
    entry = cache.NewEntry()
    entry.store(key, artifact := build(entry.store_weights))
    return artifact


def _key_in(family: str, paths: Iterable[Path], facts: object) -> str | None:
    """None if a file cannot be read."""
    with contextlib.suppress(OSError):
        digests = [files.digest([files.mapped(path)]) for path in paths]
        return family + cache.key_of(digests, facts)[_FAMILY_DIGITS:]
    return None


def _stamps_of_model(path: Path) -> dict[Path, _Stamp | None]:
    """The state of each of its files, or nothing if it cannot be read twice."""
    with contextlib.suppress(OSError):
        if path.is_file():
            own = {path: _stamp(path)}
            return own | {
                file: _stamp(file) for file in ([] if path.suffix.lower() == ".mlir" else _external_files(path))
            }
    return {}


def is_one_onnx_file(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.suffix.lower() == ".onnx" and path.is_file() and not _external_files(path)
    return False


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_ctime_ns)


def _external_files(path: Path) -> list[Path]:
    names = map(Path, sorted(_external_names(path, _stamp(path))))
    inside = [path.parent / name for name in names if not name.is_absolute() and ".." not in name.parts]
    return [file for file in inside if file.is_file()]


@lru_cache(maxsize=1)
def _external_names(path: Path, stamp: object) -> set[str]:
    """Remembered, because a compile asks twice."""
    names = set()
    with contextlib.suppress(*wire.MALFORMED):  # The importer will say so.
        for part in wire.without(files.mapped(path, read_now=False), wire.PATH_TO_WEIGHTS):
            for entry in _EXTERNAL_FILE.finditer(part):
                length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
                names.add(os.fsdecode(bytes(part[entry.end() : entry.end() + length])))
    return names


def _moved(artifact: Artifact, old: str, new: str) -> Artifact:
    """Copies of a model share an entry, but the errors of each must name its own file."""
    faults = tuple(
        fault._replace(
            template=fault.template.replace(f"{literal(old)}:", f"{literal(new)}:"),
            location=fault.location._replace(file=new) if fault.location.file == old else fault.location,
        )
        for fault in artifact.faults
    )
    return artifact._replace(faults=faults)
