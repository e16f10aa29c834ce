"""A function's memory plan: what each slot holds, and when."""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.explain.dispatches import tensor_text
from anyshape.explain.study import Body
from anyshape.runtime.arguments import Array
from anyshape.schedule.buffers import Storage, is_returned
from anyshape.shapes.inputs import is_entry_point
from anyshape.symbolic.sizes import Size, Symbol, substitute


class Tenancy(NamedTuple):
    """A tensor's stay in a slot, between the first and the last launch that touch it."""

    slot: int
    first: int
    last: int
    type: str
    is_returned: bool


class SlotGroup(NamedTuple):
    """Slots that hold tensors of the same sizes."""

    numbers: list[int]
    sizes: Sequence[Size]
    """In bytes. None are known of a slot that only passes tensors to and from loops, branches and calls."""
    largest: int | None
    """For the inputs that were given, if they settle it."""


class Scratch(NamedTuple):
    number: int
    parts: int
    per_row: Size


class MemoryPlan(NamedTuple):
    slots: list[SlotGroup]
    tenancies: list[Tenancy]
    scratch: list[Scratch]


def memory_plan(body: Body, arguments: Sequence[Array]) -> MemoryPlan:
    scratch = [(kind.number, kind.description.scratch) for kind in body.kinds if kind.description.scratch]
    return MemoryPlan(
        _slot_groups(body, _input_sizes(body, arguments)),
        _tenancies(body),
        [Scratch(number, len(widths), sum(widths)) for number, widths in scratch],
    )


def _input_sizes(body: Body, arguments: Sequence[Array]) -> dict[Symbol, Size]:
    shapes = body.values.shapes
    if not (body.has_run and is_entry_point(shapes.function)):
        return {}
    origins = shapes.inputs.items()
    return {symbol: arguments[value.index].shape[axis] for symbol, (value, axis) in origins if axis is not None}


def _slot_groups(body: Body, given: dict[Symbol, Size]) -> list[SlotGroup]:
    groups: dict[frozenset[Size], SlotGroup] = {}
    for slot, held in enumerate(body.values.slots.sizes):
        sizes = [size for size in dict.fromkeys(held) if size != 0]
        known = [amount for size in sizes if isinstance(amount := substitute(size, given), int)]
        largest = max(known) if known and len(known) == len(sizes) else None
        groups.setdefault(frozenset(sizes), SlotGroup([], sizes, largest)).numbers.append(slot)
    return list(groups.values())


def _tenancies(body: Body) -> list[Tenancy]:
    spans: dict[Storage, list[int]] = {}
    for position, site in enumerate(body.sites):
        for tensor in (*site.reads, *site.writes):
            if storage := body.values.views[tensor].storage:
                spans.setdefault(storage, []).append(position)
    tenancies = []
    for storage, positions in spans.items():
        leaves = is_returned(tensor := storage.values[0])
        last = len(body.sites) - 1 if leaves else positions[-1]
        tenancies.append(Tenancy(storage.slot, positions[0], last, tensor_text(body.values.shapes, tensor), leaves))
    return tenancies
