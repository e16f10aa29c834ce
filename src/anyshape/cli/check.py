"""`anyshape check`: runs the functions of a file that hold IREE's `check.expect_*` ops."""

from collections.abc import Iterator, Sequence

import click
import numpy as np

from anyshape import api
from anyshape.cli import options, tensors
from anyshape.dialects import check as ops
from anyshape.dialects.builtin import Module
from anyshape.dialects.functions import Function
from anyshape.dialects.reading import parse_file
from anyshape.errors import CompileError, Error, Location
from anyshape.interpret.checks import matching
from anyshape.ir import Operation
from anyshape.ir.attributes import StringAttr, TypeAttr
from anyshape.ir.types import FunctionType
from anyshape.runtime.arguments import Array
from anyshape.simplify.expectations import assert_expectation
from anyshape.simplify.inlining import inline


@click.command()
@click.argument("file")
@options.threads
def check(file: str, threads: int | None) -> None:
    """Compile and run a file's tests, and exit 1 if any fails.

    A test is a public function with no arguments. It states what it expects with IREE's check.expect_* ops.

    \b
    Example:
      anyshape check matmul_test.mlir
    """
    module = parse_file(file)
    names = [function.sym_name for function in module.functions if _is_test(function)]
    if not names:
        raise CompileError("there are no tests: a test is a public function with no arguments", Location(file))
    failed = 0
    for name in names:
        try:
            complaints = list(_run_test(module.clone(), name, threads))
        except Error as error:
            complaints = [str(error)]
        click.echo("\n  ".join([f"{'FAIL' if complaints else 'ok  '} {name}", *complaints]))
        failed += bool(complaints)
    click.echo(f"{len(names) - failed} passed, {failed} failed")
    if failed:
        raise click.exceptions.Exit(1)


def _is_test(function: Function) -> bool:
    return function.is_public and not function.function_type.inputs


def _run_test(module: Module, name: str, threads: int | None) -> Iterator[str]:
    """Makes the compared values the test's results, so that the compiler under test has no part in the comparing."""
    (test,) = [function for function in module.functions if function.sym_name == name]
    for function in module.functions:
        if function is not test:
            function.attributes["sym_visibility"] = StringAttr("private")
    inline(module)
    expectations = [op for op in test.walk() if isinstance(op, ops.Expectation | ops.ExpectTrue)]
    for op in expectations:
        if op.block is not test.body or len(test.region.blocks) > 1:  # It may run any number of times.
            assert_expectation(op)
    expectations = [op for op in expectations if op.block is not None]
    counts = [len(op.operands) for op in expectations]
    _return_operands(test, expectations)
    results = iter(tensors.as_results(api.compile(module, threads)()))
    for op, count in zip(expectations, counts):
        if complaint := _compare(op, *(next(results) for _ in range(count))):
            yield f"{op.location}: {op.name}: {complaint}"


def _return_operands(test: Function, expectations: Sequence[Operation]) -> None:
    if not expectations:
        return
    return_ = test.body.terminator
    values = [value for op in expectations for value in op.operands]
    for op in expectations:
        op.erase()
    return_.set_operands([*values, *return_.operands])
    test.attributes["function_type"] = TypeAttr(FunctionType((), tuple(value.type for value in return_.operands)))
    test.attributes.pop("res_attrs", None)


def _compare(op: Operation, actual: Array, expected: Array | None = None) -> str | None:
    if isinstance(op, ops.AgainstConstant):
        expected = op.value.array
    if expected is None:
        truth = not isinstance(op, ops.ExpectFalse)
        actual, expected = np.asarray(actual != 0), np.full(actual.shape, truth)
    if actual.shape != expected.shape:
        return f"the shape is {actual.shape}, expected {expected.shape}"
    matches = matching(op, actual, expected)
    if matches.all():
        return None
    first = tuple(map(int, np.unravel_index(matches.argmin(), matches.shape)))
    wrong = f"{matches.size - np.count_nonzero(matches)} of {matches.size} elements differ"
    return f"{wrong}; at {list(first)} it is {actual[first]}, expected {expected[first]}"
