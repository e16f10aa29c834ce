"""Recognizes a model that was compiled before, without parsing it."""

import contextlib
import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from anyshape.codegen.artifact import Artifact, literal
from anyshape.runtime import cache, files, wire

# How protobuf writes the entry of an ONNX tensor that names its external file, up to the name's length. Constants that
# happen to hold these bytes do no harm, and finding them takes neither the onnx package nor a parse.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")

_ANY_PATH = "\0"

Build = Callable[[Callable[[memoryview], object]], Artifact]
"""Compiles, and calls its argument with the weights as soon as it has them."""


def build_file_once(path: str, options: object, build: Build) -> Artifact:
    """What `build` makes of the model at `path`, from the cache if the model and its external data are unchanged."""
    key, stamps = _identify(Path(path), options)
    artifact = _build_once(key, lambda with_weights: _moved(build(with_weights), path, _ANY_PATH), stamps)
    return _moved(artifact, _ANY_PATH, path)


def build_proto_once(model: Any, options: object, build: Build) -> Artifact:
    """The same for an `onnx.ModelProto`."""
    try:
        key = cache.key_of(files.digest([model.SerializeToString()]), options)
    except Exception:  # Over 2 GB, for which each protobuf release has an exception of its own.
        key = None
    return _build_once(key, build, {})


def _build_once(key: str | None, build: Build, stamps: dict[Path, object]) -> Artifact:
    if key is None:
        return build(lambda weights: None)
    if artifact := cache.fetch(key):
        return artifact
    digests = []
    artifact = build(lambda weights: digests.append(cache.store_weights(weights)))
    if all(_stamp(file) == stamp for file, stamp in stamps.items()):
        cache.store(key, artifact, *digests)
    return artifact


def _identify(path: Path, options: object) -> tuple[str | None, dict[Path, object]]:
    """The model's key, unless it cannot be read twice, and the state that each of its files was in before that."""
    with contextlib.suppress(OSError):
        if path.is_file():
            stamps: dict[Path, object] = {path: _stamp(path)}
            contents, suffix = files.mapped(path), path.suffix.lower()
            external = [] if suffix == ".mlir" else _external_files(path)
            stamps |= {file: _stamp(file) for file in external}
            digests = [files.digest([contents]), *(files.digest([files.mapped(file)]) for file in external)]
            return cache.key_of(suffix, digests, options), stamps
    return None, {}


def is_one_onnx_file(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.suffix.lower() == ".onnx" and path.is_file() and not _external_files(path)
    return False


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _external_files(path: Path) -> list[Path]:
    names = map(Path, sorted(_external_names(path, _stamp(path))))
    inside = [path.parent / name for name in names if not name.is_absolute() and ".." not in name.parts]
    return [file for file in inside if file.is_file()]


@lru_cache(maxsize=1)
def _external_names(path: Path, stamp: object) -> set[str]:
    """Remembered, because a compile asks twice."""
    names = set()
    with contextlib.suppress(*wire.MALFORMED):  # The importer will say so.
        for part in wire.without(files.mapped(path), wire.PATH_TO_WEIGHTS):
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
