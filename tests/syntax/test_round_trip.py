"""What is read prints back as the same program, in the custom and in the generic form."""

import shutil
import subprocess
from pathlib import Path

import pytest

from anyshape.dialects import parse
from anyshape.syntax import print_ir

EVERYTHING = Path(__file__).with_name("everything.mlir").read_text()


def attribute(text):
    return parse(f'"some.op"() {{a = {text}}} : () -> ()', allow_unregistered=True).body.first.attributes["a"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "i1",
            "si4",
            "ui128",
            "index",
            "bf16",
            "f8E4M3FN",
            "none",
            "complex<f32>",
            "tuple<>",
            "tuple<i1, tuple<f32>>",
        ),
        *("() -> ()", "(i1) -> (() -> i1)", "tensor<f32>", "tensor<0x?xf32>", "tensor<*xi8>", "vector<2x[4]xf16>"),
        *('tensor<4xf32, "packed">', "memref<?xf32, strided<[?], offset: 3>, 2>", "memref<*xf32, #some.space<far>>"),
        *("!some.type", '!some.type<"a > b", (x) -> [y]>', "#some<odd {x = 1}>", "#some.number<1> : i7"),
        *("true", "-128 : i8", "255 : ui8", "1.500000e+00 : f16", "0.333333343 : f32", "9.99999974E-6 : f32"),
        *("-0.000000e+00 : f64", "0x7FC00001 : f32", "0x7F800001 : f32", "0xFF80 : bf16", "0x4B7FFFFF : f32"),
        *('"a\\22b\\\\c\\0A\\C3\\A9\\FF"', '"typed" : i32', '@a::@"b c"', "[1, 2.500000e+00, 3 : i32, unit]"),
        *('{a, "b c" = {}}', "array<i1: true, false>", "array<f32>", "distinct[0]<1 : i32>"),
        *("affine_map<(d0, d1)[s0] -> (d0 * 2 - d1, (d0 + s0) floordiv 4, -d1)>", "affine_set<(d0) : (d0 - 1 >= 0)>"),
        *("dense<> : tensor<0x2xi8>", "dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>", "dense<true> : vector<3xi1>"),
        *("dense<(1,2)> : tensor<complex<i8>>", 'dense<["a", "b"]> : tensor<2x!some.string>'),
        *("dense<1.000000e+00> : tensor<1000000x1000000xf32>", "dense_resource<__elided__> : tensor<9xf32>"),
        "sparse<[[0]], [1]> : tensor<4xi32>",
        pytest.param(f'#some.table<dense<"0x{"AB" * 200}"> : tensor<200xi8>>', id="long hex in dialect text"),
    ],
)
def test_prints_as_written(text):
    assert str(attribute(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("255 : i8", "-1 : i8"),
        ("0x10", "16 : i64"),
        ("-1 : i1", "true"),
        ("1.e999 : f32", "0x7F800000 : f32"),
        ("tensor < 2 x ? x f32 >", "tensor<2x?xf32>"),
        ("memref<4xf32, affine_map<(i) -> (i)>, 0>", "memref<4xf32>"),
        ("dense<[7, 7]> : tensor<2xi8>", "dense<7> : tensor<2xi8>"),
        ('dense<"0x0100FFFF"> : tensor<2xi16>', "dense<[1, -1]> : tensor<2xi16>"),
        ('dense<"0x0000803F"> : tensor<5xf32>', "dense<1.000000e+00> : tensor<5xf32>"),
        ('dense<"0x05"> : tensor<3xi1>', "dense<[true, false, true]> : tensor<3xi1>"),
        ('dense<"0x010001"> : tensor<3xi1>', "dense<[true, false, true]> : tensor<3xi1>"),
        ('dense<"0xFF"> : tensor<20xi1>', "dense<true> : tensor<20xi1>"),
    ],
)
def test_other_spellings(text, printed):
    assert str(attribute(text)) == printed


@pytest.mark.parametrize("generic", [False, True])
def test_a_whole_file(generic):
    module = parse(EVERYTHING, allow_unregistered=True)
    assert str(parse(print_ir(module, generic), allow_unregistered=True)) == str(module)


@pytest.mark.oracle
@pytest.mark.parametrize("generic", [False, True])
def test_mlir_opt_reads_the_same_program(generic):
    if not (tool := shutil.which("mlir-opt-22")):
        pytest.skip("mlir-opt-22 is not installed")

    def reference(text):
        command = [tool, "--allow-unregistered-dialect", "--mlir-print-op-generic"]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout

    assert reference(print_ir(parse(EVERYTHING, allow_unregistered=True), generic)) == reference(EVERYTHING)


def test_aliases_within_dialect_text_are_written_out():
    module = parse('#four = 4 : i8 module attributes {a.b = #some.thing<[#four], "#four">} {}')
    assert '#some.thing<[4 : i8], "#four">' in str(module)


def test_attributes_after_no_regions_are_not_a_region():
    text = """func.func @f(%n: index) { scf.parallel (%i) = (%n) to (%n) step (%n) { scf.reduce {flag} } return }"""
    assert "scf.reduce {flag}" in str(parse(text))


def test_locations_are_the_place_and_the_name():
    text = """#early = loc("model.py":3:1)
func.func @f(%x: f32 loc("x")) {
  %0 = arith.negf %x : f32 loc("Neg_1"(#early))
  %1 = arith.negf %x : f32 loc(callsite(#early at #late))
  return loc(#early)
}
#inner = loc("Neg_2")
#late = loc(fused<"why">[unknown, #inner])"""
    places = [op.location[1:] for op in parse(text).functions[0].body]
    assert places == [(3, 8, "Neg_1"), (4, 8, "Neg_2"), (5, 3, "")]


def test_earlier_spellings():
    module = parse("""func @f(%t: tensor<4xf32>, %m: memref<?xf32>) {
      %zero = constant 0 : index
      %self = constant @f : (tensor<4xf32>, memref<?xf32>) -> ()
      %loose = tensor_cast %t : tensor<4xf32> to tensor<?xf32>
      %a = dim %loose, %zero : tensor<?xf32>
      %b = dim %m, %zero : memref<?xf32>
      return
    }""")
    ops = module.functions[0].body.ops()
    assert [op.name for op in ops[:-1]] == [
        "arith.constant",
        "func.constant",
        "tensor.cast",
        "tensor.dim",
        "memref.dim",
    ]
    assert list(ops[0].results[0].users) == ops[3:5]
