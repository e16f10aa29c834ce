"""Bad text gets an error that names the place and the cause."""

import re

import pytest

from anyshape import CompileError
from anyshape.dialects import parse
from anyshape.syntax import limits


def in_function(body):
    return f"func.func @f(%x: i32, %c: i1) {{\n{body}\nreturn\n}}"


def with_attribute(text):
    return f"\nmodule attributes {{a.b = {text}}} {{}}"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (in_function("%0 = arith.addi %x %x : i32"), 2, "expected ','"),
        (in_function("%0 = arith.addi %x, %y : i32"), 2, "undeclared value '%y'"),
        (in_function("%0 = arith.addi %x, %x#1 : i32"), 2, "a result that its op does not have"),
        (in_function("%x = arith.constant 1 : i32"), 2, "redefinition of '%x'"),
        (in_function("%0, %1 = arith.constant 1 : i32"), 2, "has 1 results, but 2 are named"),
        (in_function("%0 = arith.index_cast %x : i64 to index"), 2, "is used as i64, but it is i32"),
        (in_function("%0 = arith.addi %1, %x : i32\n%1 = arith.addi %x, %x : i32"), 2, "does not dominate"),
        (in_function('cf.cond_br %c, ^a, ^b\n^a: %0 = ub.poison : i1\ncf.br ^b\n^b: cf.assert %0, ""'), 5, "dominate"),
        (in_function("cf.br ^nowhere\n^next:"), 2, "undefined block '^nowhere'"),
        (in_function("cf.br ^a\n^a(%i: i32):"), 2, "passes () to successor 0, which takes (i32)"),
        (in_function("return"), 2, "must be the last op"),
        (in_function("call @g() : () -> ()"), 2, "@g, which is not a function"),
        (in_function("call @f() : () -> ()"), 2, "but it is (i32, i1) -> ()"),
        (in_function('"arith.addi"(%x) : (i32) -> i32'), 2, "has 1 operands, but takes (lhs, rhs)"),
        (in_function('"arith.cmpi"(%x, %x) : (i32, i32) -> i1'), 2, "requires the attribute 'predicate'"),
        (in_function('"some.op"() : () -> ()'), 2, "unknown op 'some.op'"),
        (in_function("%0 = stablehlo.add %x, %x : i32"), 2, "--stablehlo-legalize-to-linalg"),
        (in_function("%0 = torch.aten.relu %x : i32"), 2, "linalg-on-tensors"),
        ("%0 = arith.constant true\nfunc.func @f() -> i1 {\nreturn %0 : i1 }", 3, "isolated from above"),
        ("func.func @f() {\n%0 = arith.constant true }", 2, "is not a terminator"),
        ("func.func @f() -> i1 {\nreturn }", 2, "returns (), but @f returns (i1)"),
        ("func.func private @f()\nfunc.func private @f()", 2, "redefinition of '@f'"),
        ("func.func @f() {\nreturn", 2, "the end of the file"),
        (with_attribute("256 : i8"), 2, "out of range for i8"),
        (with_attribute("1 : f32"), 2, "add a trailing dot"),
        (with_attribute('"open'), 2, "a string that is not closed"),
        (with_attribute("#missing"), 2, "undefined alias"),
        (with_attribute("#a.b<(>"), 2, "not balanced"),
        (with_attribute("affine_map<(i, j) -> (i * j)>"), 2, "not an affine expression"),
        (with_attribute("dense<[1, 2]> : tensor<3xi8>"), 2, "the shape of tensor<3xi8>"),
        (with_attribute("dense<1> : tensor<?xi8>"), 2, "static shape"),
        (with_attribute('dense<"0x0102"> : tensor<3xi8>'), 2, "2 bytes of hex data"),
        (with_attribute(f'dense<"0x{"00" * 200}zz"> : tensor<201xi8>'), 2, "pairs of hex digits"),
        (
            with_attribute("dense_resource<r> : tensor<3xi8>")
            + '{-# dialect_resources: {builtin: {r: "0x0100000007"}} #-}',
            2,
            "holds 1 bytes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_place_and_cause(text, line, cause):
    with pytest.raises(CompileError, match=re.escape(cause)) as raised:
        parse(text)
    assert raised.value.location.line == line


def nested_branches(depth):
    return in_function("scf.if %c {" * depth + "}" * depth)


def aliases(count, uses):
    return "#a0 = 1\n" + "".join(f"#a{i + 1} = [{', '.join([f'#a{i}'] * uses)}]\n" for i in range(count))


BEYOND_LIMITS = {
    "regions": nested_branches(5000),
    "arrays": with_attribute("[" * 5000),
    "types": with_attribute("tuple<" * 5000),
    "locations": "module {} loc(" + '"a"(' * 5000,
    "parentheses": with_attribute("affine_map<(i) -> " + "(" * 5000),
    "affine operators": with_attribute("affine_map<(i, j) -> (" + "i + j + " * 5000),
    "deep aliases": aliases(5000, uses=1),
    "wide aliases": aliases(40, uses=2),
    "rank": with_attribute(f"tensor<{'1x' * (limits.RANK + 1)}f32>"),
    "width": with_attribute(f"i{limits.INTEGER_WIDTH + 1}"),
    "element width": with_attribute(f"dense<0> : tensor<2xi{limits.CONSTANT_WIDTH + 1}>"),
    "array width": with_attribute(f"array<i{2 * limits.CONSTANT_WIDTH}: 0>"),
    "digits": with_attribute("9" * 5000),
    "elements": with_attribute(f"dense<0> : tensor<{limits.CONSTANT_ELEMENTS + 1}xi8>"),
}


@pytest.mark.parametrize("text", BEYOND_LIMITS.values(), ids=BEYOND_LIMITS)
def test_limits_are_stated(text):
    with pytest.raises(CompileError, match="the limit of"):
        parse(text)


def test_nesting_up_to_the_limit_works():
    depth = limits.NESTING - 2
    assert str(parse(nested_branches(depth)).clone()).count("scf.if") == depth
