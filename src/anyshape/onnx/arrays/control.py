"""Sequential loops and branches. What they carry keeps its type and shape."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, TypeVarTuple

from anyshape.dialects import scf, tensor
from anyshape.ir import Block, Value, types
from anyshape.onnx.arrays.scalars import Scalar, scalar
from anyshape.onnx.arrays.scopes import Scope, create, current, emit, inside
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Index, Tensor, empty, retyped
from anyshape.onnx.arrays.views import unsqueeze, written_at
from anyshape.symbolic.sizes import Size

State = TypeVarTuple("State")
Carried = TypeVar("Carried")


def _like(templates: Sequence[Any], values: Sequence[Value]) -> Any:
    pairs = zip(templates, values, strict=True)
    return tuple(x.like(value) if isinstance(x, Tensor) else Scalar(value, x.element) for x, value in pairs)


def _values(state: Sequence[Any]) -> list[Value]:
    return [x.value for x in state]


def _types(state: Sequence[Any]) -> list[types.Type]:
    return [x.value.type for x in state]


def _yield(state: Sequence[Any], templates: Sequence[Any]) -> None:
    create(scf.Yield, values=[retyped(value, type) for value, type in zip(_values(state), _types(templates))])


def repeat(count: Index, step: Callable[[Scalar, *State], tuple[*State]], *state: *State) -> tuple[*State]:
    """`for i in range(count): state = step(i, *state)`."""
    body = Block([types.index, *_types(state)])
    with inside(Scope(body, current())):
        _yield(step(Scalar(body.arguments[0]), *_like(state, body.arguments[1:])), state)
    bounds = {"lower_bound": scalar(0).value, "upper_bound": computed(count).value, "step": scalar(1).value}
    results: tuple[*State] = _like(state, create(scf.For, init_args=_values(state), body=body, **bounds))
    return results


def for_each(shape: Sequence[Index], step: Callable[[list[Scalar], Carried], Carried], carried: Carried) -> Carried:
    """`for position in numpy.ndindex(shape): carried = step(position, carried)`."""

    def nest(position: list[Scalar], carried: Carried) -> Carried:
        if len(position) == len(shape):
            return step(position, carried)
        return repeat(shape[len(position)], lambda i, inner: (nest([*position, i], inner),), carried)[0]

    return nest([], carried)


def stacked(shape: Sequence[Size], element: types.Type, part: Callable[[Scalar], Tensor]) -> Tensor:
    """The tensor that has `part(i)` at each index i of its first axis. Threads share the parts."""
    whole = empty(shape, element)
    body, writes = Block([types.index, whole.value.type]), Block()
    index, shared = body.arguments
    with inside(Scope(body, current())):
        source = unsqueeze(part(Scalar(index)), 0)
        fields = written_at(whole.like(shared), [Scalar(index)], source)
        with inside(Scope(writes, current())):
            create(tensor.ParallelInsertSlice, **fields)
        create(scf.InParallel, body=writes)
    bounds = {"lower_bound": [0], "upper_bound": [computed(shape[0]).value], "step": [1]}
    return whole.like(emit(scf.Forall, outputs=[whole.value], body=body, **bounds))


def repeat_while(
    test: Callable[[*State], Scalar], step: Callable[[*State], tuple[*State]], *state: *State
) -> tuple[*State]:
    """`while test(*state): state = step(*state)`."""
    before, after = Block(_types(state)), Block(_types(state))
    with inside(Scope(before, current())):
        create(scf.Condition, condition=test(*_like(state, before.arguments)).value, args=before.arguments)
    with inside(Scope(after, current())):
        _yield(step(*_like(state, after.arguments)), state)
    results: tuple[*State] = _like(state, create(scf.While, inits=_values(state), before=before, after=after))
    return results


def when(condition: Scalar, step: Callable[[*State], tuple[*State]], *state: *State) -> tuple[*State]:
    """`if condition: state = step(*state)`."""
    taken, skipped = Block(), Block()
    with inside(Scope(taken, current())):
        _yield(step(*state), state)
    with inside(Scope(skipped, current())):
        _yield(state, state)
    fields = {"condition": condition.value, "then_region": taken, "else_region": skipped}
    results: tuple[*State] = _like(state, create(scf.If, **fields))
    return results
