"""A tensor compiler for dynamic shapes: compile once, run every shape."""

import importlib
from typing import TYPE_CHECKING

from anyshape.errors import CompileError, Error, InputError, RunError
from anyshape.version import __version__

if TYPE_CHECKING:
    from anyshape.api import compile, load, parse
    from anyshape.codegen.artifact import TensorSpec
    from anyshape.dialects.builtin import Module
    from anyshape.runtime.program import Function, Program
    from anyshape.session import InferenceSession, SessionOptions

__all__ = [
    "CompileError",
    "Error",
    "Function",
    "InferenceSession",
    "InputError",
    "Module",
    "Program",
    "RunError",
    "SessionOptions",
    "TensorSpec",
    "__version__",
    "compile",
    "load",
    "parse",
]

# Loaded on first use, so that `anyshape-opt` starts without NumPy and a cached program without the compiler.
_HOMES = {
    "compile": "api",
    "load": "api",
    "parse": "api",
    "Module": "dialects.builtin",
    "TensorSpec": "codegen.artifact",
    "Function": "runtime.program",
    "Program": "runtime.program",
    "InferenceSession": "session",
    "SessionOptions": "session",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'anyshape' has no attribute {name!r}")
        return getattr(importlib.import_module(f"anyshape.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
