"""Folds, rules and lowerings of scalar and control-flow ops must agree with the interpreter."""

import itertools
from random import Random

import numpy as np
import pytest
from random_scalars import TYPES, number, random_module

from anyshape.dialects import affine, arith, cf, parse, scf, ub
from anyshape.dialects.elementwise import Elementwise, is_float
from anyshape.errors import CompileError, RunError
from anyshape.interpret.interpreter import evaluate, interpret
from anyshape.ir import Block, Builder, types
from anyshape.ir.elements import dtype_of
from anyshape.ir.fields import REGISTRY
from anyshape.ir.verifier import verify
from anyshape.rewrite.cse import cse
from anyshape.rewrite.driver import apply_rules
from anyshape.simplify.canonical import canonicalize
from anyshape.simplify.control import loop_bounds
from anyshape.simplify.scalars.meanings import MEANINGS
from anyshape.simplify.structure import structure_control_flow

PASSES = {
    "canonicalize": [canonicalize],
    "cse": [cse, canonicalize],
    "loops": [lambda module: apply_rules(module, loop_bounds.RULES)],
    "structure": [structure_control_flow],
}
LOWERED = (
    *(scf.IndexSwitch, scf.ExecuteRegion, scf.Parallel, cf.Br, cf.CondBr, cf.Switch, ub.Poison),
    *(affine.LinearizeIndex, affine.DelinearizeIndex, arith.AddUIExtended, arith.MulExtended),
)


def scalar(value, type):
    return np.array(arith.scalar_literal(value, type).value, dtype_of(type))


def exactly(arrays):
    """Tells the zeros apart, but not one NaN from another."""
    return [(array.dtype, array.shape, repr(array.tolist())) for array in map(np.asarray, arrays)]


def check_program(seed):
    random = Random(seed)
    text = str(random_module(random))
    original, samples = parse(text), []
    for _ in range(3):
        arguments = [scalar(number(random, type), type) for type in TYPES]
        try:
            samples.append((arguments, exactly(interpret(original, "main", arguments))))
        except RunError:
            continue
    for name, steps in PASSES.items():
        module = original.clone()
        for step in steps:
            step(module)
            verify(module)
        if name == "structure":
            assert not module.find(LOWERED)
        for arguments, expected in samples:
            assert exactly(interpret(module, "main", arguments)) == expected, f"{name}, seed {seed}:\n{text}\n{module}"
    return len(samples)


def test_random_programs_keep_their_results():
    assert sum(map(check_program, range(60))) > 100


def test_every_elementwise_op_has_a_meaning():
    assert {kind for kind in REGISTRY.values() if issubclass(kind, Elementwise)} == MEANINGS.keys()


def random_op(random, builder, kind):
    """An op of this kind on constants, or None if the types that were drawn do not suit it."""
    drawn = [random.choice([*TYPES, types.bf16]) for _ in range(2)]
    fields = {}
    for field in kind.operand_fields:
        type = next((type for type in (*drawn, types.i1) if field.constraint.accepts(type)), drawn[0])
        fields[field.name] = arith.constant(builder, number(random, type), type)
    if issubclass(kind, arith.Cast):
        fields["result"] = drawn[1]
    if "predicate" in kind.fields:
        fields["predicate"] = random.choice(arith.INTEGER_PREDICATES if kind is arith.CmpI else arith.FLOAT_PREDICATES)
    op = builder.create(kind, **fields)
    try:
        verify(op)
    except CompileError:
        return None
    return op


@pytest.mark.parametrize("kind", MEANINGS, ids=lambda kind: kind.name)
def test_folded_constants_match_the_interpreter(kind):
    random, folded = Random(kind.name), 0
    for _ in range(150):
        builder = Builder(Block())
        if not (op := random_op(random, builder, kind)):
            continue
        try:
            expected = evaluate(op, {value: scalar(arith.constant_value(value), value.type) for value in op.operands})
        except RunError:
            expected = None
        results = builder.create(scf.Yield, values=op.results)
        canonicalize(scf.ExecuteRegion.create(region=builder.block))
        for position, result in enumerate(results.operands):
            if (value := arith.constant_value(result)) is not None and expected is not None:
                folded += 1
                if is_float(result.type) and kind.name.startswith("math."):
                    tolerance = {16: 1e-2, 32: 2e-7, 64: 1e-15}[result.type.width]
                    np.testing.assert_allclose(value, float(expected[position]), rtol=tolerance)
                else:
                    assert exactly([scalar(value, result.type)]) == exactly([expected[position]])
    assert folded


@pytest.mark.parametrize("name", ["mulsi_extended", "mului_extended"])
@pytest.mark.parametrize("type", [types.i8, types.i32, types.i64], ids=str)
def test_lowered_products_of_tensors_are_exact(name, type):
    tensor = f"tensor<?x{type}>"
    module = parse(f"""
        func.func @main(%a: {tensor}, %b: {tensor}) -> ({tensor}, {tensor}) {{
          %low, %high = arith.{name} %a, %b : {tensor}
          return %low, %high : {tensor}, {tensor}
        }}""")
    structure_control_flow(module)
    verify(module)
    span = 1 << type.width
    start = -span // 2 if name == "mulsi_extended" else 0
    pairs = list(
        itertools.product([start, start + 1, start + span // 3, start + span // 2, start + span - 1], repeat=2)
    )
    low, high = interpret(module, "main", [np.array([scalar(x, type) for x in column]) for column in zip(*pairs)])
    assert low.tolist() == [scalar(a * b, type) for a, b in pairs]
    assert high.tolist() == [scalar(a * b // span, type) for a, b in pairs]


def test_a_function_of_blocks_may_resize_the_tensors_that_it_passes():
    module = parse("""
        func.func @main(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
          %c0 = arith.constant 0 : index
          cf.br ^test(%t : tensor<?xf32>)
        ^test(%now: tensor<?xf32>):
          %size = tensor.dim %now, %c0 : tensor<?xf32>
          %short = arith.cmpi slt, %size, %n : index
          cf.cond_br %short, ^grow, ^done
        ^grow:
          %longer = tensor.concat dim(0) %now, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
          cf.br ^test(%longer : tensor<?xf32>)
        ^done:
          return %now : tensor<?xf32>
        }""")
    structure_control_flow(module)
    verify(module)
    assert not module.find(LOWERED)
    (result,) = interpret(module, "main", [np.float32([1, 2]), np.int64(5)])
    assert result.tolist() == [1, 2] * 3


def test_a_function_that_never_returns_is_refused():
    module = parse("func.func @main() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}")
    with pytest.raises(CompileError, match="never finishes"):
        structure_control_flow(module)


def test_a_long_chain_of_applies_keeps_small_maps():
    step = "affine_map<(d0) -> (d0 floordiv 3 + d0 mod 5)>"
    chain = "\n".join(f"%v{i + 1} = affine.apply {step}(%v{i})" for i in range(60))
    module = parse(f"func.func @main(%v0: index) -> index {{\n{chain}\nreturn %v60 : index\n}}")
    expected = interpret(module, "main", [np.int64(10**17)])
    canonicalize(module)
    assert interpret(module, "main", [np.int64(10**17)]) == expected
    assert max(op.map.results[0].node_count for op in module.find(affine.Apply)) < 1000
