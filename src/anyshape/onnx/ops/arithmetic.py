"""Elementwise arithmetic, logic and conversion. On known sizes these compute sizes, and emit nothing."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from anyshape.dialects import math
from anyshape.ir import types
from anyshape.ir.elements import dtype_of
from anyshape.ir.numbers import width_of
from anyshape.ir.types import Type
from anyshape.onnx.arrays import scalars
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.loops import Formula
from anyshape.onnx.arrays.scalars import Scalar, is_float, is_unsigned, larger, limits, scalar, smaller, where
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import computed, decided, is_from_data, is_nonnegative, new_size, require
from anyshape.onnx.arrays.tensors import Tensor, constant, require_one_element
from anyshape.onnx.graphs import element_type
from anyshape.onnx.registry import lowers
from anyshape.shapes.integers import has_modest_terms
from anyshape.symbolic.conditions import Condition, Predicate, all_of, any_of, at_most, equal, less, negate, unequal
from anyshape.symbolic.sizes import Size, bounds, exact_quotient, maximum, minimum, select, terms_of

SizeRule = Callable[..., Any]
_SIZE_TYPES = (types.i64, types.i32, types.i1)


def on_sizes(rule: SizeRule, element: Type, *operands: Tensor) -> Tensor | None:
    """`rule` of each group of elements, if all are known sizes or conditions and it gives no None."""
    known = [x.known for x in operands if x.known is not None and x.element in _SIZE_TYPES]
    if len(known) < len(operands) or element not in _SIZE_TYPES:
        return None
    arrays = np.broadcast_arrays(*known)
    results = [rule(*items) for items in zip(*(array.ravel().tolist() for array in arrays))]
    if any(result is None or _may_wrap(result, element) for result in results):
        return None
    if element is types.i64:
        results = [new_size(computed(size), None) if _scales_data(size) else size for size in results]
    if element is types.i32:
        least, greatest = map(int, limits(element))
        for size in (result for result in results if not isinstance(result, int)):
            require(all_of(at_most(least, size), at_most(size, greatest)), "a size that fits in int32")
    return constant(np.array(results, object).reshape(arrays[0].shape), element)


def _may_wrap(result: Size | Condition, element: Type) -> bool:
    """Sizes are unbounded integers, which will not do for a hash, or for a comparison with the largest int64."""
    if isinstance(result, Predicate):
        return any(_may_wrap(part, types.i64) for part in result.parts)
    if isinstance(result, int):
        return False
    terms = dict(terms_of(result))
    is_huge = abs(terms.pop((), 0)) >= 1 << 62 or any(abs(limit or 0) >= 1 << 63 for limit in bounds(result))
    return is_huge or not has_modest_terms(terms) or (element is types.i32 and is_from_data(result))


def _scales_data(size: Size) -> bool:
    """Then it may wrap, and only a symbol for the computed value stands for it."""
    terms = (term for term in terms_of(size).items() if term[0])
    return is_from_data(size) and any(len(monomial) > 1 or abs(scale) > 1 for monomial, scale in terms)


def _as_size(item: Any) -> Any:
    return select(item, 1, 0) if isinstance(item, Predicate | bool) else item


def _quotient(a: Size, b: Size) -> Size | None:
    """Division that rounds towards zero. A divisor that may be 0 is left to the run, which reports it."""
    if b == 0 or not is_nonnegative(b):
        return None
    require(unequal(b, 0), "a divisor other than 0")
    exact = exact_quotient(a, b)
    return exact if exact is not None else select(at_most(0, a), a // b, -(-a // b))


def _sign(x: Scalar) -> Scalar:
    return where(x > 0, 1, x if is_unsigned(x.element) else where(x < 0, -1, x))


def _register(op_type: str, formula: Formula, rule: SizeRule | None = None, result: Type | None = None) -> None:
    @lowers(op_type)
    def lower(*operands: Tensor) -> Tensor:
        folded = rule and on_sizes(rule, result or operands[0].element, *operands)
        return folded or elementwise(formula, *operands)


for _name in "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Floor Log Log1p Sin Sinh Sqrt Tan Tanh".split():  # noqa: SIM905
    _register(_name, scalars.unary(getattr(math, _name)))
_register("Erf", lambda x: scalars.erf(x if is_float(x.element) else x.to(types.f64)).to(x.element))
_register("Expm1", scalars.expm1)
_register("Round", scalars.round_even)
_register("Reciprocal", lambda x: 1 / x)
_register("Sign", _sign)
_register("IsNaN", scalars.is_nan)
_register("Abs", abs, lambda a: maximum(a, -a))
_register("Neg", operator.neg, operator.neg)
_register("Add", operator.add, operator.add)
_register("Sub", operator.sub, operator.sub)
_register("Mul", operator.mul, operator.mul)
_register("Div", operator.truediv, _quotient)
_register("Sum", lambda *terms: reduce(operator.add, terms))
_register("Mean", lambda *terms: reduce(operator.add, terms) / len(terms))
_register("Max", lambda *items: reduce(larger, items), maximum)
_register("Min", lambda *items: reduce(smaller, items), minimum)
_register("Not", operator.invert, negate)
_register("And", operator.and_, all_of)
_register("Or", operator.or_, any_of)
_register("Xor", operator.xor, lambda a, b: any_of(all_of(a, negate(b)), all_of(negate(a), b)))
_register("BitwiseNot", operator.invert)
_register("BitwiseAnd", operator.and_)
_register("BitwiseOr", operator.or_)
_register("BitwiseXor", operator.xor)
_register("Equal", Scalar.equals, lambda a, b: decided(equal(_as_size(a), _as_size(b))), types.i1)
_register("Less", operator.lt, less, types.i1)
_register("LessOrEqual", operator.le, at_most, types.i1)
_register("Greater", operator.gt, lambda a, b: less(b, a), types.i1)
_register("GreaterOrEqual", operator.ge, lambda a, b: at_most(b, a), types.i1)


@lowers("Where")
def where_(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    folded = x.element is not types.i1 and on_sizes(select, x.element, condition, x, y)
    return folded or elementwise(where, condition, x, y)


@lowers("Mod")
def mod(x: Tensor, y: Tensor, *, fmod: int) -> Tensor:
    def rule(a: Size, b: Size) -> Size | None:
        return a % b if is_nonnegative(b - 1) and (not fmod or is_nonnegative(a)) else None

    return on_sizes(rule, x.element, x, y) or elementwise(scalars.remainder if fmod else operator.mod, x, y)


@lowers("Pow")
def pow_(x: Tensor, y: Tensor) -> Tensor:
    def formula(base: Scalar, exponent: Scalar) -> Scalar:
        if y.number in (1, 2, 3):
            return reduce(operator.mul, [base] * int(y.number or 0))
        if not is_float(x.element) and not is_float(y.element):
            return scalars.binary(math.IPowI)(base.to(types.i64), exponent.to(types.i64)).to(x.element)
        is_long = y.element is types.f64 or (not is_float(y.element) and abs(y.number or np.inf) > 1 << 24)
        wide = scalars.widened(x.element) if is_float(x.element) and not is_long else types.f64
        return scalars.power(base.to(wide), exponent.to(wide)).to(x.element)

    return elementwise(formula, x, y)


@lowers("BitShift")
def bit_shift(x: Tensor, y: Tensor, *, direction: str) -> Tensor:
    def formula(a: Scalar, count: Scalar) -> Scalar:
        # A count outside the width, which would be poison, shifts every bit out.
        last = width_of(a.element) - 1
        fits = (count >= 0) & (count <= last)
        count = where(fits, count, last)
        if direction == "RIGHT" and not is_unsigned(a.element):
            return a >> count
        return where(fits, a >> count if direction == "RIGHT" else a << count, 0)

    return elementwise(formula, x, y)


@lowers("IsInf")
def is_inf(x: Tensor, *, detect_negative: int, detect_positive: int) -> Tensor:
    sought = [limit for limit, wanted in zip(limits(x.element), (detect_negative, detect_positive)) if wanted]
    return elementwise(lambda a: reduce(operator.or_, map(a.equals, sought), scalar(0, types.i1)), x)


@lowers("Clip")
def clip(x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    for bound, limit, rule in ((min, larger, maximum), (max, smaller, minimum)):
        if isinstance(bound, float):
            bound = constant(np.array(bound), types.f64)
        if bound is not None:
            require_one_element(bound)
            x = on_sizes(rule, x.element, x, bound) or elementwise(limit, x, bound)
    return x


def converted(x: Tensor, element: Type) -> Tensor:
    if x.element is element:
        return x
    if x.known is not None and x.known.dtype != object:
        with np.errstate(all="ignore"):
            folded = x.known.astype(dtype_of(element))
            saturates = is_float(x.element) and folded.dtype.kind in "iu" and (folded != np.trunc(x.known)).any()
        return astype(x, element) if saturates else constant(folded, element)
    rule = (lambda a: unequal(a, 0)) if element is types.i1 else _as_size
    return on_sizes(rule, element, x) or astype(x, element)


@lowers("Cast", "CastLike", ignores=["saturate", "round_mode"])
def cast(x: Tensor, like: Tensor | None = None, *, to: int = 0) -> Tensor:
    return converted(x, like.element if like else element_type(to))


@lowers("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    source, target = (scalars.u8 if type is types.i1 else type for type in (x.element, element_type(to)))
    if width_of(source) != width_of(target):
        raise refusal("needs two types of the same width")
    return elementwise(lambda a: a.to(source).bits_as(target).to(element_type(to)), x)
