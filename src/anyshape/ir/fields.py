"""Ops as short declarative classes. Their fields drive construction, verification, parsing and printing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Flag, auto
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar

from anyshape.errors import UNKNOWN, Location
from anyshape.ir.attributes import Attribute
from anyshape.ir.constraints import ANY_TYPE, I64_ARRAY, INDEX, AttrKind, Constraint
from anyshape.ir.graph import Block, Operation, Region, Value
from anyshape.ir.types import Type

Held = TypeVar("Held")
Mixed = int | Value
"""A size, offset or bound: a literal, or an index value."""

DYNAMIC = -(2**63)
"""In the static half of an `IndexList`, the mark of an entry that an operand gives."""
REQUIRED: Any = object()

REGISTRY: dict[str, type[Op]] = {}


class Trait(Flag):
    NONE = 0
    PURE = auto()
    """No effect of its own on memory or on the outcome: it may be removed if unused, and merged with its twin."""
    READS = auto()
    """Reads memory and has no other effect."""
    ALLOCATES = auto()
    """Makes a new buffer and has no other effect."""
    TERMINATOR = auto()
    ISOLATED = auto()
    """Its regions use no value from outside."""
    COMMUTATIVE = auto()
    ELEMENTWISE = auto()
    """A scalar op that applies to each element when it is given tensors."""
    CONSTANT = auto()
    CONTEXTUAL = auto()
    """Its result depends on the op around it, so it is not the twin of one elsewhere."""
    NO_TERMINATOR = auto()
    """Its blocks need not end with a terminator."""
    SYMBOL_TABLE = auto()
    """Its body defines symbols, and may use a value ahead of its definition."""


class Field:
    name: str
    position: int

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, op: Op, value: Any) -> None:
        raise AttributeError(f"the field '{self.name}' of {op.name} cannot be assigned")


class ValueField(Field):
    variadic: ClassVar[bool] = False
    optional: ClassVar[bool] = False

    def __init__(self, constraint: Constraint = ANY_TYPE) -> None:
        self.constraint = constraint

    def values(self, op: Op) -> tuple[Value, ...]:
        raise NotImplementedError

    def span(self, count: int, siblings: tuple[ValueField, ...], segments: tuple[int, ...] = ()) -> slice:
        """Which of an op's `count` operands or results are this field's."""
        if segments:
            start = sum(segments[: self.position])
            return slice(start, start + segments[self.position])
        spare = count - len(siblings)
        start = self.position + (spare if any(field.variadic for field in siblings[: self.position]) else 0)
        return slice(start, start + 1 + (spare if self.variadic else 0))


class OperandField(ValueField):
    fixed: bool
    """Whether only single operands come before it, so that `position` is its index."""

    def values(self, op: Op) -> tuple[Value, ...]:
        return op.operands[self.span(len(op.operands), op.operand_fields, op.segments)]


class Operand(OperandField):
    def __get__(self, op: Op, owner: type) -> Value:
        return op.operands[self.position] if self.fixed else self.values(op)[0]


class Operands(OperandField):
    variadic = True

    def __get__(self, op: Op, owner: type) -> tuple[Value, ...]:
        return self.values(op)


class OptionalOperand(OperandField):
    variadic = optional = True

    def __get__(self, op: Op, owner: type) -> Value | None:
        return next(iter(self.values(op)), None)


class IndexList(OperandField):
    """`[%i, 4, %j]`: index operands, and the attribute `static` that holds the literals among them."""

    variadic = True

    def __init__(self, static: str) -> None:
        super().__init__(INDEX)
        self.static = static

    def __get__(self, op: Op, owner: type) -> tuple[Mixed, ...]:
        values = iter(self.values(op))
        literals = I64_ARRAY.unwrap(op.attributes[self.static])
        return tuple([next(values) if literal == DYNAMIC else literal for literal in literals])

    @staticmethod
    def split(entries: Iterable[Mixed]) -> tuple[Attribute, list[Value]]:
        entries = list(entries)
        literals = tuple(DYNAMIC if isinstance(entry, Value) else entry for entry in entries)
        return I64_ARRAY.wrap(literals), [entry for entry in entries if isinstance(entry, Value)]


class ResultField(ValueField):
    def values(self, op: Op) -> tuple[Value, ...]:
        return op.results[self.span(len(op.results), op.result_fields)]


class Result(ResultField):
    def __get__(self, op: Op, owner: type) -> Value:
        return op.results[self.position]


class Results(ResultField):
    variadic = True

    def __get__(self, op: Op, owner: type) -> tuple[Value, ...]:
        return self.values(op)


class Attr(Field, Generic[Held]):
    """An inherent attribute, read as its Python value. `key` is MLIR's name for it, where that differs."""

    def __init__(self, kind: AttrKind[Held], default: Held = REQUIRED, key: str = "") -> None:
        self.kind = kind
        self.default = default
        self.key = key

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.key = self.key or name

    def __get__(self, op: Op, owner: type) -> Held:
        attribute = op.attributes.get(self.key)
        return self.default if attribute is None else self.kind.unwrap(attribute)

    def __set__(self, op: Op, value: Held) -> None:
        if value is None or value == self.default:
            op.attributes.pop(self.key, None)
        else:
            op.attributes[self.key] = self.kind.wrap(value)


class OptionalAttr(Attr[Held | None]):
    def __init__(self, kind: AttrKind[Held], key: str = "") -> None:
        super().__init__(kind, None, key)  # type: ignore[arg-type]


class RegionField(Field):
    """A region of any number of blocks."""

    def __get__(self, op: Op, owner: type) -> Region:
        return op.regions[self.position]


class Body(Field):
    """A region of exactly one block, read as that block."""

    def __get__(self, op: Op, owner: type) -> Block:
        return op.regions[self.position].blocks[0]


class Regions(Field):
    """All the remaining regions."""

    def __get__(self, op: Op, owner: type) -> tuple[Region, ...]:
        return op.regions[self.position :]


class Successor(Field):
    def __get__(self, op: Op, owner: type) -> Block:
        return op.successors[self.position]


class Successors(Field):
    """All the remaining successors."""

    def __get__(self, op: Op, owner: type) -> tuple[Block, ...]:
        return op.successors[self.position :]


class Op(Operation):
    """The base of every registered op. Fields are declared in MLIR's order, and subclasses inherit them."""

    traits: ClassVar[Trait] = Trait.NONE
    format: ClassVar[str | None] = None
    """The custom syntax, in the language of MLIR's `assemblyFormat`."""
    result_name: ClassVar[str] = ""
    implicit_terminator: ClassVar[type[Op] | None] = None
    """The op that ends each block. The custom syntax omits it where it has no operands."""
    parents: ClassVar[tuple[str, ...]] = ()
    """The names of the ops that it may be directly in, if not any."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix the ops directly in it may omit."""
    fields: ClassVar[dict[str, Field]] = {}
    operand_fields: ClassVar[tuple[OperandField, ...]] = ()
    result_fields: ClassVar[tuple[ResultField, ...]] = ()
    region_fields: ClassVar[tuple[RegionField | Body | Regions, ...]] = ()
    successor_fields: ClassVar[tuple[Successor | Successors, ...]] = ()
    attr_fields: ClassVar[tuple[Attr[Any], ...]] = ()
    static_lists: ClassVar[tuple[str, ...]] = ()
    """The attributes that belong to its `IndexList` fields."""
    is_segmented: ClassVar[bool] = False
    _own_fields: ClassVar[dict[str, Field]]
    _effects: ClassVar[Trait] = Trait.NONE

    def __init_subclass__(cls, name: str = "", traits: Trait = Trait.NONE) -> None:
        for base in cls.__bases__:
            traits |= getattr(base, "traits", Trait.NONE)
        cls.traits = traits
        cls._effects = cls.traits & (Trait.PURE | Trait.READS | Trait.ALLOCATES)
        cls._own_fields = {key: field for key, field in vars(cls).items() if isinstance(field, Field)}
        if cls._own_fields or len(cls.__bases__) > 1:
            cls._arrange_fields()
        if name:
            cls.name = name
            REGISTRY[name] = cls

    @classmethod
    def _arrange_fields(cls) -> None:
        cls.fields = {}
        for base in reversed(cls.__mro__):
            cls.fields |= vars(base).get("_own_fields", {})
        cls.operand_fields = cls._number(OperandField)
        cls.result_fields = cls._number(ResultField)
        cls.region_fields = cls._number(RegionField, Body, Regions)
        cls.successor_fields = cls._number(Successor, Successors)
        cls.attr_fields = cls._number(Attr)
        cls.static_lists = tuple(field.static for field in cls.operand_fields if isinstance(field, IndexList))
        cls.is_segmented = sum(field.variadic for field in cls.operand_fields) > 1
        for field in cls.operand_fields:
            field.fixed = not any(earlier.variadic for earlier in cls.operand_fields[: field.position])

    @classmethod
    def _number(cls, *kinds: type[Field]) -> tuple[Any, ...]:
        found = tuple(field for field in cls.fields.values() if isinstance(field, kinds))
        for position, field in enumerate(found):
            field.position = position
        return found

    @classmethod
    def create(cls, location: Location = UNKNOWN, /, **given: Any) -> Self:
        """A detached op from its fields. A result field takes types, and may be left out where they are implied."""
        op, typed = cls.assemble(location, {}, given)
        for attr in cls.attr_fields:
            assert attr.default is not REQUIRED or attr.key in op.attributes, f"{cls.name} needs {attr.name}"
        op.finish(typed)
        return op

    @classmethod
    def assemble(cls, location: Location, attributes: dict[str, Attribute], given: dict[str, Any]) -> tuple[Self, bool]:
        """An op of just what is given, and whether that includes its result types."""
        assert given.keys() <= cls.fields.keys(), f"{cls.name} has no field {given.keys() - cls.fields.keys()}"
        operands: list[Value] = []
        segments = []
        for field in cls.operand_fields:
            held = given.get(field.name, ()) if field.variadic else given[field.name]
            if isinstance(field, IndexList):
                attributes[field.static], held = field.split(held)
            start = len(operands)
            operands.extend((held,) if isinstance(held, Value) else held or ())
            segments.append(len(operands) - start)
        for attr in cls.attr_fields:
            value = given.get(attr.name, attr.default)
            if value is not None and value != attr.default:
                attributes[attr.key] = attr.kind.wrap(value)
        regions: list[Region] = []
        for part in cls.region_fields:
            held = given.get(part.name, ()) if isinstance(part, Regions) else [given.get(part.name) or Region()]
            regions.extend(Region(region) if isinstance(region, Block) else region for region in held)
        successors: list[Block] = []
        for target in cls.successor_fields:
            successors.extend(given.get(target.name, ()) if isinstance(target, Successors) else [given[target.name]])
        stated = [given[field.name] for field in cls.result_fields if field.name in given]
        types = [type for held in stated for type in ((held,) if isinstance(held, Type) else held)]
        lengths = tuple(segments) if cls.is_segmented else ()
        return cls(operands, types, attributes, regions, location, lengths, successors), bool(stated)

    def finish(self, typed: bool) -> None:
        if not typed:
            self.results = tuple([Value(type, index, self) for index, type in enumerate(self.implied_types())])
        self.complete()

    @classmethod
    def implied_segments(cls, operand_count: int) -> tuple[int, ...]:
        """The lengths of the operand fields, for ops whose generic form does not state them."""
        return ()

    def implied_types(self) -> Iterable[Type]:
        """The result types, for ops whose other fields decide them."""
        only = [field.constraint.only for field in self.result_fields if not field.variadic]
        assert None not in only, f"{self.name} needs its result types"
        return [type for type in only if type]

    def complete(self) -> None:
        """Add whatever the custom syntax and `create` leave implicit, such as a named op's body."""

    def rebuilt(self, **changes: Any) -> Self:
        """A detached op like this one but for `changes`. It takes over the regions that are not changed."""
        fields: dict[str, Any] = {field.name: getattr(self, field.name) for field in self.operand_fields}
        fields |= {attr.name: getattr(self, attr.name) for attr in self.attr_fields}
        fields |= {field.name: [value.type for value in field.values(self)] for field in self.result_fields}
        fields |= {field.name: getattr(self, field.name) for field in self.successor_fields}
        for field in self.region_fields:
            if field.name not in changes and isinstance(field, Regions):
                fields[field.name] = [region.take() for region in self.regions[field.position :]]
            elif field.name not in changes:
                fields[field.name] = self.regions[field.position].take()
        op = self.create(self.location, **(fields | changes))
        inherent = {attr.key for attr in self.attr_fields}
        op.attributes = {key: value for key, value in self.attributes.items() if key not in inherent} | op.attributes
        return op

    def effects(self) -> Trait:
        """See `own_effects`. Ops whose effects depend on their operands' types override this."""
        return self._effects

    def verify(self) -> None:
        """Raise `self.error(...)` for whatever the fields alone do not rule out."""

    def verify_regions(self) -> None:
        """Like `verify`, for what can be checked only once the ops within are known to be valid."""

    def result_names(self) -> Sequence[str]:
        """What the printer calls the results, where not by number."""
        return (self.result_name,) if self.result_name else ()

    def argument_names(self, block: Block) -> Sequence[str]:
        """What the printer calls the arguments of one of this op's blocks, where not by number."""
        return ()


class Unregistered(Operation):
    """An op of a dialect that we do not know, which may do anything. Each name has a subclass."""

    PROPERTIES = ""
    """The key of the attribute that holds its `<{...}>`. No attribute can be written with this name."""


@cache
def unregistered(name: str) -> type[Unregistered]:
    return type("Unregistered", (Unregistered,), {"name": name})


def has_trait(op: Operation, trait: Trait) -> bool:
    return isinstance(op, Op) and trait in op.traits
