"""Each program in tests/programs, against the results that are stored beside it."""

from pathlib import Path

import numpy as np
import pytest
from differential import check_native

from anyshape import pipeline
from anyshape.dialects import parse_file

PROGRAMS = sorted((Path(__file__).parents[1] / "programs").glob("*.mlir"))
ATTENTION = """
func.func @main(%q: tensor<?x32xf32>, %k: tensor<32x?xf32>, %v: tensor<?x?xf32>, %s: tensor<?x?xf32>,
                %o: tensor<?x?xf32>, %t: tensor<?x?xf16>) -> (tensor<?x?xf32>, tensor<?x?xf16>) {
  %0 = linalg.matmul ins(%q, %k : tensor<?x32xf32>, tensor<32x?xf32>) outs(%s : tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = linalg.softmax dimension(1) ins(%0 : tensor<?x?xf32>) outs(%s : tensor<?x?xf32>) -> tensor<?x?xf32>
  %2 = linalg.matmul ins(%1, %v : tensor<?x?xf32>, tensor<?x?xf32>) outs(%o : tensor<?x?xf32>) -> tensor<?x?xf32>
  %3 = arith.truncf %2 : tensor<?x?xf32> to tensor<?x?xf16>
  %4 = linalg.transpose ins(%3 : tensor<?x?xf16>) outs(%t : tensor<?x?xf16>) permutation = [1, 0]
  return %2, %4 : tensor<?x?xf32>, tensor<?x?xf16>
}
"""


def example(path):
    with np.load(path) as arrays:
        counts = {side: sum(name.startswith(side) for name in arrays) for side in ("arg", "out")}
        return [[arrays[f"{side}{k}"] for k in range(count)] for side, count in counts.items()]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    examples = [example(data) for data in sorted(path.parent.glob(f"{path.stem}.*.npz"))]
    check_native(parse_file(path), examples, [1e-5] * len(examples[0][1]))


@pytest.mark.parametrize(("cpu", "elf_machine"), [("aarch64", 183), ("x86-64-v4", 62)])
def test_other_cpus_compile(cpu, elf_machine, tmp_path):
    (attention := tmp_path / "attention.mlir").write_text(ATTENTION)
    for path in (attention, *PROGRAMS[::4]):
        assert int.from_bytes(pipeline.build(path, cpu=cpu).code[18:20], "little") == elf_machine
