"""Arguments as users have them."""

import gc
import pickle
import sys

import numpy as np
import pytest

from anyshape import InputError, RunError
from anyshape.runtime.arguments import dtype_named

CLEAN = np.arange(12, dtype=np.float32).reshape(4, 3)


def unaligned(array):
    return np.ndarray(array.shape, array.dtype, b"\0" + array.tobytes(), offset=1)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


FORMS = {
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "negative strides": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "read-only": read_only,
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "list": np.ndarray.tolist,
    "tuple of rows": tuple,
    "arrays and lists": lambda a: [a[0].tolist(), a[1].astype(np.float16), *a[2:]],
    "memoryview": memoryview,
    "subclass": lambda a: a.view(np.recarray),
    "unpickled": lambda a: pickle.loads(pickle.dumps(a)),
    "narrower float": lambda a: a.astype(np.float16),
    "narrow integer": lambda a: a.astype(np.int16),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_reads_like_a_clean_array(program, form):
    argument = form(CLEAN)
    matrix, scalar = program["echo_float32"](argument, np.array(2.5, np.float32))
    np.testing.assert_array_equal(matrix, CLEAN, strict=True)
    np.testing.assert_array_equal(scalar, np.array(2.5, np.float32), strict=True)
    np.testing.assert_array_equal(argument, CLEAN)


def test_broadcast_and_empty_arrays(program):
    echo = program["echo_float32"]
    np.testing.assert_array_equal(echo(np.broadcast_to(CLEAN[1], (2, 3)), 0)[0], CLEAN[[1, 1]])
    assert echo(CLEAN[:0], 0)[0].shape == (0, 3)
    assert program([]).shape == (0,)


@pytest.mark.parametrize(
    ("dtype", "given", "expected"),
    [
        ("float32", 0.1, np.float32(0.1)),
        ("float32", 7, 7),
        ("float32", 10**30, np.float32(1e30)),
        ("float32", float("inf"), np.inf),
        ("float16", 0.5, 0.5),
        ("bfloat16", 1.5, 1.5),
        ("int64", np.int32(-5), -5),
        ("int64", np.longlong(5), 5),
        ("int64", np.uint32(2**32 - 1), 2**32 - 1),
        ("int64", 3.0, 3),
        ("int8", -128, -128),
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("bool", 1, True),
    ],
)
def test_numbers_take_the_type_of_the_parameter(program, dtype, given, expected):
    _, result = program[f"echo_{dtype}"](np.zeros((1, 3), dtype_named(dtype)), given)
    assert result.dtype.name == dtype
    assert result == expected


def test_a_list_of_large_integers_is_not_rounded(program):
    row = [1, 2**64 - 1, 2**63 + 1]
    assert program["echo_uint64"]([row], 0)[0].tolist() == [row]


@pytest.mark.parametrize(
    ("dtype", "given", "message"),
    [
        ("float32", np.array(1.0), r"scalar is float64, but must be float32.*astype\('float32'\)"),
        ("float32", np.array(1, np.int32), "scalar is int32, but must be float32"),
        ("float64", np.array(1, np.int64), "scalar is int64, but must be float64"),
        ("int64", np.array(1, np.uint64), "scalar is uint64, but must be int64"),
        ("int8", 128, "cannot hold 128"),
        ("int64", 2**63, f"cannot hold {2**63}"),
        ("int64", 2**70, f"cannot hold {2**70}"),
        pytest.param("int64", 10**5000, "cannot hold so large a number", id="too long to print"),
        ("int64", 1.5, "cannot hold 1.5"),
        ("int64", float("nan"), "cannot hold nan"),
        ("uint64", -1, "cannot hold -1"),
        ("bool", 2, "cannot hold 2"),
        ("float16", 1e9, "cannot hold 1000000000.0"),
        ("float32", None, "holds NoneType"),
        ("float32", "1", "holds str"),
        ("float32", 1j, "complex"),
        ("float32", [[1], [2, 3]], "cannot be read as an array"),
        ("float32", [1], r"scalar has shape \(1,\), but must have rank 0"),
    ],
)
def test_what_would_lose_information_is_refused(program, dtype, given, message):
    with pytest.raises(InputError, match=message):
        program[f"echo_{dtype}"](np.zeros((1, 3), dtype), given)


def test_arrays_and_numpy_numbers_in_a_list_lose_nothing_either(program):
    with pytest.raises(InputError, match="matrix is float64, but must be float32"):
        program["echo_float32"](list(CLEAN.astype(np.float64)), 0)
    for number in (np.float64(2**63), np.float16("inf")):
        with pytest.raises(InputError, match="cannot hold"):
            program["echo_int64"]([[number] * 3], 0)


def test_a_broadcast_too_large_to_copy(program):
    with pytest.raises(RunError, match="cannot allocate a dense copy"):
        program(np.broadcast_to(np.float32(1), 2**50))


def test_a_wrong_static_size_is_refused(program):
    with pytest.raises(InputError, match=r"matrix has shape \(3, 4\), but its axis 1 must be 3"):
        program["echo_float32"](CLEAN.reshape(3, 4), np.array(0, np.float32))


@pytest.mark.parametrize("place", [0, 70, 299])
def test_any_byte_but_zero_is_true(program, place):
    mask = np.zeros(300, np.uint8)
    mask[place] = 255
    result, _ = program["echo_bool"](mask.view(bool).reshape(100, 3), np.array(True))
    np.testing.assert_array_equal(result.view(np.uint8).ravel(), mask != 0)


def test_arguments_by_name(program):
    echo = program["echo_float32"]
    assert echo(scalar=4, matrix=CLEAN)[1] == echo(CLEAN, scalar=4)[1] == 4
    for call, message in [
        (lambda: echo(CLEAN), r"missing scalar; echo_float32 takes \(matrix, scalar\)"),
        (lambda: echo(CLEAN, 1, 2), "too many arguments: 3"),
        (lambda: echo(CLEAN, 1, scalar=1), "scalar is given twice"),
        (lambda: echo(CLEAN, signature=1), "there is no input named signature"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_plain_arrays_run_no_python(program):
    frames, x = [], CLEAN.ravel()
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    program(x)
    sys.setprofile(None)
    assert not frames


def test_calls_leave_reference_counts_alone(program):
    arguments = np.array(4), np.array(1), np.array(2)
    watched = *arguments, np.dtype("int64"), CLEAN

    def call_every_way():
        program["tasks"](arguments[0], arguments[1], np.array(-1))
        program["echo_float32"](CLEAN, scalar=1)
        with pytest.raises(RunError, match="task 2"):
            program["tasks"](*arguments)

    before = [sys.getrefcount(each) for each in watched]
    for _ in range(100):
        call_every_way()
    gc.collect()
    assert [sys.getrefcount(each) for each in watched] == pytest.approx(before, abs=10)


@pytest.mark.oracle
def test_torch_tensors(program):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(CLEAN.T.copy(), requires_grad=True).T
    np.testing.assert_array_equal(program["echo_float32"](tensor, torch.tensor(1.0))[0], CLEAN, strict=True)
    np.testing.assert_array_equal(program["echo_bfloat16"](tensor.bfloat16(), 1)[0].astype(np.float32), CLEAN)
    np.testing.assert_array_equal(program["echo_float32"](list(tensor), 1)[0], CLEAN)
    with pytest.raises(InputError, match=r"\.to\(torch.float32\)"):
        program["echo_float32"](tensor.double(), 1)
    with pytest.raises(InputError, match="matrix cannot be read"):
        program["echo_float32"](tensor.to("meta"), 1)
