"""IREE's tied results: `-> %x` or `-> %x as T` says that a result may reuse the storage of that argument.

A tie says nothing of the result's value, so it is only read, kept and printed.
"""

from collections.abc import Sequence

from anyshape.ir import Op
from anyshape.ir.attributes import Attribute
from anyshape.ir.constraints import array_kind, integer_kind
from anyshape.ir.types import Type, index
from anyshape.syntax import Parser, Printer, Use

TIED_OPERANDS = "tied_operands"
TIES = array_kind(integer_kind("an index attribute", index))
"""For each result, the position of its argument."""
_UNTIED = -1

Attributes = dict[str, Attribute]


def parse_results(
    parser: Parser, arguments: Sequence[tuple[Use, Type]]
) -> tuple[list[tuple[Type, Attributes]], Attributes]:
    """The results after an arrow, if there is one, and the attribute that ties any of them to `arguments`."""
    names = [parser.tokens[use] for use, _ in arguments]
    ties: list[int] = []

    def result_type() -> Type:
        ties.append(names.index(parser.token) if parser.token in names else _UNTIED)
        if ties[-1] == _UNTIED:
            return parser.type()
        parser.advance()
        return parser.type() if parser.accept("as") else arguments[ties[-1]][1]

    if not parser.accept("->"):
        return [], {}
    if parser.token == "(":
        results = parser.delimited("(", lambda: (result_type(), parser.attr_dict()))
    else:
        results = [(result_type(), {})]
    return results, {TIED_OPERANDS: TIES.wrap(tuple(ties))} if set(ties) - {_UNTIED} else {}


def result_texts(printer: Printer, op: Op, results: Sequence[Type], arguments: Sequence[tuple[str, Type]]) -> list[str]:
    """The text of each result of `op`, which may be tied to one of these named arguments."""
    texts = list(map(printer.type, results))
    ties = TIES.unwrap(op.attributes[TIED_OPERANDS]) if arguments and TIED_OPERANDS in op.attributes else ()
    for position, (tie, type) in enumerate(zip(ties, results)):
        if tie != _UNTIED:
            name, argument_type = arguments[tie]
            texts[position] = name if type is argument_type else f"{name} as {texts[position]}"
    return texts


def verify_ties(op: Op, ties: Sequence[int] | None, argument_count: int) -> None:
    for tie in ties or ():
        if not _UNTIED <= tie < argument_count:
            raise op.error(f"ties a result to argument {tie}, but has {argument_count} arguments")
