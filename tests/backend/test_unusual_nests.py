"""Valid loop nests that look like the usual ones, but break what an optimization might take for granted."""

import numpy as np
import pytest
from differential import check, compiled

from anyshape import CompileError, RunError

MATRIX = "tensor<?x?xi32>"
ACCUMULATE = "%p = arith.muli %left, %right : i32\n%next = arith.addi %sum, %p : i32\nlinalg.yield %next : i32"
POSITIVE = '%zero = arith.constant 0 : i32\n%ok = arith.cmpi sgt, {0}, %zero : i32\ncf.assert %ok, "not positive"'


def generic(loops, subscripts, ins, outs, body):
    """`ins` and `outs` map each operand to its type."""
    maps = ", ".join(f"affine_map<({loops}) -> ({each})>" for each in subscripts)
    kinds = ", ".join('"reduction"' if loop == "k" else '"parallel"' for loop in loops.split(", "))
    given, written = (f"{', '.join(group)} : {', '.join(group.values())}" for group in (ins, outs))
    return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({given}) outs({written}) {{ {body} }} -> ({", ".join(outs.values())})"""


def main(arguments, body, results):
    parameters = ", ".join(f"{name}: {type}" for name, type in arguments.items())
    types = ", ".join(results.values())
    return f"func.func @main({parameters}) -> ({types}) {{\n{body}\nreturn {', '.join(results)} : {types} }}"


def ones(*shape):
    return np.ones(shape, np.int32)


def test_a_gather_from_an_op_with_an_assert():
    flat, grid = "tensor<12x1xi32>", "tensor<3x4x1xi32>"
    body = f"^bb0(%a: i32, %b: i32): {POSITIVE.format('%a')}\n%c = arith.addi %a, %a : i32\nlinalg.yield %c : i32"
    ops = f"""%flat = tensor.collapse_shape %x [[0, 1], [2]] : {grid} into {flat}
        %twice = {generic("i, j", ["i, j"] * 2, {"%flat": flat}, {"%flat": flat}, body)}
        %y = tensor.gather %twice[%at] gather_dims([0, 1]) : ({flat}, tensor<?x2xindex>) -> tensor<?xi32>"""
    text = main({"%x": grid, "%at": "tensor<?x2xindex>"}, ops, {"%y": "tensor<?xi32>"})
    check(text, [np.arange(1, 13, dtype=np.int32).reshape(3, 4, 1), np.array([[1, 0], [2, 0], [11, 0]])])


def test_an_assert_fails_although_its_op_is_unused():
    x, body = {"%x": MATRIX}, f"^bb0(%a: i32, %b: i32): {POSITIVE.format('%a')}\nlinalg.yield %a : i32"
    with pytest.raises(RunError, match="not positive"):
        compiled(main(x, f"%0 = {generic('i, j', ['i, j'] * 2, x, x, body)}", x))(-ones(2, 5))


def test_an_assert_on_a_running_sum_beside_a_pointwise_result():
    x, outs = {"%x": MATRIX}, {"%x": MATRIX, "%sums": "tensor<?xi32>"}
    body = f"""^bb0(%a: i32, %b: i32, %sum: i32): %next = arith.addi %sum, %a : i32
        {POSITIVE.format("%next")}\nlinalg.yield %a, %next : i32, i32"""
    ops = f"%y, %z = {generic('i, j', ['i, j', 'i, j', 'i'], x, outs, body)}"
    check(main(outs, ops, {"%y": MATRIX, "%z": "tensor<?xi32>"}), [np.int32([[5, -4]]), np.int32([0])])


def test_an_output_subscript_that_is_always_zero():
    ins, outs = {"%x": "tensor<4x?xi32>"}, {"%y": "tensor<1x?xi32>"}
    body = "^bb0(%a: i32, %sum: i32): %next = arith.addi %sum, %a : i32\nlinalg.yield %next : i32"
    ops = f"%z = {generic('i, j', ['i, j', 'i floordiv 4, j'], ins, outs, body)}"
    check(main(ins | outs, ops, {"%z": outs["%y"]}), [ones(4, 5), ones(1, 5)])


def test_the_factor_of_an_empty_product_is_not_read():
    ins, outs = {"%x": MATRIX, "%w": MATRIX}, {"%y": MATRIX}
    body = f"^bb0(%left: i32, %b: i32, %sum: i32): %right = arith.muli %b, %b : i32\n{ACCUMULATE}"
    ops = f"%z = {generic('i, j, k', ['i, k', 'k * 2, j', 'i, j'], ins, outs, body)}"
    usual, empty = [ones(2, 3), ones(5, 30), ones(2, 30)], [ones(0, 4000), ones(1, 30), ones(0, 30)]
    check(main(ins | outs, ops, {"%z": MATRIX}), usual, empty)


def test_a_zero_between_windows_is_not_divided_by():
    ins, outs = {"%x": "tensor<?xi32>", "%w": MATRIX}, {"%y": MATRIX}
    body = f"""^bb0(%a: i32, %right: i32, %sum: i32): %hundred = arith.constant 100 : i32
        %left = arith.divsi %hundred, %a : i32\n{ACCUMULATE}"""
    ops = f"%z = {generic('i, j, k', ['i * 3 + k', 'k, j', 'i, j'], ins, outs, body)}"
    check(main(ins | outs, ops, {"%z": MATRIX}), [np.int32([1, 2, 0, 3, 4]), ones(2, 3), ones(2, 3)])


def test_weights_that_would_be_read_out_of_range_are_not_packed():
    rows, square = "tensor<?x16xf32>", "tensor<16x16xf32>"
    ops = f"""%w = arith.constant dense<{np.arange(256.0).reshape(16, 16).tolist()}> : {square}
        %far = arith.constant 100000000 : index
        %y = scf.if %go -> {rows} {{
          %part = tensor.extract_slice %w[0, 0] [16, 16] [%far, 1] : {square} to {square}
          %0 = linalg.matmul ins(%x, %part : {rows}, {square}) outs(%x : {rows}) -> {rows}
          scf.yield %0 : {rows}
        }} else {{ scf.yield %x : {rows} }}"""
    program, x = compiled(main({"%x": rows, "%go": "i1"}, ops, {"%y": rows})), ones(2, 16).astype(np.float32)
    np.testing.assert_array_equal(program(x, False), x)
    with pytest.raises(RunError, match="slice to lie within"):
        program(x, True)


def test_an_assert_in_a_branch_whose_result_is_unused():
    x = {"%x": MATRIX}
    body = f"""^bb0(%a: i32, %b: i32): %is_odd = arith.trunci %a : i32 to i1
        %0 = scf.if %is_odd -> i32 {{ {POSITIVE.format("%a")}\nscf.yield %a : i32 }} else {{ scf.yield %a : i32 }}
        linalg.yield %a : i32"""
    program = compiled(main(x, f"%y = {generic('i, j', ['i, j'] * 2, x, x, body)}", {"%y": MATRIX}))
    assert program([[-2, 3]]).tolist() == [[-2, 3]]
    with pytest.raises(RunError, match="not positive"):
        program([[-3, 3]])


def test_a_product_without_columns_gathers_nothing():
    ins, outs, table = {"%ids": MATRIX, "%w": MATRIX}, {"%y": MATRIX}, {"%table": "tensor<?xi32>"}
    body = f"""^bb0(%id: i32, %right: i32, %sum: i32): %at = arith.index_cast %id : i32 to index
        %left = tensor.extract %table[%at] : tensor<?xi32>\n{ACCUMULATE}"""
    ops = f"%z = {generic('i, j, k', ['i, k', 'k, j', 'i, j'], ins, outs, body)}"
    examples = ([ones(2, 3), ones(3, n), ones(2, n), ones(n)] for n in (4, 0))
    check(main(ins | outs | table, ops, {"%z": MATRIX}), *examples)


@pytest.mark.parametrize(("type", "x"), [("ui8", np.uint8(200)), ("tensor<2xsi8>", np.int8([1, -2]))])
def test_a_branch_carries_integers_with_a_sign(type, x):
    check(main({"%x": type}, f"cf.br ^next(%x : {type})\n^next(%y: {type}):", {"%y": type}), [x])


def test_a_bit_with_a_sign_is_refused():
    with pytest.raises(CompileError, match="is not made of i1"):
        compiled(main({"%x": "tensor<3xui1>"}, "", {"%x": "tensor<3xui1>"}))
