"""Writes a linalg.generic, and the scalar ops in its body."""

from random_programs import ROUNDING, SMALL, each, join, require, typed

WIDTH = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
FLOAT_FOLDS = ["addf", "addf", "maximumf", "minimumf", "maxnumf"]
INTEGER_FOLDS = ["addi", "addi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori", "xori"]


def worst(*tensors):
    return max(tensor.error for tensor in tensors)


def loops(positions):
    return [f"d{position}" for position in positions]


def shuffled(w, items):
    items = list(items)
    return w.random.sample(items, len(items)) if w.chance(0.4) else items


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
    kind = w.pick(kinds)
    w.multiplies_rounded |= kind == "mulf" and not is_exact
    return w.value(f"arith.{kind} {a}, {b} : {element}")


def alike(w, x):
    """An elementwise function of `x` alone, that needs no size but its own."""
    kind = w.pick(["addf", "subf", "maximumf"] if "f" in x.element else ["addi", "xori", "subi"])
    rank = len(x.shape)

    def body(value):
        return [w.value(f"arith.{kind} {w.number(1, x.element)}, {value} : {x.element}")]

    return generic(w, [], [x], [loops(range(rank))], "p" * rank, body)[0]


def starting_value(w, shape, element):
    return w.filled(shape, element, w.pick([0, 0, 1])) if w.chance(0.75) else w.operand(shape, element)


def point_in(w, x, turn=None):
    require(all(min(each(size)) > 0 for size in x.shape))
    return join(w.value(f"arith.remui {turn or w.number(w.pick(SMALL))}, {w.index(size)} : index") for size in x.shape)
