"""Reads types, and the aliases and dialect text that types and attributes both have."""

import re
from typing import Any, Literal, NamedTuple, cast

from anyshape.ir import types
from anyshape.ir.attributes import AffineMapAttr, Attribute, IntegerAttr, StridedLayoutAttr
from anyshape.ir.numbers import FLOAT_TYPES
from anyshape.ir.types import FloatType, FunctionType, IndexType, IntegerType, OpaqueType, Type
from anyshape.syntax import limits
from anyshape.syntax.affine import AffineParser
from anyshape.syntax.source import Source

_INTEGER_TYPE = re.compile(r"([su]?)i([0-9]{1,9})")
_SHAPED_TOKEN = re.compile(r"(tensor|memref|vector)<((?:(?:[0-9]+|[?*]|\[[0-9]+\])x)*)(?:(\w+)>)?")
_ALIAS_USE = re.compile(r'"(?:[^"\\]|\\.)*"|[#!][\w$.-]+')
_NONE = OpaqueType("none")
_ELEMENTS = (IntegerType, IndexType, FloatType, types.ComplexType, types.VectorType, OpaqueType)


class Alias(NamedTuple):
    value: Type | Attribute
    depth: int
    tokens: int


class TypeParser(AffineParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.aliases: dict[str, Alias] = {}
        self._aliased_tokens = 0
        self._one_token_types: dict[str, Type] = {"index": types.index, "none": _NONE, **FLOAT_TYPES}

    def attribute(self, type: Type | None = None) -> Attribute:
        raise NotImplementedError

    @property
    def at_type(self) -> bool:
        token = self.token
        return (
            token in self._one_token_types
            or token in ("(", "complex", "tuple")
            or token.startswith("!")
            or (token.startswith(("tensor", "memref", "vector")) and "<" in token)
            or _INTEGER_TYPE.fullmatch(token) is not None
        )

    def type(self) -> Type:
        if known := self._one_token_types.get(self.token):
            self.position += 1
            self.token = self.tokens[self.position]
            return known
        at = self.position
        self.descend()
        found = self._new_type()
        self.depth -= 1
        if self.position == at + 1 and not self.tokens[at].startswith("!"):
            self._one_token_types[self.tokens[at]] = found
        return found

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def arrow_types(self) -> list[Type]:
        """`-> T` or `-> (T, U)`, if it is there."""
        if not self.accept("->"):
            return []
        return self.delimited("(", self.type) if self.token == "(" else [self.type()]

    def function_type(self) -> FunctionType:
        at = self.position
        if not isinstance(found := self.type(), FunctionType):
            raise self.error(f"expected a function type, but found {found}", at)
        return found

    def _new_type(self) -> Type:
        token, at = self.token, self.position
        if token == "(":
            inputs = self.delimited("(", self.type)
            if self.token != "->":
                raise self.expected("'->' in a function type")
            return FunctionType(tuple(inputs), tuple(self.arrow_types()))
        if token.startswith("!") and len(token) > 1:
            return cast(Type, self.alias()) if self.at_alias else OpaqueType(self.dialect_text())
        if self.accept("tuple"):
            return types.TupleType(tuple(self.delimited("<", self.type)))
        if self.accept("complex"):
            self.expect("<")
            if not isinstance(part := self.type(), IntegerType | FloatType):
                raise self.error(f"the parts of a complex number cannot be {part}", at)
            self.expect(">")
            return types.ComplexType(part)
        if shaped := _SHAPED_TOKEN.fullmatch("".join(token.split())):
            self.advance()
            return self._shaped_type(shaped[1], shaped[2].split("x")[:-1], shaped[3], at)
        if not (integer := self._scalar_type(token, at)):
            raise self.expected("a type")
        self.advance()
        return integer

    def _scalar_type(self, word: str, at: int) -> Type | None:
        if not (found := _INTEGER_TYPE.fullmatch(word)):
            return self._one_token_types.get(word)
        if int(found[2]) > limits.INTEGER_WIDTH:
            raise self.error(f"{word} is wider than the limit of {limits.INTEGER_WIDTH} bits", at)
        return IntegerType(int(found[2]), cast(Literal["", "s", "u"], found[1]))

    def _shaped_type(self, keyword: str, sizes: list[str], word: str | None, at: int) -> Type:
        element = self._scalar_type(word, at) if word else self.type()
        nests = keyword == "memref" and isinstance(element, types.MemRefType | types.UnrankedMemRefType)
        if not element or element is _NONE or not (nests or isinstance(element, _ELEMENTS)):
            raise self.error(f"'{word or element}' cannot be the element type of a {keyword}", at)
        extras = []
        if not word:
            extras = self.separated(self.attribute) if self.accept(",") else []
            self.expect(">")
        made: Type | None = None
        if sizes == ["*"] and keyword == "tensor" and not extras:
            made = types.UnrankedTensorType(element)
        elif sizes == ["*"] and keyword == "memref" and len(extras) <= 1 and not any(map(_is_layout, extras)):
            made = types.UnrankedMemRefType(element, _memory_space(extras))
        elif "*" not in sizes:
            made = self._ranked_type(keyword, element, sizes, extras, at)
        if not made:
            raise self.error(f"this is not a valid {keyword} type", at)
        return made

    def _ranked_type(self, keyword: str, element: Type, sizes: list[str], extras: list[Any], at: int) -> Type | None:
        if len(sizes) > limits.RANK:
            raise self.error(f"a rank of {len(sizes)} is over the limit of {limits.RANK}", at)
        if any(len(size) > 18 and (len(size) > 19 or int(size.strip("[]")) >= 2**63) for size in sizes):
            raise self.error("a size does not fit in 64 bits", at)
        shape = tuple(None if size == "?" else int(size.strip("[]")) for size in sizes)
        scalable = tuple(axis for axis, size in enumerate(sizes) if size.startswith("["))
        if keyword == "vector":
            valid = all(shape) and not extras and not isinstance(element, types.VectorType | types.ComplexType)
            return types.VectorType(element, shape, scalable) if valid else None
        layout = extras.pop(0) if keyword == "memref" and extras and _is_layout(extras[0]) else None
        if scalable or len(extras) > 1:
            return None
        if keyword == "tensor":
            return types.TensorType(element, shape, *extras)
        if layout and len(shape) != (len(layout.strides) if hasattr(layout, "strides") else layout.value.dim_count):
            raise self.error(f"the layout {layout} does not fit a memref of rank {len(shape)}", at)
        if isinstance(layout, AffineMapAttr) and layout.value.is_identity and not layout.value.symbol_count:
            layout = None
        return None if any(map(_is_layout, extras)) else types.MemRefType(element, shape, layout, _memory_space(extras))

    @property
    def at_alias(self) -> bool:
        """Whether the `#name` or `!name` here is an alias, and not something of a dialect."""
        return "." not in self.token and not self._body_follows()

    def _body_follows(self) -> bool:
        return self.source.text.startswith("<", self.offsets[self.position] + len(self.token))

    def alias(self) -> Type | Attribute:
        if self.token not in self.aliases:
            raise self.error(f"undefined alias '{self.token}'")
        return self._expand(self.advance())

    def _expand(self, name: str) -> Type | Attribute:
        value, depth, tokens = self.aliases[name]
        self.descend(depth - 1)
        self.depth -= depth - 1
        self._aliased_tokens += tokens
        return value

    def define_alias(self) -> None:
        """`#name = attribute` or `!name = type`."""
        at, name = self.position, self.advance()
        if "." in name or name in self.aliases:
            raise self.error(f"'{name}' is already defined" if name in self.aliases else "an alias has no '.'", at)
        self.expect("=")
        self.deepest, self._aliased_tokens = 1, 0
        value = self.type() if name.startswith("!") else self.attribute()
        if self._aliased_tokens > limits.ALIAS_TOKENS:
            raise self.error(f"'{name}' expands to more than the limit of {limits.ALIAS_TOKENS} tokens", at)
        self.aliases[name] = Alias(value, self.deepest, self._aliased_tokens + self.position - at)

    def dialect_text(self) -> str:
        """A name and the `<...>` after it, if any. Aliases in it are written out, as their definitions are not kept."""
        if not self._body_follows():
            return self.advance()
        name = self.advance()
        return name + _ALIAS_USE.sub(
            lambda found: str(self._expand(found[0])) if found[0] in self.aliases else found[0], self.bracketed_text()
        )


def _is_layout(attribute: Attribute) -> bool:
    return isinstance(attribute, AffineMapAttr | StridedLayoutAttr)


def _memory_space(extras: list[Attribute]) -> Attribute | None:
    """Space 0 is the default one."""
    return extras[0] if extras and not (isinstance(extras[0], IntegerAttr) and extras[0].value == 0) else None
