"""Computes formulas at one point of a loop nest, or at a vector of neighbouring points."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.artifact import Fault, literal
from anyshape.codegen.faults import Faults, Scalar, bad_division, compute
from anyshape.codegen.llvm import I1, I64, Function, Value
from anyshape.codegen.sizes import Sizes
from anyshape.errors import UNKNOWN
from anyshape.formulas.indices import Loop, coefficient, loops_in
from anyshape.formulas.nodes import (
    Accumulator,
    After,
    Apply,
    Check,
    Choose,
    Index,
    Literal,
    Load,
    Node,
    Source,
    always_computed,
    postorder,
)
from anyshape.ir import Value as Placeholder
from anyshape.schedule.nests import LONGEST_SHORT_STEP, LONGEST_WEAVE
from anyshape.schedule.steps import CACHE_LINE
from anyshape.symbolic.sizes import Size, Symbol

_BYTES_AHEAD = 512


def varying_with(loops: Iterable[Loop | None], roots: Sequence[Node]) -> set[Node]:
    """The nodes whose value may change as `loops` run."""
    moving, varying = set(loops), set[Node]()
    for node in postorder(roots):
        is_moved = any(not moving.isdisjoint(loops_in(size)) for size in node.sizes)
        if is_moved or isinstance(node, Accumulator) or not varying.isdisjoint(node.children):
            varying.add(node)
    return varying


def _masked_load(address: Value, type: llvm.Type, mask: Value) -> Value:
    """Masked loads were measured not to set the hardware's prefetcher going."""
    for line in range(0, type.bytes, CACHE_LINE):
        llvm.prefetch(address + (_BYTES_AHEAD + line))
    return llvm.masked_load(address, type, mask)


@dataclass
class Point:
    """With a `lane` loop it stands for `width` points, of which the first `count` that `mask` picks are real.

    At least one always is, so whatever does not vary with the lane is computed as a plain scalar.
    """

    f: Function
    worker: abi.Worker
    faults: Faults
    pointers: Mapping[Source, Value]
    symbols: Mapping[Symbol, Value]
    known: dict[Node, Scalar] = field(default_factory=dict)
    lane: Loop | None = None
    width: int = 1
    count: Value | None = None
    mask: Value | None = None

    @property
    def lanes(self) -> int:
        """The width of a plain vector loop. Wider elements take several registers, and narrower ones part of one."""
        return self.f.target.lanes(4)

    def at(self, loops: Mapping[Loop, Value]) -> Point:
        """The point where `loops` have these values. What is computed there is not known here."""
        return replace(self, symbols=dict([*self.symbols.items(), *loops.items()]), known=dict(self.known))

    def across(self, lane: Loop, start: Value, width: int, count: Value | None = None) -> Point:
        return replace(self.at({lane: start}), lane=lane, width=width, count=count)

    def size(self, size: Size) -> Value:
        """Its value in the first lane."""
        return Sizes(self.f, self.symbols.__getitem__)(size)

    def value(self, node: Node) -> Value:
        """The value of `node`, which is now used: the function returns if it comes from a bad division."""
        self.compute([node])
        scalar = self.known[node]
        if scalar.bad is not None:
            self._fail_where(scalar.bad, bad_division(scalar))
        return scalar.value

    def compute(self, roots: Sequence[Node]) -> None:
        known = self.known
        for node in postorder(roots, lambda node: () if node in known else always_computed(node)):
            if node not in known:
                known[node] = self._node(node)

    def hoist(self, roots: Sequence[Node], loops: Iterable[Loop]) -> None:
        """Compute here whatever `loops` do not change. They must be about to run at least once."""
        varying = varying_with(loops, roots)
        self.compute([node for node in postorder(roots, always_computed) if node not in varying])

    def load(self, node: Load) -> Value:
        type, step = elements.memory_type(node.type), self._step(node)
        if (
            isinstance(step, int)
            and 1 < step <= LONGEST_SHORT_STEP
            and not node.children
            and self.f.target.has_masked_access(type.bytes)
        ):
            return elements.from_memory(self._load_every(step, node, type), node.type)
        address = self.address(node)
        if address.type.lanes > 1:
            stored = self._gather(address, type) if node.children else llvm.gather(address, type, self.active())
        elif step == 0:
            stored = llvm.load(address, type)
        elif self.mask is not None and (active := self.active()) is not None:
            stored = _masked_load(address, type.vector(self.width), active)
        else:
            stored = llvm.load(address, type.vector(self.width), self.count)
        return elements.from_memory(stored, node.type)

    def _gather(self, addresses: Value, type: llvm.Type) -> Value:
        """Indices from data often come in runs, as in the tables of a reflected border, and a run is one load."""
        f, first = self.f, addresses.lane(0)
        if (active := self.active()) is not None:
            return llvm.gather(addresses, type, active)
        stored, run = f.variable(0, type.vector(self.width)), first.at(llvm.iota(f, I64.vector(self.width)), type)
        with f.when(llvm.all_lanes(addresses.eq(run))):
            stored.value = llvm.load(first, stored.type)
        with f.otherwise():
            stored.value = llvm.gather(addresses, type)
        return stored.value

    def _load_every(self, step: int, node: Load, type: llvm.Type) -> Value:
        """Reading the elements between the lanes too, or rather masking them, is several times faster than a gather."""
        spread, active = range(self.width * step), self.active()
        active = self.f.constant(True, I1.vector(self.width)) if active is None else active
        mask = llvm.shuffle(
            active, [self.width if k % step else k // step for k in spread], self.f.constant(0, active.type)
        )
        address = self.pointers[node.source].at(self.size(node.sizes[0]), type)
        return llvm.shuffle(_masked_load(address, type.vector(len(spread)), mask), spread[::step])

    def store(self, target: Load, value: Value) -> None:
        address, stored = self.address(target), elements.to_memory(value, target.type).splat(self.width)
        if address.type.lanes > 1:
            llvm.scatter(address, stored, self.active())
        else:
            llvm.store(address, stored, self.count)

    def store_all(self, values: dict[Load, Node]) -> None:
        """Targets whose lanes take turns in memory are stored as one vector."""
        left = dict(values)
        for target in values:
            step = self._step(target)
            turns = range(step) if isinstance(step, int) and 1 < step <= LONGEST_WEAVE else ()
            woven = [Load(target.type, target.source, (target.sizes[0] + k,)) for k in turns]
            if woven and all(place in left for place in woven):
                self._store_woven(target, [self.value(left.pop(place)) for place in woven])
            elif target in left:
                self.store(target, self.value(left.pop(target)))

    def _store_woven(self, first: Load, values: Sequence[Value]) -> None:
        parts = llvm.concatenate([elements.to_memory(value, first.type).splat(self.width) for value in values])
        woven = llvm.shuffle(parts, [k * self.width + lane for lane in range(self.width) for k in range(len(values))])
        address = self.pointers[first.source].at(self.size(first.sizes[0]), woven.type.scalar)
        llvm.store(address, woven, None if self.count is None else self.count * len(values))

    def address(self, node: Load) -> Value:
        """One address if the lanes are the same or contiguous in memory, and otherwise one for each lane."""
        offsets = [self.value(child) for child in node.children]
        is_scattered = self._step(node) not in (0, 1) or any(offset.type.lanes > 1 for offset in offsets)
        address = self.pointers[node.source]
        for offset in [self._in_each_lane(node.sizes[0]) if is_scattered else self.size(node.sizes[0]), *offsets]:
            address = address.at(offset, elements.memory_type(node.type))
        return address

    def active(self) -> Value | None:
        """The lanes that are real, if not all are."""
        tail = None if self.count is None else llvm.first_lanes(self.f, self.count, self.width)
        return self.mask if tail is None else tail if self.mask is None else tail & self.mask

    def _step(self, node: Load) -> Size | None:
        return 0 if self.lane is None else coefficient(node.sizes[0], self.lane)

    def _in_each_lane(self, size: Size) -> Value:
        if self.lane not in loops_in(size):
            return self.size(size)
        assert self.lane is not None
        lanes = llvm.iota(self.f, I64.vector(self.width))
        if (step := coefficient(size, self.lane)) is not None:
            return self.size(size) + lanes * self.size(step)
        return self.at({self.lane: self.symbols[self.lane] + lanes}).size(size)

    def _node(self, node: Node) -> Scalar:
        match node:
            case Apply():
                op = node.as_op([Placeholder(operand.type, 0) for operand in node.operands], UNKNOWN)
                return compute(self.f, op, [self.known[operand] for operand in node.operands])
            case Load():
                return Scalar(self.load(node))
            case Literal():
                return Scalar(elements.constant(self.f, node.attribute.value, node.type))
            case Index():
                return Scalar(self._in_each_lane(node.size))
            case Choose():
                return Scalar(self._choice(node))
            case Check():
                self._fail_where(~self.value(node.condition), Fault(literal(node.message), node.location))
                return self.known[node.condition]
        assert isinstance(node, After), f"{node} has no value here"
        return self.known[node.value]

    def _fail_where(self, lanes: Value, fault: Fault) -> None:
        active = self.active() if lanes.type.lanes > 1 else None
        self.faults.fail_if(self.worker, llvm.any_lane(lanes if active is None else lanes & active), fault)

    def _choice(self, node: Choose) -> Value:
        f, condition = self.f, self.value(node.condition)
        is_vector = self.lane is not None and node in varying_with([self.lane], [node])
        result = f.variable(0, elements.register_type(node.type).vector(self.width if is_vector else 1))
        if condition.type.lanes == 1:
            with f.when(condition):
                result.value = self.at({}).value(node.then)
            with f.otherwise():
                result.value = self.at({}).value(node.otherwise)
            return result.value
        for side, lanes in ((node.otherwise, ~condition), (node.then, condition)):
            inside = replace(self.at({}), mask=lanes if self.mask is None else lanes & self.mask)
            active = inside.active()
            assert active is not None
            is_masked = isinstance(side, Literal) or (
                isinstance(side, Load) and not side.children and self._step(side) != 0
            )
            with nullcontext() if is_masked else f.when(llvm.any_lane(active)):
                result.value = lanes.select(inside.value(side), result.value)
        return result.value
