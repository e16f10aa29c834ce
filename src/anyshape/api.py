"""`compile`, `load` and `parse`. The compiler is imported only when the cache does not have the answer."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyshape.codegen.artifact import POSTPONED, Artifact
from anyshape.errors import CompileError, Location
from anyshape.runtime import files, linker, native, sources
from anyshape.runtime.postponed import Postponed
from anyshape.runtime.program import Program, checked_threads, from_file

if TYPE_CHECKING:
    from anyshape.dialects.builtin import Module

Shapes = Mapping[str, int | tuple[int | None, int | None]]
"""For a symbol, its one value, or its lowest and highest."""


def compile(
    source: object,
    threads: int | None = None,
    shapes: Shapes | None = None,
    cpu: str | None = None,
    cache: bool = True,
) -> Program:
    """Compiles a model once, for every shape.

    `source` is the path of a .mlir or .onnx file, a `Module`, an `onnx.ModelProto` or a `torch.export.ExportedProgram`.
    `threads` defaults to the processors that this process may use. `shapes` fixes or bounds symbols, as in
    `{"batch_size": 1, "length": (1, 512)}`. `cpu` is a level such as "x86-64-v3", and defaults to this machine's own.
    """
    return compile_observed(source, threads, shapes, cpu, cache, lambda phase: None)


def compile_observed(
    source: object,
    threads: int | None,
    shapes: Shapes | None,
    cpu: str | None,
    cache: bool,
    observe: Callable[[str], None],
) -> Program:
    """`observe` is told the name of each phase as it starts."""

    def whole(contents: bytes) -> Program:
        import onnx

        return Program(build(onnx.load_model_from_string(contents), shapes, cpu, cache), threads)

    checked_threads(threads)
    may_postpone = isinstance(source, str | os.PathLike) and sources.is_one_onnx_file(Path(source))
    postponed = Postponed(Path(source), whole) if may_postpone and isinstance(source, str | os.PathLike) else None
    with native.support_meanwhile() as start_on_support:

        def on_phase(phase: str) -> None:
            if phase == "shapes":  # The compiler is imported by now, and has no use for LLVM yet.
                start_on_support()
            observe(phase)

        artifact = build(source, shapes, cpu, cache, on_phase, may_postpone)
    return Program(artifact, threads, whole=postponed if POSTPONED in artifact.faults else None)


def load(path: str | os.PathLike[str], threads: int | None = None) -> Program:
    """Opens a file that `Program.save` wrote. It holds native code, so load only what you trust."""
    artifact = files.read(Path(path))
    try:
        return from_file(artifact, os.fspath(path), threads)
    except CompileError as error:
        raise CompileError(error.message, Location(os.fspath(path))) from None


def parse(text: str) -> Module:
    """Reads and verifies MLIR text."""
    from anyshape.dialects import reading

    return reading.parse(text)


def build(
    source: Any,
    shapes: Shapes | None,
    cpu: str | None,
    cache: bool,
    observe: Callable[[str], None] = lambda phase: None,
    may_postpone: bool = False,
) -> Artifact:
    """`compile` without the loading, so also for a CPU other than this one."""

    def afresh(with_weights: Callable[[memoryview], object] = lambda weights: None) -> Artifact:
        from anyshape import pipeline

        return pipeline.build(source, shapes, cpu, observe, may_postpone, with_weights)

    options = sorted((shapes or {}).items()), cpu or "host", linker.host(), may_postpone
    if isinstance(source, str | os.PathLike):
        _refuse_what_is_no_model(path := os.fspath(source))
        return sources.build_file_once(path, options, afresh) if cache else afresh()
    if _is_instance(source, "onnx", "ModelProto"):
        return sources.build_proto_once(source, options, afresh) if cache else afresh()
    if _is_instance(source, "anyshape.dialects.builtin", "Module") or _is_instance(
        source, "torch.export", "ExportedProgram"
    ):
        return afresh()
    raise CompileError(
        f"cannot compile a value of type {type(source).__name__}; "
        "pass a path, a Module, an onnx.ModelProto, or what torch.export.export returns"
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: no instance can exist of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _refuse_what_is_no_model(path: str) -> None:
    if "\n" in path or "\0" in path or ("func.func" in path and not os.path.exists(path)):
        raise CompileError("a string is taken as a path; to compile MLIR text, use compile(anyshape.parse(text))")
    if files.is_saved_program(Path(path)):
        raise CompileError("this program is compiled already; open it with anyshape.load", Location(path))
