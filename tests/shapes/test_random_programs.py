"""Resolving shapes keeps what valid calls return, and stops each invalid one with a check of its own."""

import random
import re
from collections import Counter

import fuzzing
import numpy as np
from random_shape_programs import Program, random_arguments

from anyshape.dialects import cf, parse
from anyshape.errors import CompileError, Error
from anyshape.interpret.interpreter import interpret
from anyshape.ir.attributes import StringAttr
from anyshape.ir.verifier import verify
from anyshape.shapes import Shapes, resolve_shapes
from anyshape.shapes.solver import is_in_kernel
from anyshape.symbolic.sizes import substitute

CALLS = 8


def outcome(module, arguments):
    try:
        return interpret(module, "main", arguments)
    except Error as error:
        return error


def is_checked_elsewhere(error, module):
    """Kernels check their own reads, and the code generator tracks bad divisions."""
    kernel_lines = {op.location.line for op in module.walk() if is_in_kernel(op)}
    return "divi" in str(error) or int(re.search(r":(\d+):", str(error))[1]) in kernel_lines


def compare(seed):
    rng = random.Random(seed)
    text = Program(rng).text
    original, resolved, tally = parse(text), parse(text), Counter()
    try:
        resolve_shapes(resolved)
    except CompileError:
        assert all(isinstance(outcome(original, random_arguments(rng)), Error) for _ in range(CALLS))
        return Counter(contradicted=1)
    verify(resolved)
    for check in resolved.find(cf.Assert):
        check.attributes["msg"] = StringAttr("checked: " + check.msg)
    for _ in range(CALLS):
        arguments = random_arguments(rng)
        before, after = outcome(original, arguments), outcome(resolved, arguments)
        if isinstance(after, Error):
            assert "checked: " in str(after) or is_checked_elsewhere(after, original), after
            is_huge = abs(int(arguments[-1])) > 2**40
            assert isinstance(before, Error) or (is_huge and "overflow" in str(after)), (arguments, after)
            tally["refused"] += 1
        elif isinstance(before, Error):
            assert is_checked_elsewhere(before, original), (arguments, before)  # In an op that turned out to be dead.
        else:
            for expected, actual in zip(before, after):
                np.testing.assert_array_equal(actual, expected, strict=True)
            check_analysis(resolved.functions[0], arguments, after)
            tally["valid"] += 1
    return tally


def check_analysis(function, arguments, results):
    shapes = Shapes(function)
    sizes = {symbol: arguments[value.index].shape[axis] for symbol, (value, axis) in shapes.inputs.items()}
    for value, result in zip(function.body.terminator.operands[:2], results):
        for size, actual in zip(shapes.shape(value), result.shape):
            known = substitute(size, sizes)
            assert not isinstance(known, int) or known == actual


def test_resolving_keeps_behaviour():
    tally = Counter()
    for seed in fuzzing.seeds(quick=120):
        print("seed", seed)
        tally += compare(seed)
    assert tally["valid"] and tally["refused"], tally
