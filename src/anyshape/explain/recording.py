"""Records each kernel launch as the host code is emitted, and puts a timer around it."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from anyshape.codegen import llvm
from anyshape.codegen.host.memory import tensors_among
from anyshape.codegen.host.state import Probe, State, Values, View
from anyshape.codegen.kernels.library import Launch
from anyshape.codegen.support.libc import nanoseconds
from anyshape.dialects import arith, flow, tensor
from anyshape.dispatch.chains import Link
from anyshape.formulas.indices import points
from anyshape.formulas.lifting import RESHAPES
from anyshape.formulas.nodes import Apply, Source, postorder
from anyshape.formulas.stages import Stage
from anyshape.ir import Operation, Value
from anyshape.ir.types import FloatType
from anyshape.symbolic.sizes import Size


class Counters(ctypes.Structure):
    """The emitted code has this object's address, and adds to it at each launch."""

    _fields_ = (("launches", ctypes.c_int64), ("nanoseconds", ctypes.c_int64), ("operations", ctypes.c_int64))


@dataclass(eq=False)
class Site:
    """A place in the host code that launches a kernel: for a dispatch, or for a copy that another op needs."""

    number: int
    op: Operation
    links: Sequence[Link]
    launch: Launch
    values: Values
    """Of the function that it is in."""
    reads: Sequence[Value]
    counters: Counters = field(default_factory=Counters)

    @property
    def is_copy(self) -> bool:
        return not isinstance(self.op, flow.DispatchRegion)

    @property
    def writes(self) -> list[Value]:
        """A copy that only passes a tensor to a call, a loop or the caller makes no new value."""
        makes_values = isinstance(self.op, (flow.DispatchRegion, tensor.Insert, tensor.InsertSlice, *RESHAPES))
        return tensors_among(self.op.results) if makes_values else []


class Recorder(Probe):
    """The code that it has timed must not outlive it."""

    def __init__(self, is_timed: bool) -> None:
        self.sites: list[Site] = []
        self._is_timed = is_timed

    def before(self, op: Operation) -> None:
        self._op = op

    @contextmanager
    def around(
        self, state: State, links: Sequence[Link], launch: Launch, view_of: Callable[[Source], View]
    ) -> Iterator[None]:
        views = {
            id(view_of(load.source)) for link in links for load in link.stage.loads if not _is_inner(load.source, links)
        }
        reads = [value for value in dict.fromkeys(self._op.captures()) if id(state.views.get(value)) in views]
        self.sites.append(site := Site(len(self.sites), self._op, links, launch, state.values, reads))
        if not self._is_timed:
            yield
            return
        f = state.f
        start = nanoseconds(f)
        yield
        elapsed = nanoseconds(f) - start
        operations = state.size(sum(_operations(link.stage) for link in links))
        counters = f.value(ctypes.addressof(site.counters)).cast(llvm.PTR)
        for position, amount in enumerate((f.value(1), elapsed, operations)):
            llvm.atomic_update("add", counters.at(position, llvm.I64), amount)  # The site may be in a parallel loop.


def _is_inner(source: Source, links: Sequence[Link]) -> bool:
    return any(source in link.results for link in links)


def _operations(stage: Stage) -> Size:
    """Two for each term of a product. Elsewhere one for each op on floats, be it an addition or an `exp`."""
    if stage.factors:
        return 2 * points(stage.loops)
    applied = [node for node in postorder(stage.values) if isinstance(node, Apply)]
    counted = [node for node in applied if not issubclass(node.kind, arith.Cast | arith.Select)]
    return sum(isinstance(node.type, FloatType) for node in counted) * points(stage.loops)
