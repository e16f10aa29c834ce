"""The nodes of a formula. Equal nodes are one object, so a formula is a graph without repeats."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal as Spelling

from anyshape.dialects import affine, arith, math
from anyshape.errors import UNKNOWN, Location
from anyshape.formulas.indices import Loop, is_within, loops_in
from anyshape.ir import Op, Value, types
from anyshape.ir.attributes import Attribute, FloatAttr, IntegerAttr, UnitAttr
from anyshape.ir.types import Type
from anyshape.symbolic.interning import Interned
from anyshape.symbolic.lazy import lazy
from anyshape.symbolic.sizes import AnyAtom, Size, substitute, terms_of


class Buffer(Interned):
    """A tensor as a kernel sees it: by number rather than by value, so that equal kernels have equal formulas."""

    number: int
    element: Type
    role: Spelling["input", "constant", "result", "scratch"]
    strides: tuple[Size, ...] = ()


Source = Value | Buffer


class Node(Interned):
    type: Type

    @lazy
    def children(self) -> tuple[Node, ...]:
        """What must be known first, in the order in which it is computed."""
        return ()

    @property
    def sizes(self) -> tuple[Size, ...]:
        """The index expressions in this node itself."""
        return ()

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return self


class Literal(Node):
    attribute: IntegerAttr | FloatAttr


class Outer(Node):
    """A scalar that is computed before the loops. A kernel knows it by number."""

    source: Value | int


class Index(Node):
    size: Size

    @property
    def sizes(self) -> tuple[Size, ...]:
        return (self.size,)

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return Index(types.index, *sizes)


class Accumulator(Node):
    """What a reduction has gathered so far for one of its results."""

    position: int


class Load(Node):
    """An element of a tensor. An index is a node if it depends on data, or is in range only by a `Check`."""

    source: Source
    indices: tuple[Size | Node, ...]

    @property
    def tensor(self) -> Value:
        """The source, as it is until its dispatch becomes a kernel."""
        assert isinstance(self.source, Value)
        return self.source

    @lazy
    def children(self) -> tuple[Node, ...]:
        return tuple(index for index in self.indices if isinstance(index, Node))

    @lazy
    def sizes(self) -> tuple[Size, ...]:
        return tuple(index for index in self.indices if not isinstance(index, Node))

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        nodes, plain = iter(children), iter(sizes)
        return Load(
            self.type, self.source, tuple([next(nodes if isinstance(i, Node) else plain) for i in self.indices])
        )


class Apply(Node):
    """A scalar op of the arith, math or affine dialect."""

    kind: type[Op]
    attributes: tuple[tuple[str, Attribute], ...]
    operands: tuple[Node, ...]
    location: Location
    """Known only for an op that can fail, so that all others are shared."""

    @lazy
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return apply(self.type, self.kind, self.attributes, tuple(children), self.location)

    def as_op(self, operands: Sequence[Value], location: Location) -> Op:
        return self.kind(
            operands, [self.type], dict(self.attributes), (), location if self.location == UNKNOWN else self.location
        )


class Choose(Node):
    """Unlike a select, this computes only the side that it picks, so the other may read out of bounds."""

    condition: Node
    then: Node
    otherwise: Node

    @lazy
    def children(self) -> tuple[Node, ...]:
        return self.condition, self.then, self.otherwise

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return choose(*children)


class Check(Node):
    """Stops the program unless `condition` holds."""

    condition: Node
    message: str
    location: Location

    @lazy
    def children(self) -> tuple[Node, ...]:
        return (self.condition,)

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return Check(self.type, children[0], self.message, self.location)


class After(Node):
    """`value`, computed only once `check` has passed."""

    check: Node
    value: Node

    @lazy
    def children(self) -> tuple[Node, ...]:
        return self.check, self.value

    def rebuilt(self, children: Sequence[Node], sizes: Sequence[Size]) -> Node:
        return after(*children)


def literal(number: float, type: Type) -> Node:
    if type is types.index:
        return Index(type, int(number))
    attribute = arith.literal(number, type)
    assert isinstance(attribute, IntegerAttr | FloatAttr)
    return Literal(type, attribute)


TRUE, FALSE = literal(1, types.i1), literal(0, types.i1)
_BELOW = tuple({"predicate": arith.CmpI.fields["predicate"].kind.wrap("ult")}.items())  # type: ignore[attr-defined]
_INDEX_ARITHMETIC: dict[type[Op], Callable[[Size, Size], Size]] = {
    arith.AddI: lambda a, b: a + b,
    arith.SubI: lambda a, b: a - b,
    arith.MulI: lambda a, b: a * b,
}
FALLIBLE = {
    *(arith.DivSI, arith.DivUI, arith.CeilDivSI, arith.CeilDivUI, arith.FloorDivSI, arith.RemSI, arith.RemUI),
    *(affine.Apply, affine.Min, affine.Max, math.IPowI),
}
_HEAVIEST_INDEX = 64
"""Beyond this, multiplying an index out could take exponential time."""
_LARGEST_SCALE = 1 << 32
"""Sizes do not wrap around, so arithmetic with a larger coefficient, such as a hash, is left as ops."""
MAY_FAIL = ("anyshape.may_fail", UnitAttr())
"""Marks an affine division that a program asked for, as against one by a loop's extent, which is never bad."""


def is_modest(size: Size) -> bool:
    return all(abs(scale) <= _LARGEST_SCALE for scale in terms_of(size).values())


def apply(
    type: Type,
    kind: type[Op],
    attributes: tuple[tuple[str, Attribute], ...],
    operands: tuple[Node, ...],
    location: Location = UNKNOWN,
) -> Node:
    """The node for an op. Arithmetic on indices stays symbolic, and conditions that the loops decide are folded."""
    if len(operands) == 2 and isinstance(operands[0], Index) and isinstance(operands[1], Index):
        a, b = operands[0].size, operands[1].size
        is_light = getattr(a, "weight", 1) * getattr(b, "weight", 1) <= _HEAVIEST_INDEX
        if kind in _INDEX_ARITHMETIC and is_light and is_modest(size := _INDEX_ARITHMETIC[kind](a, b)):
            return Index(type, size)
        if kind is arith.CmpI and attributes == _BELOW and (decided := is_within(a, b)) is not None:
            return TRUE if decided else FALSE
    if kind is arith.Select and operands[0] in (TRUE, FALSE):
        return operands[1 if operands[0] is TRUE else 2]
    if kind is arith.AndI and (TRUE in operands or FALSE in operands):
        return FALSE if FALSE in operands else operands[operands[0] is TRUE]
    return Apply(type, kind, attributes, operands, location if kind in FALLIBLE else UNKNOWN)


def compute(kind: type[Op], *operands: Node, type: Type | None = None) -> Node:
    """An op without attributes, whose result by default has the type of its last operand."""
    return apply(type or operands[-1].type, kind, (), operands)


def as_node(index: Size | Node) -> Node:
    return index if isinstance(index, Node) else Index(types.index, index)


def within(index: Size | Node, extent: Size) -> Node:
    """`0 <= index < extent`."""
    return apply(types.i1, arith.CmpI, _BELOW, (as_node(index), as_node(extent)))


def is_index_test(node: Node) -> bool:
    """Whether `node` is a `within` that depends on no data."""
    is_within = isinstance(node, Apply) and node.kind is arith.CmpI and node.attributes == _BELOW
    return is_within and all(isinstance(operand, Index) for operand in node.children)


def choose(condition: Node, then: Node, otherwise: Node) -> Node:
    if condition in (TRUE, FALSE) or then is otherwise:
        return otherwise if condition is FALSE else then
    return Choose(then.type, condition, then, otherwise)


def after(check: Node, value: Node) -> Node:
    return (
        value
        if check is TRUE or (isinstance(check, Check) and check.condition is TRUE)
        else After(value.type, check, value)
    )


def postorder(roots: Iterable[Node], children: Callable[[Node], Sequence[Node]] | None = None) -> list[Node]:
    """Every node once, each after its children."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                if below := node.children if children is None else children(node):
                    stack.append((node, iter(below)))
                    break
                order.append(node)
        else:
            if (finished := stack.pop()[0]) is not None:
                order.append(finished)
    return order


def always_computed(node: Node) -> Sequence[Node]:
    """The children of `node`, but for the sides of a choice."""
    return (node.condition,) if isinstance(node, Choose) else node.children


def loads_in(roots: Iterable[Node]) -> list[Load]:
    return [node for node in postorder(roots) if isinstance(node, Load)]


def loops_of(*roots: Node) -> set[Loop]:
    return {loop for node in postorder(roots) for size in node.sizes for loop in loops_in(size)}


def transform(roots: Sequence[Node], change: Callable[[Node], Node]) -> tuple[Node, ...]:
    """Apply `change` to every node, bottom up. It sees each node with its children already changed."""
    done: dict[Node, Node] = {}
    for node in postorder(roots):
        children = [done[child] for child in node.children]
        is_same = all(new is old for new, old in zip(children, node.children))
        rebuilt = node if is_same else node.rebuilt(children, node.sizes)
        # What a node folds to is made of changed parts, which must not be changed twice.
        done[node] = change(rebuilt) if is_same or list(rebuilt.children) == children else rebuilt
    return tuple([done[root] for root in roots])


def with_sizes(roots: Sequence[Node], change: Callable[[Size], Size]) -> tuple[Node, ...]:
    """Apply `change` to every index expression."""
    return transform(
        roots, lambda node: node.rebuilt(node.children, [*map(change, node.sizes)]) if node.sizes else node
    )


def at(roots: Sequence[Node], values: Mapping[AnyAtom, Size]) -> tuple[Node, ...]:
    """The formulas with these values for their loops or other symbols."""
    return with_sizes(roots, lambda size: substitute(size, values))
