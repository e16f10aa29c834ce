"""Compares native code with the interpreter on random programs, in a process that may crash."""

import multiprocessing
import signal
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from random_programs import EXAMPLES

from anyshape import pipeline
from anyshape.codegen.target import FEATURE_LEVELS, Target
from anyshape.dialects import parse
from anyshape.interpret.interpreter import interpret
from anyshape.runtime.program import Program

CPUS = ["host", *(cpu for cpu in ("x86-64-v2", "x86-64-v3") if FEATURE_LEVELS[cpu] <= Target.host().features)]
THREADS = (1, 3)
SECONDS_PER_CASE = 60


class Fault(NamedTuple):
    kind: str
    details: str = ""


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_agree(got, wanted, errors, signed_zeros=False):
    """Each error is relative to the largest finite element. NaN and infinities must be in the same places."""
    for ours, theirs, error in zip(got, wanted, errors, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if theirs.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, theirs)
        else:
            ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=scale * max(error, 1e-6))
            if signed_zeros and not error:
                is_zero = (ours == 0) & (theirs == 0)
                assert np.array_equal(np.signbit(ours[is_zero]), np.signbit(theirs[is_zero])), "a zero has another sign"


def check_native(module, examples, errors, cpu="host", with_fractions=False, signed_zeros=False):
    """Each example is arguments and their results. Only fractions can show that threads change the order of a sum."""
    artifact = pipeline.build(module, cpu=cpu)
    programs = [Program(artifact, threads, guard_pages=True) for threads in THREADS]
    for arguments, wanted in examples:
        assert_agree(_on_any_threads(programs, arguments), wanted, errors, signed_zeros)
        if with_fractions:
            _on_any_threads(programs, [x * x.dtype.type(0.7) if x.dtype.kind == "f" else x for x in arguments])


def _on_any_threads(programs, arguments):
    first, *others = (as_tuple(program(*arguments)) for program in programs)
    for other in others:
        assert [x.tobytes() for x in other] == [x.tobytes() for x in first], "threads changed a result"
    return first


def tiny_caches():
    """Small programs then take the paths of large ones: many tiles, shared steps, and stores around the caches."""
    named = Target.named
    return patch.object(Target, "named", lambda cpu: replace(named(cpu), l1_bytes=1024, l2_bytes=4096, l3_bytes=64))


class SixteenLanes(Target):
    """Has AVX-512's schedules on a CPU without it, where LLVM splits each vector."""

    vector_registers = 32

    def lanes(self, element_bytes):
        return 64 // element_bytes


def widest_vectors():
    named = Target.named
    return patch.object(Target, "named", lambda cpu: SixteenLanes(**vars(named(cpu))))


def compiled(text, threads=3):
    return Program(pipeline.build(parse(text)), threads, guard_pages=True)


def check(text, *examples):
    """Native code gives what the interpreter does, for each list of arguments."""
    module = parse(text)
    examples = [(given, interpret(module, "main", given)) for given in examples]
    check_native(module, examples, [0] * len(examples[0][1]))


def check_phase(module, examples, errors, phase, signed_zeros):
    lowered = parse(pipeline.lower(module, phase))  # Parsing verifies.
    for arguments, wanted in examples:
        assert_agree(interpret(lowered, "main", arguments), wanted, errors, signed_zeros)


def fault_in(case):
    """The first phase that goes wrong. The early ones are checked only now and then, unless native code is wrong."""
    signal.alarm(SECONDS_PER_CASE)
    errors = [result.error for result in case.results]
    try:
        module = parse(text := str(case))
        examples = [(given, interpret(module, "main", given)) for given in map(case.arguments, range(EXAMPLES))]
    except Exception as error:
        return _described("input", error)

    signed_zeros = "maxnumf" not in text  # It may give either zero.

    def attempt(name, test, *options):
        try:
            return test(module, examples, errors, *options, signed_zeros)
        except Exception as error:
            return _described(name, error)

    cpu = CPUS[case.seed % len(CPUS)]
    may_multiply_bytes = "i8" in text and "mul" in text  # LLVM cannot split the instructions for that.
    is_widened = cpu == "host" and Target.host().vector_bytes == 32 and not may_multiply_bytes
    with tiny_caches() if case.seed % 4 == 1 else nullcontext(), widest_vectors() if is_widened else nullcontext():
        native = attempt("native", check_native, cpu, True)
    phases = ("shapes", "dispatch") if native or case.seed % 8 == 0 else ()
    return next(filter(None, (attempt(phase, check_phase, phase) for phase in phases)), native)


def _described(phase, error):
    place = traceback.extract_tb(error.__traceback__)[-1].name
    return Fault(f"{phase}: {type(error).__name__} in {place}", "".join(traceback.format_exception(error, limit=-5)))


class Sandbox:
    """Runs `find_fault` in another process, where a crash or a hang is one more fault."""

    def __init__(self, find_fault=fault_in):
        self.find_fault, self.pool = find_fault, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.pool:
            self.pool.shutdown()

    def fault(self, case):
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.pool.submit(self.find_fault, case).result()
        except BrokenProcessPool:
            self.pool = None
            return Fault("the process crashed or hung")

    def shrunk(self, case, fault):
        while smaller := next((x for x in case.smaller() if (self.fault(x) or Fault("")).kind == fault.kind), None):
            case = smaller
        return case
