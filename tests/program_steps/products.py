"""Contractions, convolutions and pools."""

from dataclasses import replace

from random_programs import EXAMPLES, LARGE, ROUNDING, WIDTHS, join, most, require

from program_steps.bodies import INTEGER_FOLDS, convert, generic, loops, shuffled, starting_value, worst
from program_steps.structured_ops import MOST_POINTS

MOST_PRODUCT_POINTS = 30_000_000


def sum_of_products(w, factors, maps, sizes, kept):
    """`maps` index the factors, and `kept` has the loops that index the result."""
    require(most(sizes) <= MOST_PRODUCT_POINTS)
    w.products += 1
    w.multiplies_rounded |= bool(worst(*factors))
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
    """3x3 over enough channels for Winograd's method, or for few features to take dot products."""
    extents = [0, 1, 2, 3, 4, 5, 8, 9, 13]
    height, width = (w.pick([w.pick(extents[1:]), tuple(w.random.sample(extents, EXAMPLES))]) for _ in range(2))
    sizes = [w.pick([1, 2, w.size()]), height, width, w.pick([16, 17, 40, 2, 3]), 3, 3, w.pick([16, 19, 32])]
    image = [(sizes[0], "d0"), (w.derive("addi", height, 2), "d1 + d4"), (w.derive("addi", width, 2), "d2 + d5")]
    if w.chance(0.3):  # Channels in groups.
        sizes[6:] = w.pick([(8, 2), (5, 4), (2, 16)])
        image += [(sizes[6], "d6"), (sizes[7], "d7")]
    else:
        image.insert(w.pick([1, 3]), (sizes[6], "d6"))
    shape, indices = zip(*image)
    order = shuffled(w, list(range(3, len(sizes))))
    factors = w.operand(shape, "f32", 0), w.operand([sizes[loop] for loop in order], "f32", 0.9)
    result = sum_of_products(w, factors, [indices, loops(order)], sizes, w.pick([[0, 1, 2, 3], [0, 3, 1, 2]]))
    return replace(result, error=ROUNDING["f32"])
