"""If, Loop and Scan. Unlike other loops here, what these carry may change its shape."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from anyshape.dialects import scf
from anyshape.ir import Block, Value, types
from anyshape.ir.types import Type
from anyshape.onnx.arrays.folding import constant_of, size_of
from anyshape.onnx.arrays.loops import flip, move_axis
from anyshape.onnx.arrays.scalars import Scalar, scalar
from anyshape.onnx.arrays.scopes import Scope, create, current, inside, refusal
from anyshape.onnx.arrays.sizes import Unmet, agreed, check, computed, decided, is_same, is_visible, new_size, require
from anyshape.onnx.arrays.tensors import Tensor, filled, full, retyped, sizes_tensor, type_of
from anyshape.onnx.arrays.views import narrow, paste, pick, reshape, unsqueeze, with_shape
from anyshape.onnx.graphs import Datum, Node, Subgraph
from anyshape.onnx.ops.random import count_iteration
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import all_of, any_of, equal
from anyshape.symbolic.sizes import Size, maximum


class Form(NamedTuple):
    """What is known of a tensor that leaves a region: None stands for a size that may be anything."""

    element: Type
    shape: tuple[Size | None, ...]

    @staticmethod
    def of(*alternatives: "Tensor | Form") -> "Form":
        first, *others = alternatives
        if any(x.element is not first.element or len(x.shape) != len(first.shape) for x in others):
            raise refusal("needs each value that it passes on to keep one type and rank")

        def common(size: Size | None, *twins: Size | None) -> Size | None:
            if size is None or not all(twin is not None and is_same(size, twin) for twin in twins):
                return None
            return size if is_visible(size) else None

        return Form(first.element, tuple(map(common, *(x.shape for x in alternatives))))

    @property
    def type(self) -> Type:
        return type_of(self.shape, self.element)


def _values(tensors: Sequence[Tensor], forms: Sequence[Form]) -> list[Value]:
    return [retyped(x.value, form.type) for x, form in zip(tensors, forms, strict=True)]


def _tensors(values: Sequence[Value], forms: Sequence[Form]) -> list[Tensor]:
    return [Tensor.of(value, *form) for value, form in zip(values, forms, strict=True)]


def _only_tensors(data: Sequence[Datum]) -> list[Tensor]:
    tensors = [x for x in data if isinstance(x, Tensor)]
    if len(tensors) < len(data):
        raise refusal("can pass on only tensors, not sequences or optionals")
    return tensors


def _truth(condition: Tensor) -> bool | None:
    """The value of a condition, if it is the same in every run."""
    held = constant_of(condition) if condition.known is None else condition.known
    verdict = None if held is None or held.size != 1 else decided(held.item())
    return verdict if isinstance(verdict, bool) else None


def _discard(block: Block) -> None:
    for op in reversed(block):
        op.erase()


Branch = Callable[[], Sequence[Datum]]


def _branch(condition: Scalar, *branches: Branch, declared_ranks: Sequence[int | None] = ()) -> Sequence[Datum]:
    scopes, results = [Scope(Block(), current()) for _ in branches], []

    def only(takes_then: bool, reason: str) -> Sequence[Datum]:
        for scope in scopes:
            _discard(scope.block)
        check(condition if takes_then else ~condition, f"its condition to be {takes_then}, as {reason}")
        return branches[not takes_then]()

    for scope, branch in zip(scopes, branches):
        try:
            with inside(scope):
                results.append(_only_tensors(branch()))
        except Unmet as error:
            return only(scope is scopes[1], f"the other branch fails: {error}")
    for k, (a, b) in enumerate(zip(*results, strict=True)):
        if a.count == b.count == 1:  # Even ONNX's own function bodies mix a scalar with a vector of one element.
            for scope, tensors in zip(scopes, results):
                with inside(scope):
                    tensors[k] = reshape(tensors[k], max(a.shape, b.shape, key=len))
    then_ranks, else_ranks = ([x.rank for x in tensors] for tensors in results)
    if then_ranks != else_ranks:
        # Exporters write "squeeze this axis if it is 1" so. A rank is static, so only one branch can be compiled.
        return only(else_ranks != list(declared_ranks), "its branches differ in rank")
    forms = [Form.of(*pair) for pair in zip(*results)]
    for scope, tensors in zip(scopes, results):
        with inside(scope):
            create(scf.Yield, values=_values(tensors, forms))
    then_region, else_region = (scope.block for scope in scopes)
    return _tensors(create(scf.If, condition=condition.value, then_region=then_region, else_region=else_region), forms)


@lowers("If", limits="If one branch must fail, or their ranks differ, one is compiled and the condition must choose it")
def if_(condition: Tensor, *, then_branch: Subgraph, else_branch: Subgraph, node: Node) -> tuple[Datum, ...]:
    if (verdict := _truth(condition)) is not None:
        return tuple(then_branch() if verdict else else_branch())
    ranks = [then_branch.outer.model.declared_ranks.get(name) for name in node.outputs]
    return tuple(_branch(condition.item(), then_branch, else_branch, declared_ranks=ranks))


Step = Callable[[Size, list[Tensor]], tuple[Tensor | None, list[Tensor]]]
"""From an iteration's number and the state: whether to go on, and the next state followed by the scan outputs."""


def _enter(block: Block, forms: Sequence[Form]) -> tuple[Size, list[Tensor]]:
    """The counter and the tensors among the arguments of a loop's body."""
    counter = Scalar(block.arguments[0])
    count_iteration(counter)
    return new_size(counter), _tensors(block.arguments[1:], forms)


def _survey(step: Step, state: Sequence[Tensor]) -> tuple[list[Form], list[Form], bool]:
    """The forms of the state and of the scan outputs, and whether the body may stop the loop.

    The body is lowered on trial, leaving open each size that it changes, until none does.
    """
    forms = [Form.of(x) for x in state]
    while True:
        trial = Block([types.index, *(form.type for form in forms)])
        with inside(Scope(trial, current())):
            goes_on, results = step(*_enter(trial, forms))
            may_stop = goes_on is not None and _truth(goes_on) is not True
            loosened = [Form.of(form, x) for form, x in zip(forms, results[: len(forms)], strict=True)]
        _discard(trial)
        if loosened == forms:
            return forms, [Form.of(x) for x in results[len(forms) :]], may_stop
        forms = loosened


def _stored(buffer: Tensor, index: Size, x: Tensor, grows: bool) -> Tensor:
    """`buffer` with `x` as its row `index`. One that `grows` is doubled when it is full."""

    def doubled() -> list[Tensor]:
        is_alike = all_of(*map(equal, x.shape, buffer.shape[1:]))
        require(any_of(equal(index, 0), is_alike), "each scan output to keep its shape")
        larger = filled([2 * index + 1, *x.shape], 0, x.element)
        return [paste(larger, [], buffer)]

    if grows:
        (buffer,) = _only_tensors(_branch(computed(index).equals(computed(buffer.shape[0])), doubled, lambda: [buffer]))
    return paste(buffer, [index], unsqueeze(with_shape(x, buffer.shape[1:]), 0))


def _iterate(count: Size | None, condition: Tensor | None, step: Step, state: Sequence[Tensor]) -> list[Tensor]:
    """The last state, and each scan output stacked on a new first axis."""
    forms, rows, may_stop = _survey(step, state)
    total = None if may_stop or (condition and _truth(condition) is not True) else count
    grows = [total is None or None in row.shape for row in rows]
    state, kept = list(state), len(state)
    for row, growing in zip(rows, grows):
        forms.append(Form(row.element, (None if growing else total, *row.shape)))
        state.append(filled([size or 0 for size in forms[-1].shape], 0, row.element))
    carried = [form.type for form in forms]
    body = Block([types.index, *carried])
    with inside(Scope(body, current())):
        index, tensors = _enter(body, forms)
        goes_on, results = step(index, tensors[:kept])
        results[kept:] = map(_stored, tensors[kept:], [index] * len(rows), results[kept:], grows)
        control = [] if total is not None else [computed(index + 1), _flag(goes_on)]
        create(scf.Yield, values=[*(x.value for x in control), *_values(results, forms)])
    if total is not None:
        bounds = {"lower_bound": scalar(0).value, "upper_bound": computed(total).value, "step": scalar(1).value}
        finals = create(scf.For, init_args=_values(state, forms), body=body, **bounds)
    else:
        before = Block([types.index, types.i1, *carried])
        with inside(Scope(before, current())):
            counter, flag = map(Scalar, before.arguments[:2])
            flag = flag if count is None else flag & (counter < computed(count))
            create(scf.Condition, condition=flag.value, args=[counter.value, *before.arguments[2:]])
        inits = [scalar(0).value, _flag(condition).value, *_values(state, forms)]
        done, *rest = create(scf.While, inits=inits, before=before, after=body)
        total, finals = new_size(Scalar(done)), tuple(rest)
    results = _tensors(finals, forms)
    return [*results[:kept], *(narrow(buffer, 0, 0, total) for buffer in results[kept:])]


def _flag(condition: Tensor | None) -> Scalar:
    return condition.item() if condition else scalar(1, types.i1)


@lowers("Loop", limits="Carries tensors of a fixed rank, not sequences")
def loop(
    count: Tensor | None = None, condition: Tensor | None = None, *state: Datum, body: Subgraph
) -> tuple[Tensor, ...]:
    def step(index: Size, carried: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        running = full(condition.shape if condition else [], True, types.i1)
        goes_on, *results = _only_tensors(body(sizes_tensor(index), running, *carried))
        return goes_on, results

    return tuple(_iterate(maximum(size_of(count), 0) if count else None, condition, step, _only_tensors(state)))


@lowers("Scan", limits="Not with opset 8's `sequence_lens`")
def scan(
    *inputs: Tensor,
    body: Subgraph,
    num_scan_inputs: int,
    directions: Sequence[int] = (),
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    node: Node,
) -> tuple[Tensor, ...]:
    def scanned(operands: Sequence[Tensor]) -> list[Tensor]:
        state, sequences = operands[:-num_scan_inputs], list(operands[-num_scan_inputs:])
        for k, axis in enumerate(scan_input_axes):
            sequences[k] = move_axis(sequences[k], sequences[k].axis(axis), 0)
        for k, backwards in enumerate(scan_input_directions or directions):
            sequences[k] = flip(sequences[k], 0) if backwards else sequences[k]
        length = sequences[0].shape[0]
        for x in sequences:
            length = agreed(length, x.shape[0], "the lengths of its scan inputs")

        def step(index: Size, carried: list[Tensor]) -> tuple[None, list[Tensor]]:
            return None, _only_tensors(body(*carried, *(pick(x, index) for x in sequences)))

        results = _iterate(length, None, step, state)
        for k, backwards in enumerate(scan_output_directions, len(state)):
            results[k] = flip(results[k], 0) if backwards else results[k]
        for k, axis in enumerate(scan_output_axes, len(state)):
            results[k] = move_axis(results[k], 0, results[k].axis(axis))
        return results

    if node.version >= 9:
        return tuple(scanned(inputs))
    lengths, *batched = inputs
    if lengths is not None:
        raise refusal("the input 'sequence_lens' is not supported")
    for x in batched:
        agreed(batched[0].shape[0], x.shape[0], "the batch sizes of its inputs")
    return tuple(_iterate(batched[0].shape[0], None, lambda k, _: (None, scanned([pick(x, k) for x in batched])), []))
