"""Files as users have them."""

import numpy as np
import pytest

from anyshape import CompileError
from anyshape.dialects import arith, parse, parse_file

WEIGHTS = np.arange(1000, dtype=np.float32)
HEX = WEIGHTS.tobytes().hex()
CLEAN = f"""// A comment.
func.func @main() -> (tensor<1000xf32>, tensor<1000xf32>) {{
  %inline = arith.constant dense<"0x{HEX}"> : tensor<1000xf32>
  %named = arith.constant dense_resource<w> : tensor<1000xf32>
  return %inline, %named : tensor<1000xf32>, tensor<1000xf32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{HEX}" }} }} #-}}
"""
VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "a comment last": (CLEAN + "// end").encode(),
    "non-ASCII": CLEAN.replace("A comment", "Größe 大小 \u2028").replace("%named", "%größe").encode(),
    "a Latin-1 comment": CLEAN.replace("A comment", "Größe").encode("latin-1"),
    "hex in a comment": CLEAN.replace("A comment", f'dense<"0x{HEX}').encode(),
}


@pytest.mark.parametrize("data", VARIANTS.values(), ids=VARIANTS)
def test_variants_read_like_the_clean_file(data, tmp_path):
    path = tmp_path / "my modèle.MLIR"
    path.write_bytes(data)
    assert str(parse_file(path)) == str(parse(CLEAN))


def test_weights_outlive_their_file(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(CLEAN)
    module = parse_file(path)
    path.write_text("")
    inline, named = module.find(arith.Constant)
    np.testing.assert_array_equal(inline.value.array, WEIGHTS)
    np.testing.assert_array_equal(named.value.array, WEIGHTS)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"// Nothing.\n", "is empty"),
        (b"ML\xefR\x0dMLIR22\0", "bytecode; convert it"),
        ("module {}".encode("utf-16"), "save it as UTF-8"),
        (b"\x08\x0a\x12\x07pytorch", "ends in .onnx"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_files_that_hold_no_text_of_a_model(data, cause, tmp_path):
    (tmp_path / "model.mlir").write_bytes(data)
    with pytest.raises(CompileError, match=f"model.mlir: .*{cause}"):
        parse_file(tmp_path / "model.mlir")


@pytest.mark.parametrize("name", ["missing.mlir", "."])
def test_paths_that_are_not_files(name, tmp_path):
    with pytest.raises(CompileError, match="cannot read the file"):
        parse_file(tmp_path / name)


def test_an_elided_resource_is_an_error_once_it_is_needed():
    (constant,) = parse("\n%0 = arith.constant dense_resource<__elided__> : tensor<9xf32>").find(arith.Constant)
    assert constant.value.is_elided
    with pytest.raises(CompileError, match=r":2:21: .*without eliding"):
        _ = constant.value.array
