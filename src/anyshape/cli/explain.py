"""`anyshape explain`."""

from collections.abc import Sequence
from pathlib import Path

import click

from anyshape import api
from anyshape.cli import options, tensors
from anyshape.runtime.program import Program


@click.command()
@options.model
@options.inputs
@options.function
@options.shapes
@options.threads
@click.option("--seconds", type=click.FloatRange(min=0), default=1, show_default=True, help="How long to time it.")
def explain(
    model: str,
    inputs: Sequence[str],
    function: str | None,
    shapes: api.Shapes | None,
    threads: int | None,
    seconds: float,
) -> None:
    """Show what the compiler made of a model and, given inputs, where the time goes."""
    from anyshape.explain.study import Study
    from anyshape.explain.table import dispatch_table

    with options.progress(model) as observe:
        study = Study(model, shapes, observe, is_timed=bool(inputs))
        if inputs:
            callee = options.chosen_function(Program(study.compile.artifact(), threads), function)
            study.time(callee, tensors.read_inputs(inputs, callee.signature), seconds)
    click.echo(dispatch_table(study))
