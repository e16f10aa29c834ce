"""`anyshape shapes`."""

import dataclasses
import json

import click

from anyshape import api
from anyshape.cli import options


@click.command()
@options.model
@options.shapes
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
def shapes(model: str, shapes: api.Shapes | None, as_json: bool) -> None:
    """Show a model's signature, what its inputs must satisfy, and each value's shape.

    \b
    Examples:
      anyshape shapes model.onnx
      anyshape shapes model.mlir --shape arg0.0=1 --json
    """
    from anyshape import pipeline
    from anyshape.shapes.report import report

    module = pipeline.read(model)
    pipeline.prepare(module)
    reports = report(module, shapes)
    if as_json:
        click.echo(json.dumps({"functions": [*map(dataclasses.asdict, reports)]}, indent=2))
    else:
        click.echo("\n\n".join(map(str, reports)))
