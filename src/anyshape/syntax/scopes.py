"""Reads the names of values and blocks, and binds them, whether they are used before or after their definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NewType

from anyshape.errors import CompileError
from anyshape.ir import Block, Mixed, Value, types
from anyshape.ir.fields import DYNAMIC
from anyshape.ir.types import Type
from anyshape.syntax.attributes import AttributeParser
from anyshape.syntax.source import Source

Use = NewType("Use", int)
"""A `%name` that has been read but not looked up: the position of its token."""


@dataclass(slots=True)
class _Scope:
    """What one region has named."""

    values: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    undefined_blocks: dict[str, int] = field(default_factory=dict)


class ScopeParser(AttributeParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._values: dict[str, Value] = {}
        self._forward: dict[str, tuple[Value, Use]] = {}
        """A stand-in for each value that is used ahead of its definition."""
        self.untyped: set[Value] = set()
        """The stand-ins whose type no use has stated."""
        self._scopes = [_Scope()]

    @property
    def at_value(self) -> bool:
        return self.token[:1] == "%"

    def use(self) -> Use:
        if self.token[:1] != "%" or self.token == "%":
            raise self.expected("an SSA value")
        self.position += 1
        self.token = self.tokens[self.position]
        return self.position - 1  # type: ignore[return-value]

    def uses(self) -> list[Use]:
        """Any number of values. A comma that no value follows is left unread."""
        uses = [self.use()] if self.token[:1] == "%" else []
        while uses and self.token == "," and self.peek()[:1] == "%":
            self.advance()
            uses.append(self.use())
        return uses

    def resolve(self, use: Use, type: Type | None = None) -> Value:
        """The value that `use` names, which must have `type` if that is given."""
        name = self.tokens[use]
        value = self._values.get(name) or self._values.get(name.removesuffix("#0")) or self._not_yet_defined(use, type)
        if value.type is not type and type is not None:
            raise self.error(f"'{name}' is used as {type}, but it is {value.type}", use)
        return value

    def _not_yet_defined(self, use: Use, type: Type | None) -> Value:
        name = self.tokens[use].removesuffix("#0")
        if name.partition("#")[0] in self._values:
            raise self.error(f"'{name}' refers to a result that its op does not have", use)
        if name not in self._forward:
            self._forward[name] = Value(types.index, 0), use
            self.untyped.add(self._forward[name][0])
        stand_in, _ = self._forward[name]
        if type and stand_in in self.untyped:
            stand_in.type = type
            self.untyped.remove(stand_in)
        return stand_in

    def resolve_all(self, uses: Sequence[Use], types: Sequence[Type]) -> list[Value]:
        if len(uses) != len(types):
            at = uses[0] if uses else self.position - 1
            raise self.error(f"there are {len(uses)} operands but {len(types)} types", at)
        return list(map(self.resolve, uses, types))

    def value(self, type: Type | None = None) -> Value:
        return self.resolve(self.use(), type)

    def typed_values(self) -> list[Value]:
        """`%a, %b : T, U`, or nothing."""
        if not (uses := self.uses()):
            return []
        self.expect(":")
        return self.resolve_all(uses, self.types())

    def index_list(self, open: str = "[") -> list[Mixed]:
        """`[%i, 4]`."""
        return self.delimited(open, self._index)

    def _index(self) -> Mixed:
        if self.at_value:
            return self.value(types.index)
        if (literal := self.integer()) == DYNAMIC:
            raise self.error("this literal is reserved for sizes that are not known", self.position - 1)
        return literal

    def assignments(self) -> tuple[list[Use], list[Use]]:
        """`(%a = %x, %b = %y)`: the names, and what they start as."""

        def assignment() -> tuple[Use, Use]:
            name = self.use()
            self.expect("=")
            return name, self.use()

        pairs = self.delimited("(", assignment)
        return [name for name, _ in pairs], [use for _, use in pairs]

    def argument(self) -> tuple[Use, Type]:
        """`%a: T`."""
        name = self.use()
        self.expect(":")
        type = self.type()
        if self.token == "loc":
            self.location_attribute()
        return name, type

    def define(self, use: Use, values: Iterable[Value]) -> None:
        """Name the first of `values` by the token at `use`, and the others by that and their number."""
        name = self.tokens[use]
        if name in self._values or "#" in name:
            raise self.error(f"redefinition of '{name}'" if name in self._values else "a new name has no '#'", use)
        for number, value in enumerate(values):
            key = f"{name}#{number}" if number else name
            self._values[key] = value
            self._scopes[-1].values.append(key)
            if key in self._forward:
                stand_in, _ = self._forward.pop(key)
                if stand_in.type is not value.type and stand_in not in self.untyped:
                    raise self.error(f"'{key}' is {value.type}, but it was used as {stand_in.type}", use)
                stand_in.replace_uses(value)

    def successor(self) -> Block:
        scope, label = self._scopes[-1], self.token
        if not label.startswith("^") or label == "^":
            raise self.expected("a block name")
        if label not in scope.blocks:
            scope.blocks[label], scope.undefined_blocks[label] = Block(), self.position
        return scope.blocks[self.advance()]

    def block_label(self) -> Block:
        """`^name(%a: T):`."""
        at, label, block = self.position, self.token, self.successor()
        if self._scopes[-1].undefined_blocks.pop(label, None) is None:
            raise self.error(f"redefinition of block '{label}'", at)
        for name, type in self.delimited("(", self.argument) if self.token == "(" else ():
            self.define(name, [block.add_argument(type)])
        self.expect(":")
        return block

    def open_scope(self) -> None:
        self._scopes.append(_Scope())

    def close_scope(self) -> None:
        scope = self._scopes.pop()
        for label, at in scope.undefined_blocks.items():
            raise self.error(f"reference to the undefined block '{label}'", at)
        for name in scope.values:
            del self._values[name]

    def undeclared(self, since: int = 0) -> CompileError | None:
        """The error for the first value that was used from position `since` on and has not been defined."""
        uses = [use for _, use in self._forward.values() if use >= since]
        return self.error(f"use of undeclared value '{self.tokens[uses[0]]}'", uses[0]) if uses else None
