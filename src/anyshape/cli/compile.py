"""`anyshape compile`."""

from collections.abc import Iterable
from pathlib import Path

import click

from anyshape import api
from anyshape.cli import options
from anyshape.runtime import files

_STANDARD_OUTPUT = Path("-")


@click.command()
@options.model
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, allow_dash=True),
    help="Where to write; - is standard output.  [default: the model's name, in this folder]",
)
@click.option(
    "--emit",
    type=click.Choice(["program", "object"]),
    default="program",
    help="A file for anyshape.load, or an object file and a header for C.",
)
@click.option(
    "--compile-to",
    "phase",
    type=click.Choice(["input", "shapes", "dispatch", "llvm"]),
    help="Stop after a phase and print its IR.",
)
@click.option("--cpu", metavar="NAME", help="x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64.  [default: host]")
@options.shapes
@options.cache
def compile(
    model: str,
    output: Path | None,
    emit: str,
    phase: str | None,
    cpu: str | None,
    shapes: api.Shapes | None,
    cache: bool,
) -> None:
    """Compile a model ahead of time.

    \b
    Examples:
      anyshape compile model.onnx -o model.anyshape --cpu x86-64-v3
      anyshape compile model.onnx --shape batch_size=1 --shape sequence_length=1..512
      anyshape compile model.mlir --emit=object -o model.o
      anyshape compile model.mlir --compile-to=dispatch -o -
    """
    if phase:
        from anyshape import pipeline

        if emit == "object":
            raise click.UsageError("--compile-to stops before there is an object to emit")
        text = pipeline.lower(model, phase, shapes=shapes, cpu=cpu)
        _write(output or _STANDARD_OUTPUT, [text.removesuffix("\n").encode(errors="surrogateescape"), b"\n"])
    elif emit == "object":
        _write_object(model, output or Path(f"{Path(model).stem}.o"), shapes, cpu)
    else:
        with options.progress(model) as observe:
            artifact = api.build(model, shapes, cpu, cache, observe)
        _write(output or Path(f"{Path(model).stem}.anyshape"), files.encode(artifact))


def _write_object(model: str, output: Path, shapes: api.Shapes | None, cpu: str | None) -> None:
    from anyshape import pipeline
    from anyshape.runtime.c_header import CNames, header
    from anyshape.runtime.c_object import object_file

    if output == _STANDARD_OUTPUT or output.suffix == ".h" or not output.name:
        raise click.UsageError("--emit=object needs the object's name, such as -o model.o; the header goes beside it")
    with options.progress(model) as observe:
        emitted = pipeline.emit(model, shapes=shapes, cpu=cpu, observe=observe)
        names = CNames(output.stem, emitted.functions)
        parts = object_file(emitted.module, emitted.weights, emitted.functions, emitted.faults, names)
    _write(output, parts)
    _write(output.with_suffix(".h"), [header(emitted.functions, names, emitted.module.target.cpu).encode()])


def _write(output: Path, parts: Iterable[files.Bytes]) -> None:
    if output == _STANDARD_OUTPUT:
        click.echo(b"".join(parts), nl=False)
    else:
        files.write_atomically(output, parts)
