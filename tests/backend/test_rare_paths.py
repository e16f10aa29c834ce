"""Small programs on paths that ordinary models do not take."""

from contextlib import nullcontext

import numpy as np
import pytest
from differential import CPUS, check, compiled

import anyshape
from anyshape import RunError, parse, pipeline
from anyshape.dialects import arith
from anyshape.formulas import nodes
from anyshape.formulas.indices import Loop


def counting(body, prelude=""):
    """`body` makes the index %r from the loop's index %i."""
    return f"""
    func.func @main(%x: tensor<?x?xindex>, %n: index, %y: tensor<?xindex>) -> tensor<?xindex> {{
      {prelude}
      %0 = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
          outs(%y : tensor<?xindex>) {{
      ^bb0(%out: index):
        %i = linalg.index 0 : index
        {body}
        linalg.yield %r : index
      }} -> tensor<?xindex>
      return %0 : tensor<?xindex>
    }}"""


MATRIX, PAIR = np.arange(15).reshape(3, 5), np.arange(2)


def test_dim_whose_axis_varies():
    text = counting("%r = tensor.dim %x, %i : tensor<?x?xindex>")
    check(text, [MATRIX, 0, PAIR])
    with pytest.raises(RunError):
        compiled(text)(MATRIX, 0, np.arange(3))


def test_index_arithmetic_wraps():
    body = """%big = arith.constant 4611686018427387905 : index
        %a = arith.muli %i, %big : index
        %b = arith.muli %a, %big : index
        %c = affine.apply affine_map<(d0) -> (d0 floordiv 7)>(%b)
        %below = arith.cmpi ult, %b, %big : index
        %r = arith.select %below, %c, %a : index"""
    check(counting(body), [MATRIX, 0, np.arange(9)])


@pytest.mark.parametrize("kind", ["floordiv", "ceildiv", "mod"])
def test_affine_division_by_a_symbol(kind):
    text = counting(f"%r = affine.apply affine_map<(d0)[s0] -> (d0 {kind} s0)>(%i)[%n]")
    check(text, [MATRIX, 3, np.arange(9)], [MATRIX, 0, PAIR[:0]])
    program = compiled(text)
    for divisor in (0, -1):
        with pytest.raises(RunError, match="division"):
            program(MATRIX, divisor, PAIR)


@pytest.mark.parametrize("kind", ["floordiv", "ceildiv", "mod"])
@pytest.mark.parametrize("operands", [("d0", "s0"), ("d0", "0"), ("5", "0"), ("5", "s0")])
def test_affine_division_by_a_constant_zero(kind, operands):
    apply = f"affine.apply affine_map<(d0)[s0] -> ({f' {kind} '.join(operands)})>"
    zero = "%zero = arith.constant 0 : index"
    in_kernel = counting(f"%r = {apply}(%i)[%zero]", zero)
    on_host = counting("%r = arith.addi %i, %q : index", f"{zero}\n%q = {apply}(%n)[%zero]")
    for text in (in_kernel, on_host):
        with pytest.raises(RunError, match="division"):
            compiled(text)(MATRIX, 0, PAIR)


@pytest.mark.parametrize("kind", ["divsi", "divui"])
def test_kernel_uses_a_bad_division_of_the_host(kind):
    prelude = f"""%zero = arith.constant 0 : index
      %rows = tensor.dim %x, %zero : tensor<?x?xindex>
      %count = tensor.dim %y, %zero : tensor<?xindex>
      %q = arith.{kind} %count, %rows : index"""
    text = counting("%r = arith.addi %i, %q : index", prelude)
    check(text, [MATRIX, 0, np.arange(7)], [MATRIX[:0], 0, PAIR[:0]])
    with pytest.raises(RunError):
        compiled(text)(MATRIX[:0], 0, PAIR)


def test_kernel_discards_a_bad_division_of_the_host():
    body = """%is_zero = arith.cmpi eq, %n, %zero : index
        %r = arith.select %is_zero, %i, %q : index"""
    prelude = "%zero = arith.constant 0 : index\n%ten = arith.constant 10 : index\n%q = arith.divsi %ten, %n : index"
    check(counting(body, prelude), [MATRIX, 0, PAIR], [MATRIX, 3, PAIR])


def test_stride_from_an_argument():
    text = """func.func @main(%x: tensor<?xi64>, %stride: index) -> tensor<?xi64> {
      %zero = arith.constant 0 : index
      %n = tensor.dim %x, %zero : tensor<?xi64>
      %count = affine.min affine_map<(n) -> (n floordiv 2, 5)>(%n)
      %0 = tensor.extract_slice %x[0] [%count] [%stride] : tensor<?xi64> to tensor<?xi64>
      return %0 : tensor<?xi64>
    }"""
    check(text, *([np.arange(count), 2] for count in (0, 3, 8, 63)))


def test_size_from_an_element_that_is_then_overwritten():
    text = """
    func.func @main(%x: tensor<?xindex>, %v: f32) -> (tensor<?xf32>, tensor<?xindex>) {
      %zero = arith.constant 0 : index
      %large = arith.constant 100000 : index
      %y = arith.muli %x, %x : tensor<?xindex>
      %n = tensor.extract %y[%zero] : tensor<?xindex>
      %0 = tensor.splat %v[%n] : tensor<?xf32>
      %z = tensor.insert %large into %y[%zero] : tensor<?xindex>
      %1 = tensor.insert %v into %0[%zero] : tensor<?xf32>
      %2 = arith.addf %1, %1 : tensor<?xf32>
      return %2, %z : tensor<?xf32>, tensor<?xindex>
    }"""
    check(text, [np.array([3, 1]), np.float32(2)])
    check(text.replace("?xindex", "2xindex"), [np.array([3, 1]), np.float32(2)])


def test_forall_writes_one_copy_of_a_tensor_and_reads_another():
    text = """
    !T = tensor<8xi64>
    func.func @main(%x: !T) -> (!T, !T) {
      %y = arith.addi %x, %x : !T
      %a, %b = scf.forall (%i) in (8) shared_outs(%written = %y, %read = %y) -> (!T, !T) {
        %j = affine.apply affine_map<(i) -> (7 - i)>(%i)
        %part = tensor.extract_slice %read[%j] [1] [1] : !T to tensor<1xi64>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %part into %written[%i] [1] [1] : tensor<1xi64> into !T
        }
      }
      return %a, %b : !T, !T
    }"""
    check(text, [np.arange(8)])


def test_two_sums_of_f16_are_kept_in_f32():
    text = """
    !T = tensor<?xf16>
    func.func @main(%x: !T, %zero: tensor<f16>) -> (tensor<f16>, tensor<f16>) {
      %a, %b = linalg.reduce ins(%x, %x : !T, !T) outs(%zero, %zero : tensor<f16>, tensor<f16>) dimensions = [0]
        (%p: f16, %q: f16, %sum: f16, %most: f16) {
          %0 = arith.addf %p, %sum : f16
          %1 = arith.maximumf %q, %most : f16
          linalg.yield %0, %1 : f16, f16
        }
      return %a, %b : tensor<f16>, tensor<f16>
    }"""
    x = np.append(np.float16(2048), np.full(4096, 0.5, np.float16))
    assert compiled(text)(x, np.float16(0)) == (4096, 2048)


def test_a_formula_that_folds_is_changed_only_once():
    i, j = Loop(8), Loop(8)
    condition = nodes.within(i, 4)
    formula = nodes.compute(arith.Select, condition, nodes.as_node(j), nodes.as_node(0))
    assert nodes.at([formula], {i: 0, j: j + 1}) == (nodes.as_node(j + 1),)


def test_two_truncations_round_twice():
    text = """func.func @main(%x: f64, %sign: f64) -> f16 {
      %0 = math.copysign %x, %sign : f64
      %1 = arith.truncf %0 : f64 to f32
      %2 = arith.truncf %1 : f32 to f16
      return %2 : f16
    }"""
    assert compiled(text)(1 + 2.0**-11 + 2.0**-40, -1.0) == -1


@pytest.mark.parametrize(("rows", "depth"), [(1, 0), (1, 3), (1, 131), (9, 3)])
@pytest.mark.parametrize("start", [0.0, -0.0])
def test_a_product_whose_terms_are_all_negative_zeros_keeps_the_sign_of_its_start(rows, depth, start):
    program = compiled(f"""
    func.func @main(%a: tensor<?x?xf32>, %b: tensor<20x?xf32>, %c: tensor<?x20xf32>) -> tensor<?x20xf32> {{
      %start = arith.constant {start} : f32
      %0 = linalg.fill ins(%start : f32) outs(%c : tensor<?x20xf32>) -> tensor<?x20xf32>
      %1 = linalg.matmul indexing_maps = [
          affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
          ins(%a, %b : tensor<?x?xf32>, tensor<20x?xf32>) outs(%0 : tensor<?x20xf32>) -> tensor<?x20xf32>
      return %1 : tensor<?x20xf32>
    }}""")
    sums = program(np.zeros((rows, depth), "f"), -np.ones((20, depth), "f"), np.ones((rows, 20), "f"))
    assert sums.tobytes() == np.full((rows, 20), start, "f").tobytes()


def test_a_shape_of_many_sums_is_not_multiplied_out():
    rank = 9
    tensor, widths = f"tensor<{'?x' * rank}f32>", [f"%w{k}" for k in range(2 * rank)]
    text = f"""func.func @main(%x: {tensor}, %fill: f32, {", ".join(f"{w}: index" for w in widths)}) -> {tensor} {{
      %0 = tensor.pad %x low[{", ".join(widths[:rank])}] high[{", ".join(widths[rank:])}] {{
      ^bb0({", ".join(f"%i{k}: index" for k in range(rank))}):
        tensor.yield %fill : f32
      }} : {tensor} to {tensor}
      %1 = math.absf %0 : {tensor}
      return %1 : {tensor}
    }}"""
    assert pipeline.lower(parse(text), "llvm").count("\n") < 20_000
    check(text, [np.full([2, 1, 1] * 3, -1, np.float32), np.float32(-2), *[0, 1, 0, 1] * 4, 1, 1])


@pytest.mark.parametrize("cpu", CPUS)
def test_a_multiply_add_rounds_alike_wherever_it_lies(cpu):
    text = """
    !T = tensor<?x?xf32>
    func.func @main(%x: !T, %y: !T, %z: !T) -> !T {
      %turned = linalg.transpose ins(%y : !T) outs(%z : !T) permutation = [1, 0]
      %0 = arith.mulf %x, %x : !T
      %1 = arith.subf %0, %turned : !T
      return %1 : !T
    }"""
    x = np.full((65, 65), 0.1, np.float32)
    assert np.unique(anyshape.compile(parse(text), cpu=cpu)(x, x * x, x)).size == 1


@pytest.mark.parametrize(("columns", "fails"), [(0, False), (2, True)])
def test_a_product_without_results_checks_no_index(columns, fails):
    text = f"""
    !T = tensor<3x{columns}xf32>
    func.func @main(%x: tensor<?x3x4xf32>, %y: tensor<4x{columns}xf32>, %z: !T) -> !T {{
      %zero = arith.constant 0 : index
      %0 = linalg.generic {{
          indexing_maps = [affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
          iterator_types = ["parallel", "parallel", "reduction"]}} ins(%y : tensor<4x{columns}xf32>) outs(%z : !T) {{
      ^bb0(%b: f32, %sum: f32):
        %m = linalg.index 0 : index
        %k = linalg.index 2 : index
        %a = tensor.extract %x[%zero, %m, %k] : tensor<?x3x4xf32>
        %p = arith.mulf %a, %b : f32
        %s = arith.addf %sum, %p : f32
        linalg.yield %s : f32
      }} -> !T
      return %0 : !T
    }}"""
    arguments = [np.ones(shape, np.float32) for shape in [(0, 3, 4), (4, columns), (3, columns)]]
    with pytest.raises(RunError, match="out of range") if fails else nullcontext():
        assert compiled(text)(*arguments).shape == (3, 0)


def test_a_read_along_two_loops_at_once_is_no_transposition():
    text = """
    func.func @main(%x: tensor<?x?x9xf32>, %y: tensor<?xf32>) -> tensor<?x?x9xf32> {
      %0 = linalg.generic {iterator_types = ["parallel", "parallel", "parallel"], indexing_maps = [
          affine_map<(i, j, k) -> (i + j)>, affine_map<(i, j, k) -> (i, j, k)>]}
          ins(%y : tensor<?xf32>) outs(%x : tensor<?x?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %sum = arith.addf %in, %out : f32
        linalg.yield %sum : f32
      } -> tensor<?x?x9xf32>
      return %0 : tensor<?x?x9xf32>
    }"""
    check(text, [np.ones((5, 6, 9), np.float32), np.arange(10, dtype=np.float32)])


def test_a_product_with_a_splat_is_no_product_of_few_features():
    text = """
    func.func @main(%y: tensor<5x3xf32>) -> tensor<5x3xf32> {
      %left = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0], [9.0, 0.0]]> : tensor<5x2xf32>
      %right = arith.constant dense<2.0> : tensor<2x3xf32>
      %0 = linalg.matmul ins(%left, %right : tensor<5x2xf32>, tensor<2x3xf32>) outs(%y : tensor<5x3xf32>)
          -> tensor<5x3xf32>
      return %0 : tensor<5x3xf32>
    }"""
    check(text, [np.ones((5, 3), np.float32)])
