"""Compiles a model under observation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from anyshape import pipeline
from anyshape.dialects.builtin import Module
from anyshape.dispatch.remarks import Remarks
from anyshape.explain.dispatches import Kind, kinds_of
from anyshape.explain.recording import Recorder
from anyshape.explain.timing import Timing, measure
from anyshape.ir.collector import collector_paused
from anyshape.runtime.arguments import Array
from anyshape.runtime.program import Function
from anyshape.shapes.report import Report, report
from anyshape.syntax import print_ir

_LARGEST_PRINTED_CONSTANT = 16


class Phase(NamedTuple):
    name: str
    text: str


class Study:
    """What a compile did. With `is_timed` its code has timers, which `time` reads."""

    def __init__(
        self, source: object, shapes: pipeline.Bounds | None, observe: pipeline.Observer, is_timed: bool
    ) -> None:
        self._source, self._bounds = source, shapes
        self.compile = pipeline.Compile(source, shapes, None, observe)
        self.compile.probe = self.recorder = Recorder(is_timed)
        self.compile.remarks = self.remarks = Remarks()
        self.timing: Timing | None = None
        self.arguments: Mapping[str, Array] = {}
        with collector_paused():
            self.phases = [Phase(name, _text(outcome)) for name, outcome in self.compile.phases()]

    def time(self, function: Function, arguments: Sequence[Array], seconds: float) -> None:
        """`function` is from a program of `compile.artifact()`."""
        self.timing = measure(partial(function, *arguments), self.recorder.sites, seconds)
        self.arguments = {spec.name: array for spec, array in zip(function.inputs, arguments)}

    def kinds(self) -> list[Kind]:
        return kinds_of(self.recorder.sites, self.remarks, self.timing)

    def shape_reports(self) -> list[Report]:
        module = pipeline.read(self._source)
        pipeline.prepare(module)
        return report(module, self._bounds)


def _text(outcome: object) -> str:
    return print_ir(outcome, elide_above=_LARGEST_PRINTED_CONSTANT) if isinstance(outcome, Module) else str(outcome)
