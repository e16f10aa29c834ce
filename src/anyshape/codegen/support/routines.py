"""Native functions and globals that are declared at a Python module's top level, and emitted where they are used."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from llvmlite import ir

from anyshape.codegen.llvm import Function, Module, Operand, Record, Struct, Type, Value

Body = Callable[..., None]
"""Takes the function being written, and then its arguments."""


@dataclass(frozen=True)
class Routine:
    body: Body
    result: Type
    parameters: dict[str, Type]

    def __call__(self, f: Function, *arguments: Operand) -> Value:
        return f.call(self._defined_in(f.module), *arguments)

    def address(self, f: Function) -> Value:
        return f.address(self._defined_in(f.module))

    def export(self, module: Module, symbol: str) -> None:
        self._define(module, symbol, exported=True)

    def _defined_in(self, module: Module) -> Function:
        name = f"support.{self.body.__name__}"
        return module.functions.get(name) or self._define(module, name, exported=False)

    def _define(self, module: Module, name: str, exported: bool) -> Function:
        f = module.function(name, self.result, self.parameters, exported=exported)
        self.body(f, *f.arguments)
        return f


def routine(result: Type, /, **parameters: Type) -> Callable[[Body], Routine]:
    return lambda body: Routine(body, result, parameters)


class Foreign:
    """A function that the process supplies."""

    def __init__(self, name: str, result: Type, *parameters: Type, variadic: bool = False) -> None:
        self.name = name
        self.result = result
        self.parameters = parameters
        self.variadic = variadic

    def __call__(self, f: Function, *arguments: Operand) -> Value:
        return f.call(f.module.external(self.name, self.result, *self.parameters, variadic=self.variadic), *arguments)


class Global:
    """A struct of which the process has one. It starts as zeros."""

    def __init__(self, name: str, struct: Struct) -> None:
        self.name = name
        self.struct = struct
        self._storage: WeakKeyDictionary[Module, ir.GlobalVariable] = WeakKeyDictionary()

    def __call__(self, f: Function) -> Record:
        if f.module not in self._storage:
            self._storage[f.module] = f.module.storage(self.name, self.struct.bytes)
        return self.struct.at(f.address(self._storage[f.module]))
