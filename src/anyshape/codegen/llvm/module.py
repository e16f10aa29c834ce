"""A unit of compilation: functions, and the data and outside symbols that they use."""

from collections.abc import Collection, Mapping
from typing import Literal

from llvmlite import ir

from anyshape.codegen.llvm.function import External, Function
from anyshape.codegen.llvm.types import Signature, Type
from anyshape.codegen.target import Target

Treatment = Literal["plain", "inline", "cold"]
"""`inline` is copied into every caller, and no other function is. `cold` is compiled quickly rather than well."""

_ATTRIBUTES = {"plain": ["noinline"], "inline": ["alwaysinline"], "cold": ["noinline", "optnone"]}


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.functions: dict[str, Function] = {}
        self.externals: dict[str, External] = {}
        self._module = ir.Module("anyshape")
        self._module.triple = target.triple
        self._data: dict[tuple[bytes, int], ir.GlobalVariable] = {}

    def function(
        self,
        name: str,
        result: Type,
        parameters: Mapping[str, Type],
        *,
        exported: bool = False,
        treatment: Treatment = "plain",
        noalias: Collection[str] = (),
    ) -> Function:
        """A new function. One that is not exported gets a suffix if its name is taken."""
        signature = Signature(result, tuple(parameters.values()))
        name = name if exported else self._module.get_unique_name(name)
        declaration = ir.Function(self._module, signature.declared(), name)
        declaration.linkage = "" if exported else "internal"
        for attribute in ["nounwind", *_ATTRIBUTES[treatment]]:
            declaration.attributes.add(attribute)
        for argument, parameter in zip(declaration.args, parameters):
            argument.name = f"{parameter}.in"  # The suffix keeps it apart from every numbered value.
            if parameter in noalias:
                argument.add_attribute("noalias")
        self.functions[name] = Function(self, declaration, signature)
        return self.functions[name]

    def external(self, name: str, result: Type, *parameters: Type, variadic: bool = False) -> External:
        """A function of the C library or of the process, declared on first use."""
        signature = Signature(result, parameters, variadic)
        if name not in self.externals:
            self.externals[name] = External(ir.Function(self._module, signature.declared(), name), signature)
            self.externals[name].declaration.attributes.add("nobuiltin")  # LLVM must not swap it for another.
        assert self.externals[name].signature == signature, f"{name} is declared in two ways"
        return self.externals[name]

    def data(self, content: bytes, align: int = 64) -> ir.GlobalVariable:
        """Read-only bytes, for `Function.address`."""
        if (content, align) not in self._data:
            self._data[content, align] = self._global("data", len(content), bytearray(content), align)
            self._data[content, align].global_constant = True
        return self._data[content, align]

    def placeholder(self, marker: bytes, size: int) -> ir.GlobalVariable:
        """`size` read-only bytes that start with `marker`, to be found and filled in once the object is made."""
        head, rest = (ir.ArrayType(ir.IntType(8), length) for length in (len(marker), size - len(marker)))
        content = ir.Constant.literal_struct([ir.Constant(head, bytearray(marker)), ir.Constant(rest, None)])
        variable = ir.GlobalVariable(self._module, content.type, self._module.get_unique_name("placeholder"))
        variable.linkage, variable.initializer, variable.align, variable.global_constant = "private", content, 64, True
        return variable

    def storage(self, name: str, size: int, align: int = 64) -> ir.GlobalVariable:
        """Writable bytes that start as zeros, for `Function.address`."""
        return self._global(name, size, None, align)

    def _global(self, name: str, size: int, content: bytearray | None, align: int) -> ir.GlobalVariable:
        type = ir.ArrayType(ir.IntType(8), size)
        variable = ir.GlobalVariable(self._module, type, self._module.get_unique_name(name))
        variable.linkage, variable.initializer, variable.align = "private", ir.Constant(type, content), align
        return variable

    def __str__(self) -> str:
        for function in self.functions.values():
            function.finish()
        return str(self._module)
