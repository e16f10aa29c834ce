"""Dispatch formation: groups the stages of each block into chains, and wraps each in a flow.dispatch.region."""

from collections.abc import Iterator, Sequence

from anyshape.dialects import arith, flow, linalg, tensor
from anyshape.dispatch.chains import Link, objection
from anyshape.dispatch.cloning import clone_producers
from anyshape.dispatch.remarks import Remarks
from anyshape.formulas.lifting import Lifter, is_liftable, is_starting_value, written_with
from anyshape.formulas.nodes import Source
from anyshape.ir import Block, Builder, Operation, Value
from anyshape.ir.types import TensorType
from anyshape.shapes import Shapes

Chain = list[Link]


def form_dispatch_regions(shapes: Shapes, remarks: Remarks | None = None) -> None:
    """Rewrite the function that `shapes` describes. It goes on describing it."""
    lifter = Lifter(shapes, trusts_indices=True)
    for block in list(_host_blocks(shapes.function)):
        for chain in _chains(block, lifter, remarks):
            _wrap([op for link in chain if isinstance(first := link.results[0], Value) and (op := first.op)], shapes)


def is_stage(op: Operation) -> bool:
    if not (isinstance(op, linalg.Structured) and is_liftable(op)):
        return False
    return len(written_with(op.results[0])) == len(op.results) and not is_starting_value(op)


def _host_blocks(op: Operation) -> Iterator[Block]:
    for region in () if isinstance(op, linalg.Structured | flow.DispatchRegion | tensor.Pad) else op.regions:
        for block in region.blocks:
            yield block
            for inner in block:
                yield from _host_blocks(inner)


def _chains(block: Block, lifter: Lifter, remarks: Remarks | None) -> list[Chain]:
    """A chain takes in the stages that read it, until something outside it needs one of its results."""
    chains: dict[int, Chain] = {}
    growing: dict[Source, Chain] = {}
    for op in block:
        read = list({id(growing[value]): growing[value] for value in op.captures() if value in growing}.values())
        for chain in read:
            for link in chain:
                for result in link.results:
                    del growing[result]
        if not is_stage(op):
            if remarks:
                remarks.note_reader(read, op)
            continue
        assert isinstance(op, linalg.Structured)
        link = Link(lifter.whole_stage(op), op.results)
        options = [read, *([chain] for chain in read if len(read) > 1)] if read else []
        joined = next((option for option in options if not objection([*_in_order(option), link])), [])
        if remarks:
            remarks.note_refusals(read, link)
        for chain in joined:
            del chains[id(chain)]
        chain = [*_in_order(joined), link]
        chains[id(chain)] = chain
        growing |= {result: chain for member in chain for result in member.results}
    return list(chains.values())


def _in_order(chains: Sequence[Chain]) -> Chain:
    """Chains that are still growing do not read one another, so they can run one after another."""
    return [link for chain in chains for link in chain]


def _wrap(ops: Sequence[Operation], shapes: Shapes) -> None:
    """Move `ops` into a dispatch that stands where the last of them did."""
    builder, inside = Builder.after(ops[-1]), set(ops)
    outside_users = {
        result: [user for user in result.users if inside.isdisjoint(user.ancestors())]
        for op in ops
        for result in op.results
    }
    results = [result for result, users in outside_users.items() if users]
    sizes = [shapes.shape(result)[axis] for result in results for axis in result.ranked.dynamic_axes]
    dims = [arith.as_value(builder, shapes.materialize(size, builder)) for size in sizes]
    body = Block()
    for op in ops:
        body.insert(op)
    Builder(body, None, builder.location).create(flow.Return, values=results)
    dispatch = builder.create(flow.DispatchRegion, result_dims=dims, body=body)
    for old, new in zip(results, dispatch.results):
        old.replace_uses(new, outside_users[old])
    clone_producers(dispatch, _is_cheap)


def _is_cheap(op: Operation) -> bool:
    if isinstance(op, arith.Constant):
        return not isinstance(op.result.type, TensorType)
    return isinstance(op, tensor.Empty) or is_starting_value(op)
