"""The typed layer, by running what it emits."""

import operator

import numpy as np
import pytest
from native_code import Loaded, before_guard_page, every_target

from anyshape.codegen import llvm
from anyshape.codegen.llvm import F16, F32, F64, I8, I16, I32, I64, PTR, VOID
from anyshape.codegen.machine import assembly, compile_object, undefined_symbols
from anyshape.codegen.target import Target
from anyshape.errors import CompileError


def start(target=None, result=I64, treatment="plain", **parameters):
    module = llvm.Module(target or Target.host())
    f = module.function("f", result, parameters, exported=True, treatment=treatment)
    return f, *f.arguments


@every_target
def test_tails_touch_only_their_lanes(target):
    module = llvm.Module(target)
    types = [element.vector(lanes) for element in (I8, I16, I32, I64) for lanes in (1, 4, target.lanes(element.bytes))]
    cases = [(type, fixed) for type in types for fixed in (None, 3)]
    for number, (type, fixed) in enumerate(cases):
        parameters = {"source": PTR, "tail": PTR, "whole": PTR, "count": I64}
        f = module.function(f"f{number}", VOID, parameters, exported=True)
        source, tail, whole, count = f.arguments
        value = llvm.load(source, type, fixed or count)
        llvm.store(tail, value, fixed or count)
        llvm.store(whole, value)
    run = Loaded(module)
    for number, (type, fixed) in enumerate(cases):
        for count in [fixed] if fixed else [-(2**32) + 1, *range(type.lanes + 2), 2**32]:
            data = np.arange(1, np.clip(count, 0, type.lanes) + 1, dtype=f"i{type.scalar.bytes}")
            tail, whole = before_guard_page(data * 0), np.ones(type.lanes, data.dtype)
            run(f"f{number}", before_guard_page(data), tail, whole, count)
            assert tail.tolist() == data.tolist()
            assert whole.tolist() == data.tolist() + [0] * (type.lanes - data.size)


@pytest.mark.parametrize("treatment", ["plain", "cold"])
def test_control_flow(treatment):
    f, n = start(treatment=treatment, n=I64)
    with f.when(n < 0, likely=False):
        f.return_(-1)
    total = f.variable(0)
    with f.loop(1, n, 2) as i:
        f.break_(i > 20)
        left = f.variable(i)
        with f.forever():
            f.break_(left.value.eq(1))
            with f.when((left.value % 2).eq(0)):
                left.value //= 2
            with f.otherwise():
                left.value = 3 * left.value + 1
            total.value += n * n
    f.return_(total.value)

    def steps(i):
        return 0 if i == 1 else 1 + steps(3 * i + 1 if i % 2 else i // 2)

    run = Loaded(f.module)
    assert run("f", -5) == -1
    for n in (0, 1, 2, 9, 50):
        assert run("f", n) == sum(steps(i) * n * n for i in range(1, min(n, 21), 2))


@pytest.mark.parametrize("divide", [operator.floordiv, operator.mod])
def test_division_rounds_down_and_never_traps(divide):
    numbers = [-(2**63), -7, -4, -1, 0, 1, 3, 4, 7, 2**63 - 1]
    f, a, b, out = start(result=VOID, a=I64, b=I64, out=PTR)
    for position, divisor in enumerate([b, *numbers]):
        llvm.store(out.at(position, I64), divide(a, divisor))
    run, out = Loaded(f.module), np.zeros(len(numbers) + 1, np.int64)
    for a in numbers:
        for b in numbers:
            run("f", a, b, out)
            by_zero = 0 if divide is operator.floordiv else a
            assert out.tolist() == [I64.wrap(divide(a, divisor)) if divisor else by_zero for divisor in [b, *numbers]]


def test_constants_fold_and_pure_instructions_are_shared_and_hoisted():
    f, n, out = start(result=VOID, n=I64, out=PTR)
    assert (n + 0) * 1 // 1 is n
    assert ((f.constant(6) * 7 - n * 0) % 5).constant == 2
    with f.loop(0, n) as i:
        square = n * n
        assert n * n is square
        llvm.store(out.at(i, I64), square + i)
    text = str(f.module)
    assert text.index(" = mul ") < text.index(" = phi ")


@every_target
def test_moving_between_lanes(target):
    f, source, out = start(target, source=PTR, out=PTR)
    row = I32.vector(8)
    rows = [llvm.load(source.at(index, row), row) for index in range(8)]
    llvm.store(out, llvm.concatenate(llvm.transpose(rows)))
    lane = llvm.iota(f, row)
    picked = llvm.gather(source.at(lane * 9, I32), I32, lane < 5)
    llvm.scatter(source.at(7 - lane, I32), picked, lane > 0)
    llvm.prefetch(source + 4096)
    flags = llvm.any_lane(picked.eq(9)).cast(I32) * 1000 + llvm.all_lanes(picked > 0).cast(I32) * 2000
    f.return_((llvm.reduce_lanes(picked, operator.add) + flags).cast(I64))
    square, out = np.arange(64, dtype=np.int32).reshape(8, 8), np.zeros((8, 8), np.int32)
    source = square.copy()
    assert Loaded(f.module)("f", source, out) == 1090
    assert (out == square.T).all()
    assert source[0].tolist() == [0, 0, 0, 36, 27, 18, 9, 7]


@every_target
def test_structs_calls_and_atomics(target):
    pair = llvm.Struct(tag=I8, count=I64, rest=llvm.Array(I16, 3))
    assert (pair.offsets, pair.bytes) == ({"tag": 0, "count": 8, "rest": 16}, 24)
    f, out = start(target, out=PTR)
    twice = f.module.function("twice", I64, {"x": I64}, treatment="inline")
    product, overflowed = llvm.checked("mul", twice.arguments[0], 2)
    twice.return_(overflowed.select(-1, product))
    record = pair.at(f.address(f.module.storage("pairs", 2 * pair.bytes)), 1)
    record["count"] = f.call(twice, 10)
    llvm.atomic_update("add", record.address("count"), f.call_indirect(f.address(twice), twice.signature, 2**62))
    llvm.fence(f)
    llvm.pause(f)
    with f.when(llvm.compare_exchange(record.address("count"), 19, 5)):
        snprintf = f.module.external("snprintf", I32, PTR, I64, PTR, variadic=True)
        f.call(snprintf, out, 16, f.string('"%ld" \\ é'), record["count"])
    f.return_(llvm.atomic_load(record.address("count"), I64))
    out = np.zeros(16, np.uint8)
    assert Loaded(f.module)("f", out) == 5
    assert out.tobytes().rstrip(b"\0").decode() == '"5" \\ é'


@pytest.mark.parametrize("cpu", ["x86-64-v4", "skylake-avx512"])
def test_wide_vectors_use_wide_registers(cpu):
    level = Target.named("x86-64-v4")
    f, data = start(Target(level.triple, cpu, level.features), VOID, data=PTR)
    value = llvm.load(data, F32.vector(16))
    llvm.stream(data, llvm.fma(value, value, 1))
    text = assembly(f.module)
    assert "zmm" in text and "vmovntps" in text and "ymm" not in text


def test_calls_into_compiler_rt_are_refused():
    f, data = start(Target.named("x86-64"), VOID, data=PTR)
    f.call(f.module.external("free", VOID, PTR), data)
    assert undefined_symbols(compile_object(f.module)) == {"free"}
    f, data = start(Target.named("x86-64"), VOID, data=PTR)
    llvm.store(data, llvm.load(data, F64).cast(F16))
    with pytest.raises(AssertionError, match="__truncdfhf2"):
        compile_object(f.module)


def test_unknown_cpu():
    with pytest.raises(CompileError, match="x86-64-v3"):
        Target.named("pentium")
