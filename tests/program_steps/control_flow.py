"""Branches, loops and calls, with other steps inside them."""

from dataclasses import replace

from random_programs import each, join, require, typed

from program_steps.bodies import alike, branch, shuffled, worst
from program_steps.structured_ops import structured
from program_steps.views import cast, concatenated, extract_slice, insert, insert_slice


def updated(w, values, turn=None):
    """Run a few steps, and give a tensor of the shape of each of `values`: often that one, changed in place."""
    w.visible += values
    for _ in range(w.pick([0, 0, 1, 2])):
        w.grow(w.steps if w.depth < 2 else [structured, extract_slice, cast])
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
