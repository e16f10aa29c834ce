"""Random programs of scalar arithmetic and control flow, biased towards the forms that rules look for."""

import math as host

from anyshape.dialects import affine, arith, cf, func, scf
from anyshape.dialects.builtin import Module
from anyshape.dialects.elementwise import is_float
from anyshape.ir import Block, Builder, Region, types
from anyshape.ir.fields import REGISTRY
from anyshape.symbolic.affine import AffineDim, AffineMap, AffineSymbol, as_affine, combine

INTEGERS = [types.i1, types.i8, types.i32, types.i64, types.index]
FLOATS = [types.f16, types.f32, types.f64]
TYPES = INTEGERS + FLOATS
INTEGER_OPS = (
    "addi subi muli andi ori xori " * 3
    + "divsi divui ceildivsi ceildivui floordivsi remsi remui shli shrsi shrui maxsi minsi maxui minui "
    + "addui_extended mulsi_extended mului_extended"
).split()
FLOAT_OPS = ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf"]


def number(random, type):
    if is_float(type):
        return random.choice([0.0, -0.0, 1.0, -1.0, 2.5, -6.5, 0.1, 127.0, 2.0**24, host.inf, -host.inf, host.nan])
    half = 1 << type.width - 1
    return random.choice([0, 0, 1, 1, -1, -1, 2, 3, -7, 24, 32, half - 1, -half, random.getrandbits(64)])


def affine_expression(random, leaves, depth=3):
    if not depth or random.random() < 0.2:
        return random.choice([*leaves, *leaves, as_affine(random.randint(-8, 8))])
    kind = random.choice(["+", "+", "+", "*", "*", "floordiv", "ceildiv", "mod"])
    lhs = affine_expression(random, leaves, depth - 1)
    if kind == "+":
        return lhs + affine_expression(random, leaves, depth - 1)
    if isinstance(leaves[-1], AffineSymbol) and random.random() < 0.25:
        return combine(kind, lhs, leaves[-1])
    return combine(kind, lhs, random.choice([1, 2, 4, 6, *([-1, -4] if kind == "*" else [])]))


class Generator:
    def __init__(self, random, builder, values, depth=2):
        self.random, self.builder, self.values, self.depth = random, builder, list(values), depth

    def pick(self, type):
        """Mostly a recent value, so that ops chain."""
        known = [value for value in self.values if value.type is type]
        if not known or self.random.random() < 0.25:
            return arith.constant(self.builder, number(self.random, type), type)
        return self.random.choice(known[-3:])

    def small(self, low=0):
        """An index that is safe as a bound, and that no affine map overflows on."""
        if self.random.random() < 0.5:
            return arith.constant(self.builder, self.random.randint(low, 3))
        bits = self.builder.value(arith.AndI, lhs=self.pick(types.index), rhs=arith.constant(self.builder, 3))
        return self.builder.value(arith.AddI, lhs=bits, rhs=arith.constant(self.builder, low))

    def run(self, count):
        steps = [self.binary] * 6 + [self.cast] * 3 + [self.compare, self.compare, self.select, self.maps, self.digits]
        if self.depth:
            steps += [self.branch, self.branch, self.loop, self.repeat, self.switch, self.parallel, self.blocks]
        for _ in range(count):
            self.values += self.random.choice(steps)()
        return self

    def body(self, arguments, results):
        inner = Generator(self.random, self.builder, [*self.values, *arguments], self.depth - 1)
        inner.run(self.random.choice([0, 1, 1, 4]))
        return [inner.pick(type) for type in results]

    def some_types(self):
        return self.random.choices(TYPES[:3], k=self.random.randint(1, 3))

    def binary(self):
        type = self.values[-1].type if self.random.random() < 0.7 else self.random.choice(TYPES)
        kind = REGISTRY["arith." + self.random.choice(FLOAT_OPS if is_float(type) else INTEGER_OPS)]
        return self.builder.create(kind, lhs=self.pick(type), rhs=self.pick(type)).results

    def cast(self):
        source, target = self.random.choice(self.values[-3:]), self.random.choice(TYPES)
        pair, widens = (source.type, target), source.type.width < target.width
        if source.type is target or (types.index in pair and any(map(is_float, pair))):
            return [self.builder.value(arith.NegF, operand=source)] if is_float(source.type) else []
        kinds = {
            (True, True): [arith.ExtF if widens else arith.TruncF],
            (True, False): [arith.FPToSI, arith.FPToUI],
            (False, True): [arith.SIToFP, arith.UIToFP],
            (False, False): [arith.ExtSI, arith.ExtUI] if widens else [arith.TruncI],
        }[tuple(map(is_float, pair))]
        kind = self.random.choice([arith.IndexCast, arith.IndexCastUI] if types.index in pair else kinds)
        return [self.builder.value(kind, operand=source, result=target)]

    def compare(self):
        type = self.values[-1].type
        kind, predicates = (
            (arith.CmpF, arith.FLOAT_PREDICATES) if is_float(type) else (arith.CmpI, arith.INTEGER_PREDICATES)
        )
        predicate = self.random.choice(predicates)
        return [self.builder.value(kind, predicate=predicate, lhs=self.pick(type), rhs=self.pick(type))]

    def select(self):
        type = self.random.choice(TYPES)
        choices = {"true_value": self.pick(type), "false_value": self.pick(type)}
        return [self.builder.value(arith.Select, condition=self.pick(types.i1), **choices)]

    def maps(self):
        made, leaves = [self.small(), self.small()], [AffineDim(0), AffineDim(1), AffineSymbol(0)]
        for kind in self.random.choices([affine.Apply, affine.Apply, affine.Min, affine.Max], k=3):
            results = [affine_expression(self.random, leaves, 2) for _ in range(1 if kind is affine.Apply else 2)]
            operands = [*self.random.choices(made, k=2), self.small(1)]
            made.append(self.builder.value(kind, map=AffineMap(2, 1, tuple(results)), map_operands=operands))
        return made[2:]

    def digits(self):
        """No outer bound is stated, and `disjoint` only where it is true: those are promises."""
        bounds = [1, 2, 2, 4, self.small(1)]
        basis, other = (self.random.choices(bounds, k=2) for _ in range(2))

        def split(number, basis):
            fields = {"linear_index": number, "basis": basis, "multi_index": [types.index] * 3}
            return self.builder.create(affine.DelinearizeIndex, **fields).results

        digits = split(self.small(-20), basis)
        radix = self.random.choice([basis, other, [other[0], basis[1]], [basis[0], other[1]]])
        whole = self.builder.value(
            affine.LinearizeIndex,
            multi_index=[self.random.choice([digits[0], self.small()]), *digits[1:]],
            basis=radix,
            disjoint=radix == basis,
        )
        return [whole, *split(whole, self.random.choice([basis, other, [other[0], basis[1]]]))]

    def branch(self):
        results, made = self.some_types(), []
        for condition in [self.pick(types.i1) for _ in range(self.random.randint(1, 2))]:
            sides = [lambda _, earlier=tuple(made): self.body(earlier, results)] * 2
            made += scf.build_if(self.builder, condition, *sides).results
        return made

    def loop(self):
        carried = self.some_types()
        bounds, inits = (self.small(), self.small(), self.small(1)), [self.pick(type) for type in carried]
        return scf.build_for(
            self.builder, *bounds, inits, lambda _, i, values: self.body([i, *values], carried)
        ).results

    def repeat(self):
        carried, passed, limit = self.some_types(), self.some_types(), self.small()

        def before(builder, arguments):
            more = builder.value(arith.CmpI, predicate="slt", lhs=arguments[0], rhs=limit)
            return more, [arguments[0], *self.body([*arguments, more], passed)]

        def after(builder, arguments):
            return [self.successor(arguments[0]), *self.body(arguments, carried)]

        return scf.build_while(self.builder, [self.small(), *map(self.pick, carried)], before, after).results

    def successor(self, count):
        return self.builder.value(arith.AddI, lhs=count, rhs=arith.constant(self.builder, 1))

    def switch(self):
        results, cases = self.some_types(), self.random.sample(range(4), self.random.randint(0, 3))
        default, *others = (scf.yielding(self.builder, (), lambda _: self.body((), results)) for _ in (0, *cases))
        fields = {"default_region": default, "case_regions": [Region(block) for block in others]}
        return self.builder.create(scf.IndexSwitch, arg=self.small(), cases=cases, results_=results, **fields).results

    def parallel(self):
        body, combiner = Block([types.index] * 2), Block([types.i32] * 2)
        with self.builder.at(combiner):
            total = self.builder.value(arith.AddI, lhs=combiner.arguments[0], rhs=combiner.arguments[1])
            self.builder.create(scf.ReduceReturn, value=total)
        with self.builder.at(body):
            self.builder.create(
                scf.Reduce, values=self.body(body.arguments, [types.i32]), reductions=[Region(combiner)]
            )
        bounds = {
            name: [self.small(low), self.small(low)]
            for name, low in [("lower_bound", 0), ("upper_bound", 1), ("step", 1)]
        }
        return self.builder.create(scf.Parallel, **bounds, init_vals=[self.pick(types.i32)], body=body).results

    def blocks(self):
        """Any block may go to any other, as long as a count allows it to go backwards."""
        carried = self.some_types()
        entry, blocks = Block(), [Block([types.index, *carried]) for _ in range(self.random.randint(2, 4))]
        with self.builder.at(entry):
            self.builder.create(cf.Br, dest=blocks[0], dest_operands=[self.small(), *map(self.pick, carried)])
        first = []
        for position, block in enumerate(blocks[:-1], 1):
            with self.builder.at(block):
                made = self.body([*first, *block.arguments], carried * 2)
                first = first or [*block.arguments, *made]
                self.leave(block.arguments[0], made[: len(carried)], made[len(carried) :], blocks, blocks[position:])
        with self.builder.at(blocks[-1]):
            self.builder.create(scf.Yield, values=self.body([*first, *blocks[-1].arguments], carried))
        return self.builder.create(scf.ExecuteRegion, results_=carried, region=Region(entry, *blocks)).results

    def leave(self, count, values, others, blocks, later):
        builder, onward = self.builder, (self.random.choice(later), [count, *values])
        way = self.random.choice(["jump", "fork", "loop", "switch"])
        if way == "jump":
            return builder.create(cf.Br, dest=onward[0], dest_operands=onward[1])
        if way == "switch":
            cases = [
                (case, (self.random.choice(later), [count, *others])) for case in self.random.sample([0, 1, -1], 2)
            ]
            return builder.insert(cf.Switch.of(builder.location, self.pick(types.i8), onward, cases))
        condition = self.pick(types.i1)
        if way == "loop":
            condition = builder.value(arith.CmpI, predicate="slt", lhs=count, rhs=arith.constant(builder, 4))
        return builder.create(
            cf.CondBr,
            condition=condition,
            true_dest=self.random.choice(blocks if way == "loop" else later),
            true_dest_operands=[self.successor(count), *others],
            false_dest=onward[0],
            false_dest_operands=onward[1],
        )


def random_module(random):
    """A module whose `main` takes a value of each of TYPES."""
    module, body = Module.empty(), Block(TYPES)
    builder = Builder(body)
    values = Generator(random, builder, body.arguments).run(14).values[len(TYPES) :]
    results = random.sample(values, min(len(values), 8))
    builder.create(func.Return, values=results)
    signature = types.FunctionType(tuple(TYPES), tuple(result.type for result in results))
    Builder(module.body).create(func.Func, sym_name="main", function_type=signature, region=body)
    return module
