"""`anyshape run`."""

from collections.abc import Sequence
from pathlib import Path

import click

from anyshape import api
from anyshape.cli import options, tensors


@click.command()
@options.model
@options.inputs
@click.option("--output", "-o", type=click.Path(path_type=Path), help="Write the results to a .npz or .npy file.")
@options.function
@options.shapes
@options.threads
@options.cache
def run(
    model: str,
    inputs: Sequence[str],
    output: Path | None,
    function: str | None,
    shapes: api.Shapes | None,
    threads: int | None,
    cache: bool,
) -> None:
    """Call a model once, and print or save its results.

    \b
    Examples:
      anyshape run softmax.mlir --input 2x3xf32=1,2,3,4,5,6
      anyshape run model.onnx -i input_ids=ids.npy -i attention_mask=1x8xi64=1
      anyshape run model.anyshape --input batch.npz --output results.npz
    """
    callee = options.chosen_function(options.open_program(model, threads, shapes, cache), function)
    names = [spec.name for spec in callee.outputs]
    if output and output.suffix.lower() == ".npy" and len(names) != 1:
        raise click.UsageError(f"a .npy file holds one array, and there are {len(names)} results; use .npz")
    results = tensors.as_results(callee(*tensors.read_inputs(inputs, callee.signature)))
    if output:
        tensors.write_results(output, names, results)
        return
    for name, result in zip(names, results):
        click.echo(f"{name}: {tensors.type_text(result)}\n{result}")
