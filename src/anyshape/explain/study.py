"""Compiles a model under observation."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from anyshape import pipeline
from anyshape.codegen.host.state import Values
from anyshape.dialects.builtin import Module
from anyshape.dispatch.remarks import Remarks
from anyshape.explain.dispatches import Kind, kinds_of
from anyshape.explain.recording import Recorder, Site
from anyshape.explain.timing import Timing, measure
from anyshape.ir import Operation
from anyshape.ir.attributes import StringAttr
from anyshape.ir.collector import collector_paused
from anyshape.runtime.arguments import Array
from anyshape.runtime.program import Function
from anyshape.shapes.inputs import VERSION
from anyshape.shapes.report import Report, report
from anyshape.syntax import print_ir

_LARGEST_PRINTED_CONSTANT = 16


class Body(NamedTuple):
    """A compiled function that launches kernels."""

    values: Values
    sites: Sequence[Site]
    kinds: Sequence[Kind]

    @property
    def name(self) -> str:
        return self.values.shapes.function.sym_name

    @property
    def has_run(self) -> bool:
        return any(kind.cost.launches for kind in self.kinds)

    @property
    def is_idle_fallback(self) -> bool:
        """Whether it is the copy for inputs that break the fast path's assumptions, and no such inputs were given."""
        version = self.values.shapes.function.attributes.get(VERSION)
        return isinstance(version, StringAttr) and version.value == "general" and not self.has_run


class Study:
    """What a compile did. With `is_timed` its code has timers, which `time` reads."""

    def __init__(
        self, source: object, shapes: pipeline.Bounds | None, observe: pipeline.Observer, is_timed: bool
    ) -> None:
        self.compile = pipeline.Compile(source, shapes, None, observe)
        self.compile.probe = self._recorder = Recorder(is_timed)
        self.compile.remarks = self._remarks = Remarks()
        self.timing: Timing | None = None
        self.arguments: Sequence[Array] = ()
        self.phases: dict[str, str] = {}
        """The program's text after each."""
        with collector_paused():
            for phase, outcome in self.compile.phases():
                if isinstance(outcome, Module):
                    if not self.phases:
                        self._input = outcome.clone()
                    outcome = print_ir(outcome, elide_above=_LARGEST_PRINTED_CONSTANT)
                self.phases[phase] = str(outcome)
        self.weight_bytes = self.compile.weights.size

    def time(self, function: Function, arguments: Sequence[Array], seconds: float) -> None:
        """`function` is from a program of `compile.artifact()`."""
        self.timing = measure(partial(function, *arguments), self._recorder.sites, seconds)
        self.arguments = arguments

    def bodies(self) -> list[Body]:
        by_function: dict[Operation, list[Site]] = {}
        for site in self._recorder.sites:
            by_function.setdefault(site.values.shapes.function, []).append(site)
        return [
            Body(sites[0].values, sites, kinds_of(sites, self._remarks, self.timing)) for sites in by_function.values()
        ]

    def shape_reports(self) -> list[Report]:
        pipeline.prepare(module := self._input.clone())
        return report(module, self.compile.bounds)
