"""The structured op that spells out its maps, iterator types and body."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from anyshape.dialects.linalg.operands import parse_ins_outs, print_ins_outs, scalar_type
from anyshape.dialects.linalg.structured import AFFINE_MAPS, PARALLEL, REDUCTION, CachedAttr, Structured, Yield
from anyshape.ir import Block, Builder, Value
from anyshape.ir.attributes import ArrayAttr, DictionaryAttr, StringAttr
from anyshape.ir.constraints import STRING, AttrKind, array_kind
from anyshape.ir.fields import OptionalAttr
from anyshape.symbolic.affine import AffineMap
from anyshape.syntax import Parser, Printer, dialect_enum_kind

_ITERATOR_TYPES: AttrKind[Any] = array_kind(dialect_enum_kind("linalg.iterator_type", [PARALLEL, REDUCTION]))
_ITERATOR_NAMES = array_kind(STRING)


class Generic(Structured, name="linalg.generic"):
    indexing_maps = CachedAttr(AFFINE_MAPS)
    iterator_types = CachedAttr(_ITERATOR_TYPES)
    doc = OptionalAttr(STRING)
    library_call = OptionalAttr(STRING)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.position
        traits = parser.attribute()
        if not isinstance(traits, DictionaryAttr) or not isinstance(names := traits.get("iterator_types"), ArrayAttr):
            raise parser.error("expected a dictionary that holds an array 'iterator_types'", start)
        if not set(names.items) <= {StringAttr(PARALLEL), StringAttr(REDUCTION)}:
            raise parser.error('expected each iterator type to be "parallel" or "reduction"')
        attributes, inputs, outputs = parse_ins_outs(parser)
        attributes |= traits.entries
        attributes["iterator_types"] = _ITERATOR_TYPES.wrap(_ITERATOR_NAMES.unwrap(names))
        if parser.accept("attrs"):
            parser.expect("=")
            attributes |= parser.attr_dict()
        body = parser.region()
        return parser.build(
            cls, attributes, inputs=inputs, outputs=outputs, body=body, result_tensors=parser.arrow_types()
        )

    def print(self, printer: Printer) -> str:
        traits = {attr.key: self.attributes[attr.key] for attr in self.attr_fields if attr.key in self.attributes}
        traits["iterator_types"] = _ITERATOR_NAMES.wrap(self.iterator_types)
        head = printer.dictionary(traits) + print_ins_outs(printer, self.inputs, self.inits)
        others = printer.attr_dict(self, elide=traits)
        body = printer.region(self.body) + printer.arrow_types([result.type for result in self.results])
        return f" {head}{others and ' attrs =' + others} {body}"


def generic(
    builder: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    maps: Iterable[AffineMap],
    iterator_types: Iterable[str],
    body: Callable[[Builder, Sequence[Value]], Sequence[Value]],
) -> Generic:
    """Create a generic. `body` gets an element of each input and init, and returns one for each init."""
    block = Block(scalar_type(operand) for operand in (*inputs, *inits))
    inner = Builder(block, None, builder.location)
    inner.create(Yield, values=body(inner, block.arguments))
    return builder.create(
        Generic, inputs=inputs, outputs=inits, indexing_maps=maps, iterator_types=iterator_types, body=block
    )
