"""Assertions, and the expectations of IREE's `check` dialect."""

import numpy as np

from anyshape.dialects import cf, check
from anyshape.dialects.functions import Function
from anyshape.errors import InputError
from anyshape.interpret.conversions import Array
from anyshape.interpret.frame import Frame, Held, executes, failure
from anyshape.ir import Operation


@executes(cf.Assert)
def _assert(frame: Frame, op: cf.Assert) -> list[Held]:
    if not frame.reaches(~frame.use(op.arg)):
        return []
    if "anyshape.input_check" not in op.attributes:
        raise failure(op, op.msg)
    function = next(outer for outer in op.ancestors() if isinstance(outer, Function))
    raise InputError(op.msg.format(*(argument.data.shape for argument in frame.read(function.body.arguments))))


@executes(check.ExpectTrue, check.ExpectAllTrue)
def _expect_truth(frame: Frame, op: check.ExpectTrue | check.ExpectAllTrue) -> list[Held]:
    wanted = not isinstance(op, check.ExpectFalse)
    frame.require(op, frame.use(op.operands[0]).astype(bool) == wanted, f"its operand to be {str(wanted).lower()}")
    return []


@executes(check.AgainstValue, check.AgainstConstant)
def _expect_match(frame: Frame, op: check.AgainstValue | check.AgainstConstant) -> list[Held]:
    found = frame.use(op.lhs)
    wanted = frame.use(op.rhs) if isinstance(op, check.AgainstValue) else op.value.array
    frame.require(op, found.shape == wanted.shape, f"the shape {wanted.shape}, but found {found.shape}")
    matches = matching(op, found, wanted)
    frame.require(op, matches, f"matching elements, but {np.count_nonzero(~matches)} of {found.size} differ")
    return []


def matching(op: Operation, found: Array, wanted: Array) -> Array:
    """Which elements are as equal as the expectation `op` asks. A NaN equals a NaN."""
    if isinstance(op, check.Tolerant) and found.dtype.kind not in "biu":
        return np.asarray(
            np.isclose(found.astype(np.float64), wanted.astype(np.float64), op.rtol, op.atol, equal_nan=True)
        )
    return np.asarray((found == wanted) | ((found != found) & (wanted != wanted)))
