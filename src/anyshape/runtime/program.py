"""A compiled program, loaded and ready to call."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from anyshape.codegen.artifact import (
    POSTPONED,
    RUNTIME_FAULTS,
    Artifact,
    Fault,
    Signature,
    TensorSpec,
    allocate_weights,
)
from anyshape.codegen.support.limits import MOST_CREWS, MOST_THREADS
from anyshape.errors import UNKNOWN, InputError
from anyshape.runtime import files, linker, native
from anyshape.runtime.arguments import Array, bind, conform
from anyshape.runtime.guards import guarded_copy
from anyshape.runtime.processors import usable_processors
from anyshape.runtime.seals import UNBREAKABLE, Seal

_MOST_BYTES_COPIED = 1 << 20


class Function:
    """A public function. Call it with arrays, by position or by name; it returns one array, or a tuple of several."""

    # Python looks `__call__` up on the class. A slot yields each object's own native entry, with no frame between.
    __slots__ = ("__call__", "__weakref__", "signature")
    __call__: Callable[..., Any]

    def __init__(self, signature: Signature, entry: Callable[..., Any]) -> None:
        self.signature = signature
        self.__call__ = entry

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        return self.signature.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        return self.signature.outputs

    def __repr__(self) -> str:
        return f"<anyshape.Function {self.signature}>"


class Program:
    """Calling it calls the only public function, or `main`. `program["name"]` is any other.

    With `guard_pages`, which is for tests and is slow, every argument, result and scratch buffer ends at a page that
    cannot be touched. `whole` gives the program that takes the calls which this one has postponed.
    """

    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Any]

    def __init__(
        self,
        artifact: Artifact,
        threads: int | None = None,
        *,
        guard_pages: bool = False,
        whole: Callable[[], "Program"] | None = None,
        seal: Seal = UNBREAKABLE,
    ) -> None:
        linker.require_runnable(artifact.machine)
        processors = usable_processors()
        self.artifact = artifact
        self._whole, self._seal = whole, seal
        self._requested_threads = threads = checked_threads(threads)
        self.threads = min(threads or processors, MOST_THREADS)
        crews = max(1, min(processors // self.threads, MOST_CREWS))
        library = linker.Library(artifact.code, [signature.symbol for signature in artifact.functions], {})
        weights = np.frombuffer(artifact.weights, np.uint8)

        def load(signature: Signature) -> Function:
            settings = native.Settings(weights.ctypes.data, signature.slots, self.threads, crews, guard_pages)
            adapt = partial(_adapt, signature, guard_pages, seal)
            explain = partial(_explain, artifact.faults, whole, signature.name)
            address, owner = library.address(signature.symbol), (library, weights)
            return Function(signature, native.new_entry(address, signature, settings, adapt, explain, seal, owner))

        functions = {signature.name: load(signature) for signature in artifact.functions}
        self.functions: Mapping[str, Function] = MappingProxyType(functions)
        self._default = next(iter(functions.values())) if len(functions) == 1 else functions.get("main")
        self.__call__ = self._default.__call__ if self._default else partial(_ask_which, tuple(functions))

    def __getitem__(self, name: str) -> Function:
        if name not in self.functions:
            raise InputError(f"there is no public function named {name}; the program has {', '.join(self.functions)}")
        return self.functions[name]

    @property
    def default(self) -> Function:
        """The function that calling the program calls."""
        return self._default or _ask_which(tuple(self.functions))

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        return self.default.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        return self.default.outputs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file for `anyshape.load`. No reader ever sees half of it."""
        files.write_atomically(Path(path), self._encoded())

    def _encoded(self) -> Iterable[files.Bytes]:
        self._seal.check()
        return files.encode((self._whole() if self._whole else self).artifact)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (b"".join(self._encoded()), self._requested_threads)

    def __repr__(self) -> str:
        signatures = "; ".join(map(str, self.artifact.functions))
        return f"<anyshape.Program {signatures}, for {self.artifact.machine.cpu}, threads={self.threads}>"


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and operator.index(threads) < 1:
        raise InputError(f"threads must be at least 1, or None for every usable processor, not {threads}")
    return threads


def from_file(artifact: Artifact, path: str, threads: int | None) -> Program:
    """`artifact` is mapped from `path`. Small weights are copied, so that nothing done to the file can matter."""
    if len(artifact.weights) <= _MOST_BYTES_COPIED:
        return _with_own_weights(artifact, threads)
    return Program(artifact, threads, seal=Seal(files.checksum_in_file(artifact), path))


def _unpickle(contents: bytes, threads: int | None) -> Program:
    return _with_own_weights(files.decode(memoryview(contents), UNKNOWN), threads)


def _with_own_weights(artifact: Artifact, threads: int | None) -> Program:
    aligned = allocate_weights(len(artifact.weights))
    aligned[:] = artifact.weights
    return Program(artifact._replace(weights=aligned), threads)


def _ask_which(names: tuple[str, ...], /, *_arguments: object, **_named: object) -> NoReturn:
    if not names:
        raise InputError("the program has no public function")
    raise InputError(f"the program has no main; choose one of its functions: {', '.join(names)}")


def _adapt(
    signature: Signature, guarded: bool, seal: Seal, /, *positional: object, **named: object
) -> tuple[Array, ...]:
    seal.check()
    arrays = map(conform, bind(signature, positional, named), signature.inputs)
    return tuple(map(guarded_copy, arrays) if guarded else arrays)


def _explain(
    faults: tuple[Fault, ...],
    whole: Callable[[], Program] | None,
    name: str,
    fault: int,
    a: int,
    b: int,
    arrays: tuple[Array, ...],
) -> object:
    if whole and fault >= 0 and faults[fault] == POSTPONED:
        return whole()[name](*arrays)
    raise (faults[fault] if fault >= 0 else RUNTIME_FAULTS[fault]).error([array.shape for array in arrays], a, b)
