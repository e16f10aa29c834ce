"""The interpreter against NumPy, and what it refuses."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from anyshape.dialects.reading import parse
from anyshape.errors import CompileError, InputError, RunError
from anyshape.interpret.interpreter import can_evaluate, evaluate, interpret

RANDOM = np.random.default_rng(0)
CONSTANTS = " ".join(f"%c{number} = arith.constant {number} : index" for number in range(3))


def function(parameters, body, results, others=""):
    return parse(f"func.func @f({parameters}) -> ({results}) {{ {CONSTANTS}\n{body} : {results} }} {others}")


def run(parameters, body, results, *arguments, others=""):
    found = interpret(function(parameters, body, results, others), "f", arguments)
    return found[0] if len(found) == 1 else found


def generic(maps, iterators, body, *arrays, outputs=1):
    """Run a linalg.generic whose operands are `arrays`. Its body takes %a, %b, ... and may read %t0, %t1, ..."""
    names = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int64": "i64", "int8": "i8", "bool": "i1"}
    elements = [names[array.dtype.name] for array in arrays]
    types = [f"tensor<{'?x' * array.ndim}{element}>" for array, element in zip(arrays, elements)]
    values, loops = [f"%t{number}" for number in range(len(arrays))], ", ".join("ijk"[: len(iterators)])
    maps = ", ".join(f"affine_map<({loops}) -> ({indices})>" for indices in maps)
    kinds = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in iterators)
    arguments = ", ".join(f"%{name}: {element}" for name, element in zip("abcd", elements))
    results = ", ".join(types[-outputs:])
    text = f"""
        %r:{outputs} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
            ins({", ".join(values[:-outputs])} : {", ".join(types[:-outputs])})
            outs({", ".join(values[-outputs:])} : {results}) {{
          ^body({arguments}): {body} : {", ".join(elements[-outputs:])}
        }} -> ({results})
        return {", ".join(f"%r#{number}" for number in range(outputs))}"""
    return run(", ".join(map(": ".join, zip(values, types))), text, results, *arrays)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


MULTIPLY_ADD = "%p = arith.mulf %a, %b : f32  %s = arith.addf %c, %p : f32  linalg.yield %s"


@pytest.mark.parametrize(("m", "n", "k"), [(3, 4, 5), (1, 4, 1), (3, 1, 0), (0, 2, 2)])
def test_contraction(m, n, k):
    a, b, c = floats(m, k), np.broadcast_to(floats(n, 1), (n, k)), floats(n, m)
    assert_allclose(generic(["i, k", "j, k", "j, i"], "ppr", MULTIPLY_ADD, a, b, c), c + b @ a.T, atol=1e-5)


def test_windows_on_either_side():
    signal, taps = floats(9), floats(3)
    found = generic(["i * 2 + j", "j", "i"], "pr", MULTIPLY_ADD, signal, taps, np.zeros(4, np.float32))
    assert_allclose(found, np.correlate(signal, taps)[::2], atol=1e-5)
    found = generic(["i", "j", "i + j"], "rr", MULTIPLY_ADD, signal, taps, np.zeros(11, np.float32))
    assert_allclose(found, np.convolve(signal, taps), atol=1e-5)


@pytest.mark.parametrize(("dtype", "element"), [(np.float16, "f16"), (ml_dtypes.bfloat16, "bf16")])
def test_half_precision_sums_are_kept_in_f32(dtype, element):
    terms = np.array([2048, *[1] * 1024], dtype)
    body = f"%s = arith.addf %a, %b : {element}  linalg.yield %s"
    assert generic(["i", ""], "r", body, terms, np.zeros((), dtype)) == 3072


def test_a_sum_of_products_is_a_negative_zero_only_if_every_term_is():
    a, b = np.float32([[0, -0.0], [0, 0], [1, 1]]), np.float32([-1, 1])
    sums = generic(["i, j", "j", "i"], "pr", MULTIPLY_ADD, a, b, np.full(3, -0.0, np.float32))
    assert np.signbit(sums).tolist() == [True, False, False]


def test_integer_sums_wrap():
    a, b = RANDOM.integers(-128, 128, (2, 50), np.int8)
    body = MULTIPLY_ADD.replace("f32", "i8").replace("mulf", "muli").replace("addf", "addi")
    assert generic(["i", "i", ""], "r", body, a, b, np.int8(3)) == (3 + a.astype(int) @ b).astype(np.int8)


def test_a_reduction_that_depends_on_order():
    body = """
        %j = linalg.index 1 : index  %place = arith.index_cast %j : index to i64
        %wins = arith.cmpf ogt, %a, %b : f32
        %best = arith.select %wins, %a, %b : f32  %where = arith.select %wins, %place, %c : i64
        linalg.yield %best, %where"""
    x = RANDOM.integers(0, 3, (4, 9)).astype(np.float32)
    best, where = generic(["i, j", "i", "i"], "pr", body, x, np.full(4, -1, np.float32), np.zeros(4, int), outputs=2)
    assert_array_equal(best, x.max(1))
    assert_array_equal(where, x.argmax(1))


def test_only_the_points_that_take_a_branch_can_fail_in_it():
    body = """
        %i = arith.index_cast %a : i64 to index  %valid = arith.cmpi sge, %i, %c0 : index
        %x = scf.if %valid -> i64 {
          %read = tensor.extract %t0[%i] : tensor<?xi64>  scf.yield %read : i64
        } else { scf.yield %b : i64 }
        linalg.yield %x"""
    assert generic(["i", "i"], "p", body, np.array([2, -5, 1]), np.full(3, 7)).tolist() == [1, 7, -5]
    with pytest.raises(RunError, match=r":\d+:\d+: 'tensor.extract' needs an index within axis 0"):
        generic(["i", "i"], "p", body, np.array([3, -5, 1]), np.full(3, 7))


def test_each_point_loops_for_its_own_count():
    body = """
        %zero = arith.constant 0 : i64  %one = arith.constant 1 : i64
        %sum = scf.for %n = %zero to %a step %one iter_args(%total = %zero) -> i64 : i64 {
          %next = arith.addi %total, %n : i64  scf.yield %next : i64
        }
        %bits:2 = scf.while (%rest = %sum, %count = %zero) : (i64, i64) -> (i64, i64) {
          %more = arith.cmpi ne, %rest, %zero : i64  scf.condition(%more) %rest, %count : i64, i64
        } do { ^step(%left: i64, %seen: i64):
          %half = arith.shrui %left, %one : i64  %next = arith.addi %seen, %one : i64
          scf.yield %half, %next : i64, i64
        }
        linalg.yield %bits#1"""
    counts = np.array([5, 0, -3, 12, 2])
    assert generic(["i", "i"], "p", body, counts, counts).tolist() == [sum(range(n)).bit_length() for n in counts]


def test_a_body_with_tensors_runs_point_by_point():
    body = """
        %i = linalg.index 0 : index
        %head = tensor.extract_slice %t0[0] [%i] [1] : tensor<?xi64> to tensor<?xi64>
        %size = tensor.dim %head, %c0 : tensor<?xi64>  %x = arith.index_cast %size : index to i64
        linalg.yield %x"""
    assert generic(["i", "i"], "p", body, np.ones(3, int), np.ones(3, int)).tolist() == [0, 1, 2]


def test_a_bad_division_fails_only_when_used():
    body = """
        %q = arith.divsi %a, %b : tensor<2xi32>
        %twice = tensor.concat dim(0) %q, %q : (tensor<2xi32>, tensor<2xi32>) -> tensor<4xi32>
        %read = tensor.extract %twice[%i] : tensor<4xi32>
        %x = arith.select %keep, %read, %other : i32
        return %x"""
    parameters = "%a: tensor<2xi32>, %b: tensor<2xi32>, %i: index, %keep: i1, %other: i32"
    assert run(parameters, body, "i32", [-7, 1], [2, 0], 2, True, 9) == -3
    assert run(parameters, body, "i32", [-7, 1], [2, 0], 3, False, 9) == 9
    for a, b in ([1, 0], [-(2**31), -1]):
        with pytest.raises(RunError, match=r":3:\d+: 'arith.divsi' divides by zero or overflows"):
            run(parameters, body, "i32", [-7, a], [2, b], 3, True, 9)


def test_a_bad_division_spoils_its_sum():
    body = "%q = arith.divsi %a, %a : i64  %s = arith.addi %q, %b : i64  linalg.yield %s"
    assert generic(["i, j", "i"], "pr", body, np.array([[1, 2], [3, 4]]), np.zeros(2, int)).tolist() == [2, 2]
    with pytest.raises(RunError, match="divides by zero"):
        generic(["i, j", "i"], "pr", body, np.array([[1, 2], [3, 0]]), np.zeros(2, int))


def test_pad_computes_only_its_padding():
    body = """
        %p = tensor.pad %x low[1] high[%c2] { ^body(%i: index):
          %d = arith.subi %i, %c1 : index  %q = arith.divsi %i, %d : index  tensor.yield %q : index
        } : tensor<?xindex> to tensor<?xindex>
        return %p"""
    assert run("%x: tensor<?xindex>", body, "tensor<?xindex>", [8]).tolist() == [0, 8, 2, 1]


@pytest.mark.parametrize(("offset", "size", "stride"), [(1, 2, 3), (4, 5, -1), (2, 3, 0), (5, 0, 1)])
def test_slices(offset, size, stride):
    body = "%s = tensor.extract_slice %x[1, %o] [1, %n] [1, %d] : tensor<2x5xf32> to tensor<?xf32>  return %s"
    parameters, x = "%x: tensor<2x5xf32>, %o: index, %n: index, %d: index", floats(2, 5)
    assert_array_equal(
        run(parameters, body, "tensor<?xf32>", x, offset, size, stride), x[1, offset + stride * np.arange(size)]
    )
    with pytest.raises(RunError, match=r"'tensor\.extract_slice' needs"):
        run(parameters, body, "tensor<?xf32>", x, 4, 2, 1)


def test_gather_and_scatter():
    body = """
        %g = tensor.gather %x[%at] gather_dims([1]) : (tensor<2x3xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
        %e = tensor.empty() : tensor<2x3xf32>
        %s = tensor.scatter %g into %e[%at] scatter_dims([1]) unique
            : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
        return %g, %s"""
    signature, x = ("%x: tensor<2x3xf32>, %at: tensor<2x1xi32>", body, "tensor<2x2xf32>, tensor<2x3xf32>"), floats(2, 3)
    gathered, scattered = run(*signature, x, [[2], [0]])
    assert_array_equal(gathered, x[:, [2, 0]].T)
    assert_array_equal(scattered, x * [1, 0, 1])
    with pytest.raises(RunError, match="an index within axis 1"):
        run(*signature, x, [[-1], [0]])


def test_pack_and_unpack():
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2]"
    body = f"""
        %e = tensor.empty() : tensor<4x2x2xf32>
        %p = linalg.pack %x padding_value(%v : f32) {layout} into %e : tensor<3x4xf32> -> tensor<4x2x2xf32>
        %u = linalg.unpack %p {layout} into %x : tensor<4x2x2xf32> -> tensor<3x4xf32>
        return %p, %u"""
    x = floats(3, 4)
    packed, unpacked = run("%x: tensor<3x4xf32>, %v: f32", body, "tensor<4x2x2xf32>, tensor<3x4xf32>", x, 9)
    assert_array_equal(packed, np.vstack([x, np.full(4, 9)]).T.reshape(4, 2, 2))
    assert_array_equal(unpacked, x)


def test_parallel_loops():
    body = """
        %n = tensor.dim %x, %c0 : tensor<?xindex>
        %y = scf.forall (%i) = (%c0) to (%n) step (%c2) shared_outs(%out = %x) -> tensor<?xindex> {
          %one = tensor.from_elements %i : tensor<1xindex>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xindex> into tensor<?xindex>
          }
        }
        %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%c1) -> index {
          %term = tensor.extract %y[%i] : tensor<?xindex>
          scf.reduce(%term : index) { ^add(%a: index, %b: index):
            %s = arith.addi %a, %b : index  scf.reduce.return %s : index
          }
        }
        return %y, %sum"""
    y, total = run("%x: tensor<?xindex>", body, "tensor<?xindex>, index", [7, 7, 7, 7, 7])
    assert (y.tolist(), total) == ([0, 7, 2, 7, 4], 21)


def test_a_loop_may_end_at_the_top_of_its_type():
    body = """
        %n = scf.for %i = %a to %b step %d iter_args(%k = %c0) -> index : i8 {
          %next = arith.addi %k, %c1 : index  scf.yield %next : index
        }
        return %n"""
    assert run("%a: i8, %b: i8, %d: i8", body, "index", -128, 127, 100) == 3
    with pytest.raises(RunError, match="a positive step"):
        run("%a: i8, %b: i8, %d: i8", body, "index", 0, 5, 0)


def test_calls_branches_and_globals():
    others = """
        util.global private @unit = 1 : i64
        func.func private @factorial(%n: i64) -> i64 {
          %one = util.global.load @unit : i64
          cf.switch %n : i64, [default: ^more, 0: ^done(%one : i64)]
        ^more:
          %less = arith.subi %n, %one : i64  %rest = call @factorial(%less) : (i64) -> i64
          %product = arith.muli %n, %rest : i64  cf.br ^done(%product : i64)
        ^done(%result: i64):
          return %result : i64
        }"""
    body = "%x = call @factorial(%n) : (i64) -> i64  return %x"
    assert run("%n: i64", body, "i64", 5, others=others) == 120
    with pytest.raises(RunError, match="nested too deeply"):
        run("%n: i64", body, "i64", -1, others=others)


def test_unsigned_signatures():
    body = """
        %s = tensor.bitcast %x : tensor<?xui8> to tensor<?xi8>  %t = arith.addi %s, %s : tensor<?xi8>
        %u = tensor.bitcast %t : tensor<?xi8> to tensor<?xui8>  return %u"""
    assert_array_equal(run("%x: tensor<?xui8>", body, "tensor<?xui8>", [100, 200]), np.uint8([200, 144]), strict=True)


def test_refusals():
    parameters = "%x: tensor<?xf32>, %ok: i1"
    cast = "%y = tensor.cast %x : tensor<?xf32> to tensor<2xf32>  return %y"
    with pytest.raises(RunError, match=r"tensor<2xf32>, but its shape is \(3,\)"):
        run(parameters, cast, "tensor<2xf32>", floats(3), True)
    with pytest.raises(RunError, match=r":2:1: no \{good\}"):
        run(parameters, 'cf.assert %ok, "no {good}"  ' + cast, "tensor<2xf32>", floats(2), False)
    with pytest.raises(InputError, match=r"^x is \(2,\)$"):
        run(parameters, 'cf.assert %ok, "x is {0}" {anyshape.input_check}' + cast, "tensor<2xf32>", floats(2), False)
    with pytest.raises(InputError, match=r"argument 0 has shape \(2, 1\)"):
        run(parameters, cast, "tensor<2xf32>", floats(2, 1), True)
    with pytest.raises(RunError, match="memory"):
        run("%n: index", "%e = tensor.empty(%n, %n) : tensor<?x?xf32>  return %e", "tensor<?x?xf32>", 2**40)
    with pytest.raises(CompileError, match="cannot be executed on i4"):
        run("%x: i4", "return %x", "i4", 1)


def test_evaluating_one_op_keeps_a_splat_small():
    type = "tensor<100000x100000xf32>"
    body = f"""
        %y = linalg.add ins(%x, %x : {type}, {type}) outs(%x : {type}) -> {type}
        %z = call @f(%y) : ({type}) -> {type}  return %z"""
    *_, add, call, _ = function(f"%x: {type}", body, type).functions[0].body
    assert can_evaluate(add) and not can_evaluate(call)
    (result,) = evaluate(add, {add.operands[0]: np.broadcast_to(np.float32(2), (100000, 100000))})
    assert (result.strides, result[5, 5]) == ((0, 0), 4)
