"""The steps that random programs are made of. Each takes a Writer, and gives the tensors that it has made."""

from dataclasses import replace
from functools import reduce

from random_programs import ELEMENTS, EXAMPLES, LARGE, ROUNDING, SMALL, WIDTHS, each, join, most, require, typed

MOST_POINTS = 600_000
MOST_PRODUCT_POINTS = 30_000_000
WIDTH = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
FLOAT_FOLDS = ["addf", "addf", "maximumf", "minimumf", "maxnumf"]
INTEGER_FOLDS = ["addi", "addi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori", "xori"]


def worst(*tensors):
    return max(tensor.error for tensor in tensors)


def loops(positions):
    return [f"d{position}" for position in positions]


def generic(w, inputs, inits, maps, iterators, body, error=0):
    """`body` takes the names of the block's arguments, and gives those to yield."""
    error = max(error, worst(*inputs, *inits))
    results = [w.new(x.shape, x.element, error and max(error, ROUNDING.get(x.element, 0))) for x in inits]
    maps = join(f"affine_map<({join(loops(range(len(iterators))))}) -> ({join(indices)})>" for indices in maps)
    kinds = join('"parallel"' if kind == "p" else '"reduction"' for kind in iterators)
    operands = (f"ins({typed(inputs)}) " if inputs else "") + f"outs({typed(inits)})"
    opening = f"{join(results)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {operands} {{"
    with w.block(opening, f"}} -> ({join(result.type for result in results)})"):
        names = [w.name() for _ in (*inputs, *inits)]
        w.line(f"^bb0({join(f'{name}: {x.element}' for name, x in zip(names, (*inputs, *inits)))}):")
        w.line(f"linalg.yield {join(body(*names))} : {join(init.element for init in inits)}")
    return results


def convert(w, value, old, new):
    if old == new:
        return value
    if ("index" in (old, new) and "f" in old + new) or {old, new} == {"f16", "bf16"}:
        between = "i32" if "index" in (old, new) else "f32"
        return convert(w, convert(w, value, old, between), between, new)
    if "index" in (old, new):
        kind = "index_cast"
    elif ("f" in old) != ("f" in new):
        kind = "fptosi" if "f" in old else w.pick(["uitofp", "sitofp"]) if old == "i1" else "sitofp"
        if "f" in new and WIDTH[old] > 8:  # Large floats would no longer sum exactly.
            value, old = convert(w, value, old, "i8"), "i8"
    elif WIDTH[old] < WIDTH[new]:
        kind = "extf" if "f" in old else w.pick(["extsi", "extui"])
    else:
        kind = "truncf" if "f" in old else "trunci"
    return w.value(f"arith.{kind} {value} : {old} to {new}")


def compare(w, a, b, element):
    kinds = ["f ogt", "f ole", "f une"] if "f" in element else ["i sgt", "i ule", "i ne", "i ult"]
    return w.value(f"arith.cmp{w.pick(kinds)}, {a}, {b} : {element}")


def branch(w, condition, element, then, otherwise):
    result = w.name()
    with w.block(f"{result} = scf.if {condition} -> {element} {{", "} else"):
        w.line(f"scf.yield {then()} : {element}")
    with w.block("{"):
        w.line(f"scf.yield {otherwise()} : {element}")
    return result


def combine(w, a, b, element, is_exact=True):
    """Some scalar op. One that can jump is only for operands that have met no rounding."""
    match w.random.randrange(12) if is_exact else None:
        case 0:
            return w.value(f"arith.select {compare(w, a, b, element)}, {a}, {w.number(1, element)} : {element}")
        case 1:
            return branch(w, compare(w, a, b, element), element, lambda: combine(w, a, b, element), lambda: b)
        case 2 if "f" not in element:
            is_zero = w.value(f"arith.cmpi eq, {b}, {w.number(0, element)} : {element}")
            quotient = w.value(f"arith.{w.pick(['divui', 'remui', 'remsi'])} {a}, {b} : {element}")
            return w.value(f"arith.select {is_zero}, {a}, {quotient} : {element}")
    kinds = [*FLOAT_FOLDS, "subf", "mulf"] if "f" in element else [*INTEGER_FOLDS, "subi"]
    return w.value(f"arith.{w.pick(kinds)} {a}, {b} : {element}")


def shuffled(w, items):
    items = list(items)
    return w.random.sample(items, len(items)) if w.chance(0.4) else items


def indexed(w, sizes, element):
    """An operand for loops of these sizes, and its indices: it may be broadcast, permuted, strided or reversed."""
    indices, shape = [], []
    for loop in shuffled(w, [loop for loop in range(len(sizes)) if w.chance(0.75)]):
        size, style = sizes[loop], w.random.randrange(16)
        if style == 0:
            index, size = "0", 1
        elif style == 1:
            index, size = f"d{loop} * 2 + 1", w.derive("addi", w.derive("muli", size, 2), 1)
        elif style == 2:
            index, size = f"d{loop} floordiv 2", w.derive("addi", w.derive("divui", size, 2), 1)
        elif style == 3:
            index, size = f"d{loop} mod 3", 3
        elif style == 4 and isinstance(size, int) and size:
            index = f"{size - 1} - d{loop}"
        else:
            index = f"d{loop}"
        indices.append(index)
        shape.append(size)
    return w.operand(shape, element), indices


def structured(w, is_reduction=False):
    """A generic with random maps and a random body, of one result or two."""
    x = w.some(is_reduction)
    sizes, rank = [*x.shape, *([w.size()] if w.chance(0.15) else [])], len(x.shape)
    require(most(sizes) <= MOST_POINTS)
    reduced = w.random.sample(range(rank), w.random.randint(1, rank)) if is_reduction else []
    inputs, maps = zip((x, loops(range(rank))), *(indexed(w, sizes, x.element) for _ in range(w.pick([0, 0, 1, 1, 2]))))
    is_exact = not worst(*inputs)
    element = w.pick(ELEMENTS) if is_exact and w.chance(0.2) else x.element
    kept = shuffled(w, [loop for loop in range(len(sizes)) if loop not in reduced])
    orders = [kept] + ([shuffled(w, kept)] if w.chance(0.2) else [])
    reads_init = is_reduction or w.chance(0.15)
    shapes = [[sizes[loop] for loop in order] for order in orders]
    inits = [starting_value(w, shape, element) if reads_init else w.empty(shape, element) for shape in shapes]
    is_exact &= not worst(*inits)
    is_half_sum = is_reduction and element in ("f16", "bf16")

    def term(values):
        if sizes and w.chance(0.15):
            index = w.value(f"linalg.index {w.random.randrange(len(sizes))} : index")
            values = [*values, convert(w, index, "index", x.element)]
        elif w.chance(0.3):
            values = [*values, w.number(w.pick([0, 1, 2]), x.element)]
        return convert(w, reduce(lambda a, b: combine(w, a, b, x.element, is_exact), values), x.element, element)

    def result(values, out):
        if not is_reduction:
            return combine(w, term(values), out, element, is_exact) if reads_init else term(values)
        kinds = FLOAT_FOLDS if "f" in element else [*INTEGER_FOLDS, "subi"]
        kind = w.pick(kinds[2:] if is_half_sum and len(inits) > 1 else kinds)
        return w.value(f"arith.{kind} {out}, {term(values)} : {element}")

    def body(*names):
        return [result(names[: len(inputs)], out) for out in names[len(inputs) :]]

    iterators = ["r" if loop in reduced else "p" for loop in range(len(sizes))]
    error = ROUNDING[element] if is_half_sum else 0
    return generic(w, inputs, inits, [*maps, *map(loops, orders)], iterators, body, error)


def reduction(w):
    return structured(w, is_reduction=True)


def starting_value(w, shape, element):
    return w.filled(shape, element, w.pick([0, 0, 1])) if w.chance(0.75) else w.operand(shape, element)


def argmax(w):
    x = w.some(1)
    axis, rank = w.random.randrange(len(x.shape)), len(x.shape)
    require(not x.error and most([x.shape[axis]]) <= 600)
    kept = [loop for loop in range(rank) if loop != axis]
    inits = [w.filled([x.shape[loop] for loop in kept], element, -1) for element in (x.element, "i64")]

    def body(value, best, place):
        wins = compare(w, value, best, x.element)
        here = convert(w, w.value(f"linalg.index {axis} : index"), "index", "i64")
        sides = (value, best, x.element), (here, place, "i64")
        return [w.value(f"arith.select {wins}, {a}, {b} : {element}") for a, b, element in sides]

    iterators = ["r" if loop == axis else "p" for loop in range(rank)]
    return generic(w, [x], inits, [loops(range(rank)), loops(kept), loops(kept)], iterators, body)


def irregular(w):
    """A generic that has no formula: it loops in its body, writes elements twice, or couples unlike results."""
    x = w.some(2)
    require(len(x.shape) == 2 and most(x.shape) <= 300 and not x.error)
    add, (rows, columns) = "addf" if "f" in x.element else "addi", x.shape
    outputs = w.pick(
        [
            [([rows, columns], ["d0", "d1"])],
            [([w.derive("addi", rows, columns)], ["d0 + d1"])],
            [([rows], ["d0"]), ([columns], ["d1"])],
        ]
    )

    def body(value, *outs):
        if len(outputs[0][0]) == 2:
            row, one, total = w.value("linalg.index 0 : index"), w.number(1), w.name()
            header = f"scf.for {w.name()} = {one} to {row} step {one} iter_args({total} = {outs[0]}) -> {x.element}"
            with w.block(f"{(result := w.name())} = {header} {{"):
                w.line(f"scf.yield {w.value(f'arith.{add} {total}, {value} : {x.element}')} : {x.element}")
            return [result]
        return [w.value(f"arith.{add} {outs[-1]}, {value} : {x.element}") for _ in outs]

    inits = [w.filled(shape, x.element) for shape, _ in outputs]
    return generic(w, [x], inits, [["d0", "d1"], *(indices for _, indices in outputs)], "rr", body)


def with_host_scalars(w):
    """The body uses an element that the host has read, and affine arithmetic on a size."""
    x, source = w.some(1), w.some()
    require(not worst(x, source))
    scalar = convert(
        w, w.value(f"tensor.extract {source}[{point_in(w, source)}] : {source.type}"), source.element, x.element
    )
    divisor, rank = w.index(w.derive("addi", w.size(), 1)), len(x.shape)
    expression = w.pick(["(d0 - 3) floordiv s0", "(d0 * 5) mod s0", "d0 ceildiv 3 - s0", "(s0 - d0) mod 4"])

    def body(value):
        index = w.value(f"linalg.index {w.random.randrange(rank)} : index")
        place = w.value(f"affine.apply affine_map<(d0)[s0] -> ({expression})>({index})[{divisor}]")
        return [combine(w, combine(w, value, scalar, x.element), convert(w, place, "index", x.element), x.element)]

    return generic(w, [], [x], [loops(range(rank))], "p" * rank, body)


def sum_of_products(w, factors, maps, sizes, kept):
    """`maps` index the factors, and `kept` has the loops that index the result."""
    require(most(sizes) <= MOST_PRODUCT_POINTS)
    narrow = factors[0].element
    element = w.pick([narrow, {"i8": "i32", "f16": "f32", "bf16": "f32", "i16": "i32"}.get(narrow, narrow)])
    letter = "f" if "f" in element else "i"

    def body(a, b, out):
        product = w.value(f"arith.mul{letter} {join(convert(w, x, narrow, element) for x in (a, b))} : {element}")
        return [w.value(f"arith.add{letter} {out}, {product} : {element}")]

    init = starting_value(w, [sizes[loop] for loop in kept], element)
    iterators = ["p" if loop in kept else "r" for loop in range(len(sizes))]
    error = ROUNDING[element] if element in ("f16", "bf16") else 0
    return generic(w, factors, [init], [*maps, loops(kept)], iterators, body, error)[0]


def contraction(w, x=None):
    x = x or w.some(1)
    rank = len(x.shape)
    roles = [w.pick("bmmk") for _ in x.shape] if w.chance(0.4) else [*w.pick(["bb", "mm"]) * 2, "m", "k"][-rank:]
    roles += "n" * w.pick([0, 1, 1, 1, 1, 1, 2])
    sizes = [*x.shape, *(w.size() for _ in roles[rank:])]
    right = shuffled(w, [loop for loop, role in enumerate(roles) if role != "m"])
    kept = shuffled(w, [loop for loop, role in enumerate(roles) if role != "k"])
    y = w.operand([sizes[loop] for loop in right], x.element, constant=0.6)
    factors, maps = zip(*shuffled(w, [(x, loops(range(rank))), (y, loops(right))]))
    return sum_of_products(w, factors, maps, sizes, kept)


def window_over(w, size):
    """The extents of a window and of its result, and how the two make an index."""
    window, stride, dilation = w.pick([1, 2, 3, 3]), w.pick([1, 1, 2]), w.pick([1, 1, 1, 2])
    reach = (window - 1) * dilation + 1
    count = w.derive("divui", w.derive("maxsi", w.derive("addi", size, stride - reach), 0), stride)
    return window, count, f"d{{}} * {stride} + d{{}} * {dilation}"


def convolution(w):
    """Each axis slides, is summed over, is a group or is a batch. Without weights this is a pool."""
    x = w.some(2)
    sizes, indices, weights, kept = [], [], [], []
    for size, role in zip(x.shape, shuffled(w, [w.pick("ssb"), w.pick("ccg"), "s", "b", "b"][: len(x.shape)])):
        loop = len(sizes)
        if role == "s":
            window, count, index = window_over(w, size)
            sizes += [count, window]
            indices.append(index.format(loop, loop + 1))
        else:
            sizes.append(size)
            indices.append(f"d{loop}")
        weights += [loop + 1] if role == "s" else [loop] if role in "cg" else []
        kept += [loop] if role != "c" else []
    if w.chance(0.25):
        require(most(sizes) <= MOST_POINTS)
        window = w.empty([sizes[loop] for loop in weights], x.element)
        init = starting_value(w, [sizes[loop] for loop in kept], x.element)
        kind = "maximumf" if "f" in x.element else w.pick(INTEGER_FOLDS)
        iterators = ["p" if loop in kept else "r" for loop in range(len(sizes))]
        maps = indices, loops(weights), loops(kept)
        return generic(
            w,
            [x, window],
            [init],
            maps,
            iterators,
            lambda a, _, out: [w.value(f"arith.{kind} {a}, {out} : {x.element}")],
        )
    if w.chance(0.7):
        weights, kept, sizes = [*weights, len(sizes)], [*kept, len(sizes)], [*sizes, w.size()]
    weights = shuffled(w, weights)
    y = w.operand([sizes[loop] for loop in weights], x.element, constant=0.7)
    return sum_of_products(w, [x, y], [indices, loops(weights)], sizes, shuffled(w, kept))


def matmul(w):
    """Sizes at which the schedule changes: few rows or several tiles, several panels, and several blocks of the sum."""
    rows = w.pick([1, 2, 5, tuple(w.pick([0, 1, 2, 3, 4, 5, 7, 9, 13, 50, 130, 400]) for _ in range(EXAMPLES))])
    depth, columns = (w.pick([w.size(), w.pick(WIDTHS), w.pick(WIDTHS + LARGE)]) for _ in range(2))
    sizes, element = [w.pick([1, 1, 3, w.size()]), rows, columns, depth], w.pick(["f32", "f32", "i8", w.usual_element])
    orders = shuffled(w, [0, 1, 3]), w.pick([[0], []]) + w.pick([[3, 2], [2, 3]])
    factors = [w.operand([sizes[k] for k in order], element, chance) for order, chance in zip(orders, (0.1, 0.7))]
    return sum_of_products(w, factors, map(loops, orders), sizes, [0, 1, 2])


def image_convolution(w):
    """3x3 over enough channels for Winograd's method."""
    extents = [0, 1, 2, 3, 4, 5, 8, 9, 13]
    height, width = (w.pick([w.pick(extents[1:]), tuple(w.random.sample(extents, EXAMPLES))]) for _ in range(2))
    sizes = [w.pick([1, 2, w.size()]), height, width, w.pick([16, 17, 40]), 3, 3, w.pick([16, 19, 32])]
    image = [(sizes[0], "d0"), (w.derive("addi", height, 2), "d1 + d4"), (w.derive("addi", width, 2), "d2 + d5")]
    image.insert(w.pick([1, 3]), (sizes[6], "d6"))
    shape, indices = zip(*image)
    order = shuffled(w, [3, 4, 5, 6])
    factors = w.operand(shape, "f32", 0), w.operand([sizes[loop] for loop in order], "f32", 0.9)
    result = sum_of_products(w, factors, [indices, loops(order)], sizes, w.pick([[0, 1, 2, 3], [0, 3, 1, 2]]))
    return replace(result, error=ROUNDING["f32"])


def softmax(w, x=None):
    x = x or w.some(1, floats=True)
    require(not x.error and x.element in ("f32", "f64"))
    axis = w.random.randrange(len(x.shape)) if w.chance(0.3) else len(x.shape) - 1
    text = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([w.empty(x.shape, x.element)])}) ->"
    return w.tensor(text, x.shape, x.element, ROUNDING[x.element])


def attention(w):
    return contraction(w, softmax(w, contraction(w, w.some(2, floats=True))))


def normalization(w):
    """A reduction, and its result combined with every element that went into it."""
    x = w.some(1)
    require(x.element not in ("f16", "bf16"))
    axes = range(len(x.shape))
    reduced = w.random.sample(axes, w.random.randint(1, len(axes))) if w.chance(0.4) else axes[-1:]
    kept = [axis for axis in axes if axis not in reduced]
    letter = "f" if "f" in x.element else "i"

    def apply(kind):
        return lambda a, b, *_: [w.value(f"arith.{kind}{letter} {a}, {b} : {x.element}")]

    init, iterators = w.filled([x.shape[axis] for axis in kept], x.element), ["pr"[axis in reduced] for axis in axes]
    totals = generic(w, [x], [init], [loops(axes), loops(kept)], iterators, apply("add"))
    maps = loops(axes), loops(kept), loops(axes)
    return generic(w, [x, *totals], [w.empty(x.shape, x.element)], maps, "p" * len(axes), apply("sub"))


def activation(w):
    x = w.some(floats=True)
    require(not x.error)
    return w.tensor(f"math.{w.pick(['tanh', 'erf', 'sin'])} {x} :", x.shape, x.element, ROUNDING[x.element])


def transpose(w):
    x = w.some(2)
    order = w.random.sample(range(len(x.shape)), len(x.shape))
    result = w.new(shape := [x.shape[axis] for axis in order], x.element, x.error)
    empty = w.empty(shape, x.element)
    w.line(f"{result} = linalg.transpose ins({typed([x])}) outs({typed([empty])}) permutation = {order}")
    return result


def collapse(w):
    x, groups = w.some(2), [[0]]
    for axis in range(1, len(x.shape)):
        groups[-1:] = [groups[-1], [axis]] if w.chance(0.4) else [[*groups[-1], axis]]
    shape = [reduce(lambda a, b: w.derive("muli", a, b), [x.shape[axis] for axis in group]) for group in groups]
    return w.tensor(f"tensor.collapse_shape {x} {groups} : {x.type} into", shape, x.element, x.error)


def expand(w):
    x, shape, groups = w.some(1), [], []
    for size in x.shape:
        factor = w.pick([k for k in (1, 2, 2, 3, 4, 5, 8, 16) if all(n % k == 0 for n in each(size))])
        parts = shuffled(w, [w.derive("divui", size, factor), factor]) if w.chance(0.6) else [size]
        groups.append(list(range(len(shape), len(shape) + len(parts))))
        shape += parts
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


def point_in(w, x, turn=None):
    require(all(min(each(size)) > 0 for size in x.shape))
    return join(w.value(f"arith.remui {turn or w.number(w.pick(SMALL))}, {w.index(size)} : index") for size in x.shape)


def insert(w, x=None, turn=None):
    x = x or w.some()
    source = w.pick([x, *(other for other in w.visible if other.element == x.element)])
    scalar = w.value(f"tensor.extract {source}[{point_in(w, source)}] : {source.type}")
    return w.tensor(f"tensor.insert {scalar} into {x}[{point_in(w, x, turn)}] :", x.shape, x.element, worst(x, source))


def pad(w):
    x = w.some(1)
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


def concat(w):
    x = w.some(1)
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


def alike(w, x):
    """An elementwise function of `x` alone, that needs no size but its own."""
    kind = w.pick(["addf", "subf", "maximumf"] if "f" in x.element else ["addi", "xori", "subi"])
    rank = len(x.shape)

    def body(value):
        return [w.value(f"arith.{kind} {w.number(1, x.element)}, {value} : {x.element}")]

    return generic(w, [], [x], [loops(range(rank))], "p" * rank, body)[0]


def updated(w, values, turn=None):
    """Run a few steps, and give a tensor of the shape of each of `values`: often that one, changed in place."""
    w.visible += values
    for _ in range(w.pick([0, 0, 1, 2])):
        w.grow(STEPS if w.depth < 2 else [structured, extract_slice, cast])
    results = []
    for x in values:
        options = [other for other in w.visible if (other.shape, other.element, other.error) == (x.shape, x.element, 0)]
        y = w.pick([x, options[-1], w.pick(options)])
        changes = [lambda w, y=y: y, lambda w, y=y: alike(w, y), lambda w, y=y: insert(w, y, turn)]
        (y,) = w.grow(changes + [lambda w, y=y: insert_slice(w, y, turn)] * 2 * bool(y.shape))
        require(not y.error)
        results.append(y)
    return results


def carried(w):
    x = w.some()
    values = [x, *(w.pick([x, w.some(), w.operand(x.shape, x.element)]) for _ in range(w.pick([0, 0, 1, 2])))]
    require(not worst(*values))
    return values


def fresh(w, tensors):
    return [replace(tensor, name=w.name()) for tensor in tensors]


def condition(w):
    """An i1, and its value in each example."""
    size, limit = w.pick(w.symbols), w.pick([1, 2, 4, 9])
    return w.value(f"arith.cmpi slt, {w.index(size)}, {w.number(limit)} : index"), [n < limit for n in size]


def if_(w):
    values, (flag, _) = carried(w), condition(w)
    results = fresh(w, values)
    with w.block(f"{join(results)} = scf.if {flag} -> ({join(x.type for x in values)}) {{", "} else"):
        w.line(f"scf.yield {typed(updated(w, values))}")
    with w.block("{"):
        w.line(f"scf.yield {typed(updated(w, values))}")
    return results


def if_of_two_shapes(w):
    x, (flag, taken) = w.some(1), condition(w)
    y = w.operand(w.shape(len(x.shape)), x.element)
    shape = [tuple(a if is_x else b for a, b, is_x in zip(*map(each, sizes), taken)) for sizes in zip(x.shape, y.shape)]
    result = w.new(shape, x.element, worst(x, y))

    def side(tensor):
        tensor = alike(w, tensor) if w.chance(0.5) else tensor
        return w.value(f"tensor.cast {tensor} : {tensor.type} to {result.type}")

    return replace(result, name=branch(w, flag, result.type, lambda: side(x), lambda: side(y)))


def trip_count(w):
    return w.derive("minsi", w.size(), 3)


def counted(w, values, results, count, body):
    """An scf.for or an scf.while that runs `body(arguments, turn)` so many times."""
    zero, one, stop, turn, types = w.number(0), w.number(1), w.index(count), w.name(), join(x.type for x in values)
    arguments = fresh(w, values)
    inits = join(f"{argument} = {value}" for argument, value in zip(arguments, values))
    if w.chance(0.6):
        with w.block(
            f"{join(results)} = scf.for {turn} = {zero} to {stop} step {one} iter_args({inits}) -> ({types}) {{"
        ):
            w.line(f"scf.yield {typed(body(arguments, turn))}")
        return results
    signature = f"(index, {types}) -> (index, {types})"
    with w.block(f"{w.name()}, {join(results)} = scf.while ({turn} = {zero}, {inits}) : {signature} {{", "} do"):
        goes_on = w.value(f"arith.cmpi slt, {turn}, {stop} : index")
        w.line(f"scf.condition({goes_on}) {turn}, {join(arguments)} : index, {types}")
    with w.block("{"):
        arguments, turn = fresh(w, values), w.name()
        w.line(f"^bb0({turn}: index, {join(f'{x}: {x.type}' for x in arguments)}):")
        following = w.value(f"arith.addi {turn}, {one} : index")
        w.line(f"scf.yield {following}, {join(body(arguments, turn))} : index, {types}")
    return results


def loop(w):
    values = carried(w)
    return counted(w, values, fresh(w, values), trip_count(w), lambda arguments, turn: updated(w, arguments, turn))


def growing_loop(w):
    x, count = w.some(1), trip_count(w)
    axis = w.random.randrange(len(x.shape))
    shape = list(x.shape)
    shape[axis] = each(shape[axis])
    first = w.tensor(f"tensor.cast {x} : {x.type} to", shape, x.element, x.error)
    shape[axis] = w.derive("muli", shape[axis], w.derive("addi", count, 1))

    def body(arguments, _):
        return [concatenated(w, shuffled(w, [alike(w, arguments[0]), x]), axis)]

    return counted(w, [first], [w.new(shape, x.element, x.error)], count, body)


def forall(w):
    """Tiles of one axis, each read from an input or from the output as it was."""
    x = w.some(1)
    require(0 not in x.shape)
    axis, init = w.random.randrange(len(x.shape)), w.pick([x, w.operand(x.shape, x.element)])
    result = w.new(x.shape, x.element, worst(x, init))
    extent, start, (shared,) = w.index(x.shape[axis]), w.name(), fresh(w, [init])
    step = w.pick([k for k in (1, 3, 16, 100, 1000) if k * 30 > max(each(x.shape[axis]))] or [10_000])
    bounds = f"({start}) = ({w.pick([0, 0, 1])}) to ({extent}) step ({step})"
    with w.block(f"{result} = scf.forall {bounds} shared_outs({shared} = {init}) -> {x.type} {{"):
        length = w.value(f"affine.min affine_map<(d0)[s0] -> ({step}, s0 - d0)>({start})[{extent}]")
        offsets, sizes, shape = [0] * len(x.shape), list(x.shape), list(x.shape)
        offsets[axis], sizes[axis], shape[axis] = start, length, each(step if step < 1000 else 1)
        place, source = f"{w.mixed(offsets)} {w.mixed(sizes)} {[1] * len(sizes)}", w.pick([x, shared])
        part = w.tensor(f"tensor.extract_slice {source}{place} : {x.type} to", shape, x.element)
        part = w.pick([alike, lambda w, part: alike(w, alike(w, part)), lambda w, part: part])(w, part)
        with w.block("scf.forall.in_parallel {"):
            w.line(f"tensor.parallel_insert_slice {part} into {shared}{place} : {part.type} into {x.type}")
    return result


def stacking_forall(w):
    """Each thread runs any steps, and writes one slice."""
    x, count = w.some(), trip_count(w)
    require(not x.error)
    init, turn = w.empty((count, *x.shape), x.element), w.name()
    result, shared = fresh(w, [init, init])
    with w.block(
        f"{result} = scf.forall ({turn}) in ({w.index(count)}) shared_outs({shared} = {init}) -> {init.type} {{"
    ):
        (part,) = updated(w, [x], turn)
        place = f"{w.mixed([turn] + [0] * len(x.shape))} {w.mixed([1, *x.shape])} {[1] * len(init.shape)}"
        with w.block("scf.forall.in_parallel {"):
            w.line(f"tensor.parallel_insert_slice {part} into {shared}{place} : {part.type} into {init.type}")
    return result


def call(w):
    """A function that calls itself a few times, or not at all, and swaps two tensors at each level."""
    x = w.some()
    y, name = w.operand(x.shape, x.element), f"@f{w.name()[2:]}"
    signature, (a, b), levels = f"(index, {x.type}, {x.type}) -> ({x.type}, {x.type})", fresh(w, [x, y]), w.name()
    outside, w.lines = w.lines, []
    with w.block(f"func.func private {name}({levels}: index, {a}: {a.type}, {b}: {b.type}) -> ({a.type}, {b.type}) {{"):
        results = [alike(w, b), w.pick([a, a, b])]
        if w.chance(0.7):
            inner, deeper, results = results, fresh(w, results), fresh(w, results)
            goes_on = w.value(f"arith.cmpi sgt, {levels}, {w.number(0)} : index")
            with w.block(f"{join(results)} = scf.if {goes_on} -> ({a.type}, {b.type}) {{", "} else"):
                fewer = w.value(f"arith.subi {levels}, {w.number(1)} : index")
                w.line(f"{join(deeper)} = func.call {name}({fewer}, {join(inner)}) : {signature}")
                w.line(f"scf.yield {typed([deeper[0], w.pick([deeper[1], *inner])])}")
            with w.block("{"):
                w.line(f"scf.yield {typed([a, inner[0]])}")
        w.line(f"return {typed(results)}")
    w.functions.append((name, "\n".join(w.lines)))
    w.lines = outside
    results = [w.new(x.shape, x.element, worst(x, y)) for _ in range(2)]
    w.line(f"{join(results)} = func.call {name}({w.index(trip_count(w))}, {x}, {y}) : {signature}")
    return results


STEPS = [
    *[structured, contraction] * 4,
    *[reduction, convolution, matmul, extract_slice, transpose] * 2,
    *(argmax, softmax, attention, normalization, activation, image_convolution),
    *(collapse, expand, reshape, cast, insert_slice, insert, pad, concat, gather),
    *(if_, if_of_two_shapes, loop, growing_loop, forall, stacking_forall, call, irregular, with_host_scalars),
]
