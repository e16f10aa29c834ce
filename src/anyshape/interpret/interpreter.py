"""Runs a function, or one op, with NumPy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from anyshape.dialects import builtin, func, linalg, tensor, util
from anyshape.dialects.functions import Function, FunctionCall
from anyshape.errors import InputError
from anyshape.interpret import checks, values  # noqa: F401 (they fill the table of executors)
from anyshape.interpret.control import run_region
from anyshape.interpret.conversions import Array
from anyshape.interpret.frame import Frame, Held, executor_of, failure, fits
from anyshape.ir import Operation, Trait, Value
from anyshape.ir.elements import dtype_of
from anyshape.ir.fields import has_trait
from anyshape.ir.types import TensorType, Type

_NEEDS_CONTEXT = FunctionCall | func.CallIndirect | util.GlobalAccess


def interpret(module: builtin.Module, name: str, arguments: Sequence[ArrayLike]) -> list[Array]:
    """The results of the function `name`. Scalars are arrays of rank 0, and arguments take their parameters' types."""
    function = module.symbols().get(name)
    if not isinstance(function, Function) or function.is_declaration:
        raise InputError(f"the module defines no function @{name}")
    parameters = function.body.arguments
    if len(arguments) != len(parameters):
        raise InputError(f"@{name} takes {len(parameters)} arguments, but was given {len(arguments)}")
    for op in function.walk():
        for value in _defined_by(op):
            if not _is_held(value.type) and not isinstance(op, func.Constant):
                raise op.error(f"cannot be executed on {value.type}")
    frame = Frame()
    with _running(function):
        results = run_region(frame, function.region, [*map(_argument, parameters, arguments)])
        return [np.array(frame.use(result), order="C") for result in results]


def evaluate(op: Operation, known: Mapping[Value, ArrayLike]) -> list[Array]:
    """The results of `op`, given each of its `captures`. They may be views of those, and a splat stays broadcast."""
    frame = Frame()
    with _running(op):
        frame.values = {value: Held(np.asarray(array, dtype_of(value.type.element))) for value, array in known.items()}
        frame.execute([op])
        return [frame.use(result) for result in op.results]


def can_evaluate(op: Operation) -> bool:
    """Whether `evaluate` knows this op, all that it contains, and their types."""
    return (
        executor_of(op) is not None
        and not isinstance(op, linalg.Index)
        and all(_is_held(value.type) for value in op.captures())
        and all(map(_is_self_contained, op.walk()))
    )


def _is_self_contained(op: Operation) -> bool:
    is_run_by_parent = has_trait(op, Trait.TERMINATOR) or isinstance(op, tensor.ParallelInsertSlice)
    is_known = is_run_by_parent or executor_of(op) is not None
    return is_known and not isinstance(op, _NEEDS_CONTEXT) and all(_is_held(value.type) for value in _defined_by(op))


def _defined_by(op: Operation) -> list[Value]:
    return [*op.results, *(value for region in op.regions for block in region.blocks for value in block.arguments)]


def _is_held(type: Type) -> bool:
    try:
        dtype_of(type.element)
    except TypeError:
        return False
    return type is type.element or isinstance(type, TensorType)


def _argument(parameter: Value, argument: ArrayLike) -> Held:
    type = parameter.type
    array = np.asarray(argument, dtype_of(type.element))
    if not (fits(array.shape, type) if isinstance(type, TensorType) else array.ndim == 0):
        raise InputError(f"argument {parameter.index} has shape {array.shape}, but its type is {type}")
    return Held(array)


@contextmanager
def _running(op: Operation) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except MemoryError:
        raise failure(op, "there is not enough memory") from None
    except RecursionError:
        raise failure(op, "calls are nested too deeply") from None
