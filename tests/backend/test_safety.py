"""What goes wrong at run time is an error with a place, and the program works on the next call."""

import os
import re
import signal
import threading

import numpy as np
import pytest
from differential import check, compiled
from emitted_programs import run_python

from anyshape import Error, RunError

LEAST = -(2**63)


def elementwise(body, element="i64"):
    """`body` makes %r from %a and %b, the elements of %x and %y."""
    return f"""
    #id = affine_map<(i) -> (i)>
    !T = tensor<?x{element}>
    func.func @main(%x: !T, %y: !T, %table: !T) -> !T {{
      %0 = linalg.generic {{indexing_maps = [#id, #id], iterator_types = ["parallel"]}} ins(%x : !T) outs(%y : !T) {{
      ^bb0(%a: {element}, %b: {element}):
        {body}
        linalg.yield %r : {element}
      }} -> !T
      return %0 : !T
    }}"""


def assert_fails(program, text, culprit, *arguments, error=RunError, match=None):
    """The error is at the line of `text` that has `culprit`."""
    with pytest.raises(error, match=match) as caught:
        program(*arguments)
    line = next(number for number, line in enumerate(text.split("\n"), 1) if culprit in line)
    assert re.search(rf":{line}:\d+", str(caught.value))


@pytest.mark.parametrize("count", [1, 19, 300_000])
def test_gather_index_out_of_range(count):
    text = elementwise("%i = arith.index_cast %a : i64 to index\n%r = tensor.extract %table[%i] : !T")
    program, table, good = compiled(text), np.arange(5) * 2, np.arange(count) % 5
    for index in (5, -1, 2**61, LEAST):
        assert_fails(program, text, "tensor.extract", np.append(good[1:], index), good, table)
        np.testing.assert_array_equal(program(good, good, table), good * 2)
    assert_fails(program, text, "tensor.extract", good, good, table[:0])
    assert program(good[:0], good[:0], table[:0]).size == 0


def test_constant_index_out_of_range_fails_only_if_it_runs():
    text = elementwise("%far = arith.constant 2 : index\n%r = tensor.extract %pair[%far] : tensor<2xi64>")
    text = text.replace("%0 =", "%pair = arith.constant dense<[1, 2]> : tensor<2xi64>\n%0 =")
    program, x = compiled(text), np.arange(3)
    assert_fails(program, text, "tensor.extract", x, x, x)
    assert program(x[:0], x[:0], x).size == 0


def test_assert_in_a_worker_thread():
    text = elementwise("""%ok = arith.cmpi sge, %a, %b : i64
        cf.assert %ok, "too {small}"
        %r = arith.subi %a, %b : i64""")
    program, x = compiled(text), np.ones(400_000, np.int64)
    for place in (0, 200_001, -1):
        y = np.zeros_like(x)
        y[place] = 2
        assert_fails(program, text, "cf.assert", x, y, x, match="too {small}")
        assert not program(x, x, x).any()


def test_assert_in_a_parallel_loop():
    text = """func.func @main(%x: tensor<64xi64>, %bad: index) -> tensor<64xi64> {
      %0 = scf.forall (%i) in (64) shared_outs(%out = %x) -> tensor<64xi64> {
        %ok = arith.cmpi ne, %i, %bad : index
        cf.assert %ok, "no"
        scf.forall.in_parallel {}
      }
      return %0 : tensor<64xi64>
    }"""
    program, x = compiled(text), np.arange(64)
    assert_fails(program, text, "cf.assert", x, 63)
    np.testing.assert_array_equal(program(x, 64), x)


@pytest.mark.parametrize("kind", ["divsi", "ceildivsi", "floordivsi", "divui", "ceildivui", "remsi", "remui"])
def test_bad_division_in_a_kernel(kind):
    text = elementwise(f"%r = arith.{kind} %a, %b : i64")
    program, ones = compiled(text), np.ones(21, np.int64)
    for a, b in [(1, 0), (LEAST, -1)] if kind.endswith("divsi") else [(1, 0)]:
        assert_fails(program, text, kind, np.append(ones, a), np.append(ones, b), ones)
        assert program(ones, ones, ones).tolist() == [int("div" in kind)] * 21


def test_discarded_division_in_a_kernel():
    text = elementwise("""%q = arith.divsi %a, %b : i64
        %twice = arith.addi %q, %q : i64
        %zero = arith.constant 0 : i64
        %ok = arith.cmpi sgt, %b, %zero : i64
        %r = arith.select %ok, %twice, %a : i64""")
    check(text, [np.array([7, LEAST, 9] * 7), np.array([0, -1, 2] * 7), np.arange(1)])


def test_bad_division_on_the_host():
    text = """func.func @main(%a: i64, %b: i64, %use: i1) -> i64 {
      %dead = arith.remsi %a, %b : i64
      %q = arith.divsi %a, %b : i64
      %r = arith.select %use, %q, %a : i64
      return %r : i64
    }"""
    program = compiled(text)
    for a, b in (5, 0), (LEAST, -1):
        assert_fails(program, text, "divsi", a, b, True)
        assert program(a, b, False) == a
    assert program(7, 2, True) == 3


SPLAT = """func.func @main(%a: index, %b: index, %c: index) -> tensor<?x?xf32> {
  %rows = arith.divsi %a, %b : index
  %one = arith.constant 1.0 : f32
  %0 = tensor.splat %one[%rows, %c] : tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}"""


@pytest.mark.parametrize(
    "sizes", [(4, 0, 1), (LEAST, -1, 1), (-4, 2, 1), (4, 2, -1), (-1, 1, -1), (2**32, 1, 2**32), (2**62, 1, 4)]
)
def test_bad_sizes(sizes):
    program = compiled(SPLAT)
    with pytest.raises(Error, match=r":\d+:\d+"):
        program(*sizes)
    assert program(4, 2, 3).shape == (2, 3)


def test_failed_allocation():
    program = compiled(SPLAT)
    assert_fails(program, SPLAT, "tensor.splat", 2**28, 1, 2**28, match="cannot allocate")
    assert program(4, 2, 3).sum() == 6


def test_failed_allocation_of_scratch():
    text = """
    !Wide = tensor<?x?xf32>
    func.func @main(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
      %zero = arith.constant 0 : index
      %m = tensor.dim %x, %zero : tensor<?xf32>
      %empty = tensor.empty(%m, %n) : !Wide
      %wide = linalg.broadcast ins(%x : tensor<?xf32>) outs(%empty : !Wide) dimensions = [1]
      %shares = linalg.softmax dimension(1) ins(%wide : !Wide) outs(%empty : !Wide) -> !Wide
      %sums = linalg.reduce { arith.addf } ins(%shares : !Wide) outs(%x : tensor<?xf32>) dimensions = [1]
      return %sums : tensor<?xf32>
    }"""
    program, x = compiled(text), np.zeros(300, np.float32)
    assert_fails(program, text, "linalg.softmax", x, 2**40, match="cannot allocate")
    assert program(x, 4).tolist() == [1] * 300


@pytest.mark.parametrize("stride", ["0", "%stride"])
def test_a_write_with_a_stride_of_zero(stride):
    text = f"""
    func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: index, %stride: index) -> tensor<?xf32> {{
      %0 = tensor.insert_slice %y into %x[1] [%n] [{stride}] : tensor<?xf32> into tensor<?xf32>
      return %0 : tensor<?xf32>
    }}"""
    program = compiled(text)
    with pytest.raises(Error, match="a stride other than 0"):
        program([0, 0, 0], [1] * 400, 400, 0)
    assert program([0, 0, 0], [1], 1, 0).tolist() == [0, 1, 0]


@pytest.mark.parametrize("difference", ["%a, %b", "%b, %a"])
def test_a_size_divided_by_the_largest_integer(difference):
    text = f"""
    func.func @main(%x: tensor<?xf32>, %pair: tensor<2xi8>) -> tensor<?xf32> {{
      %most = arith.constant {-LEAST - 1} : index
      %two = arith.constant 2 : index
      %one = arith.constant 1.0 : f32
      %first = arith.constant 0 : index
      %second = arith.constant 1 : index
      %i = tensor.extract %pair[%first] : tensor<2xi8>
      %j = tensor.extract %pair[%second] : tensor<2xi8>
      %b = arith.index_cast %j : i8 to index
      %a = arith.index_cast %i : i8 to index
      %span = arith.subi {difference} : index
      %steps = arith.floordivsi %span, %most : index
      %size = arith.addi %steps, %two : index
      %ones = tensor.splat %one[%size] : tensor<?xf32>
      %0 = tensor.concat dim(0) %ones, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }}"""
    check(text, *([np.zeros(3, np.float32), np.int8(pair)] for pair in [(0, 3), (3, 0), (1, 1)]))


def test_many_rows_of_nothing_take_no_time():
    program = compiled("""
    !T = tensor<?x?xf32>
    func.func @main(%x: !T) -> !T {
      %0 = linalg.softmax dimension(1) ins(%x : !T) outs(%x : !T) -> !T
      return %0 : !T
    }""")
    assert program(np.empty((2**40, 0), np.float32)).shape == (2**40, 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_one_long_kernel(threads):
    text = """
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = linalg.generic {iterator_types = ["parallel", "reduction"],
          indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>]}
          ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) {
      ^bb0(%a: f32, %sum: f32):
        %next = arith.addf %sum, %a : f32
        linalg.yield %next : f32
      } -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }"""
    program, previous = compiled(text, threads), signal.signal(signal.SIGINT, signal.default_int_handler)
    hours_of_work = np.zeros(20_000_000, np.float32)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        program(hours_of_work)
    signal.signal(signal.SIGINT, previous)
    assert program([1, 2]).tolist() == [4, 5]


def test_empty_shows_nothing_of_an_earlier_call():
    program = compiled("""
    func.func @main(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>, f32) {
      %zero = arith.constant 0 : index
      %size = tensor.dim %x, %zero : tensor<?xf32>
      %empty = tensor.empty(%size) : tensor<?xf32>
      %part = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
      %0 = tensor.insert_slice %part into %empty[0] [%n] [1] : tensor<?xf32> into tensor<?xf32>
      %1 = arith.addf %empty, %empty : tensor<?xf32>
      %2 = tensor.extract %0[%zero] : tensor<?xf32>
      return %0, %1, %2 : tensor<?xf32>, tensor<?xf32>, f32
    }""")
    secret = np.full(100, 7, np.float32)
    assert program(secret, 100)[2] == 7
    assert not any(result.any() for result in program(secret, 0))


def test_results_share_no_memory():
    program = compiled("""
    !T = tensor<4xf32>
    func.func @main(%x: !T) -> (!T, !T, !T, !T, !T, tensor<2x2xf32>) {
      %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : !T
      %y = arith.addf %x, %c : !T
      %view = tensor.expand_shape %y [[0, 1]] output_shape [2, 2] : !T into tensor<2x2xf32>
      return %x, %x, %c, %y, %y, %view : !T, !T, !T, !T, !T, tensor<2x2xf32>
    }""")
    x = np.zeros(4, np.float32)
    results = [*program(x), *program(x)]
    for number, result in enumerate(results):
        result[...] = number
    assert [set(result.flat) for result in results] == [{number} for number in range(12)]
    assert not x.any()
    assert program(x)[2].tolist() == [1, 2, 3, 4]


def test_deep_recursion():
    text = """func.func @main(%n: i64, %x: tensor<?xi64>) -> tensor<?xi64> {
      %one = arith.constant 1 : i64
      %goes_on = arith.cmpi sge, %n, %one : i64
      %0 = scf.if %goes_on -> tensor<?xi64> {
        %m = arith.subi %n, %one : i64
        %y = func.call @main(%m, %x) : (i64, tensor<?xi64>) -> tensor<?xi64>
        %z = arith.addi %x, %y : tensor<?xi64>
        scf.yield %z : tensor<?xi64>
      } else {
        scf.yield %x : tensor<?xi64>
      }
      return %0 : tensor<?xi64>
    }"""
    program, x = compiled(text), np.arange(3)
    assert_fails(program, text, "func.call", 10**9, x, match="too deep")
    np.testing.assert_array_equal(program(1000, x), x * 1001)


def test_deep_recursion_with_large_frames():
    count = 1000
    text = "\n".join(
        [
            "func.func @main(%x0: f64, %goes_on: i1) -> f64 {",
            *(f"%x{k + 1} = arith.addf %x{k}, %x0 : f64" for k in range(count)),
            f"%y0 = scf.if %goes_on -> f64 {{ %r = func.call @main(%x{count}, %goes_on) : (f64, i1) -> f64",
            "scf.yield %r : f64 } else { scf.yield %x0 : f64 }",
            *(f"%y{k + 1} = arith.subf %x{k}, %y{k} : f64" for k in range(count)),
            f"return %y{count} : f64 }}",
        ]
    )
    done = run_python(f"compiled({text!r})(0.0, True)", "from differential import compiled\n")
    assert "the recursion is too deep" in done.stderr


@pytest.mark.parametrize(
    "loop",
    [
        "scf.while : () -> () { scf.condition(%true) } do { BODY scf.yield }",
        "scf.for %i = %one to %n step %one { BODY }",
        "scf.forall (%j) in (%n) { BODY }",
    ],
)
def test_ctrl_c_stops_a_loop(loop):
    text = f"""func.func @main(%n: index, %true: i1) -> index {{
      %one = arith.constant 1 : index
      {loop.replace("BODY", 'cf.assert %true, "keeps the loop"')}
      return %n : index
    }}"""
    script = f"""
        program = compiled({text!r})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            program(2**58, True)
        except KeyboardInterrupt:
            print(program(0, False))
    """
    done = run_python(script, "import os, signal, threading\nfrom differential import compiled\n")
    assert done.stdout == "0\n", done.stderr


def test_bad_division_that_a_loop_carries():
    text = """func.func @main(%a: index, %b: index, %use: i1) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %q = scf.for %i = %c0 to %a step %c1 iter_args(%last = %a) -> index {
        %next = arith.divsi %i, %b : index
        scf.yield %next : index
      }
      %r = arith.select %use, %q, %a : index
      return %r : index
    }"""
    program = compiled(text)
    assert_fails(program, text, "divsi", 5, 0, True)
    assert program(5, 0, False) == 5
    assert program(5, 2, True) == 2
