"""From text to a verified module."""

import os

from anyshape.dialects import registry
from anyshape.dialects.builtin import Module
from anyshape.errors import CompileError, Location
from anyshape.ir.collector import collector_paused
from anyshape.ir.verifier import verify
from anyshape.syntax import Parser, Source


def parse(text: str | Source, *, allow_unregistered: bool = False) -> Module:
    """Read MLIR text. With `allow_unregistered`, unknown ops in the generic form are kept as they are."""
    source = Source.of(text) if isinstance(text, str) else text
    with collector_paused():
        block = Parser(source, registry, allow_unregistered).file()
        if isinstance(module := block.first, Module) and module is block.last:
            module.detach()
        else:
            module = Module.create(Location(source.file), body=block)
        verify(module)
    return module


def parse_file(path: str | os.PathLike[str], *, allow_unregistered: bool = False) -> Module:
    source = Source.read(path)
    module = parse(source, allow_unregistered=allow_unregistered)
    if module.body.first is None:
        raise CompileError("the file is empty: a model needs at least one func.func", Location(source.file))
    return module
