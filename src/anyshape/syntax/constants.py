"""Reads numbers, tensor constants and the resources that hold their data."""

from binascii import unhexlify
from dataclasses import dataclass
from typing import Any

from anyshape.errors import CompileError, Location
from anyshape.ir import types
from anyshape.ir.attributes import Attribute, DenseArrayAttr, FloatAttr, IntegerAttr, OpaqueAttr
from anyshape.ir.elements import Bytes, DenseElements, element_bytes
from anyshape.ir.numbers import float_from_bits, round_float, wrap_integer
from anyshape.ir.types import ComplexType, FloatType, IndexType, IntegerType, RankedType, Type
from anyshape.syntax import limits
from anyshape.syntax.lexer import is_number, is_string
from anyshape.syntax.source import BLOB_MARK, Source
from anyshape.syntax.types import TypeParser

_NUMERIC = (IntegerType, IndexType, FloatType, ComplexType)


@dataclass
class _Resource:
    """The data of a `dense_resource`, which comes at the end of the file."""

    name: str
    first_use: Location
    data: Bytes | None = None

    def load(self) -> Bytes:
        if self.data is None:
            raise CompileError(
                f"the data of resource '{self.name}' is not in the file; "
                "write the file again without eliding large constants or resources",
                self.first_use,
            )
        return self.data


class ConstantParser(TypeParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._resources: dict[str, _Resource] = {}
        self._resource_uses: list[tuple[_Resource, RankedType, int]] = []

    def number(self, type: Type) -> int | float:
        """A literal, as a value of `type`."""
        at = self.position
        if self.token in ("true", "false"):
            if not (isinstance(type, IntegerType) and type.width == 1):
                raise self.error(f"'{self.token}' is not a value of {type}")
            return wrap_integer(self.advance() == "true", type)
        negative = self.accept("-")
        if isinstance(type, FloatType):
            return self._float(type, negative)
        if not isinstance(type, IntegerType | IndexType) or "." in self.token:
            raise self.error(f"this literal is not a value of {type}", at)
        value = -self.natural() if negative else self.natural()
        signedness = type.signedness if isinstance(type, IntegerType) else "s"
        span = 1 << type.width
        if not (0 if signedness == "u" else -span // 2) <= value < (span // 2 if signedness == "s" else span):
            raise self.error(f"integer constant is out of range for {type}", at)
        return wrap_integer(value, type)

    def _float(self, type: FloatType, negative: bool) -> float:
        token, at = self.token, self.position
        if not is_number(token):
            raise self.expected("a floating-point number")
        if "." in token:
            return round_float(-float(self.advance()) if negative else float(self.advance()), type)
        if not token.startswith("0x"):
            raise self.error(f"an integer is not a value of {type}; add a trailing dot to make it a float")
        if (bits := self.natural()) >> type.width or negative:
            raise self.error(f"these are not the bits of an {type}", at)
        return float_from_bits(bits, type)

    def number_attribute(self, type: Type | None) -> Attribute:
        """A literal and then its type, unless that is given."""
        start = self.position
        self.accept("-")
        if not is_number(self.token):
            raise self.expected("a number")
        implied = types.f64 if "." in self.advance() else types.i64
        type = type or (self.type() if self.accept(":") else implied)
        end = self.position
        self.seek(start)
        value = self.number(type)
        self.seek(end)
        return FloatAttr(value, type) if isinstance(type, FloatType) else IntegerAttr(int(value), type)

    def dense_array(self) -> Attribute:
        self.expect("array", "<")
        at, element = self.position, self.type()
        if not isinstance(element, IntegerType | FloatType) or (element.width % 8 and element is not types.i1):
            raise self.error(f"an array cannot hold {element}", at)
        self._check_width(element, at)
        values = self.separated(lambda: self.number(element)) if self.accept(":") else []
        self.expect(">")
        return DenseArrayAttr(element, tuple(values))

    def dense(self, type: Type | None) -> Attribute:
        """The type comes last, so the literal is skipped at first and read once that is known."""
        at = self.position
        self.expect("dense", "<")
        start = self.position
        try:
            self.seek(close := self.tokens.index(">", start))
        except ValueError:
            raise self.error("this constant is not closed with '>'", at) from None
        self.advance()
        type = self._constant_type(type)
        if not isinstance(type.element, _NUMERIC):
            return OpaqueAttr(self.source.between(self.offsets[at], self.offsets[close] + 1), type)
        end = self.position
        self.seek(start)
        raw = self._hex_elements(type) if is_string(self.token) else None
        constant = self._literal_elements(type) if raw is None else DenseElements.from_bytes(type, raw)
        self.expect(">")
        self.seek(end)
        return constant

    def _constant_type(self, type: Type | None) -> RankedType:
        if type is None:
            self.expect(":")
            type = self.type()
        if not isinstance(type, RankedType) or type.count is None:
            raise self.error(f"a constant needs a shaped type of static shape, not {type}", self.position - 1)
        self._check_width(type.element, self.position - 1)
        if type.count > limits.CONSTANT_ELEMENTS:
            limit = limits.CONSTANT_ELEMENTS
            raise self.error(f"{type} has more than the limit of {limit} elements for a constant", self.position - 1)
        return type

    def _check_width(self, element: Type, at: int) -> None:
        part = element.part if isinstance(element, ComplexType) else element
        if isinstance(part, IntegerType) and part.width > limits.CONSTANT_WIDTH:
            raise self.error(f"{part} is wider than the limit of {limits.CONSTANT_WIDTH} bits for an element", at)

    def _literal_elements(self, type: RankedType) -> DenseElements:
        at, element = self.position, type.element
        values: list[Any] = []

        def scalar() -> None:
            if not isinstance(element, ComplexType):
                values.append(self.number(element))
            elif len(pair := self.delimited("(", lambda: self.number(element.part))) == 2:
                values.append(pair)
            else:
                raise self.error("a complex number has two parts", at)

        def rows(axis: int) -> None:
            if (self.token == "[") != (axis < type.rank):
                raise self.error(f"the elements do not have the rank of {type}")
            if axis == type.rank:
                scalar()
            elif len(self.delimited("[", lambda: rows(axis + 1))) != type.shape[axis]:
                raise self.error(f"the elements do not have the shape of {type}", at)

        if self.token == "[":
            rows(0)
        elif self.token != ">" or type.count:
            scalar()
        return DenseElements.from_values(type, values)

    def _hex_elements(self, type: RankedType) -> Bytes:
        at, count, size = self.position, type.count or 0, element_bytes(type.element)
        data = self._hex()
        if type.element is types.i1:
            if data in (b"\x00", b"\xff") or len(data) == count != 1:
                return data.translate(bytes(map(bool, range(256))))
            if len(data) == -(-count // 8):  # Packed, with the first element in the lowest bit.
                bits = f"{int.from_bytes(data, 'little'):0{count}b}"[::-1][:count]
                return bits.encode().translate(bytes.maketrans(b"01", b"\0\1"))
        elif len(data) in (size, size * count):
            return data
        raise self.error(f"{len(data)} bytes of hex data do not fit {type}", at)

    def _hex(self, header: int = 0) -> bytes:
        """The bytes of a hex string, after the first `header`."""
        at = self.position
        digits, mark, blob = self.string().partition(BLOB_MARK)
        try:
            if digits.startswith("0x") and len(digits) >= 2 + 2 * header:
                return self.source.blobs[int(blob)] if mark else unhexlify(digits[2:])[header:]
        except (ValueError, IndexError):
            pass
        raise self.error("expected a string of '0x' and pairs of hex digits", at)

    def dense_resource(self, type: Type | None) -> Attribute:
        at = self.position
        self.expect("dense_resource", "<")
        name = self.name()
        self.expect(">")
        type = self._constant_type(type)
        if not name or not isinstance(type.element, _NUMERIC):
            raise self.error("a resource needs a name, and elements that are numbers", at)
        resource = self._resources.setdefault(name, _Resource(name, self.locate(self.offsets[at])))
        self._resource_uses.append((resource, type, at))
        return DenseElements(type, resource.load, resource=name)

    def file_metadata(self) -> None:
        """`{-# dialect_resources: { builtin: { name: "0x..." } } #-}`. Other tools' entries are skipped."""

        def entry(path: tuple[str, ...]) -> None:
            at, path = self.position, (*path, self.name())
            self.expect(":")
            if len(path) < 3:
                self.delimited("{", lambda: entry(path))
            elif path[:2] == ("dialect_resources", "builtin"):
                resource = self._resources.setdefault(path[2], _Resource(path[2], self.locate(self.offsets[at])))
                resource.data = self._hex(header=4)
            else:
                self.advance()

        self.expect("{-#")
        if self.token != "#-}":
            self.separated(lambda: entry(()))
        self.expect("#-}")

    def check_resources(self) -> None:
        for resource, type, at in self._resource_uses:
            needed = (type.count or 0) * element_bytes(type.element)
            if resource.data is not None and len(resource.data) != needed:
                held = len(resource.data)
                raise self.error(f"resource '{resource.name}' holds {held} bytes, but {type} needs {needed}", at)
