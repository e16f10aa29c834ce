"""What the subcommands share: their options, and getting from a path to a program."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from anyshape import api
from anyshape.runtime import files
from anyshape.runtime.program import Function, Program


def split_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (name and equals):
        raise click.BadParameter(f"{text!r} is not NAME=VALUE")
    return name.strip(), value


def read_size(text: str) -> int:
    if not (text.isascii() and text.strip().isdigit()):
        raise click.BadParameter(f"{text!r} is not a size")
    return int(text)


def _read_shapes(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> api.Shapes | None:
    def read(value: str) -> int | tuple[int, int | None]:
        low, dots, high = value.partition("..")
        return (read_size(low or "0"), read_size(high) if high else None) if dots else read_size(value)

    return {name: read(value) for name, value in map(split_assignment, texts)} or None


model = click.argument("model")
shapes = click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_read_shapes,
    help="Fix a symbol (batch_size=1), or bound it (length=1..512).",
)
inputs = click.option(
    "--input",
    "-i",
    "inputs",
    multiple=True,
    metavar="[NAME=]TENSOR",
    help="A .npy file, a .npz file of several inputs, or a literal such as 2x3xf32=1,2,3,4,5,6.",
)
function = click.option("--function", metavar="NAME", help="The function to call.  [default: the only one, or main]")
threads = click.option("--threads", type=click.IntRange(min=1), metavar="N", help="[default: every usable processor]")
cache = click.option("--cache/--no-cache", default=True, help="Whether to use the cache of compiled models.")


@contextmanager
def progress(model: str) -> Iterator[Callable[[str], None]]:
    """Gives the callback for a compile's phases, which shows them on a terminal and leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda phase: None
        return
    from rich.console import Console
    from rich.text import Text

    name = Path(model).name
    with Console(stderr=True).status(Text(name)) as status:
        yield lambda phase: status.update(Text(f"{name}: {phase}"))


def open_program(model: str, threads: int | None, shapes: api.Shapes | None, cache: bool) -> Program:
    """Loads a saved program, and compiles anything else."""
    if files.is_saved_program(Path(model)) or Path(model).suffix.lower() == ".anyshape":
        if shapes:
            raise click.UsageError("--shape cannot change a program that is compiled already")
        return api.load(model, threads)
    with progress(model) as observe:
        return api.compile_observed(model, threads, shapes, None, cache, observe)


def chosen_function(program: Program, name: str | None) -> Function:
    return program[name] if name else program.default
