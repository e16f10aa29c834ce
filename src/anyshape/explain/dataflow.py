"""Which launch reads what another wrote, with the layers of a model folded into one."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anyshape.codegen.host.memory import tensors_among
from anyshape.dialects import scf, tensor
from anyshape.explain.dispatches import Fused, Kind, tensor_text
from anyshape.explain.recording import Site
from anyshape.explain.study import Body
from anyshape.ir import Value
from anyshape.schedule.buffers import is_returned
from anyshape.shapes.inputs import argument_name

_LONGEST_PERIOD = 64


class Run(NamedTuple):
    """`period` launches from `start` on, which come `turns` times in a row."""

    start: int
    period: int
    turns: int


@dataclass(eq=False)
class Tensor:
    """An argument or a launch's result."""

    type: str
    name: str = ""
    is_returned: bool = False
    readers: list["Node"] = field(default_factory=list)


@dataclass(eq=False)
class Node:
    """A launch, and those that take its place in the later turns of its run."""

    sites: Sequence[Site]
    kind: Kind
    origins: Sequence[Fused]
    run: Run
    arguments: list[Tensor] = field(default_factory=list)
    """Those that no earlier node reads."""
    results: list[Tensor] = field(default_factory=list)


def runs_in(items: Sequence[Hashable]) -> Iterable[Run]:
    """Covers `items`, taking at each point the repetition that folds the most away."""
    start = 0
    while start < len(items):
        best = Run(start, 1, 1)
        for period in range(1, min(_LONGEST_PERIOD, (len(items) - start) // 2) + 1):
            end = start + period
            while end < len(items) and items[end] == items[end - period]:
                end += 1
            turns = (end - start) // period
            if period * (turns - 1) > best.period * (best.turns - 1):
                best = Run(start, period, turns)
        yield best
        start += best.period * best.turns


def dataflow(body: Body) -> list[Node]:
    """In program order. Every edge leads forward: a node has the edges of its run's first turn."""
    shapes, sites = body.values.shapes, body.sites
    kinds = {site: (kind, origins) for kind in body.kinds for site, origins in zip(kind.sites, kind.origins)}
    nodes = [
        Node(sites[first : run.start + run.period * run.turns : run.period], *kinds[sites[first]], run)
        for run in runs_in([kinds[site][0] for site in sites])
        for first in range(run.start, run.start + run.period)
    ]
    unread = {
        argument: Tensor(tensor_text(shapes, argument), argument_name(shapes.function, argument.index))
        for argument in tensors_among(shapes.function.body.arguments)
    }
    tensors = dict(unread)
    for node in nodes:
        for value in _sources(_inputs(node.sites[0], tensors), tensors):
            node.arguments += [unread.pop(value)] if value in unread else []
            if node not in tensors[value].readers:
                tensors[value].readers.append(node)
        for written in zip(*(site.writes for site in node.sites)):
            node.results.append(Tensor(tensor_text(shapes, written[0]), is_returned=any(map(is_returned, written))))
            tensors |= dict.fromkeys(written, node.results[-1])
    return nodes


def _inputs(site: Site, known: Collection[Value]) -> Sequence[Value]:
    """Writing a slice also needs the tensor around it, which the launch before may have copied."""
    op = site.op
    if isinstance(op, tensor.InsertSlice) and op.source in site.reads:
        return [*site.reads, op.result if op.result in known else op.dest]
    return site.reads


def _sources(values: Sequence[Value], known: Collection[Value]) -> list[Value]:
    """The known tensors that `values` come from, through views and control flow."""
    seen, pending = dict.fromkeys(values), list(values)
    while pending:
        if (value := pending.pop()) not in known:
            pending += (new := [earlier for earlier in tensors_among(_feeders(value)) if earlier not in seen])
            seen |= dict.fromkeys(new)
    return [value for value in seen if value in known]


def _feeders(value: Value) -> Sequence[Value]:
    op = value.block.op if value.block else value.op
    assert op is not None
    if isinstance(op, scf.While) and value.block is not op.before:
        return [op.condition_op.args[value.index]]
    if value.block:  # What a loop carries comes last, among its operands as among its body's arguments.
        return [op.operands[value.index - len(value.block.arguments)]]
    if isinstance(op, scf.If | scf.For):
        return [region.entry.terminator.operands[value.index] for region in op.regions]
    return op.body.terminator.captures() if isinstance(op, scf.Forall) else op.operands
