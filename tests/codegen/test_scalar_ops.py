"""Every scalar op, as native code, against the interpreter on edge values."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from native_code import elementwise, every_target

from anyshape.codegen import elements, scalar_ops
from anyshape.codegen.llvm import Module
from anyshape.codegen.target import Target
from anyshape.dialects import affine, arith, math
from anyshape.dialects.elementwise import Elementwise
from anyshape.errors import CompileError
from anyshape.interpret.scalars import BAD_DIVISIONS, FORMULAS, compute
from anyshape.ir import Block, types
from anyshape.ir.elements import dtype_of
from anyshape.ir.fields import REGISTRY
from anyshape.symbolic.affine import AffineDim, AffineMap, combine

INTEGERS = [types.i1, types.i8, types.i16, types.i32, types.i64]
FLOATS = [types.f16, types.bf16, types.f32, types.f64]
KINDS = [kind for kind in REGISTRY.values() if issubclass(kind, Elementwise)]
APPROXIMATE = (
    *(math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atan2, math.Atanh, math.Cbrt, math.Cos, math.Cosh),
    *(math.Erf, math.Erfc, math.Exp, math.Exp2, math.ExpM1, math.Log, math.Log10, math.Log1p, math.Log2, math.PowF),
    *(math.FPowI, math.Rsqrt, math.Sin, math.Sincos, math.Sinh, math.Tan, math.Tanh),
)
VARIANTS = {
    arith.CmpI: [{"predicate": predicate} for predicate in arith.INTEGER_PREDICATES],
    arith.CmpF: [{"predicate": predicate} for predicate in arith.FLOAT_PREDICATES],
    arith.TruncF: [{"roundingmode": mode} for mode in arith.ROUNDING_MODES],
}


def edge_values(element, arity):
    dtype = dtype_of(element)
    if element is types.i1:
        return np.array([False, True])
    if element not in FLOATS:
        width = element.width
        ties = [(1 << width - 2) + (1 << width - 10) + nudge for nudge in (0, 1)] if width > 16 else []
        sizes = [0, 1, 2, 3, 7, width - 1, width, 100, 2 ** (width - 1) - 1, 2 ** (width - 1), *ties]
        return np.array([size * sign % 2**width for size in sizes for sign in (1, -1)], np.uint64).astype(dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 2.5, 3, 0.1, info.smallest_subnormal, info.max, np.inf, np.nan]
    if arity == 1:
        ties = [1 + 2.0**-bits + nudge for bits in (8, 11, 24) for nudge in (0, 2.0**-40, 2.0**-22)]
        limits = [2.0**bits + nudge for bits in (7, 8, 15, 16, 31, 32, 63, 64) for nudge in (-1, 0)]
        sizes += [info.smallest_normal, 0.49999997, 1.5, 2.0**-25, 3 * 2.0**-25, 1e-40, 65519, 65520, *ties, *limits]
    return np.array([float(size) * sign for size in sizes for sign in (1, -1)]).astype(dtype)


def instances(kind):
    """The op on each combination of types that it accepts."""
    every = [*INTEGERS, *FLOATS]
    if issubclass(kind, arith.Cast):
        choices = [([a], {"result": b}) for a, b in itertools.product([*every, types.index], repeat=2)]
    elif kind is math.FPowI:
        choices = [([a, b], {}) for a in FLOATS for b in (types.i8, types.i64)]
    elif kind is arith.Select:
        choices = [([types.i1, a, a], {}) for a in every]
    else:
        choices = [([a] * len(kind.operand_fields), {}) for a in every]
    for (operand_types, fields), variant in itertools.product(choices, VARIANTS.get(kind, [{}])):
        operands = dict(zip((field.name for field in kind.operand_fields), Block(operand_types).arguments))
        op = kind.create(**operands, **fields, **variant)
        declared = zip([*kind.operand_fields, *kind.result_fields], [*op.operands, *op.results])
        if all(field.constraint.accepts(value.type) for field, value in declared) and is_valid(op):
            yield op


def is_valid(op):
    try:
        op.verify()
    except CompileError:
        return False
    return True


def run_natively(target, lanes, cases, treatment):
    """For each (op, arrays, constant last operand or None): the op's results, and where it divided badly."""

    def emitter(op, constant):
        def emit(*stored):
            f = stored[0].f
            operands = [elements.from_memory(value, operand.type) for value, operand in zip(stored, op.operands)]
            if constant is not None:
                operands[-1] = elements.constant(f, constant, op.operands[-1].type)
            values, bad = scalar_ops.lower(f, op, operands)
            results = [elements.to_memory(value, result.type) for value, result in zip(values, op.results)]
            return [*results, elements.to_memory(f.value(False) if bad is None else bad, types.i1)]

        return emit

    kernels = [
        (emitter(op, constant), arrays, [dtype_of(result.type) for result in op.results] + [bool])
        for op, arrays, constant in cases
    ]
    return elementwise(Module(target), lanes, kernels, treatment)


def check(op, arrays, found):
    *results, bad = found
    expected = [np.where(*arrays)] if isinstance(op, arith.Select) else compute(op, arrays)
    expected_bad = np.broadcast_to(BAD_DIVISIONS.get(type(op), lambda *_: False)(op, *arrays), bad.shape)
    place = f"{op.name} {[str(value.type) for value in (*op.operands, *op.results)]} {op.attributes}"
    assert (bad == expected_bad).all(), place
    for result, wanted in zip(results, expected, strict=True):
        assert result.dtype == wanted.dtype, place
        same = (result == wanted) | bad
        if result.dtype.kind not in "biu":
            info, result, wanted = ml_dtypes.finfo(result.dtype), result.astype(float), wanted.astype(float)
            if isinstance(op, APPROXIMATE):
                unit = np.maximum(abs(wanted) * float(info.eps), float(info.smallest_subnormal))
                same |= np.isfinite(wanted) & (abs(result - wanted) <= unit * (4 if info.bits > 16 else 1))
            if not isinstance(op, arith.MaxNumF | arith.MinNumF):
                same &= np.signbit(result) == np.signbit(wanted)
            same |= np.isnan(result) & np.isnan(wanted)
        assert same.all(), f"{place}: {[array[~same][:3] for array in (*arrays, result, wanted)]}"


def grid(columns):
    return [axis.ravel() for axis in np.meshgrid(*columns)]


def compare(target, lanes, cases, treatment="plain"):
    for (op, arrays, _), found in zip(cases, run_natively(target, lanes, cases, treatment)):
        check(op, arrays, found)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def test_every_op_is_in_both_tables():
    assert {*KINDS} - FORMULAS.keys() == {arith.Select}
    assert all(scalar_ops.can_lower(next(instances(kind))) for kind in KINDS)


@pytest.mark.parametrize(
    ("cpu", "lanes", "treatment"),
    [
        ("x86-64", 1, "cold"),
        ("aarch64", 1, "cold"),
        ("host", 1, "plain"),
        ("x86-64", 4, "plain"),
        ("aarch64", 4, "plain"),
        ("x86-64-v3", 8, "plain"),
        ("x86-64-v4", 16, "plain"),
    ],
)
def test_against_the_interpreter(cpu, lanes, treatment):
    ops = [op for kind in KINDS for op in instances(kind)]
    cases = [(op, grid([edge_values(value.type, len(op.operands)) for value in op.operands]), None) for op in ops]
    compare(Target.named(cpu), lanes, cases, treatment)


@every_target
def test_constant_operands(target):
    numbers = {
        math.PowF: [-4, -1, -0.5, 0, 0.5, 1, 2, 3, 8, 9, 1.5],
        math.FPowI: [-3, 0, 2, 41],
        math.IPowI: [-1, 0, 5],
        **dict.fromkeys([arith.MaximumF, arith.MinimumF, arith.MaxNumF, arith.MinNumF], (0.0, -0.0, 2, np.nan)),
        **dict.fromkeys([arith.DivSI, arith.FloorDivSI, arith.RemSI, arith.CeilDivUI], (-3, -1, 0, 4, 7)),
        **dict.fromkeys([arith.ShLI, arith.ShRSI, arith.ShRUI], (-1, 0, 3, 32)),
    }
    cases = [
        (op, grid([edge_values(op.lhs.type, 1), np.array([number], dtype_of(op.rhs.type))]), number)
        for kind, chosen in numbers.items()
        for op in instances(kind)
        if op.lhs.type in (types.f32, types.i32)
        for number in chosen
    ]
    compare(target, target.lanes(4), cases)


@every_target
def test_every_half_precision_value_converts_exactly(target):
    halves, cases = np.arange(2**16).astype(np.uint16), []
    for half in (types.f16, types.bf16):
        values = halves.view(dtype_of(half))
        cases.append((arith.ExtF.create(operand=Block([half]).arguments[0], result=types.f32), [values], None))
        for wide in (types.f32, types.f64):
            ties = ((values[:-1].astype(float) + values[1:].astype(float)) / 2).astype(dtype_of(wide))
            near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
            cases.append((arith.TruncF.create(operand=Block([wide]).arguments[0], result=half), [near], None))
    compare(target, target.lanes(4), cases)


@every_target
def test_index_arithmetic(target):
    a, b = Block([types.index] * 2).arguments
    x, y = AffineDim(0), AffineDim(1)
    results = [x // 3 + y % 4, combine("ceildiv", x, y), x % y * 2 - 5]
    ops = [affine.Apply.create(map=AffineMap.of(2, [result]), map_operands=[a, b]) for result in results]
    ops += [
        kind.create(map=AffineMap.of(2, [9, 7, *results]), map_operands=[a, b]) for kind in (affine.Min, affine.Max)
    ]
    ops.append(affine.DelinearizeIndex.create(linear_index=a, basis=[5, b, 3]))
    ops.append(affine.LinearizeIndex.create(multi_index=[a, b], basis=[6]))
    compare(target, 4, [(op, grid([np.arange(-20, 20), np.arange(-2, 6)]), None) for op in ops])
