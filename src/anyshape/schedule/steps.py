"""What a kernel does to one tile: a list of steps, each a loop nest over flat addresses.

A load's first index is its offset in elements, and any others are offsets that depend on data.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Load, Node, loads_in
from anyshape.ir.types import Type
from anyshape.schedule.renaming import Renaming
from anyshape.symbolic.sizes import Size

CACHE_LINE = 64


class Machine(NamedTuple):
    """What the schedule needs to know of a CPU."""

    vector_bytes: int
    vector_registers: int
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int
    can_stream: bool
    """Whether it has stores that go around the caches."""
    has_fma: bool
    sums_four_bytes: bool
    """Whether one instruction adds four products of an unsigned and a signed byte to each i32."""


@dataclass(frozen=True)
class Step:
    rows: tuple[Loop, ...]
    """The loops that the whole chain shares. A tile is a range of their points."""
    columns: tuple[Loop, ...]
    """The other parallel loops."""
    reduced: tuple[Loop, ...]
    targets: tuple[Load, ...]
    values: tuple[Node, ...]
    """What is stored at each target, or in a reduction its next accumulator."""
    inputs: tuple[Node, ...]
    """A reduction's first accumulators, or a product's two factors."""

    @property
    def formulas(self) -> tuple[Node, ...]:
        return self.values + self.inputs + self.targets

    def with_formulas(self, change: Callable[[Sequence[Node]], Sequence[Node]]) -> Self:
        changed, count = tuple(change(self.formulas)), len(self.values)
        targets = tuple([node for node in changed[-count:] if isinstance(node, Load)])
        return replace(self, values=changed[:count], inputs=changed[count:-count], targets=targets)

    def renamed(self, names: Renaming) -> Self:
        rows, columns, reduced = map(names.loops, (self.rows, self.columns, self.reduced))
        return replace(self, rows=rows, columns=columns, reduced=reduced).with_formulas(names.formulas)


@dataclass(frozen=True)
class Nest(Step):
    """Plain loops, of which `lane` runs a vector at a time.

    If `lane` is reduced, there may be more values than accumulators. The others are stored at every point.
    """

    lane: Loop | None = None
    fetched: tuple[Load, ...] = ()
    """What is brought into cache at each point, from the same place in the next tile."""
    streams: Size = 0
    """1 for the sizes at which its result is stored around the caches, and otherwise 0."""

    def renamed(self, names: Renaming) -> Self:
        renamed = super().renamed(names)
        fetched, streams = tuple(loads_in(names.formulas(self.fetched))), names.size(self.streams)
        return replace(renamed, lane=self.lane and names.loop(self.lane), fetched=fetched, streams=streams)


@dataclass(frozen=True)
class Transposition(Step):
    """Elementwise work that is read along one, and written along the other, of the last row loop and the one column."""


@dataclass(frozen=True)
class Product(Step):
    """A contraction, and the elementwise stage that follows it, in whose `values` the sum is accumulator 0.

    The last column loop is cut into panels. A tile of `height` rows by one panel is summed in registers.
    """

    element: Type
    """Of the sums."""
    group: int
    """How many points of the innermost reduced loop one lane takes at once: for bytes 2 or 4, and otherwise 1."""
    signs: tuple[bool, bool]
    """For bytes, whether those of each factor are signed."""
    height: int
    width: int
    """Of a panel, in elements."""
    is_packed: bool
    """Whether the right factor is stored as [outer columns][panel][reduced][width], perhaps in a narrower type."""

    @property
    def left(self) -> Load:
        return loads_in(self.inputs[:1])[0]

    @property
    def right(self) -> Load:
        return loads_in(self.inputs[1:])[0]
