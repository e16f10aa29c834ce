"""Ops that sort: TopK, Unique and NonMaxSuppression."""

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import elementwise
from anyshape.onnx.arrays.control import for_each, repeat, repeat_while
from anyshape.onnx.arrays.folding import size_of
from anyshape.onnx.arrays.loops import move_axis, take
from anyshape.onnx.arrays.scalars import Scalar, larger, scalar, smaller, where
from anyshape.onnx.arrays.sizes import computed, new_size, require
from anyshape.onnx.arrays.sorting import Heap, by_key, first_in_order, least_in_each_row, positions_where, sort_key
from anyshape.onnx.arrays.tensors import Tensor, count_of, filled, replaced, sizes_tensor
from anyshape.onnx.arrays.views import concat, flatten, narrow, reshape, with_shape
from anyshape.onnx.ops.gathers import gather_elements
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import all_of, at_most
from anyshape.symbolic.sizes import maximum, minimum


@lowers("TopK", ignores=["sorted"])
def top_k(x: Tensor, k: Tensor | int, *, axis: int, largest: int = 1) -> tuple[Tensor, Tensor]:
    axis, wanted = x.axis(axis), size_of(k)
    length, others = x.shape[axis], replaced(x.shape, axis)
    require(all_of(at_most(0, wanted), at_most(wanted, length)), "k to be within the size of its axis", wanted, length)
    keys = elementwise(lambda each: ~sort_key(each) if largest else sort_key(each), x)
    found = least_in_each_row(reshape(move_axis(keys, axis, x.rank - 1), [count_of(others), length]), wanted)
    indices = move_axis(reshape(found, [*others, wanted]), x.rank - 1, axis)
    return gather_elements(x, indices, axis=axis), indices


@lowers("Unique")
def unique(x: Tensor, *, sorted: int, axis: int | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    x, axis = (flatten(x), 0) if axis is None else (x, x.axis(axis))
    count = x.shape[axis]
    rows = reshape(move_axis(elementwise(sort_key, x), axis, 0), [count, count_of(replaced(x.shape, axis))])

    def compare(i: Scalar, j: Scalar) -> Scalar:
        """-1, 0 or 1, by the first column in which two rows differ."""

        def step(at: list[Scalar], sign: Scalar) -> Scalar:
            a, b = rows.at(i, *at), rows.at(j, *at)
            return where(sign.equals(0), (b < a).to(types.index) - (a < b), sign)

        return for_each(rows.shape[1:], step, scalar(0))

    order = first_in_order(count, count, lambda i, j: compare(i, j) < (i < j))
    starts = positions_where(count, lambda k: k.equals(0) | ~compare(order.at(larger(k - 1, 0)), order.at(k)).equals(0))
    groups = starts.count
    ends = concat([narrow(starts, 0, minimum(groups, 1), maximum(groups - 1, 0)), sizes_tensor([count])], 0)
    counts = elementwise(lambda start, end: end - start, starts, narrow(ends, 0, 0, groups))
    firsts = take(order, starts)
    if not sorted:
        by_occurrence = first_in_order(groups, groups, by_key(firsts.at))
        starts, counts, firsts = (take(y, by_occurrence) for y in (starts, counts, firsts))

    def label(at: list[Scalar], inverse: Tensor) -> Tensor:
        start = starts.at(*at)
        return for_each([counts.at(*at)], lambda k, y: y.put([order.at(start + k[0])], at[0]), inverse)

    return take(x, firsts, axis), firsts, for_each([groups], label, filled([count], 0, types.i64)), counts


def _corners(boxes: Tensor, image: Scalar, box: Scalar, centered: bool) -> list[tuple[Scalar, Scalar]]:
    """The low and high edge of a box along each of its two axes."""
    pairs = [(boxes.at(image, box, k), boxes.at(image, box, k + 2)) for k in range(2)]
    return [(a - b / 2, a + b / 2) if centered else (smaller(a, b), larger(a, b)) for a, b in pairs]


def _overlap(first: list[tuple[Scalar, Scalar]], second: list[tuple[Scalar, Scalar]]) -> Scalar:
    """Intersection over union. It is NaN, which exceeds no threshold, for two empty boxes."""

    def area(edges: list[tuple[Scalar, Scalar]]) -> Scalar:
        height, width = (larger(high - low, 0) for low, high in edges)
        return height * width

    shared = area([(larger(a[0], b[0]), smaller(a[1], b[1])) for a, b in zip(first, second)])
    return shared / (area(first) + area(second) - shared)


@lowers("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    most_per_class: Tensor | None = None,
    overlap_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: int,
) -> Tensor:
    images, classes, count = scores.shape
    boxes = with_shape(boxes, [images, count, 4])
    most = minimum(maximum(size_of(most_per_class or 0), 0), count)
    allowed = overlap_threshold.item() if overlap_threshold else 0
    lowest = score_threshold.item() if score_threshold else None

    def select(image: Scalar, kind: Scalar, total: Scalar, chosen: Tensor) -> tuple[Scalar, Tensor]:
        def score(box: Scalar) -> Scalar:
            return scores.at(image, kind, box)

        candidates = positions_where(count, lambda box: scalar(1, types.i1) if lowest is None else score(box) > lowest)
        queue = Heap(candidates.count, by_key(lambda k: sort_key(score(candidates.at(k))), descending=True))

        def consider(
            popped: Scalar, kept: Scalar, heap: Tensor, chosen: Tensor
        ) -> tuple[Scalar, Scalar, Tensor, Tensor]:
            position, heap = queue.pop(heap, popped)
            box = candidates.at(position)
            edges = _corners(boxes, image, box, bool(center_point_box))

            def clashes(at: list[Scalar], found: Scalar) -> Scalar:
                other = _corners(boxes, image, chosen.at(total + at[0], 2), bool(center_point_box))
                return found | (_overlap(edges, other) > allowed)

            suppressed = for_each([kept], clashes, scalar(0, types.i1))
            for column, entry in enumerate((image, kind, box)):  # The next box overwrites one that is suppressed.
                chosen = chosen.put([total + kept, column], entry)
            return popped + 1, kept + ~suppressed, heap, chosen

        def wants_more(popped: Scalar, kept: Scalar, *_: Tensor) -> Scalar:
            return (popped < computed(candidates.count)) & (kept < computed(most))

        _, kept, _, chosen = repeat_while(wants_more, consider, scalar(0), scalar(0), queue.build(), chosen)
        return total + kept, chosen

    def each_class(image: Scalar, total: Scalar, chosen: Tensor) -> tuple[Scalar, Tensor]:
        return repeat(classes, lambda kind, total, chosen: select(image, kind, total, chosen), total, chosen)

    total, chosen = repeat(images, each_class, scalar(0), filled([images * classes * most, 3], 0, types.i64))
    return narrow(chosen, 0, 0, new_size(total))
