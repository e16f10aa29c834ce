"""Ops that only move elements: reshapes, slices, pads, concats and gathers."""

from functools import reduce

from random_programs import SMALL, each, join, require, typed

from program_steps.bodies import alike, branch, convert, generic, loops, point_in, shuffled, worst


def transpose(w):
    x = w.some(2)
    order = w.random.sample(range(len(x.shape)), len(x.shape))
    result = w.new(shape := [x.shape[axis] for axis in order], x.element, x.error)
    empty = w.empty(shape, x.element)
    w.line(f"{result} = linalg.transpose ins({typed([x])}) outs({typed([empty])}) permutation = {order}")
    return result


def runs_of_axes(w, x):
    groups = [[0]]
    for axis in range(1, len(x.shape)):
        groups[-1:] = [groups[-1], [axis]] if w.chance(0.4) else [[*groups[-1], axis]]
    return groups


def collapse(w, x=None, groups=None):
    x = x or w.some(2)
    groups = groups or runs_of_axes(w, x)
    shape = [reduce(lambda a, b: w.derive("muli", a, b), [x.shape[axis] for axis in group]) for group in groups]
    return w.tensor(f"tensor.collapse_shape {x} {groups} : {x.type} into", shape, x.element, x.error)


def expand(w):
    x, shape, groups = w.some(1), [], []
    for size in x.shape:
        factor = w.pick([k for k in (1, 2, 2, 3, 4, 5, 8, 16) if all(n % k == 0 for n in each(size))])
        parts = shuffled(w, [w.derive("divui", size, factor), factor]) if w.chance(0.6) else [size]
        groups.append(list(range(len(shape), len(shape) + len(parts))))
        shape += parts
    return expanded(w, x, groups, shape)


def expanded(w, x, groups, shape):
    text = f"tensor.expand_shape {x} {groups} output_shape {w.mixed(shape)} : {x.type} into"
    return w.tensor(text, shape, x.element, x.error)


def reshape(w):
    x = w.some(1)
    shape = w.random.sample(x.shape, len(x.shape))
    sizes = w.tensor(f"tensor.from_elements {join(map(w.index, shape))} :", [len(shape)], "index")
    if w.chance(0.4):
        sizes = w.tensor(f"util.optimization_barrier {sizes} :", sizes.shape, "index")
    return w.tensor(f"tensor.reshape {x}({sizes}) : ({x.type}, {sizes.type}) ->", shape, x.element, x.error)


def cast(w):
    x = w.some(1)
    shape = [
        size[0] if isinstance(size, tuple) and len(set(size)) == 1 else w.pick([size, each(size)]) for size in x.shape
    ]
    return w.tensor(f"tensor.cast {x} : {x.type} to", shape, x.element, x.error)


def part_of(w, whole, turn=None):
    """The text of a slice's offsets, sizes and strides, and its shape. It moves with the index `turn`."""
    require(0 not in whole.shape)
    offsets, sizes, strides = [], [], []
    for size in whole.shape:
        offset, stride, count = 0, 1, size
        if w.chance(0.6):
            offset, stride = (
                w.derive("minsi", w.pick([0, 0, 1, 2, 5]), w.derive("divui", size, 2)),
                w.pick([1, 1, 2, 3]),
            )
            count = w.derive("divui", w.derive("subi", size, offset), stride)
            if w.chance(0.5):
                count = w.derive("minsi", count, limit := w.pick(SMALL))
                count = limit if each(count) == each(limit) else count
        if turn and stride == 1 and count != size:
            room = w.index(w.derive("addi", w.derive("subi", size, count), 1))
            offset = w.value(f"arith.remui {turn}, {room} : index")
        offsets.append(offset)
        sizes.append(count)
        strides.append(each(stride) if w.chance(0.05) else stride)
    shape = [size for size in sizes if size != 1] if w.chance(0.5) else sizes
    return f"{w.mixed(offsets)} {w.mixed(sizes)} {w.mixed(strides)}", shape


def extract_slice(w, x=None, turn=None):
    x = x or w.some(1)
    place, shape = part_of(w, x, turn)
    return w.tensor(f"tensor.extract_slice {x}{place} : {x.type} to", shape, x.element, x.error)


def insert_slice(w, x=None, turn=None):
    x = x or w.some(1)
    place, shape = part_of(w, x, turn)
    if w.chance(0.4):  # From the same tensor, where the two parts may overlap.
        sizes = place.split("] [")[1]
        origin = f"{[0] * len(x.shape)} [{sizes}] {[1] * len(x.shape)}"
        part = w.tensor(f"tensor.extract_slice {x}{origin} : {x.type} to", shape, x.element, x.error)
        part = alike(w, part) if w.chance(0.5) else part
    else:
        part = w.operand(shape, x.element)
    return w.tensor(
        f"tensor.insert_slice {part} into {x}{place} : {part.type} into", x.shape, x.element, worst(x, part)
    )


def insert(w, x=None, turn=None):
    x = x or w.some()
    source = w.pick([x, *(other for other in w.visible if other.element == x.element)])
    scalar = w.value(f"tensor.extract {source}[{point_in(w, source)}] : {source.type}")
    return w.tensor(f"tensor.insert {scalar} into {x}[{point_in(w, x, turn)}] :", x.shape, x.element, worst(x, source))


def pad(w, x=None):
    x = x or w.some(1)
    low, high = ([w.pick([0, 0, 0, 1, 1, 2, w.size()]) for _ in x.shape] for _ in range(2))
    shape = [w.derive("addi", w.derive("addi", size, a), b) for size, a, b in zip(x.shape, low, high)]
    result, indices = w.new(shape, x.element, x.error), [w.name() for _ in shape]
    with w.block(
        f"{result} = tensor.pad {x} low{w.mixed(low)} high{w.mixed(high)} {{", f"}} : {x.type} to {result.type}"
    ):
        w.line(f"^bb0({join(f'{index}: index' for index in indices)}):")
        value = (
            convert(w, w.pick(indices), "index", x.element) if w.chance(0.2) else w.number(w.pick([0, 1]), x.element)
        )
        w.line(f"tensor.yield {value} : {x.element}")
    return result


def concatenated(w, pieces, axis):
    shape = list(pieces[0].shape)
    shape[axis] = reduce(lambda a, b: w.derive("addi", a, b), [piece.shape[axis] for piece in pieces])
    text = f"tensor.concat dim({axis}) {join(pieces)} : ({join(piece.type for piece in pieces)}) ->"
    return w.tensor(text, shape, pieces[0].element, worst(*pieces))


def concat(w, x=None):
    x = x or w.some(1)
    axis = w.random.randrange(len(x.shape))
    sizes = [w.pick([x.shape[axis], w.size()]) for _ in range(w.pick([1, 1, 2, 3]))]
    others = [w.operand([*x.shape[:axis], size, *x.shape[axis + 1 :]], x.element) for size in sizes]
    return concatenated(w, shuffled(w, [x, *others]), axis)


def gather(w):
    """One axis is read at indices from data or from the loops, which wrap around or are tested."""
    x = w.some(1)
    axis, rank = w.random.randrange(len(x.shape)), len(x.shape)
    shape = [*x.shape[:axis], w.size(), *x.shape[axis + 1 :]]
    varying = [loop for loop in range(rank) if loop == axis or w.chance(0.3)]
    places = w.operand([shape[loop] for loop in varying], w.pick(["i64", "i32"]))
    require(not places.error)
    extent = w.index(x.shape[axis])

    def body(place, _):
        indices = [w.value(f"linalg.index {loop} : index") for loop in range(rank)]
        step = convert(w, place, places.element, "index") if w.chance(0.6) else w.number(w.pick([-1, 0, 2]))
        moved = w.value(f"arith.{w.pick(['addi', 'subi', 'muli'])} {step}, {indices[axis]} : index")

        def read(index):
            return w.value(f"tensor.extract {x}[{join([*indices[:axis], index, *indices[axis + 1 :]])}] : {x.type}")

        if min(each(x.shape[axis])) > 0 and w.chance(0.5):
            return [read(w.value(f"arith.remui {moved}, {extent} : index"))]
        is_inside = w.value(f"arith.cmpi ult, {moved}, {extent} : index")
        return [branch(w, is_inside, x.element, lambda: read(moved), lambda: w.number(1, x.element))]

    maps = loops(varying), loops(range(rank))
    return generic(w, [places], [w.empty(shape, x.element)], maps, "p" * rank, body, x.error)
