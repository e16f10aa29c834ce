"""Recognizes a model that was compiled before, without parsing it."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from anyshape.runtime import cache, files
from anyshape.runtime.artifact import Artifact, literal

# How protobuf writes the entry of an ONNX tensor that names its external file, up to the name's length. Weights that
# happen to hold these bytes do no harm, and finding them takes neither the onnx package nor a parse.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")

_ANY_PATH = "\0"


def build_file_once(path: str, options: object, build: Callable[[], Artifact]) -> Artifact:
    """What `build` makes of the model at `path`, from the cache if the model and its external data are unchanged."""
    try:
        stamps = {path: _stamp(path)}
        if not os.path.isfile(path):  # A pipe can be read only once.
            raise OSError
        contents = files.mapped(Path(path))
        suffix = Path(path).suffix.lower()
        external = [] if suffix == ".mlir" else sorted(set(_external_files(contents, Path(path).parent)))
        stamps |= {str(file): _stamp(file) for file in external}
        digests = [files.digest([contents]), *(files.digest([files.mapped(file)]) for file in external)]
        del contents
    except OSError:
        stamps = {}
    if not stamps:
        return build()
    key = cache.key_of(suffix, digests, options)
    if artifact := cache.fetch(key):
        return _moved(artifact, _ANY_PATH, path)
    artifact = build()
    if all(_stamp(file) == stamp for file, stamp in stamps.items()):
        cache.store(key, _moved(artifact, path, _ANY_PATH))
    return artifact


def build_serialized_once(model: bytes, options: object, build: Callable[[], Artifact]) -> Artifact:
    """The same for an ONNX model in memory."""
    if _EXTERNAL_FILE.search(model):
        return build()
    key = cache.key_of(files.digest([model]), options)
    if not (artifact := cache.fetch(key)):
        cache.store(key, artifact := build())
    return artifact


def _stamp(path: str | Path) -> tuple[int, ...] | None:
    """Changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _external_files(model: memoryview, folder: Path) -> Iterator[Path]:
    names = set()
    for entry in _EXTERNAL_FILE.finditer(model):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
        names.add(os.fsdecode(bytes(model[entry.end() : entry.end() + length])))
    for name in map(Path, names):
        if not name.is_absolute() and ".." not in name.parts and (folder / name).is_file():
            yield folder / name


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
