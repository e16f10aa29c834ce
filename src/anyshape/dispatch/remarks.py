"""What fusion decided and why. It is noted only for `anyshape explain`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from anyshape.dispatch.chains import Link, objection
from anyshape.dispatch.inlining import Draft
from anyshape.errors import Location
from anyshape.formulas.nodes import Literal, Source, loads_in
from anyshape.ir import Operation, Value


class Origin(NamedTuple):
    """An op of the program as it was before fusion."""

    op: str
    location: Location


class Boundary(NamedTuple):
    """The first op outside a chain to need one of its results."""

    reader: Operation
    objection: str | None
    """To its joining the chain. None if it is no stage."""


@dataclass
class Remarks:
    origins: dict[Operation, list[Origin]] = field(default_factory=dict)
    """For each stage."""
    boundaries: dict[Value, Boundary] = field(default_factory=dict)
    """For the first result of each chain's last stage."""
    _unwritten: dict[Source, list[Origin]] = field(default_factory=dict)

    @contextmanager
    def writing(self, draft: Draft) -> Iterator[None]:
        """Encloses the writing of the ops that compute `draft`, which go just ahead of the op that they replace."""
        replaced = draft.results[0].op
        assert replaced is not None and replaced.block is not None
        previous = replaced.previous
        yield
        # Equal fills were merged, so the place of one that is left says nothing about this stage.
        taken = [load.tensor for load, formula in reversed(draft.inlined.items()) if not isinstance(formula, Literal)]
        origins = [
            origin for load in loads_in(draft.finished().formulas) for origin in self._unwritten.get(load.source, ())
        ]
        origins += [Origin(value.op.name, value.op.location) for value in (*taken, *draft.results) if value.op]
        op = previous.next if previous else replaced.block.first
        if op is replaced:  # Its readers go straight to the tensor that it would have copied.
            self._unwritten |= dict.fromkeys(draft.results, origins)
        while op is not None and op is not replaced:
            self.origins[op], op = list(dict.fromkeys(origins)), op.next

    def note_reader(self, chains: Iterable[Sequence[Link]], op: Operation) -> None:
        """`op` reads each of `chains`, which ends there unless `op` joins it."""
        for chain in chains:
            self._end(chain, Boundary(op, None))

    def note_refusals(self, chains: Sequence[Sequence[Link]], link: Link) -> None:
        """A stage that could join one chain alone, and does not, was refused for all of them together."""
        reader = link.results[0]
        assert isinstance(reader, Value) and reader.op is not None
        together = objection([*(member for chain in chains for member in chain), link])
        for chain in chains:
            self._end(chain, Boundary(reader.op, objection([*chain, link]) or together))

    def _end(self, chain: Sequence[Link], boundary: Boundary) -> None:
        last = chain[-1].results[0]
        assert isinstance(last, Value)
        self.boundaries[last] = boundary
