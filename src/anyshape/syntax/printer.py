"""Writes IR as text. Each method returns its piece, so that an op's `print` reads like the line that it makes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from anyshape.ir import Block, Mixed, Op, Operation, Region, Value
from anyshape.ir.attributes import AffineMapAttr, Attribute, DictionaryAttr, dictionary_text
from anyshape.ir.constraints import I32_ARRAY
from anyshape.ir.elements import DenseElements, element_bytes
from anyshape.ir.fields import Unregistered
from anyshape.ir.literals import name_text, string_text
from anyshape.ir.types import Type, results_text
from anyshape.syntax.format import SEGMENT_SIZES, syntax_of
from anyshape.syntax.lexer import CLOSING
from anyshape.syntax.naming import Names


def print_ir(op: Operation, generic: bool = False, elide_above: int | None = None) -> str:
    """The text of `op`, with the aliases and resources that it needs. `elide_above` omits larger constants."""
    printer = Printer(op, generic, elide_above)
    body = printer.operation(op)
    return f"{printer.alias_definitions()}{body}\n{printer.resource_definitions()}"


class Printer:
    def __init__(self, root: Operation, generic: bool = False, elide_above: int | None = None) -> None:
        self.newline = "\n"
        """A line break and the current indentation."""
        self._names = Names(root, hinted=not generic)
        self._generic = generic
        self._elide_above = elide_above
        self._default_dialect = "builtin"
        self._texts: dict[Type | Attribute, str] = {}
        self._aliases: list[AffineMapAttr] = []
        self._resources: dict[str, DenseElements] = {}

    def type(self, type: Type | Attribute) -> str:
        return self._texts.get(type) or self._texts.setdefault(type, self._spell(type))

    attribute = type

    def _spell(self, thing: Type | Attribute) -> str:
        if isinstance(thing, AffineMapAttr):
            self._aliases.append(thing)
            return f"#map{len(self._aliases) - 1 or ''}"
        if isinstance(thing, DenseElements) and not thing.is_splat:
            if self._elide_above is not None and (thing.type.count or 0) > self._elide_above:
                return f"dense_resource<__elided__> : {self.type(thing.type)}"
            if thing.resource and not thing.is_elided:
                self._resources[thing.resource] = thing
        return thing.spell(self.type)

    def alias_definitions(self) -> str:
        return "".join(f"{self._texts[alias]} = {alias}\n" for alias in self._aliases)

    def resource_definitions(self) -> str:
        def entry(name: str, constant: DenseElements) -> str:
            alignment = 1 << (element_bytes(constant.type.element) - 1).bit_length()
            return f'      {name_text(name)}: "0x{alignment.to_bytes(4, "little").hex()}{constant.raw.hex().upper()}"'

        if not self._resources:
            return ""
        entries = ",\n".join(entry(*resource) for resource in self._resources.items())
        return f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{entries}\n    }}\n  }}\n#-}}\n"

    def types(self, types: Iterable[Type]) -> str:
        return ", ".join(map(self.type, types))

    def types_of(self, values: Iterable[Value]) -> str:
        return ", ".join([self.type(value.type) for value in values])

    def arrow_types(self, types: Sequence[Type]) -> str:
        return f" -> {results_text(types, self.type)}" if types else ""

    def function_type(self, inputs: Iterable[Type], results: Iterable[Type]) -> str:
        return f"({self.types(inputs)}) -> {results_text(list(results), self.type)}"

    def value(self, value: Value) -> str:
        return self._names.of_value.get(value, "%<outer>")

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def typed_values(self, values: Sequence[Value]) -> str:
        return f"{self.values(values)} : {self.types_of(values)}" if values else ""

    def argument(self, value: Value) -> str:
        return f"{self.value(value)}: {self.type(value.type)}"

    def assignments(self, arguments: Iterable[Value], values: Iterable[Value]) -> str:
        return f"({', '.join(f'{self.value(name)} = {self.value(value)}' for name, value in zip(arguments, values))})"

    def index_list(self, entries: Iterable[Mixed], open: str = "[") -> str:
        texts = [self.value(entry) if isinstance(entry, Value) else str(entry) for entry in entries]
        return f"{open}{', '.join(texts)}{CLOSING[open]}"

    def successor(self, block: Block) -> str:
        return self._names.of_block.get(block, "^<outer>")

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        return dictionary_text(sorted(entries.items()), self.type)

    def attr_dict(self, op: Operation, elide: Collection[str] = (), keyword: bool = False) -> str:
        """The attributes of `op` but for `elide`, after a space, or nothing if there are none."""
        statics = op.static_lists if isinstance(op, Op) else ()
        entries = {key: value for key, value in op.attributes.items() if key not in elide and key not in statics}
        return f"{' attributes' if keyword else ''} {self.dictionary(entries)}" if entries else ""

    def region(self, region: Region | Block, arguments: bool = True, terminator: bool | None = None) -> str:
        """`arguments=False` is for ops that have shown those already. `terminator` overrides whether that is shown."""
        blocks = [region] if isinstance(region, Block) else region.blocks
        owner = region.op if isinstance(region.op, Op) else None
        outer = self.newline, self._default_dialect
        self.newline, self._default_dialect = outer[0] + "  ", owner.default_dialect if owner else ""
        pieces = ["{"]
        for block in blocks:
            ops = block.ops()
            if block is not blocks[0] or (arguments and block.arguments) or (not ops and (self._generic or not owner)):
                pieces += outer[0], self._label(block)
            if ops and (_is_implicit(ops[-1], owner) if terminator is None else not terminator):
                ops.pop()
            for op in ops:
                pieces += self.newline, self.operation(op)
        self.newline, self._default_dialect = outer
        return "".join([*pieces, self.newline, "}"])

    def _label(self, block: Block) -> str:
        arguments = f"({', '.join(map(self.argument, block.arguments))})" if block.arguments else ""
        return f"{self.successor(block)}{arguments}:"

    def operation(self, op: Operation) -> str:
        if isinstance(op, Op) and not self._generic and (custom := syntax_of(type(op)).print):
            dialect, _, rest = op.name.partition(".")
            text = (rest if dialect == self._default_dialect and "." not in rest else op.name) + custom(op, self)
        else:
            text = self._generic_form(op)
        if len(op.results) == 1:
            return f"{self.value(op.results[0])} = {text}"
        groups = groupby(self.value(result).partition("#")[0] for result in op.results)
        names = [name if (count := len(list(group))) == 1 else f"{name}:{count}" for name, group in groups]
        return f"{', '.join(names)} = {text}" if names else text

    def _generic_form(self, op: Operation) -> str:
        others = dict(op.attributes)
        properties = others.pop(Unregistered.PROPERTIES, None)
        if isinstance(op, Op):
            keys = [*(field.key for field in op.attr_fields), *op.static_lists]
            inherent = {key: others.pop(key) for key in keys if key in others}
            if op.is_segmented and not op.implied_segments(len(op.operands)):
                inherent[SEGMENT_SIZES] = I32_ARRAY.wrap(op.segments)
            properties = DictionaryAttr.of(inherent) if inherent else None
        text = f"{string_text(op.name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{', '.join(map(self.successor, op.successors))}]"
        if properties:
            text += f" <{self.attribute(properties)}>"
        if op.regions:
            text += f" ({', '.join(self.region(region, terminator=True) for region in op.regions)})"
        if others:
            text += f" {self.dictionary(others)}"
        return f"{text} : {self.function_type((v.type for v in op.operands), (v.type for v in op.results))}"


def _is_implicit(last: Operation, owner: Op | None) -> bool:
    return (
        owner is not None
        and type(last) is owner.implicit_terminator
        and not (last.operands or last.attributes or last.regions)
    )
