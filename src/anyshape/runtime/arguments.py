"""Turns arguments as users have them into the dense, aligned arrays that native code reads."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyshape.codegen.artifact import Signature, TensorSpec
from anyshape.errors import InputError, RunError

Array = NDArray[Any]
_MOST_BITS_SHOWN = 256


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # Teaches NumPy the name. Few programs need it, and it is slow to load.
    return np.dtype(name)


def bind(signature: Signature, positional: Sequence[object], named: Mapping[str, object]) -> list[object]:
    """One value for each input, in the signature's order."""
    names = [spec.name for spec in signature.inputs]

    def misfit(problem: str) -> InputError:
        return InputError(f"{problem}; {signature.name} takes ({', '.join(names)})")

    if len(positional) > len(names):
        raise misfit(f"too many arguments: {len(positional)}")
    remaining = names[len(positional) :]
    for name in named:
        if name not in remaining:
            raise misfit(f"{name} is given twice" if name in names else f"there is no input named {name}")
    if missing := [name for name in remaining if name not in named]:
        raise misfit(f"missing {', '.join(missing)}")
    return [*positional, *(named[name] for name in remaining)]


def conform(value: object, spec: TensorSpec) -> Array:
    """`value` as a new view or copy with exactly the type, rank and static sizes of `spec`."""
    dtype = dtype_named(spec.dtype)
    try:
        array = _losslessly(value, dtype, spec.name, len(spec.shape))
        _check_shape(array.shape, spec)
        if array.dtype.kind == "b":
            array = np.asarray(array.view(np.uint8) != 0)  # NumPy lets any byte but 0 stand for True.
        if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.aligned):
            array = array.astype(dtype, order="C")
    except MemoryError:
        raise RunError(f"cannot allocate a dense copy of {spec.name}") from None
    return array.view(dtype)


def _losslessly(value: Any, dtype: np.dtype[Any], name: str, rank: int) -> Array:
    """An array of a type that widens to `dtype`. In a list, each array is held to the same rule as on its own."""
    if _holds_arrays(value, rank):
        return _read([_losslessly(item, dtype, name, rank - 1).astype(dtype, copy=False) for item in value], name)
    array = _read(value, name)
    if isinstance(value, int | float | list | tuple | range) and not isinstance(value, np.generic):
        return _cast_python_numbers(value, array, dtype, name)
    if array.dtype != dtype and not _widens_exactly(array.dtype, dtype):
        _require_numbers(array, dtype, name)
        cast = f".to(torch.{dtype})" if isinstance(value, _torch_tensor()) else f".astype('{dtype}')"
        raise InputError(
            f"{name} is {array.dtype.name}, but must be {dtype}; "
            f"converting can change its values, so do it yourself with {cast}"
        )
    return array


def _holds_arrays(value: object, depth: int) -> bool:
    if not (depth > 0 and isinstance(value, list | tuple)):
        return False
    if any(issubclass(kind, (np.ndarray, _torch_tensor())) for kind in set(map(type, value))):
        return True
    return depth > 1 and any(_holds_arrays(item, depth - 1) for item in value)


def _torch_tensor() -> Any:
    """The class, without importing it: no instance can exist if torch was never imported."""
    return getattr(sys.modules.get("torch"), "Tensor", ())


def _read(value: Any, name: str) -> Array:
    try:
        if isinstance(value, _torch_tensor()):
            torch = sys.modules["torch"]
            tensor = value.detach().resolve_neg()
            if tensor.dtype == torch.bfloat16:
                return np.asarray(tensor.view(torch.int16)).view(dtype_named("bfloat16"))
            return np.asarray(tensor)
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array: {error}") from None


def _require_numbers(array: Array, dtype: np.dtype[Any], name: str) -> None:
    if array.dtype.kind in "cOSUMmT" or array.dtype.names is not None:
        for item in array.flat:
            if not isinstance(item, int | float | np.integer | np.floating):
                raise InputError(f"{name} must hold {dtype} numbers, but holds {type(item).__name__}")


def _cast_python_numbers(value: object, numbers: Array, dtype: np.dtype[Any], name: str) -> Array:
    """Python's numbers have no width, so they take the parameter's: floats may round, but nothing may wrap."""
    _require_numbers(numbers, dtype, name)
    is_integer = dtype.kind in "biu"
    if is_integer and numbers.dtype.kind in "fO":
        # NumPy rounds a list that mixes integers above and below 2**63, so go back to Python's own.
        numbers = np.array(value, dtype=object)
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        exact = (number.item() if isinstance(number, np.generic) else number for number in numbers.flat)
        lost = [number for number in exact if not low <= number <= high or number != int(number)]
        cast = numbers if lost else numbers.astype(dtype)
    else:
        try:
            numbers = numbers if is_integer else numbers.astype(np.float64)
        except OverflowError:
            raise InputError(f"{name} holds an integer that is too large for any float") from None
        with np.errstate(all="ignore"):
            cast = numbers.astype(dtype)
        lost = list(numbers[cast != numbers if is_integer else np.isfinite(numbers) & ~np.isfinite(cast)][:1])
    if lost:
        is_long = isinstance(lost[0], int) and lost[0].bit_length() > _MOST_BITS_SHOWN
        raise InputError(f"{name} must be {dtype}, which cannot hold {'so large a number' if is_long else lost[0]}")
    return cast


def _widens_exactly(source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    # NumPy calls int64 to float64 safe, although it rounds.
    rounds = source.kind in "iu" and target.kind == "f" and source.itemsize >= target.itemsize
    return np.can_cast(source, target) and not rounds


def _check_shape(shape: tuple[int, ...], spec: TensorSpec) -> None:
    if len(shape) != len(spec.shape):
        wanted = ", ".join(map(str, spec.shape))
        raise InputError(f"{spec.name} has shape {shape}, but must have rank {len(spec.shape)}: [{wanted}]")
    for axis, (size, wanted_size) in enumerate(zip(shape, spec.shape)):
        if isinstance(wanted_size, int) and size != wanted_size:
            raise InputError(f"{spec.name} has shape {shape}, but its axis {axis} must be {wanted_size}")
