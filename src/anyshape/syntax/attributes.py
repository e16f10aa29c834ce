"""Reads attributes and locations."""

from dataclasses import dataclass
from typing import cast

from anyshape.ir import types
from anyshape.ir.attributes import (
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    OpaqueAttr,
    StridedLayoutAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from anyshape.ir.literals import string_text
from anyshape.ir.types import Spell, Type
from anyshape.syntax.constants import ConstantParser
from anyshape.syntax.lexer import is_number, is_string


@dataclass(frozen=True, slots=True)
class LocationAttr(Attribute):
    """A `loc(...)`, of which only the names matter here. Each is a name, or an alias that may be defined later."""

    names: tuple[StringAttr | str, ...]

    def first_name(self, of_alias: dict[str, str]) -> str:
        found = (name.value if isinstance(name, StringAttr) else of_alias.get(name, "") for name in self.names)
        return next(filter(None, found), "")

    def spell(self, nested: Spell) -> str:
        return f"loc({next((name for name in self.names if isinstance(name, StringAttr)), 'unknown')})"


class AttributeParser(ConstantParser):
    def attribute(self, type: Type | None = None) -> Attribute:
        """Where `type` is given, the text does not state it."""
        self.descend()
        found = self._attribute(type)
        self.depth -= 1
        return found

    def _attribute(self, type: Type | None) -> Attribute:
        token = self.token
        if token.startswith("#") and len(token) > 1:
            return cast(Attribute, self.alias()) if self.at_alias else self._opaque(self.dialect_text(), type)
        if is_number(token) or token == "-":
            return self.number_attribute(type)
        if is_string(token):
            text = self.string()
            return self._opaque(string_text(text), type) if self.token == ":" and not type else StringAttr(text)
        if token.startswith("@"):
            names = [self.symbol()]
            while self.accept("::"):
                names.append(self.symbol())
            return SymbolRefAttr(names[0], tuple(names[1:]))
        match token:
            case "[":
                return ArrayAttr(tuple(self.delimited("[", self.attribute)))
            case "{":
                return DictionaryAttr.of(self.attr_dict())
            case "true" | "false":
                return IntegerAttr(int(self.advance() == "true"), types.i1)
            case "unit":
                self.advance()
                return UnitAttr()
            case "affine_map":
                self.expect("affine_map", "<")
                affine_map = self.affine_map()
                self.expect(">")
                return AffineMapAttr(affine_map)
            case "dense":
                return self.dense(type)
            case "dense_resource":
                return self.dense_resource(type)
            case "array":
                return self.dense_array()
            case "strided":
                return self._strided()
            case "loc":
                return self.location_attribute()
            case "distinct" if self.peek() == "[":
                text = self.advance() + self.bracketed_text()
                if self.token != "<":
                    raise self.expected("'<'")
                return OpaqueAttr(text + self.bracketed_text())
            case "affine_set" | "sparse" if self.peek() == "<":
                return self._opaque(self.advance() + self.bracketed_text(), type)
        if not self.at_type:
            raise self.expected("an attribute")
        return TypeAttr(self.type())

    def _opaque(self, text: str, type: Type | None) -> Attribute:
        return OpaqueAttr(text, type or (self.type() if self.accept(":") else None))

    def _strided(self) -> Attribute:
        def entry() -> int | None:
            return None if self.accept("?") else self.integer()

        self.expect("strided", "<")
        strides, offset = self.delimited("[", entry), cast(int | None, 0)
        if self.accept(","):
            self.expect("offset", ":")
            offset = entry()
        self.expect(">")
        return StridedLayoutAttr(tuple(strides), offset)

    def attr_dict(self) -> dict[str, Attribute]:
        """`{name = value, flag}`, if it is there."""
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            at, name = self.position, self.name()
            if not name or name in entries:
                raise self.error(f"duplicate key '{name}' in a dictionary" if name else "an attribute needs a name", at)
            entries[name] = self.attribute() if self.accept("=") else UnitAttr()

        if self.token == "{":
            self.delimited("{", entry)
        return entries

    def attr_dict_with_keyword(self) -> dict[str, Attribute]:
        if not self.accept("attributes"):
            return {}
        if self.token != "{":
            raise self.expected("'{'")
        return self.attr_dict()

    def location_attribute(self) -> LocationAttr:
        self.expect("loc", "(")
        names = self._location()
        self.expect(")")
        return LocationAttr(tuple(names))

    def _location(self) -> list[StringAttr | str]:
        names: list[StringAttr | str] = []
        self.descend()
        if self.token.startswith("#"):
            names = [self.dialect_text()]
        elif self.accept("callsite"):
            self.expect("(")
            names = self._location()
            self.expect("at")
            names += self._location()
            self.expect(")")
        elif self.accept("fused"):
            if self.token == "<":
                self.bracketed_text()
            names = [name for part in self.delimited("[", self._location) for name in part]
        elif is_string(self.token) and self.peek() == ":":
            self.advance()
            while self.token in (":", "to") or is_number(self.token):
                self.advance()
        elif is_string(self.token):
            names = [StringAttr(self.string())]
            if self.token == "(":
                self.delimited("(", self._location)
        elif not self.accept("unknown"):
            raise self.expected("a location")
        self.depth -= 1
        return names

    def alias_names(self) -> dict[str, str]:
        """The first name in each location that has an alias."""
        names: dict[str, str] = {}
        for key, alias in self.aliases.items():
            if isinstance(alias.value, LocationAttr):
                names[key] = alias.value.first_name(names)
        return names
