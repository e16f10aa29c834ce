"""Winograd's F(4x4, 3x3): a 3x3 convolution with a quarter of the multiplications.

Each 6x6 patch of the input and each filter is evaluated as a polynomial at six points on both axes. There the
convolution is 36 matrix products, and interpolating those gives 4x4 results. The three stages share their loops over
patches, so they form one chain.

That mixes every element of a patch into all of its results, and so would spread a NaN or an infinity too far. If any
result is not finite, the convolution is therefore done again directly. So is one whose image turns out too small.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from anyshape.dialects import arith, scf, tensor
from anyshape.dispatch.layout import ordered_as_in
from anyshape.formulas.indices import Loop, as_number, coefficient, loops_in, points
from anyshape.formulas.nodes import Accumulator, Load, Node, as_node, at, compute, literal, within
from anyshape.formulas.raising import raise_stage
from anyshape.formulas.stages import Stage, elements_of, is_fixed
from anyshape.ir import Builder, Value, types
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType
from anyshape.shapes import Shapes
from anyshape.shapes.reshapes import reshape
from anyshape.symbolic.conditions import Condition, at_most

if TYPE_CHECKING:
    from anyshape.ir.elements import Array

_TAPS, _RESULTS, _PATCH = 3, 4, 6
_P, _Q = 0.625, 1.5
"""The points are 0, these two with either sign, and infinity. They lose several times less precision than 1 and 2."""
_FEWEST_CHANNELS = 16
"""With fewer, going to the points and back costs more than it saves."""
_MOST_FILTERS = 256 * 256
"""The transformed weights are four times as large. Layers with more have small images, and wait for their weights."""
_FILTERS_PER_PIXEL = 1024
_LEAST_WEIGHT = 2.0**-100
"""If all are smaller, the transformed ones would underflow."""


class _Axis(NamedTuple):
    """An axis of the image, which is read at `position + tap`."""

    position: Loop
    tap: Loop


class Convolution(NamedTuple):
    stage: Stage
    image: Load
    weights: Load
    outer: tuple[Loop, ...]
    axes: tuple[_Axis, _Axis]
    groups: tuple[Loop, ...]
    channels: tuple[Loop, ...]
    """Several, if a reshape has split them, as for a group norm."""
    feature: Loop


def as_convolution(stage: Stage) -> Convolution | None:
    """`stage`, if it is a channels-last 3x3 convolution of stride 1 that gains from this."""
    roles = stage.contraction
    if not (roles and roles.loads and is_fixed(roles.right)):
        return None
    image, weights = roles.loads
    if image.type is not types.f32 or len(roles.columns) != 1 or len(roles.rows) < 2:
        return None
    *outer, y, x = stage.parallel[: len(roles.rows)]
    places = zip((y, x), image.indices[len(outer) :])
    axes = [_Axis(loop, tap) for loop, index in places for tap in stage.reduced if index == loop + tap]
    if list(image.indices[: len(outer)]) != outer or [axis.tap.extent for axis in axes] != [_TAPS, _TAPS]:
        return None
    taps, trailing = {axis.tap for axis in axes}, image.sizes[len(roles.rows) :]
    channels = tuple([loop for loop in ordered_as_in(image, stage.reduced) if loop not in taps])
    if len(taps) != 2 or not all(loops_in(index) <= {*channels, *roles.batch} for index in trailing):
        return None
    (feature,), filters = roles.columns, points([*roles.batch, *channels, *roles.columns])
    is_wide = all(isinstance(size, int) and size >= _FEWEST_CHANNELS for size in (points(channels), feature.extent))
    is_worthwhile = is_wide and isinstance(filters, int) and filters <= _MOST_FILTERS
    if not is_worthwhile or stage.parallel[len(roles.rows) :] != (*roles.batch, feature):
        return None
    found = Convolution(stage, image, weights, tuple(outer), (axes[0], axes[1]), roles.batch, channels, feature)
    is_tiny = np.abs(elements_of(weights.source).array).max() < _LEAST_WEIGHT
    return None if is_tiny or _pays(found) is False else found


def write_convolution(convolution: Convolution, builder: Builder, shapes: Shapes) -> Node:
    """Write the ops, and return how to read the result at the stage's own loops."""
    stage, (y, x) = convolution.stage, (axis.position for axis in convolution.axes)
    sizes = [None if loop in (y, x) or not isinstance(loop.extent, int) else loop.extent for loop in stage.parallel]
    type = TensorType(types.f32, tuple(sizes))

    def transformed(inner: Builder) -> list[Value]:
        results, total = _by_patches(convolution, inner, shapes, type)
        nothing = inner.value(arith.SubF, lhs=total, rhs=total)
        return [results, inner.value(arith.CmpF, predicate="ord", lhs=nothing, rhs=nothing)]

    def not_tried(inner: Builder) -> list[Value]:
        blank = tensor.empty(inner, [size or 0 for size in sizes], types.f32)
        return [tensor.cast(inner, blank, type), inner.value(arith.Constant, value=arith.literal(0, types.i1))]

    direct, pays = replace(stage, inits=(literal(0, types.f32),)), _pays(convolution)
    results, is_finite = (
        transformed(builder)
        if pays is True
        else scf.build_if(builder, shapes.materializer.emit(pays, types.i1, builder), transformed, not_tried).results
    )
    chosen = scf.build_if(
        builder,
        is_finite,
        lambda inner: [results],
        lambda inner: [tensor.cast(inner, raise_stage(direct, inner, shapes).result, type)],
    )
    result: Node = Load(types.f32, chosen.results[0], stage.parallel)
    return result if stage.inits == direct.inits else _add(stage.inits[0], result)


def _pays(convolution: Convolution) -> Condition:
    """Whether the image is large enough to make up for reading four times the weights."""
    pixels = points([*convolution.outer, *(axis.position for axis in convolution.axes)])
    filters = points([*convolution.groups, *convolution.channels, convolution.feature])
    return at_most(as_number(filters) // _FILTERS_PER_PIXEL, pixels)


def _by_patches(convolution: Convolution, builder: Builder, shapes: Shapes, type: TensorType) -> tuple[Value, Value]:
    """The results, in an image of whole patches, and their sum."""
    stage, outer = convolution.stage, convolution.outer
    channels, features = (*convolution.groups, *convolution.channels), (*convolution.groups, convolution.feature)

    def store(parallel: Sequence[Loop], value: Node, reduced: Sequence[Loop] = ()) -> Load:
        values = (_add(Accumulator(types.f32, 0), value) if reduced else value,)
        inits = (literal(0, types.f32),) if reduced else ()
        written = raise_stage(Stage(tuple(parallel), tuple(reduced), values, inits, stage.location), builder, shapes)
        return Load(types.f32, written.result, tuple(parallel))

    down, across = (Loop((axis.position.extent + _RESULTS - 1) // _RESULTS) for axis in convolution.axes)
    patches, (a, b), (i, j) = (*outer, down, across), map(Loop, [_PATCH] * 2), map(Loop, [_RESULTS] * 2)
    at_points = store((*patches, a, b, *channels), _on_both_axes(_evaluated, _patch(convolution, down, across), a, b))
    filters = builder.value(arith.Constant, value=DenseElements.of(_transformed_filters(convolution)))
    product = compute(arith.MulF, at_points, Load(types.f32, filters, (a, b, *channels, convolution.feature)))
    sums = store((*patches, a, b, *features), product, convolution.channels)
    each_sum = [[at([sums], {a: row, b: column})[0] for column in range(_PATCH)] for row in range(_PATCH)]
    results = store((*outer, down, i, across, j, *features), _on_both_axes(_interpolated, each_sum, i, j))
    total = store((), store(patches, results, (i, j, *features)), patches)

    before, after = ([loop.extent for loop in loops] for loops in (outer, features))
    shape = (*before, down.extent * _RESULTS, across.extent * _RESULTS, *after)
    image = reshape(builder, shapes, results.tensor, shape, type)
    return image, builder.value(tensor.Extract, tensor=total.tensor, indices=[])


def _patch(convolution: Convolution, down: Loop, across: Loop) -> list[list[Node]]:
    """A patch that hangs over the edge repeats the last row or column, for results that are never read."""
    image = convolution.image
    rows, columns = (
        [
            compute(arith.MinSI, as_node(patch * _RESULTS + k), as_node(axis.position.extent + _TAPS - 2))
            if k >= _TAPS
            else patch * _RESULTS + k
            for k in range(_PATCH)
        ]
        for patch, axis in zip((down, across), convolution.axes)
    )
    return [
        [
            Load(image.type, image.source, (*convolution.outer, y, x, *image.indices[len(convolution.outer) + 2 :]))
            for x in columns
        ]
        for y in rows
    ]


def _transformed_filters(convolution: Convolution) -> Array:
    """[point][point][groups][channels][feature]."""
    loops = [axis.tap for axis in convolution.axes] + [*convolution.groups, *convolution.channels, convolution.feature]
    grids = dict(zip(loops, np.ix_(*(np.arange(as_number(loop.extent)) for loop in loops))))
    indices = []
    for index in convolution.weights.sizes:
        steps = {loop: as_number(coefficient(index, loop) or 0) for loop in loops_in(index)}
        start = index - sum(loop * step for loop, step in steps.items())
        indices.append(sum((grids[loop] * step for loop, step in steps.items()), np.asarray(start)))
    filters = np.broadcast_to(
        elements_of(convolution.weights.source).array[tuple(indices)], np.broadcast(*grids.values()).shape
    )
    finite = np.array([0, _P, -_P, _Q, -_Q])
    scales = [np.prod(point - finite[finite != point]) for point in finite]
    evaluate = np.vstack([np.vander(finite, _TAPS, increasing=True) / np.array(scales)[:, None], [0, 0, 1]])
    with np.errstate(all="ignore"):
        transformed: Array = np.tensordot(np.kron(evaluate, evaluate), filters.reshape(_TAPS**2, *filters.shape[2:]), 1)
        return transformed.astype(np.float32).reshape(_PATCH, _PATCH, *filters.shape[2:])


def _on_both_axes(
    change: Callable[[Sequence[Node]], list[Node]], rows: Sequence[Sequence[Node]], down: Loop, across: Loop
) -> Node:
    """The element at (`down`, `across`). The schedule unrolls those two loops, and the selects fold away."""
    return _picked(change([_picked(change(row), across) for row in rows]), down)


def _picked(options: Sequence[Node], loop: Loop) -> Node:
    picked = options[-1]
    for position in reversed(range(len(options) - 1)):
        picked = compute(arith.Select, within(loop, position + 1), options[position], picked)
    return picked


def _evaluated(d: Sequence[Node]) -> list[Node]:
    def at_an_end(a: Node, b: Node, c: Node) -> Node:
        return _scaled(_P**2 * _Q**2, a, _scaled(-(_P**2) - _Q**2, b, c))

    def at_both_signs(point: float, other: float) -> list[Node]:
        even, odd = _scaled(-(other**2), d[2], d[4]), _scaled(-(other**2), d[1], d[3])
        return [_scaled(point, odd, even), _scaled(-point, odd, even)]

    return [at_an_end(*d[0::2]), *at_both_signs(_P, _Q), *at_both_signs(_Q, _P), at_an_end(*d[1::2])]


def _interpolated(m: Sequence[Node]) -> list[Node]:
    (even_p, odd_p), (even_q, odd_q) = ((_add(a, b), compute(arith.SubF, a, b)) for a, b in (m[1:3], m[3:5]))
    return [
        _add(_add(even_p, even_q), m[0]),
        _scaled(_P, odd_p, _scaled(_Q, odd_q)),
        _scaled(_P**2, even_p, _scaled(_Q**2, even_q)),
        _scaled(_P**3, odd_p, _scaled(_Q**3, odd_q, m[5])),
    ]


def _add(a: Node, b: Node) -> Node:
    return compute(arith.AddF, a, b)


def _scaled(scale: float, value: Node, added: Node | None = None) -> Node:
    product = compute(arith.MulF, literal(scale, types.f32), value)
    return product if added is None else _add(product, added)
