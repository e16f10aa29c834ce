"""The `ins` and `outs` of linalg ops: what they hold, how they are written, and what they imply of the results."""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.ir import Trait, Value
from anyshape.ir.attributes import Attribute
from anyshape.ir.interfaces import DestinationStyle
from anyshape.ir.types import MemRefType, StaticShape, TensorType, Type
from anyshape.syntax import Parser, Printer


def is_container(value: Value) -> bool:
    """Whether the loops step through `value`. Any other operand, even a vector, is one scalar."""
    return isinstance(value.type, TensorType | MemRefType)


def scalar_type(operand: Value) -> Type:
    """The type under which a body sees `operand`."""
    return operand.type.element if is_container(operand) else operand.type


def static_shape(operand: Value) -> StaticShape:
    return operand.ranked.shape if is_container(operand) else ()


def tensor_types(inits: Sequence[Value]) -> list[Type]:
    return [init.type for init in inits if isinstance(init.type, TensorType)]


class Destination(DestinationStyle):
    """An op that returns updated copies of its tensor inits, or updates its memref inits in place."""

    def implied_types(self) -> list[Type]:
        return tensor_types(self.inits)

    def effects(self) -> Trait:
        on_buffers = not self.results and any(isinstance(operand.type, MemRefType) for operand in self.operands)
        return Trait.NONE if on_buffers else Trait.PURE

    def verify_destinations(self) -> None:
        if not all(map(is_container, self.inits)):
            raise self.error("needs a ranked tensor or memref for each of its outs")
        if [result.type for result in self.results] != (expected := tensor_types(self.inits)):
            raise self.error(
                f"needs a result of the type of each tensor in its outs: ({', '.join(map(str, expected))})"
            )
        if {TensorType, MemRefType} <= {type(operand.type) for operand in self.operands}:
            raise self.error("takes tensors or memrefs, but not both")


class InsOuts(NamedTuple):
    attributes: dict[str, Attribute]
    inputs: list[Value]
    outputs: list[Value]


def parse_ins_outs(parser: Parser) -> InsOuts:
    """`<{...}> {...} ins(...) outs(...)`, each part optional."""
    attributes = {}
    if parser.accept("<"):
        attributes = parser.attr_dict()
        parser.expect(">")
    return InsOuts(attributes | parser.attr_dict(), _parse_group(parser, "ins"), _parse_group(parser, "outs"))


def _parse_group(parser: Parser, keyword: str) -> list[Value]:
    if not parser.accept(keyword):
        return []
    parser.expect("(")
    values = parser.typed_values()
    parser.expect(")")
    return values


def print_ins_outs(printer: Printer, inputs: Sequence[Value], outputs: Sequence[Value]) -> str:
    groups = (("ins", inputs), ("outs", outputs))
    return "".join(f" {keyword}({printer.typed_values(values)})" for keyword, values in groups if values)
