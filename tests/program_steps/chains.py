"""Runs of ops that the compiler fuses by tiles of rows."""

from functools import partial, reduce

from random_programs import EXAMPLES, ROUNDING, SMALL, WIDTHS, most, require, typed

from program_steps.bodies import generic, loops, shuffled, worst
from program_steps.products import contraction, sum_of_products
from program_steps.views import collapse, concat, expanded, extract_slice, pad, runs_of_axes

MANY_ROWS = [50, 97, 130, 257, 520, 1100]
"""Enough for several tiles, of which the last is partial."""
MOST_EXACT_PRODUCTS = 3
"""After more, whole numbers can outgrow f32, and the order of a sum would decide which of them wins a softmax."""
LONGEST_EXACT_SUM = 1024
"""With a longer sum taken from every element, a second sum outgrows the whole numbers of f32."""


def softmax(w, x=None, axis=None):
    x = x or w.some(1, floats=True)
    require(x.shape and not x.error and x.element in ("f32", "f64"))
    if axis is None:
        axis = w.random.randrange(len(x.shape)) if w.chance(0.3) else len(x.shape) - 1
    if w.products > MOST_EXACT_PRODUCTS:
        x = clamped(w, x, 1000)
    text = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([w.empty(x.shape, x.element)])}) ->"
    return w.tensor(text, x.shape, x.element, ROUNDING[x.element])


def clamped(w, x, limit):
    def body(value):
        for kind, bound in (("minimumf", limit), ("maximumf", -limit)):
            value = w.value(f"arith.{kind} {value}, {w.number(bound, x.element)} : {x.element}")
        return value

    return elementwise(w, x, [], body)


def attention(w):
    return contraction(w, softmax(w, contraction(w, w.some(2, floats=True))))


def along(w, x, axes, term, fold, start=0):
    """`x` reduced along `axes`, with the map that broadcasts the result back."""
    every = range(len(x.shape))
    kept = [axis for axis in every if axis not in axes]
    init = w.filled([x.shape[axis] for axis in kept], x.element, start)

    def body(value, total):
        return [w.value(f"arith.{fold} {term(value)}, {total} : {x.element}")]

    iterators = ["pr"[axis in axes] for axis in every]
    return generic(w, [x], [init], [loops(every), loops(kept)], iterators, body)[0], loops(kept)


def elementwise(w, x, others, body, error=0):
    """`others` has each further operand with its map."""
    own = loops(range(len(x.shape)))
    inputs, maps = zip((x, own), *others)
    init = w.empty(x.shape, x.element)
    return generic(w, inputs, [init], [*maps, own], "p" * len(own), lambda *names: [body(*names[:-1])], error)[0]


def arithmetic(w, kind, x):
    """Writes the op of this kind for the elements of `x`."""
    return lambda a, b: w.value(f"arith.{kind}{'f' if 'f' in x.element else 'i'} {a}, {b} : {x.element}")


def centered(w, x, axes):
    fold = w.pick(["addf", "maximumf"] if "f" in x.element else ["addi", "maxsi"])
    total, indices = along(w, x, axes, str, fold)
    if fold == "addf" and most([x.shape[axis] for axis in axes]) > LONGEST_EXACT_SUM:
        total = clamped(w, total, 100)
    return elementwise(w, x, [(total, indices)], arithmetic(w, "sub", x))


def scaled(w, x, axes):
    """Divides by the root of 1 plus the sum of squares, which magnifies no error."""
    require("f" in x.element)
    multiply = arithmetic(w, "mul", x)
    squares = along(w, x, axes, lambda value: multiply(value, value), "addf", 1)

    def body(value, total):
        return multiply(value, w.value(f"math.rsqrt {total} : {x.element}"))

    return elementwise(w, x, [squares], body, ROUNDING[x.element])


def softmax_along(w, x, axes):
    return softmax(w, x, w.pick(axes))


def biased(w, x, axes):
    """Adds or multiplies by a value for each row, for each column or for each element."""
    every = range(len(x.shape))
    spanned = shuffled(w, w.pick([axes, every, [axis for axis in every if axis not in axes]]))
    other = w.operand([x.shape[axis] for axis in spanned], x.element)
    kind = "add" if worst(x, other) else w.pick(["add", "mul"])
    return elementwise(w, x, [(other, loops(spanned))], arithmetic(w, kind, x))


def crossed(w, x, axes):
    """Adds tensors whose axes run the other way, which draws the lanes across the rows."""
    order = range(len(x.shape))[::-1]
    others = [
        (w.argument([x.shape[axis] for axis in order], x.element), loops(order)) for _ in range(w.pick([1, 3, 4]))
    ]
    return elementwise(w, x, others, lambda *values: reduce(arithmetic(w, "add", x), values))


def activated(w, x, axes):
    if "f" in x.element and not x.error and w.chance(0.3):
        return elementwise(w, x, [], lambda value: w.value(f"math.tanh {value} : {x.element}"), ROUNDING[x.element])
    kind = "maximumf" if "f" in x.element else "maxsi"
    return elementwise(w, x, [], lambda value: w.value(f"arith.{kind} {value}, {w.number(0, x.element)} : {x.element}"))


def projected(w, x, axis, width, batch=()):
    """A matrix product that turns `axis` into one of this width. Each point of `batch` has a matrix of its own."""
    every, sizes = list(range(len(x.shape))), [*x.shape, width]
    right = [*batch, *shuffled(w, [axis, len(every)])]
    y = w.operand([sizes[loop] for loop in right], x.element, constant=0.1 if batch else 0.7)
    kept = [len(every) if loop == axis else loop for loop in every]
    return sum_of_products(w, [x, y], [loops(every), loops(right)], sizes, kept)


def perceptron(w, x, axes):
    hidden = projected(w, x, axes[-1], w.pick([w.size(), w.pick(WIDTHS)]))
    hidden = activated(w, biased(w, hidden, axes[-1:]) if w.chance(0.5) else hidden, axes)
    y = projected(w, hidden, axes[-1], x.shape[axes[-1]])
    return elementwise(w, y, [(x, loops(range(len(x.shape))))], arithmetic(w, "add", x)) if w.chance(0.5) else y


def attended(w, x, axes):
    axis = axes[-1]
    *batch, queries = [other for other in range(len(x.shape)) if other != axis] or [axis]
    scores = projected(w, x, axis, w.pick([x.shape[queries], w.size()]), batch)
    scores = biased(w, scores, [axis]) if w.chance(0.4) else scores
    return projected(w, softmax(w, scores, axis), axis, w.pick([x.shape[axis], w.size()]), batch)


def reduced_axes(w, x):
    every = range(len(x.shape))
    count = w.pick([1, 1, w.random.randint(1, len(every))])
    return sorted(w.random.sample(every, count)) if w.chance(0.5) else every[-1:]


def normalization(w):
    """A reduction, and its result combined with every element that went into it."""
    x = w.some(1)
    require(x.element not in ("f16", "bf16"))
    return centered(w, x, reduced_axes(w, x))


def regrouped(w):
    """As around a group norm: axes are merged for a while, split again, given a value for each group, and padded."""
    shape = [w.pick([w.size(), w.pick(SMALL)]) for _ in range(w.pick([1, 2, 3]))] + [w.pick(SMALL), w.pick(SMALL)]
    x = w.operand(shape, w.pick(["f32", "f32", "i32"]), constant=0)
    merged = collapse(w, x, groups := runs_of_axes(w, x))
    merged = w.pick([centered, biased, activated])(w, merged, reduced_axes(w, merged))
    x = biased(w, expanded(w, merged, groups, x.shape), [*w.pick([[], [0]]), len(shape) - 2])
    for step in w.random.choices([pad, pad, concat, extract_slice], k=w.pick([0, 1, 1, 2])):
        x = step(w, x)
    return x


def chain(w):
    """Several stages along the same axes. Sizes are often equal, so that one loop can be mistaken for another."""
    side = w.pick([w.size(), w.pick(SMALL), w.pick(WIDTHS)])
    shape = [w.pick([side, side, side, w.pick(SMALL), w.size()]) for _ in range(w.pick([2, 2, 3, 3, 4]))]
    if w.chance(0.35):
        shape = [side, side]
    elif w.chance(0.6):
        shape[w.pick([0, 0, -1])] = w.pick([w.pick(MANY_ROWS), tuple(w.random.sample(SMALL + MANY_ROWS * 2, EXAMPLES))])
    x = w.operand(shape, w.pick(["f32"] * 6 + ["f64", "i32"]), constant=0)
    axes = reduced_axes(w, x)
    stages = (
        [centered, scaled, softmax_along, crossed] * 3
        + [biased, biased, activated]
        + [perceptron, attended] * w.pick([0, 3])
    )
    for _ in range(w.random.randint(2, 4)):
        (x,) = w.grow([partial(stage, x=x, axes=axes) for stage in stages])
        w.visible.pop()  # Later steps may use only the results of this one.
    return x
