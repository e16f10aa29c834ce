"""The phases of a compile, in order."""

from __future__ import annotations

import gc
import operator
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from anyshape.codegen import llvm
from anyshape.codegen.artifact import Artifact, Fault, Machine, Signature, TensorSpec
from anyshape.codegen.faults import Faults
from anyshape.codegen.host.functions import Functions
from anyshape.codegen.host.state import Probe, Program
from anyshape.codegen.kernels.library import Kernels
from anyshape.codegen.machine import compile_object
from anyshape.codegen.room import Room
from anyshape.codegen.target import Target
from anyshape.dialects import arith
from anyshape.dialects.builtin import Module
from anyshape.dialects.reading import parse_file
from anyshape.dispatch import scalar_loops
from anyshape.dispatch.fusion import fuse_elementwise
from anyshape.dispatch.legality import check_compilable
from anyshape.dispatch.regions import form_dispatch_regions
from anyshape.dispatch.remarks import Remarks
from anyshape.ir.collector import collector_paused
from anyshape.ir.elements import DenseElements, dtype_of
from anyshape.ir.verifier import verify
from anyshape.rewrite.cse import cse
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet
from anyshape.schedule.weights import Weights
from anyshape.shapes import Shapes, resolve_shapes
from anyshape.simplify import tensor_lowering, unused_operands
from anyshape.simplify.generalize import TO_GENERIC
from anyshape.simplify.inlining import inline
from anyshape.simplify.structure import structure_control_flow
from anyshape.simplify.symbols import fold_constant_globals
from anyshape.symbolic.polynomials import forget
from anyshape.threads import Threads

Bounds = Mapping[str, int | tuple[int | None, int | None]]
Observer = Callable[[str], None]


def _ignore(news: object) -> None:
    pass


class Emitted(NamedTuple):
    """A program that has yet to go through LLVM."""

    module: llvm.Module
    weights: memoryview
    functions: tuple[Signature, ...]
    faults: tuple[Fault, ...]


def read(source: object) -> Module:
    """A module of our own to rewrite, from a path, a Module, an ONNX model or an exported PyTorch program."""
    if isinstance(source, Module):
        verify(module := source.clone())  # Its owner may have edited it.
        return module
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() != ".onnx":
        return parse_file(source)
    from anyshape.onnx.importer import import_model

    return import_model(source)


def prepare(module: Module) -> None:
    """Leave only the ops that the later phases know. Nothing is folded yet, since that could erase a size check."""
    fold_constant_globals(module)
    inline(module)
    structure_control_flow(module)
    apply_rules(module, tensor_lowering.RULES + RuleSet.of(scalar_loops), hoist=False)
    check_compilable(module)


def dispatch(module: Module, remarks: Remarks | None = None) -> dict[str, Shapes]:
    """Form the dispatches, and return the sizes in each function."""
    apply_rules(module, TO_GENERIC + RuleSet.of(unused_operands), hoist=False)
    cse(module)
    analyses = {function.sym_name: Shapes(function) for function in module.functions if not function.is_declaration}
    for shapes in analyses.values():
        fuse_elementwise(shapes, remarks)
        form_dispatch_regions(shapes, remarks)
    return analyses


class Compile:
    """Iterating runs the phases, and gives the name of each once it is done."""

    def __init__(self, source: object, shapes: Bounds | None, cpu: str | None, observe: Observer) -> None:
        self.source, self.bounds, self.observe = source, shapes, observe
        self.native, self.faults, self.weights = llvm.Module(Target.named(cpu or "host")), Faults(), Weights()
        self.probe, self.room = Probe(), Room()
        self.may_postpone = False
        self.remarks: Remarks | None = None

    def phases(self) -> Iterator[tuple[str, object]]:
        self.observe("input")
        module = read(self.source)
        yield "input", module
        self.observe("shapes")
        prepare(module)
        described = resolve_shapes(module, self.bounds, may_postpone=self.may_postpone)
        yield "shapes", module
        self.observe("dispatch")
        self.room = Room(op.value for op in module.find(arith.Constant) if isinstance(op.value, DenseElements))
        analyses = dispatch(module, self.remarks)
        yield "dispatch", module
        self.observe("llvm")
        functions = Functions(
            analyses, Program(self.native, self.faults, Kernels(self.native, self.faults), self.weights, self.probe)
        )
        signatures = []
        for function in module.functions:
            if function.sym_name in described:
                sides = zip(
                    described[function.sym_name], (function.function_type.inputs, function.function_type.results)
                )
                inputs, outputs = (
                    tuple(TensorSpec(name, dtype_of(type.element).name, shape) for (name, shape), type in zip(*side))
                    for side in sides
                )
                symbol, slots = functions.export(function.sym_name)
                signatures.append(Signature(function.sym_name, symbol, inputs, outputs, slots))
        self.signatures = tuple(signatures)
        yield "llvm", self.native

    def run(self, last: str = "llvm") -> object:
        with collector_paused():
            return next(outcome for phase, outcome in self.phases() if phase == last)

    def blob(self, threads: Executor, with_weights: Callable[[memoryview], object] = _ignore) -> memoryview:
        blob = self.room.take(self.weights.size)
        list(threads.map(operator.call, self.weights.writes(blob)))
        meanwhile = threads.submit(with_weights, blob)
        self.weights = Weights()
        forget()
        gc.collect(0)  # The IR is all cycles. This frees it, and with it the weights as they were read.
        meanwhile.result()
        return blob

    def artifact(self, with_weights: Callable[[memoryview], object] = _ignore) -> Artifact:
        """The last phase, once the others have run. `with_weights` may use the time that LLVM still needs."""
        self.observe("machine code")
        with Threads(2) as threads:  # NumPy and LLVM both work without the GIL.
            code, target = threads.submit(compile_object, self.native), self.native.target
            blob = self.blob(threads, with_weights)
        machine = Machine(target.triple, target.cpu, tuple(sorted(target.features)))
        return Artifact(code.result(), blob, self.signatures, self.faults.table, machine)


def lower(source: object, phase: str, shapes: Bounds | None = None, cpu: str | None = None) -> str:
    """The program as text, after `phase`: input, shapes, dispatch or llvm."""
    return str(Compile(source, shapes, cpu, _ignore).run(phase))


def emit(source: object, shapes: Bounds | None = None, cpu: str | None = None, observe: Observer = _ignore) -> Emitted:
    compile = Compile(source, shapes, cpu, observe)
    compile.run()
    with Threads(2) as threads:
        return Emitted(compile.native, compile.blob(threads), compile.signatures, compile.faults.table)


def build(
    source: object,
    shapes: Bounds | None = None,
    cpu: str | None = None,
    observe: Observer = _ignore,
    may_postpone: bool = False,
    with_weights: Callable[[memoryview], object] = _ignore,
) -> Artifact:
    compile = Compile(source, shapes, cpu, observe)
    compile.may_postpone = may_postpone
    with collector_paused():
        compile.run()
        return compile.artifact(with_weights)
