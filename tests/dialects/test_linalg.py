"""The verifier of each linalg op, the shape rule of structured ops, and the tables of named ops."""

import itertools
import re
import shutil
import subprocess

import pytest

from anyshape.dialects import linalg, parse
from anyshape.dialects.linalg.contractions import Convolution, Product
from anyshape.dialects.linalg.elementwise import Pointwise
from anyshape.dialects.linalg.scalars import ARITIES
from anyshape.errors import CompileError
from anyshape.ir.fields import REGISTRY
from anyshape.rewrite.driver import apply_rules
from anyshape.simplify.generalize import GENERALIZE_NAMED

OPERANDS = {
    "%x": "f32",
    "%n": "i32",
    "%v3": "tensor<3xf32>",
    "%v4": "tensor<4xf32>",
    "%open": "tensor<?xf32>",
    "%ints": "tensor<3xi32>",
    "%m": "tensor<3x3xf32>",
    "%wide": "tensor<3x4xf32>",
    "%cube": "tensor<3x3x3xf32>",
    "%buffer": "memref<3xf32>",
}


def ins_outs(inputs, output, types=OPERANDS):
    return f"ins({', '.join(inputs)} : {', '.join(map(types.get, inputs))}) outs({output} : {types[output]})"


def named(head, *operands):
    return f"linalg.{head} {ins_outs(operands[:-1], operands[-1])} -> {OPERANDS[operands[-1]]}"


def primitive(head, source, init, tail=""):
    return f"linalg.{head} {ins_outs([source], init)} {tail}"


def remapped(head, loops, *accesses):
    return f"{head} indexing_maps = [{', '.join(f'affine_map<({loops}) -> ({access})>' for access in accesses)}]"


def generic(read, write="i", source="%v3", body="^bb0(%a: f32, %b: f32): linalg.yield %a : f32"):
    maps = f"[affine_map<(i) -> ({read})>, affine_map<(i) -> ({write})>]"
    traits = f'{{indexing_maps = {maps}, iterator_types = ["parallel"]}}'
    return f"linalg.generic {traits} {ins_outs([source], '%v3')} {{ {body} }} -> tensor<3xf32>"


def pack(source, layout, dest):
    return f"linalg.pack {source} {layout} into {dest} : {OPERANDS[source.split()[0]]} -> {OPERANDS[dest]}"


def function(op, types=OPERANDS, name="f"):
    return f"func.func @{name}({', '.join(f'{name}: {type}' for name, type in types.items())}) {{\n{op}\nreturn\n}}\n"


INVALID = [
    (generic("i", source="%v4"), "to match the other axes"),
    (generic("i + 1"), "to hold every index"),
    (generic("1 - i"), "to hold every index"),
    (generic("0", "0"), "no size for loop d0"),
    (generic("i, i"), "its operand's rank"),
    (generic("i floordiv 0"), "positive constant divisors"),
    (generic("i", body="^bb0(%b: f32): linalg.yield %b : f32"), "an element of each operand"),
    (generic("i", body="^bb0(%a: f32, %b: f32): linalg.yield %n : i32"), "an element for each of the outs"),
    (generic("i", body="^bb0(%a: f32, %b: f32): linalg.index 1 : index linalg.yield %a : f32"), "names loop 1"),
    ("linalg.index 0 : index", "body of a structured linalg op"),
    (named("add", "%v3", "%ints", "%v3"), "cannot compute add of f32 and i32"),
    (named("exp", "%ints", "%ints"), "cannot compute exp of i32"),
    (named("add", "%v3", "%v3"), "takes 3 operands"),
    (named("copy", "%buffer", "%v3"), "tensors or memrefs, but not both"),
    (named("fill", "%n", "%v3"), "a scalar of type f32"),
    (primitive("fill", "%x", "%v3"), "a result of the type of each tensor"),
    (named("elementwise <cbrt>", "%v3", "%v3"), "kind to be one of"),
    (named("matmul", "%wide", "%m", "%m"), "that loop d2 spans"),
    (named(remapped("matmul", "m, n, k", "m", "k, n", "m, n"), "%v3", "%m", "%m"), "one of: mk,km,k"),
    (named(remapped("contract", "m, k", "m, k", "m", "m"), "%m", "%v3", "%v3"), "only one of its inputs"),
    (named(remapped("contract", "m", "m", "m", "m"), "%v3", "%v3", "%v3"), "a loop that both inputs have"),
    (named("conv_1d", "%v4", "%v3", "%v3"), "to hold every index"),
    (named("conv_1d_nwc_wcf {strides = dense<1> : tensor<2xi64>}", "%cube", "%cube", "%cube"), "needs 1 strides"),
    (primitive("transpose", "%m", "%m", "permutation = [1, 1]"), "a permutation of 2 axes"),
    (primitive("broadcast", "%v3", "%m", "dimensions = [2]"), "distinct axes below 2"),
    (primitive("reduce { arith.addf }", "%cube", "%v3", "dimensions = [1, 0]"), "increasing order"),
    (primitive("map { math.exp }", "%open", "%v3"), "static along the same axes"),
    (named("softmax dimension(1)", "%v3", "%v3"), "a dimension below 1"),
    (named("softmax dimension(0)", "%v4", "%v3"), "to match that of its input"),
    (pack("%open", "inner_dims_pos = [1] inner_tiles = [4]", "%wide"), "distinct axes below 1"),
    (pack("%open", "inner_dims_pos = [0] inner_tiles = [0]", "%wide"), "positive tile sizes"),
    (pack("%open", "inner_dims_pos = [0] inner_tiles = [3]", "%wide"), "to be the tile sizes"),
    (pack("%v4", "inner_dims_pos = [0] inner_tiles = [4]", "%wide"), "an outer size of 1"),
    (pack("%open padding_value(%n : i32)", "inner_dims_pos = [0] inner_tiles = [4]", "%wide"), "value of type f32"),
]


@pytest.mark.parametrize(("op", "complaint"), INVALID, ids=[complaint for _, complaint in INVALID])
def test_invalid_ops_are_refused(op, complaint):
    with pytest.raises(CompileError, match=complaint):
        parse(function(op))


@pytest.mark.parametrize(
    ("index", "meaning"),
    [
        ("i * 2 + j * 3", lambda i, j: i * 2 + j * 3),
        ("3 - i + j", lambda i, j: 3 - i + j),
        ("(i + j) floordiv 2", lambda i, j: (i + j) // 2),
        ("(i - 2) ceildiv 3 + j", lambda i, j: -((2 - i) // 3) + j),
        ("(i + 5) mod 4 + j", lambda i, j: (i + 5) % 4 + j),
    ],
)
def test_shape_rule_allows_exactly_the_reads_in_bounds(index, meaning):
    maps = f"[affine_map<(i, j) -> ({index})>, affine_map<(i, j) -> (i, j)>]"
    for rows, columns, size in itertools.product(range(6), range(3), range(7)):
        types = {"%a": f"tensor<{size}xi8>", "%b": f"tensor<{rows}x{columns}xi8>"}
        op = f"""linalg.generic {{indexing_maps = {maps}, iterator_types = ["parallel", "parallel"]}}
            {ins_outs(["%a"], "%b", types)} {{ ^bb0(%x: i8, %y: i8): linalg.yield %x : i8 }} -> {types["%b"]}"""
        if all(0 <= meaning(i, j) < size for i in range(rows) for j in range(columns)):
            assert parse(function(op, types)).find(linalg.Generic)[0].static_loop_sizes() == [rows, columns]
        else:
            with pytest.raises(CompileError, match="to hold every index"):
                parse(function(op, types))


def spellings(kind):
    """Each way to write the head of a named op, with the ranks of its operands."""
    if kind is linalg.Elementwise:
        for function, arity in ARITIES.items():
            yield f"{kind.name} kind=#linalg.elementwise_kind<{function}>", [2] * (arity + 1)
    elif kind is linalg.Contract:
        yield remapped(kind.name, "a, b, c", "c, a", "b, c", "b, a"), [2, 2, 2]
    elif issubclass(kind, Pointwise):
        yield kind.name, [0, 2] if kind is linalg.Fill else [2] * (kind.arity + 1)
    elif issubclass(kind, Product):
        ranks = [len(access) for access in kind.einsum.split()[1].replace("->", ",").split(",")]
        yield kind.name, ranks
        if issubclass(kind, Convolution):
            count = len(set(filter(str.isupper, kind.einsum)))
            strides, dilations = (f"dense<{steps[:count]}> : tensor<{count}xi64>" for steps in ([2, 3, 4], [5, 6, 7]))
            yield f"{kind.name} {{strides = {strides}, dilations = {dilations}}}", ranks
        # MLIR 22 documents `cast` for batch_reduce_matmul, but builds the body without it.
        if "cast" in kind.fields and kind is not linalg.BatchReduceMatmul:
            yield f"{kind.name} {{cast = #linalg.type_fn<cast_unsigned>}}", ranks


def named_op_functions(kind):
    elements = [
        ("f32", "f32"),
        ("i32", "i32"),
        ("i1", "i1"),
        ("i8", "i32"),
        ("i8", "f32"),
        ("f64", "f16"),
        ("f32", "i8"),
    ]
    for (head, ranks), (source, target) in itertools.product(spellings(kind), elements):
        scalars = ["i1" if "select" in head else source, *[source] * (len(ranks) - 2), target]
        types = {f"%a{i}": f"memref<{'?x' * rank}{scalar}>" for i, (rank, scalar) in enumerate(zip(ranks, scalars))}
        types |= {name: scalar for name, rank, scalar in zip(list(types)[:-1], ranks, scalars) if not rank}
        *inputs, output = types
        yield function(f"{head} {ins_outs(inputs, output, types)}", types)


@pytest.mark.oracle
def test_named_ops_mean_what_they_do_in_mlir():
    if not shutil.which("mlir-opt-22"):
        pytest.skip("mlir-opt-22 is not installed")
    only_in_iree = re.compile(r"<(a?(sin|cos)h?|a?tan|atanh|log(2|10|1p))>")
    modules = {}
    for kind in [kind for kind in REGISTRY.values() if issubclass(kind, Pointwise | Product | linalg.Elementwise)]:
        count = len(modules)
        for text in named_op_functions(kind):
            try:
                if not only_in_iree.search(text):
                    modules[text] = parse(text)
            except CompileError:
                continue
        assert len(modules) > count, f"no case for {kind.name}"
    command = ["mlir-opt-22", "--split-input-file", "--linalg-generalize-named-ops"]
    theirs = subprocess.run(command, input="// -----\n".join(modules), capture_output=True, text=True, check=True)
    for (text, module), expected in zip(modules.items(), theirs.stdout.split("// -----"), strict=True):
        apply_rules(module, GENERALIZE_NAMED)
        assert str(module) == str(parse(expected)), text


def test_a_body_does_not_excuse_a_name_that_does_not_suit_the_types():
    text = """func.func @f(%x: tensor<8xi32>) {
      %0 = "linalg.tanh"(%x, %x) <{operandSegmentSizes = array<i32: 1, 1>}> ({
      ^bb0(%a: i32, %b: i32):
        linalg.yield %a : i32
      }) : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
      return
    }"""
    with pytest.raises(CompileError, match="cannot compute tanh of i32"):
        parse(text)
