"""`anyshape explain`."""

from collections.abc import Sequence
from pathlib import Path

import click

from anyshape import api
from anyshape.cli import options, tensors
from anyshape.runtime import files
from anyshape.runtime.program import Program


@click.command()
@options.model
@click.option("--output", "-o", type=click.Path(path_type=Path), help="Write the full report, as one HTML page.")
@options.inputs
@click.option("--seconds", type=click.FloatRange(min=0), default=1, show_default=True, help="How long to time it.")
@options.function
@options.shapes
@options.threads
def explain(
    model: str,
    output: Path | None,
    inputs: Sequence[str],
    seconds: float,
    function: str | None,
    shapes: api.Shapes | None,
    threads: int | None,
) -> None:
    """Show what the compiler made of a model and, given inputs, where the time goes.

    Without --output, it prints a table of the dispatches.

    \b
    Examples:
      anyshape explain model.onnx -o report.html
      anyshape explain model.onnx -o report.html --input batch.npz
      anyshape explain model.onnx --input batch.npz --threads 1
    """
    from anyshape.explain.page import render
    from anyshape.explain.study import Study
    from anyshape.explain.table import dispatch_table

    if files.is_saved_program(Path(model)):
        raise click.UsageError("a saved program holds only machine code; give the model that it was compiled from")
    is_timed = bool(inputs or function)
    with options.progress(model) as observe:
        study = Study(model, shapes, observe, is_timed)
        if is_timed:
            program = Program(study.compile.artifact(), threads)
            callee, threads = options.chosen_function(program, function), program.threads
            observe("timing")
            study.time(callee, tensors.read_inputs(inputs, callee.signature), seconds)
    if output:
        page = render(study, Path(model).name, threads)
        files.write_atomically(output, [page.encode(errors="replace")], durable=False)
    else:
        click.echo(dispatch_table(study))
