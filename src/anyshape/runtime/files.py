"""The file that holds a saved program. Every later release must go on reading each format that one has written.

prefix   magic, format number, sizes of the three parts, and a checksum of the sizes and all that follows
header   JSON: the machine, the signatures and the faults; padded so that the weights start on a page
code     a relocatable object file that follows the calling convention in `codegen.abi`
weights
"""

import contextlib
import json
import mmap
import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

from anyshape.codegen.artifact import Artifact, Fault, Machine, Signature, TensorSpec
from anyshape.errors import CompileError, Location
from anyshape.version import __version__

MAGIC = b"\x89anyshape\r\n\x1a"
FORMAT = 1

_CHECKSUM_BYTES = 16
_PREFIX = struct.Struct(f"<{len(MAGIC)}sI{_CHECKSUM_BYTES}s")
_SIZES = struct.Struct("<3Q")
_PAGE = 4096

Bytes = bytes | memoryview


def encode(artifact: Artifact) -> list[Bytes]:
    """The file's contents, in parts, so that the weights are not copied."""
    fields = {"machine": artifact.machine, "functions": artifact.functions, "faults": artifact.faults}
    header = json.dumps({"release": __version__, **fields}).encode()
    header += b" " * (-(_PREFIX.size + _SIZES.size + len(header) + len(artifact.code)) % _PAGE)
    body: list[Bytes] = [header, artifact.code, artifact.weights]
    body.insert(0, _SIZES.pack(*map(len, body)))
    return [_PREFIX.pack(MAGIC, FORMAT, digest(body)), *body]


def decode(contents: memoryview, origin: Location) -> Artifact:
    """The artifact in `contents`, whose memory its weights go on using."""
    start = _PREFIX.size + _SIZES.size
    if len(contents) < start or contents[: len(MAGIC)] != MAGIC:
        raise CompileError("this is not a saved program; make one with `anyshape compile MODEL -o FILE`", origin)
    _, number, checksum = _PREFIX.unpack_from(contents)
    if number != FORMAT:
        raise CompileError(f"anyshape {__version__} cannot read format {number}; upgrade, or compile again", origin)
    header_size, code_size, weights_size = _SIZES.unpack_from(contents, _PREFIX.size)
    code_start = start + header_size
    weights_start = code_start + code_size
    if len(contents) != weights_start + weights_size:
        sizes = f"it has {len(contents):,} bytes, and should have {weights_start + weights_size:,}"
        raise CompileError(f"the saved program is damaged: {sizes}", origin)
    if digest([contents[_PREFIX.size :]]) != checksum:
        raise CompileError("the saved program is damaged: its checksum does not match", origin)
    header = json.loads(bytes(contents[start:code_start]))
    triple, cpu, features = header["machine"]
    return Artifact(
        code=bytes(contents[code_start:weights_start]),
        weights=contents[weights_start:],
        functions=tuple(
            Signature(name, symbol, _specs(inputs), _specs(outputs), slots)
            for name, symbol, inputs, outputs, slots in header["functions"]
        ),
        faults=tuple(Fault(template, Location(*place), blame) for template, place, blame in header["faults"]),
        machine=Machine(triple, cpu, tuple(features)),
    )


def _specs(rows: list[Any]) -> tuple[TensorSpec, ...]:
    return tuple(TensorSpec(name, dtype, tuple(shape)) for name, dtype, shape in rows)


def digest(parts: Iterable[Bytes]) -> bytes:
    state = xxhash.xxh3_128()
    for part in parts:
        state.update(part)
    return state.digest()


def read(path: Path) -> Artifact:
    origin = Location(str(path))
    try:
        return decode(mapped(path), origin)
    except OSError as error:
        raise CompileError(f"cannot read the file: {error.strerror}", origin) from None


def checksum_in_file(artifact: Artifact) -> memoryview:
    """For what `read` gave: its checksum, which changes when the file does."""
    return memoryview(artifact.weights.obj)[_PREFIX.size - _CHECKSUM_BYTES : _PREFIX.size]


def is_saved_program(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


def mapped(path: Path, *, read_now: bool = True) -> memoryview:
    """A file's bytes, in pages that every process which maps it shares."""
    flags = mmap.MAP_SHARED | (getattr(mmap, "MAP_POPULATE", 0) if read_now else 0)
    with path.open("rb") as file:
        try:
            return memoryview(mmap.mmap(file.fileno(), 0, flags=flags, prot=mmap.PROT_READ))
        except ValueError:  # It is empty.
            return memoryview(b"")


def write_atomically(path: Path, parts: Iterable[Bytes], *, durable: bool = True) -> None:
    """Readers see the old file or the new one, and those that have mapped the old one keep it."""
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        with path.open("wb") as file:
            file.writelines(parts)
        return
    target = path.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.writelines(parts)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
