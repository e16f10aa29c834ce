"""Assertions, and the expectations of IREE's `check` dialect."""

import numpy as np

from anyshape.dialects import cf, check
from anyshape.dialects.functions import Function
from anyshape.errors import InputError
from anyshape.interpret.frame import Frame, Held, executes, failure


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
    if isinstance(op, check.Tolerant):
        matches = np.isclose(found.astype(np.float64), wanted.astype(np.float64), op.rtol, op.atol, equal_nan=True)
    else:
        matches = (found == wanted) | ((found != found) & (wanted != wanted))
    frame.require(op, matches, f"matching elements, but {np.count_nonzero(~matches)} of {found.size} differ")
    return []
