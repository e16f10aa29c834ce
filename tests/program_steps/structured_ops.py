"""Elementwise ops and reductions."""

from functools import reduce

from random_programs import ELEMENTS, ROUNDING, most, require

from program_steps.bodies import (
    FLOAT_FOLDS,
    INTEGER_FOLDS,
    combine,
    compare,
    convert,
    generic,
    loops,
    point_in,
    shuffled,
    starting_value,
    worst,
)

MOST_POINTS = 600_000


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


def activation(w):
    x = w.some(floats=True)
    require(not x.error)
    return w.tensor(f"math.{w.pick(['tanh', 'erf', 'sin'])} {x} :", x.shape, x.element, ROUNDING[x.element])
