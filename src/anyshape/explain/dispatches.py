"""Puts each launch into words: its loops and steps, what went into it, and why no more did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anyshape.dialects import flow, scf
from anyshape.dialects.functions import FunctionReturn
from anyshape.dispatch.remarks import Origin, Remarks
from anyshape.explain.recording import Site
from anyshape.explain.timing import Cost, Timing, total
from anyshape.formulas.indices import Loop
from anyshape.formulas.lifting import VIEWS
from anyshape.formulas.nodes import Apply, Choose, Load, Node, postorder
from anyshape.formulas.stages import is_constant
from anyshape.ir import Operation, Value
from anyshape.schedule.buffers import is_returned
from anyshape.schedule.steps import Nest, Product, Step
from anyshape.shapes import Shapes
from anyshape.symbolic.sizes import Size, substitute


class StepText(NamedTuple):
    kind: str
    columns: str
    reduced: str
    ops: str
    method: str

    def __str__(self) -> str:
        return f"{self.kind}[{self.columns}{' / ' * bool(self.reduced)}{self.reduced}]"


class Fused(NamedTuple):
    """The ops that went into a dispatch from one node or one line of the model."""

    place: str
    ops: str


class Description(NamedTuple):
    """What equal launches have in common."""

    title: str
    rows: str
    """The loops that the steps share."""
    steps: tuple[StepText, ...]
    scratch: tuple[Size, ...]
    """The bytes per row of each part."""
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    ending: str
    """Why fusion stopped."""


@dataclass(eq=False)
class Kind:
    """The launches in one function that run the same kernel on the same shapes."""

    description: Description
    sites: list[Site] = field(default_factory=list)
    origins: list[list[Fused]] = field(default_factory=list)
    """For each site."""
    cost: Cost = field(default_factory=Cost)
    """Of all of them."""

    @property
    def number(self) -> int:
        return self.sites[0].number


def kinds_of(sites: Sequence[Site], remarks: Remarks, timing: Timing | None) -> list[Kind]:
    kinds: dict[object, Kind] = {}
    for site in sites:
        description = _describe(site, remarks)
        if (key := (site.launch.function, description)) not in kinds:
            kinds[key] = Kind(description)
        kinds[key].sites.append(site)
        kinds[key].origins.append(_origins(site, remarks))
        if timing:
            kinds[key].cost = total([kinds[key].cost, timing.costs[site]])
    return list(kinds.values())


def _origins(site: Site, remarks: Remarks) -> list[Fused]:
    stages = [
        result.op for link in site.links for result in link.results[:1] if isinstance(result, Value) and result.op
    ]
    found = (origin for op in stages or [site.op] for origin in remarks.origins.get(op, [Origin(op.name, op.location)]))
    by_place: dict[str, list[str]] = {}
    for op, (_, line, _, name) in sorted(dict.fromkeys(found), key=lambda origin: origin.location.line):
        by_place.setdefault(name or (f"line {line}" if line else "unknown"), []).append(op)
    return [Fused(place, _counted(ops)) for place, ops in by_place.items()]


def tensor_text(shapes: Shapes, tensor: Value) -> str:
    return f"{tensor.type.element}[{', '.join(map(str, shapes.shape(tensor)))}]"


def _read_text(site: Site, tensor: Value) -> str:
    return "constant " * is_constant(tensor) + tensor_text(site.values.shapes, tensor)


def _describe(site: Site, remarks: Remarks) -> Description:
    kernel, sizes = site.launch.kernel, {parameter: size for size, parameter in site.launch.sizes.items()}

    def extents(loops: Sequence[Loop]) -> str:
        return ", ".join(str(substitute(loop.extent, sizes)) for loop in loops)

    steps = tuple(
        StepText(_kind(step), extents(step.columns), extents(step.reduced), _ops(step), _method(step))
        for step in kernel.steps
    )
    return Description(
        "copy" if site.is_copy else _counted(step.kind for step in steps),
        extents(kernel.steps[0].rows),
        steps,
        tuple(substitute(width, sizes) for width in kernel.scratch_widths),
        tuple(_read_text(site, tensor) for tensor in site.reads),
        tuple(tensor_text(site.values.shapes, tensor) for tensor in site.writes),
        _ending(site, remarks),
    )


def _kind(step: Step) -> str:
    return ("reduction" if step.reduced else "map") if isinstance(step, Nest) else type(step).__name__.lower()


def _method(step: Step) -> str:
    if isinstance(step, Product):
        packing = f", weights packed as {step.right.type}" if step.is_packed else ""
        return f"register tiles of {step.height} by {step.width}{packing}"
    if not isinstance(step, Nest):
        return "blocks transposed in registers"
    if step.lane is None:
        return "scalar"
    along = "rows" if step.lane in step.rows else "reduction" if step.lane in step.reduced else "columns"
    return f"vectors along the {along}"


def _ops(step: Step) -> str:
    def name(node: Node) -> str | None:
        if isinstance(node, Apply):
            return node.kind.name.partition(".")[2]
        return "branch" if isinstance(node, Choose) else "gather" if isinstance(node, Load) and node.children else None

    ops = _counted(filter(None, map(name, postorder(step.values))))
    return ", then ".join(filter(None, ["sums of products" * isinstance(step, Product), ops])) or "a copy"


def _counted(names: Iterable[str]) -> str:
    return ", ".join(
        name if count == 1 else f"{name} \N{MULTIPLICATION SIGN}{count}" for name, count in Counter(names).items()
    )


def _ending(site: Site, remarks: Remarks) -> str:
    if site.is_copy:
        return f"This is a copy that {site.op.name} needs, not a dispatch."
    last = site.links[-1].results[0]
    if not isinstance(last, Value) or (boundary := remarks.boundaries.get(last)) is None:
        return "Nothing in its block reads its results."
    if boundary.objection:
        return f"The first stage that reads it could not join: {boundary.objection}."
    return _need(boundary.reader)


def _need(reader: Operation) -> str:
    if isinstance(reader, FunctionReturn) or (isinstance(reader, VIEWS) and is_returned(reader.results[0])):
        return "The function returns its result."
    if isinstance(reader, VIEWS):
        return f"Its result is stored so that {reader.name} can view it whole."
    if isinstance(reader, scf.Yield | scf.Condition):
        return "Its result leaves the loop body or the branch."
    if reader.block is None or isinstance(reader.parent, flow.DispatchRegion):
        return "Its result gives a reduction its first values."
    return f"{reader.name} runs outside any kernel, and needs its result whole."
