"""Tensors on the command line: literals, and NumPy's files."""

import io
import os
import re
import zipfile
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from anyshape.codegen.artifact import Signature, TensorSpec
from anyshape.errors import InputError
from anyshape.runtime import files
from anyshape.runtime.arguments import Array, bind, conform, dtype_named

_DTYPES = {
    "i1": "bool",
    **{f"{sign}i{bits}": f"{'u' * (sign == 'u')}int{bits}" for sign in ("", "s", "u") for bits in (8, 16, 32, 64)},
    "index": "int64",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}
_SPELLINGS = {dtype: spelling for spelling, dtype in reversed(_DTYPES.items())}

_LITERAL = re.compile(rf"\s*((?:[0-9]+x)*)({'|'.join(_DTYPES)})\s*=(.*)", re.DOTALL)
_FILE_SUFFIXES = (".npy", ".npz")


def read_inputs(texts: Sequence[str], signature: Signature) -> list[Array]:
    """The arguments that the `--input` options give, in the signature's order."""
    names = [spec.name for spec in signature.inputs]
    named: dict[str, object] = {}
    unnamed: list[object] = []
    for text in texts:
        name, rest = _split_name(text, names)
        value = _read_tensor(rest, names)
        if isinstance(value, dict):
            given = _match_archive(value, [name] if name else names, rest)
        elif name:
            given = {name: value}
        else:
            given = {}
            unnamed.append(value)
        if twice := given.keys() & named.keys():
            raise InputError(f"{min(twice)} is given twice")
        named |= given
    open_names = [name for name in names if name not in named]
    if len(unnamed) > len(open_names):
        raise InputError(f"too many inputs; {signature.name} takes ({', '.join(names)})")
    named |= zip(open_names, unnamed)
    return list(map(conform, bind(signature, (), named), signature.inputs))


def _split_name(text: str, names: Sequence[str]) -> tuple[str, str]:
    """Literals and paths may hold an `=` too. What can only be a misspelt name is kept, to be reported."""
    name, _, rest = text.partition("=")
    is_tensor = _LITERAL.fullmatch(rest) or (os.path.isfile(rest) and not os.path.isfile(text))
    return (name, rest) if rest and (name in names or is_tensor) else ("", text)


def _read_tensor(text: str, names: Sequence[str]) -> object:
    if literal := _LITERAL.fullmatch(text):
        return _read_literal(text, *literal.groups())
    if text.lower().endswith(_FILE_SUFFIXES) or os.path.isfile(text):
        return _read_file(text, names)
    try:
        return _read_number(text)
    except InputError:
        raise InputError(f"{text!r} is not a .npy or .npz file, a number, or a literal such as 2xf32=1,2") from None


def _read_literal(text: str, sizes: str, element: str, elements: str) -> Array:
    shape = tuple(int(size) for size in sizes.split("x")[:-1])
    numbers = [_read_number(word) for word in re.findall(r"[^\s,\[\]]+", elements)]
    label = text.partition("=")[0]
    if len(numbers) not in (1, prod(shape)):
        raise InputError(f"{label} needs {prod(shape)} elements, or one for all, but has {len(numbers)}")
    flat = conform(numbers, TensorSpec(label, _DTYPES[element], (len(numbers),)))
    try:
        return np.full(shape, flat[0]) if len(flat) == 1 else flat.reshape(shape)
    except ValueError as error:
        raise InputError(f"{label} cannot be made: {error}") from None


def _read_number(word: str) -> float:
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    try:
        return int(word) if word.lstrip("+-").isdigit() else float(word)
    except ValueError:
        raise InputError(f"{word!r} is not a number") from None


def _read_file(path: str, names: Sequence[str]) -> Array | dict[str, Array | None]:
    """An entry of an archive that no input can have is left unread."""
    wanted = {key for place, name in enumerate(names) for key in _keys_for(name, place)}
    try:
        with open(path, "rb") as file:
            loaded = np.load(file)
            if isinstance(loaded, np.ndarray):
                return _restore_bfloat16(loaded)
            return {key: _restore_bfloat16(np.asarray(loaded[key])) if key in wanted else None for key in loaded}
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror or error}") from None
    except Exception:  # NumPy passes on whatever its header parser, zipfile and zlib raise.
        raise InputError(f"{path}: the file is damaged, or is not a .npy or .npz file of numbers") from None


def _restore_bfloat16(array: Array) -> Array:
    """NumPy's files record it as two bytes of no type."""
    return array.view(dtype_named("bfloat16")) if array.dtype == np.dtype("V2") else array


def _keys_for(name: str, place: int) -> tuple[str, ...]:
    """An entry belongs to the input that has its name or else its place."""
    return name, f"arg{place}", f"arr_{place}"


def _match_archive(arrays: dict[str, Array | None], names: Sequence[str], path: str) -> dict[str, object]:
    matched: dict[str, object] = {}
    for place, name in enumerate(names):
        if key := next((key for key in _keys_for(name, place) if key in arrays), None):
            matched[name] = arrays[key]
    if names and not matched:
        raise InputError(f"{path} holds ({', '.join(arrays)}), but the inputs are ({', '.join(names)})")
    return matched


def as_results(outcome: Any) -> tuple[Array, ...]:
    return outcome if isinstance(outcome, tuple) else (outcome,)


def type_text(array: Array) -> str:
    return "x".join([*map(str, array.shape), _SPELLINGS[array.dtype.name]])


def write_results(path: Path, names: Sequence[str], results: Sequence[Array]) -> None:
    contents = io.BytesIO()
    if path.suffix.lower() == ".npy":
        np.save(contents, results[0])
    else:
        # Not np.savez, whose own parameters a result's name could collide with.
        with zipfile.ZipFile(contents, "w") as archive:
            for name, result in dict(zip(names, results)).items():
                in_utf8 = name.encode(errors="backslashreplace").decode()
                with archive.open(f"{in_utf8}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, result)
    files.write_atomically(path, [contents.getbuffer()], durable=False)
