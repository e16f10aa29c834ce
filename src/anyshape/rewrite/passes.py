"""Passes by name, and pipelines of them in MLIR's notation."""

import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate
from pkgutil import resolve_name
from types import ModuleType
from typing import NamedTuple

from anyshape.errors import CompileError
from anyshape.ir import Operation
from anyshape.ir.interfaces import may_be_isolated
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet
from anyshape.syntax import limits

_WORD = re.compile(r"\{[^}]*\}|[^\s(){},]+|\S")
_BOOLEANS = {"": True, "true": True, "1": True, "false": False, "0": False}


class Pass(NamedTuple):
    """`target` names what runs, which is imported only then: a function of an op, a RuleSet, or a module of rules."""

    name: str
    summary: str
    target: str
    options: Sequence[str] = ()
    """Its switches, which the function takes as keyword arguments."""
    ignored: Sequence[str] = ()
    """Options of upstream's pass that are accepted, and make no difference here."""
    only_modules: bool = False

    def with_options(self, text: str) -> "Step":
        """`text` is `name=value` pairs between spaces. A name alone switches that on."""
        given = {}
        for name, _, value in (option.partition("=") for option in text.split()):
            if name not in (*self.options, *self.ignored):
                raise CompileError(f"the pass '{self.name}' has no option '{name}'")
            if name in self.options:
                if value not in _BOOLEANS:
                    raise CompileError(f"the option '{name}' of '{self.name}' is true or false, not '{value}'")
                given[name.replace("-", "_")] = _BOOLEANS[value]
        return Step(self, given)


Observer = Callable[[Pass, Operation], AbstractContextManager[None]]
"""Is entered around each run of a pass."""


class Step(NamedTuple):
    action: Pass
    options: Mapping[str, bool]

    def run(self, op: Operation, observer: Observer) -> None:
        if self.action.only_modules and op.name != "builtin.module":
            raise CompileError(f"the pass '{self.action.name}' runs on a builtin.module, not on a {op.name}")
        with observer(self.action, op):
            target = resolve_name(self.action.target)
            if isinstance(target, ModuleType | RuleSet):
                apply_rules(op, target if isinstance(target, RuleSet) else RuleSet.of(target))
            else:
                target(op, **self.options)


class Pipeline(NamedTuple):
    """Steps for ops named `anchor`. A pipeline among them runs on the ops directly inside."""

    anchor: str
    steps: Sequence["Step | Pipeline"]

    @staticmethod
    def parse(text: str, passes: Mapping[str, Pass]) -> "Pipeline":
        """`builtin.module(func.func(cse, canonicalize{option=value}), symbol-dce)`."""
        words = deque([*_WORD.findall(text), "", ""])
        if max(accumulate((word == "(") - (word == ")") for word in words)) > limits.NESTING:
            raise CompileError(f"the pipeline is nested deeper than the limit of {limits.NESTING}")

        def step() -> Step | Pipeline:
            name = words.popleft()
            if words[0] == "(":
                steps = []
                while words[0] in ("(", ",") and words.popleft() and words[0] != ")":
                    steps.append(step())
                if words.popleft() != ")":
                    raise CompileError(f"the pipeline lacks a ')' to close '{name}('")
                return Pipeline(name, steps)
            if name not in passes:
                raise CompileError(f"'{name}' is not a pass; --help lists them")
            return passes[name].with_options(words.popleft()[1:-1] if words[0].startswith("{") else "")

        pipeline = step()
        if words[0] or not isinstance(pipeline, Pipeline) or pipeline.anchor not in ("builtin.module", "any"):
            raise CompileError("a pipeline has the form 'builtin.module(...)'")
        return pipeline

    def run(self, op: Operation, observer: Observer) -> None:
        for step in self.steps:
            if isinstance(step, Step):
                step.run(op, observer)
                continue
            for inner in [inner for region in op.regions for block in region.blocks for inner in block]:
                if step.anchor in (inner.name, "any") and may_be_isolated(inner):
                    step.run(inner, observer)
