"""`anyshape bench`."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import click
import numpy as np

from anyshape.cli import options, tensors
from anyshape.codegen.artifact import Signature, TensorSpec
from anyshape.errors import InputError, RunError
from anyshape.runtime.arguments import Array, dtype_named

_FEWEST_CALLS = 3
_SETTLING_SECONDS = 0.1
"""Lets the threads of whatever ran last stop spinning."""

Sweep = Mapping[str, Sequence[int]]


def _read_sweep(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> Sweep:
    assignments = map(options.split_assignment, texts)
    return {name: [options.read_size(size) for size in sizes.split(",")] for name, sizes in assignments}


@click.command()
@options.model
@click.option(
    "--shape",
    "sweep",
    multiple=True,
    metavar="NAME=A,B,...",
    callback=_read_sweep,
    help="The values to try for a symbol. The model is still compiled once, for all shapes.",
)
@options.inputs
@click.option("--against", type=click.Choice(["onnxruntime"]), help="Time this peer too, and compare the results.")
@click.option(
    "--seconds", type=click.FloatRange(min=0), default=0.5, show_default=True, help="How long to time a case."
)
@options.function
@options.threads
@options.cache
def bench(
    model: str,
    sweep: Sweep,
    inputs: Sequence[str],
    against: str | None,
    seconds: float,
    function: str | None,
    threads: int | None,
    cache: bool,
) -> None:
    """Print the median time of a call for each combination of sizes.

    Generated floats are normally distributed, and generated integers and booleans are all 1.

    \b
    Examples:
      anyshape bench model.onnx --shape batch_size=1,8 --shape sequence_length=16,128
      anyshape bench model.onnx --input batch.npz --against onnxruntime
    """
    if sweep and inputs:
        raise click.UsageError("give either --shape, for generated inputs, or --input")
    program = options.open_program(model, threads, None, cache)
    callee = options.chosen_function(program, function)
    peer = _onnxruntime(model, callee.signature, program.threads) if against else None
    rows = [[*(sweep or ["inputs"]), "anyshape ms", *([f"{against} ms", "speedup", "largest difference"] * bool(peer))]]
    for labels, arguments in _cases(callee.signature, sweep, inputs):
        ours = _median_seconds(partial(callee, *arguments), seconds)
        rows.append([*labels, f"{ours * 1e3:.4g}"])
        if peer:
            theirs = _median_seconds(call := peer(arguments), seconds)
            differences = map(_largest_difference, tensors.as_results(callee(*arguments)), call())
            rows[-1] += [f"{theirs * 1e3:.4g}", f"{theirs / ours:.2f}x", f"{max(differences, default=0):.2g}"]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        click.echo("  ".join(map(str.rjust, row, widths)))


def _cases(signature: Signature, sweep: Sweep, inputs: Sequence[str]) -> Iterator[tuple[list[str], list[Array]]]:
    """The cells that label each case, and its arguments."""
    symbols = list(dict.fromkeys(size for spec in signature.inputs for size in spec.shape if isinstance(size, str)))
    if unknown := [name for name in sweep if name not in symbols]:
        raise InputError(f"the inputs have no size named {unknown[0]}; they have ({', '.join(symbols)})")
    if not inputs and (missing := [name for name in symbols if name not in sweep]):
        raise InputError(f"say which sizes to time: {' '.join(f'--shape {name}=A,B' for name in missing)}")
    for sizes in itertools.product(*sweep.values()):
        if inputs:
            arguments = tensors.read_inputs(inputs, signature)
        else:
            random = np.random.default_rng(0)
            arguments = [_generate(spec, dict(zip(sweep, sizes)), random) for spec in signature.inputs]
        yield list(map(str, sizes)) or [" ".join(map(tensors.type_text, arguments))], arguments


def _generate(spec: TensorSpec, sizes: Mapping[str, int], random: np.random.Generator) -> Array:
    shape = [sizes[size] if isinstance(size, str) else size for size in spec.shape]
    try:
        values = random.standard_normal(shape, np.float32) if "float" in spec.dtype else np.ones(shape, bool)
    except ValueError as error:
        raise InputError(f"{spec.name} cannot have the shape {shape}: {error}") from None
    return np.asarray(values, dtype_named(spec.dtype))


def _median_seconds(call: Callable[[], object], budget: float) -> float:
    time.sleep(_SETTLING_SECONDS)
    call()
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline or len(times) < _FEWEST_CALLS:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _largest_difference(ours: Array, theirs: Array) -> float:
    if ours.shape != theirs.shape:
        return np.inf
    a, b = ours.astype(np.float64), theirs.astype(np.float64)
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return float(np.nan_to_num(np.abs(a[differs] - b[differs]), nan=np.inf, posinf=np.inf).max(initial=0))


def _onnxruntime(model: str, signature: Signature, threads: int) -> Callable[[list[Array]], Callable[[], list[Array]]]:
    """Given arguments, the call that runs ONNX Runtime on them."""
    try:
        import onnxruntime
    except ImportError:
        raise click.UsageError("--against onnxruntime needs it installed: pip install onnxruntime") from None
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    try:
        session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no base class of their own.
        raise InputError(f"ONNX Runtime cannot load {model}: {error}") from None

    def prepare(arguments: list[Array]) -> Callable[[], list[Array]]:
        call = partial(session.run, None, {spec.name: array for spec, array in zip(signature.inputs, arguments)})
        try:
            call()
        except Exception as error:
            raise RunError(f"ONNX Runtime failed: {error}") from None
        return call

    return prepare
