"""Damaged text is accepted or gets a CompileError, and nothing else.

The long mode: ANYSHAPE_CASES=100000 ANYSHAPE_SEED=1 pytest tests/syntax/test_mutations.py
"""

import random
from contextlib import suppress
from pathlib import Path

import fuzzing
import pytest
from mutations import Mutator, compile_fault, fault, shrunk

from anyshape import CompileError
from anyshape.dialects import parse
from anyshape.dialects.builtin import Module


def seeds():
    """Each function of each valid file among the tests, alone where it can stand alone."""
    for path in sorted(Path(__file__).parents[1].rglob("*.mlir")):
        text = path.read_text(encoding="utf-8")
        with suppress(CompileError):
            module = parse(text, allow_unregistered=True)
            if len(text) < 3000:
                yield text
            for function in module.functions:
                alone = Module.empty()
                alone.body.insert(function)
                with suppress(CompileError):
                    yield str(parse(str(alone), allow_unregistered=True))


def test_mutations():
    mutator = Mutator(list(seeds()))
    for seed in fuzzing.seeds(quick=1500):
        if error := fault(text := mutator.mutant(random.Random(seed))):
            pytest.fail(f"{error!r} on:\n{shrunk(text)}")


def test_mutations_through_the_compiler():
    mutator = Mutator([text for text in seeds() if "memref" not in text])
    for seed in fuzzing.seeds(quick=400):
        if error := compile_fault(text := mutator.mutant(random.Random(seed))):
            pytest.fail(f"{error!r} on:\n{shrunk(text, compile_fault)}")
