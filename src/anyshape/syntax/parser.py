"""Reads ops, blocks and regions. An op's own syntax is its `format`, or its `parse` method."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from anyshape.errors import UNKNOWN, CompileError
from anyshape.ir import Block, Op, Operation, Region, Trait
from anyshape.ir.attributes import Attribute, DictionaryAttr
from anyshape.ir.constraints import I32_ARRAY
from anyshape.ir.fields import Body, Unregistered, has_trait, unregistered
from anyshape.ir.types import Type
from anyshape.ir.verifier import verify_fields
from anyshape.syntax.attributes import LocationAttr
from anyshape.syntax.format import SEGMENT_SIZES, syntax_of
from anyshape.syntax.lexer import is_string, is_word
from anyshape.syntax.scopes import ScopeParser, Use
from anyshape.syntax.source import Source

Declared = TypeVar("Declared", bound=Op)
_SHORT = 80
"""The most tokens in a dictionary that is worth remembering."""


class Dialects(Protocol):
    """What the parser needs to be told about ops."""

    def lookup(self, name: str, default_dialect: str = "") -> Sequence[type[Op]]:
        """The ops that `name` may stand for, in the order in which to try them."""

    def advice(self, name: str) -> str:
        """What to do about an op that is not known."""


class Parser(ScopeParser):
    def __init__(self, source: Source, dialects: Dialects, allow_unregistered: bool = False) -> None:
        super().__init__(source)
        self.dialects = dialects
        self.allow_unregistered = allow_unregistered
        self.location = UNKNOWN
        """That of the op being read."""
        self._kind: type[Op] = Op
        """The op being read, if that is in its custom form."""
        self._default_dialect = "builtin"
        self._stated_locations: list[tuple[Operation, LocationAttr]] = []
        self._dictionaries: dict[tuple[str, ...], dict[str, Attribute]] = {}

    def file(self) -> Block:
        """The ops at the top level of the source."""
        block = Block()
        while self.token:
            if self.token == "{-#":
                self.file_metadata()
            elif self.token[0] in "#!":
                self.define_alias()
            else:
                block.insert(self.operation())
        self.close_scope()
        if error := self.undeclared():
            raise error
        self.check_resources()
        names = self.alias_names()
        for op, location in self._stated_locations:
            op.location = op.location._replace(name=location.first_name(names))
        return block

    def op_error(self, message: str) -> CompileError:
        return CompileError(f"'{self._kind.name}' op {message}", self.location)

    def operation(self) -> Operation:
        groups = self._result_groups() if self.token[:1] == "%" else ()
        outer = self.location, self._kind
        self.location = self.locate(self.offsets[self.position])
        op = self._generic() if is_string(self.token) else self._custom()
        self.location, self._kind = outer
        if self.token == "loc":
            self._stated_locations.append((op, self.location_attribute()))
        bound = 0
        for name, count in groups:
            self.define(name, op.results[bound : bound + count])
            bound += count
        if groups and bound != len(op.results):
            raise self.error(f"'{op.name}' has {len(op.results)} results, but {bound} are named", groups[0][0])
        return op

    def _result_groups(self) -> list[tuple[Use, int]]:
        """`%a, %b:2 =`."""
        groups: list[tuple[Use, int]] = []
        while not groups or self.accept(","):
            groups.append((self.use(), self.natural() if self.accept(":") else 1))
            if not groups[-1][1]:
                raise self.error("a name stands for at least one result", groups[-1][0])
        self.expect("=")
        return groups

    def _op_name(self) -> Sequence[type[Op]]:
        name = self.token
        if not (kinds := self.dialects.lookup(name, self._default_dialect)):
            if not is_word(name):
                raise self.expected("an operation")
            raise self.error(f"unknown op '{name}'{self.dialects.advice(name)}")
        self.advance()
        return kinds

    def op_class(self) -> type[Op]:
        """The name of an op, on its own."""
        return self._op_name()[-1]

    def _custom(self) -> Operation:
        kinds, start = self._op_name(), self.position
        if len(kinds) > 1:
            depth = self.depth
            for self._kind in kinds[:-1]:
                with suppress(CompileError):
                    return self._check(syntax_of(self._kind).parse(self), typed=True)
                self.seek(start)
                self.depth = depth
        self._kind = kinds[-1]
        op = syntax_of(self._kind).parse(self)
        if self._forward and Trait.ISOLATED in op.traits and op.regions and (error := self.undeclared(start)):
            raise error
        return op

    def attr_dict(self) -> dict[str, Attribute]:
        """Models repeat a few dictionaries thousands of times, so each is read once and then known by its tokens."""
        if self.token != "{":
            return {}
        if self.location is UNKNOWN or "}" not in (ahead := self.tokens[self.position : self.position + _SHORT]):
            return super().attr_dict()
        key, end = tuple(ahead[: ahead.index("}")]), self.position + ahead.index("}") + 1
        if key not in self._dictionaries:
            entries = super().attr_dict()
            if self.position != end:
                return entries
            self._dictionaries[key] = entries
        self.seek(end)
        return self._dictionaries[key].copy()

    def _generic(self) -> Operation:
        at, name, self._kind = self.position, self.string(), Op
        kind = next((kind for kind in self.dialects.lookup(name) if kind.name == name), None)
        if not name or not (kind or self.allow_unregistered):
            raise self.error(f"unknown op '{name}'{self.dialects.advice(name)}", at)
        uses = self.delimited("(", self.use)
        successors = self.delimited("[", self.successor) if self.token == "[" else []
        attributes: dict[str, Attribute] = {}
        if self.accept("<"):
            properties = self.attribute()
            if not kind:
                attributes[Unregistered.PROPERTIES] = properties
            elif isinstance(properties, DictionaryAttr):
                attributes.update(properties.entries)
            else:
                raise self.error(f"the properties of '{name}' must be a dictionary", at)
            self.expect(">")
        regions = self.delimited("(", self.region) if self.token == "(" else []
        attributes |= self.attr_dict()
        self.expect(":")
        signature = self.function_type()
        operands = self.resolve_all(uses, signature.inputs)
        segments = _segments(kind, attributes, len(operands)) if kind else ()
        make = kind or unregistered(name)
        return make(operands, signature.results, attributes, regions, self.location, segments, successors)

    def region(self, arguments: Iterable[tuple[Use, Type]] = ()) -> Region:
        """`{ ... }`. `arguments` are those of its first block, which then has no label."""
        self.expect("{")
        self.descend()
        self.open_scope()
        outer_dialect, self._default_dialect = (
            self._default_dialect,
            self._kind.default_dialect or self._default_dialect,
        )
        region, entry = Region(), Block()
        for name, type in arguments:
            self.define(name, [entry.add_argument(type)])
        if self.token.startswith("^") and entry.arguments:
            raise self.error("the first block of a region whose arguments are already named has no label")
        if entry.arguments or self.token[:1] not in "^}" or (self.token == "}" and self._kind.implicit_terminator):
            region.append(self._block_body(entry))
        while not self.accept("}"):
            region.append(self._block_body(self.block_label()))
        self._default_dialect = outer_dialect
        self.close_scope()
        self.depth -= 1
        terminator = self._kind.implicit_terminator
        if terminator and not ((last := region.blocks[-1].last) and has_trait(last, Trait.TERMINATOR)):
            region.blocks[-1].insert(terminator.create(self.location))
        return region

    def _block_body(self, block: Block) -> Block:
        while self.token[:1] not in "^}":
            block.insert(self.operation())
        if not self.token:
            raise self.expected("'}'")
        return block

    def build(self, kind: type[Declared], attributes: dict[str, Attribute] | None = None, /, **fields: Any) -> Declared:
        """Like `kind.create`, for fields that have not been checked. Attributes may come from either argument."""
        for field in kind.region_fields:
            if isinstance(field, Body) and isinstance(region := fields.get(field.name), Region) and not region.blocks:
                region.append(Block())
        return self.finish(*kind.assemble(self.location, attributes or {}, fields))

    def finish(self, op: Declared, typed: bool) -> Declared:
        """Derive what the text has left implicit, if anything, once the rest is checked."""
        op.attributes.pop(SEGMENT_SIZES, None)
        if not typed or type(op).complete is not Op.complete:
            self._check(op, typed)
            op.finish(typed)
        return op

    def _check(self, op: Declared, typed: bool) -> Declared:
        try:
            verify_fields(op, results=typed, unknown=self.untyped)
        except CompileError:
            op.set_operands(())  # Reading may go on, as another kind of op.
            raise
        return op


def _segments(kind: type[Op], attributes: dict[str, Attribute], operands: int) -> tuple[int, ...]:
    if not kind.is_segmented:
        return ()
    if implied := kind.implied_segments(operands):
        return implied
    stated = attributes.pop(SEGMENT_SIZES, None) or attributes.pop("operand_segment_sizes", None)
    return I32_ARRAY.unwrap(stated) if I32_ARRAY.accepts(stated) else ()
