"""Time grows linearly. The long mode: ANYSHAPE_CASES=200000 pytest tests/backend/test_scaling.py"""

import time

import fuzzing
import numpy as np
import pytest
from differential import check

from anyshape import pipeline
from anyshape.dialects import parse
from anyshape.runtime.program import Program

UPDATES = {
    "element": "%new = tensor.insert %value into %t[%i] : !T",
    "slice": """%old = tensor.extract_slice %t[%i] [1] [1] : !T to tensor<1xi64>
        %part = linalg.fill ins(%value : i64) outs(%old : tensor<1xi64>) -> tensor<1xi64>
        %new = tensor.insert_slice %part into %t[%i] [1] [1] : tensor<1xi64> into !T""",
    "branch": """%is_late = arith.cmpi ugt, %i, %zero : index
        %new = scf.if %is_late -> !T {
          %u = tensor.insert %value into %t[%i] : !T
          scf.yield %u : !T
        } else {
          scf.yield %t : !T
        }""",
    "inner loop": """%next = arith.addi %i, %one : index
        %new = scf.for %j = %i to %next step %one iter_args(%u = %t) -> !T {
          %v = tensor.insert %value into %u[%j] : !T
          scf.yield %v : !T
        }""",
}
LINKS = {
    "tensors": "%v{new} = arith.{kind} %v{old}, %v0 : tensor<?xi64>",
    "updates": "%v{new} = tensor.insert %seven into %v{old}[%zero] : tensor<?xi64>",
}


NESTING_LINKS = {
    "concat": "%v{new} = tensor.concat dim(0) %v{old}, %v0 : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>",
    "shuffle": """%s{new} = tensor.cast %v{old} : tensor<?xi64> to tensor<35xi64>
        %a{new} = tensor.expand_shape %s{new} [[0, 1]] output_shape [5, 7] : tensor<35xi64> into tensor<5x7xi64>
        %e{new} = tensor.empty() : tensor<7x5xi64>
        %b{new} = linalg.transpose ins(%a{new} : tensor<5x7xi64>) outs(%e{new} : tensor<7x5xi64>) permutation = [1, 0]
        %c{new} = tensor.collapse_shape %b{new} [[0, 1]] : tensor<7x5xi64> into tensor<35xi64>
        %v{new} = tensor.cast %c{new} : tensor<35xi64> to tensor<?xi64>""",
}


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


@pytest.mark.parametrize("update", UPDATES)
def test_a_loop_updates_its_tensor_in_place(update):
    module = parse(f"""
    !T = tensor<?xi64>
    func.func @main(%x: !T) -> !T {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %n = tensor.dim %x, %zero : !T
      %0 = scf.for %i = %zero to %n step %one iter_args(%t = %x) -> !T {{
        %value = arith.index_cast %i : index to i64
        {UPDATES[update]}
        scf.yield %new : !T
      }}
      return %0 : !T
    }}""")
    result, seconds = timed(Program(pipeline.build(module), 1), np.zeros(300_000, np.int64))
    np.testing.assert_array_equal(result, np.arange(300_000))
    assert seconds < 1  # A copy in each turn would move 720 GB.


def chain(link, length):
    ops = (link.format(new=k + 1, old=k, kind=["addi", "xori"][k % 2]) for k in range(length))
    return "\n".join(
        [
            "func.func @main(%v0: tensor<?xi64>) -> tensor<?xi64> {",
            "%zero = arith.constant 0 : index\n%seven = arith.constant 7 : i64",
            *ops,
            f"return %v{length} : tensor<?xi64>\n}}",
        ]
    )


@pytest.mark.parametrize(("link", "length"), [("concat", 160), ("shuffle", 30)])
def test_fusion_stops_before_choices_or_indices_nest_too_deeply(link, length):
    check(chain(NESTING_LINKS[link], length), [np.arange(35)])


@pytest.mark.parametrize("link", LINKS)
def test_a_long_chain_compiles_in_linear_time(link):
    length = len(fuzzing.seeds(quick=1600))
    (_, short), (artifact, long) = (timed(pipeline.build, parse(chain(LINKS[link], n))) for n in (length // 4, length))
    assert long < 8 * short
    wanted = x = np.arange(1, 6)
    for k in range(length):
        wanted = np.append(7, x[1:]) if link == "updates" else wanted ^ x if k % 2 else wanted + x
    np.testing.assert_array_equal(Program(artifact)(x), wanted)


def test_a_size_that_nests_deeply_can_still_be_fused_away():
    link = """%n{new} = tensor.dim %v{old}, %zero : tensor<?xi64>
        %w{new} = affine.min affine_map<(n) -> (n mod 7, n floordiv 3)>(%n{new})
        %v{new} = tensor.pad %v{old} low[%w{new}] high[1] {{
        ^bb0(%i: index):
          tensor.yield %seven : i64
        }} : tensor<?xi64> to tensor<?xi64>"""
    check(chain(link, 30), [np.arange(5)])
