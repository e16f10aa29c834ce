"""How large a kernel's tiles should be, and how much work its steps are, as expressions of its sizes."""

from typing import NamedTuple

from anyshape.formulas.indices import points
from anyshape.ir.elements import element_bytes
from anyshape.schedule.kernels import Kernel
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import Machine, Nest, Product, Step, Transposition
from anyshape.symbolic.conditions import at_most
from anyshape.symbolic.sizes import Size, maximum, minimum, select

MOST_PRODUCT_ROWS = 768
_FEWEST_PRODUCT_ROWS = 48
_ROWS_THAT_HIDE_A_LOAD = 8
"""A product with fewer rows takes about as long as one with so many, because it waits for its right factor."""
_COST_OF_PASSING = 6
"""Of a byte of scratch that goes to another core and back, in bytes of weights that are fetched ahead."""
_UNITS_PER_CYCLE = 32
_UNLIMITED = 1 << 40


class Tiling(NamedTuple):
    most_rows: Size
    granule: int
    """A tile's rows are a multiple of this."""
    rows_to_share: Size = 0
    """Up to so many rows, passing them between threads costs less than each thread reading all the right factors."""
    panels: Size = 0
    """The most that one product has for threads to share."""


def tiling(kernel: Kernel, machine: Machine) -> Tiling:
    row_bytes = maximum(sum(kernel.scratch_widths), 1)
    if products := [step for step in kernel.steps if isinstance(step, Product)]:
        right = sum(points(step.columns + step.reduced) * element_bytes(step.inputs[1].type) for step in products)
        # A tile's scratch should stay in L2, but no longer matters once the right factors would not.
        most = maximum(
            machine.l2_bytes // 2 // row_bytes, minimum(right // (machine.l2_bytes // 64), 128), _FEWEST_PRODUCT_ROWS
        )
        is_large = at_most(machine.l2_bytes // 4, right)
        to_share = select(is_large, right // (row_bytes * _COST_OF_PASSING), 0)
        panels = (points(step.columns[:-1]) * ((step.columns[-1].extent - 1) // step.width + 1) for step in products)
        return Tiling(minimum(most, MOST_PRODUCT_ROWS), 1, to_share, maximum(0, *panels))
    if any(isinstance(step, Transposition) for step in kernel.steps):
        return Tiling(_UNLIMITED, 16)
    is_across_rows = any(
        _is_across_rows(step) and (step.columns or step.reduced or len(kernel.steps) == 1) for step in kernel.steps
    )
    granule = 64 if is_across_rows else 1
    return Tiling(maximum(machine.l1_bytes // 3 // row_bytes, granule) if kernel.scratch else _UNLIMITED, granule)


def _is_across_rows(step: Step) -> bool:
    return isinstance(step, Nest) and step.lane in step.rows


def cycles(step: Step, rows: Size, machine: Machine) -> Size:
    """A rough count for so many rows, good enough to tell whether a second thread would pay."""
    per_vector = _UNITS_PER_CYCLE // (machine.vector_bytes // 4)
    if isinstance(step, Product):
        sums = maximum(rows, _ROWS_THAT_HIDE_A_LOAD) * points(step.reduced) * per_vector // (2 * step.group)
        units = points(step.columns) * (sums + rows * (2 + cost(step.values)) * per_vector // 2)
    else:
        is_vector = not isinstance(step, Nest) or step.lane is not None
        per_point = (2 + cost(step.formulas)) * (per_vector if is_vector else _UNITS_PER_CYCLE) // 2
        units = rows * points(step.columns + step.reduced) * per_point
    return units // _UNITS_PER_CYCLE
