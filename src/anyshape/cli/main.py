"""The `anyshape` command."""

import importlib
from typing import Any

import click

from anyshape.errors import Error
from anyshape.version import __version__

_COMMANDS = ("run", "compile", "shapes", "explain", "bench", "check")
"""Each is in the module of its name, which is imported only when it is needed."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"anyshape.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except Error as error:
            message = f"{type(error).__name__}: {error}"
        except OSError as error:
            message = f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        except MemoryError:
            message = "error: out of memory"
        click.echo(message, err=True)
        raise click.exceptions.Exit(1)


@click.group("anyshape", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="anyshape %(version)s")
def main() -> None:
    """Compile a tensor program with dynamic shapes once, and run every shape.

    A model is a .onnx file, or a .mlir file of linalg on tensors.

    \b
    Examples:
      anyshape run softmax.mlir --input 2x3xf32=1,2,3,4,5,6
      anyshape shapes model.onnx
      anyshape compile model.onnx -o model.anyshape
      anyshape bench model.anyshape --shape batch_size=1,8 --shape sequence_length=128
    """
