"""Writes MLIR programs whose sizes are known for a few examples, so that a step can test that it is valid in each.

A size is an int if it is static, and otherwise a tuple with its value in each example.
"""

import operator
import re
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import inf, nan, prod
from random import Random
from typing import NamedTuple

import numpy as np

from anyshape.ir import types
from anyshape.ir.elements import dtype_of

EXAMPLES = 4
FLOATS = ["f32"] * 8 + ["f64", "f16", "bf16"]
ELEMENTS = [*FLOATS, "i32", "i32", "i64", "i16", "i8", "i1", "index"]
SMALL = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9]
WIDTHS = [15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65]
LARGE = [96, 127, 130, 257, 385, 520, 769, 1024, 1100, 2100, 4200, 8200, 33_000]
MOST_ELEMENTS = 150_000
ROUNDING = {"f64": 1e-11, "f32": 2e-4, "f16": 2e-2, "bf16": 1e-1}
ARITHMETIC = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "minsi": min,
    "maxsi": max,
}
NAME = re.compile(r"%v\d+")


class Unfit(Exception):
    """A step cannot be made from what it drew."""


def require(condition):
    if not condition:
        raise Unfit


def each(size):
    return (size,) * EXAMPLES if isinstance(size, int) else size


def most(sizes):
    """The greatest product of `sizes` in any example, counting 0 as 1."""
    return max(prod(max(each(size)[k], 1) for size in sizes) for k in range(EXAMPLES))


def join(items):
    return ", ".join(map(str, items))


def tensor_type(shape, element):
    return "tensor<" + "".join(f"{size}x" if isinstance(size, int) else "?x" for size in shape) + f"{element}>"


@dataclass(frozen=True)
class Tensor:
    """Its elements are whole numbers, which no order of summation changes, unless it has an `error`."""

    name: str
    shape: tuple
    element: str
    error: float = 0

    @property
    def type(self):
        return tensor_type(self.shape, self.element)

    def __str__(self):
        return self.name


def typed(tensors):
    return f"{join(tensors)} : {join(tensor.type for tensor in tensors)}"


def random_array(generator, shape, element):
    low, high = {"i1": (0, 2), "i8": (-128, 128)}.get(element, (-3, 4))
    return generator.integers(low, high, shape).astype(dtype_of(getattr(types, element)))


def sprinkle(generator, array, specials):
    """Few enough that most results stay finite. Only negative zeros may be many, since a sum needs all to be so."""
    if array.size and generator.random() < 0.7:
        array.flat[generator.integers(array.size, size=generator.integers(1, 4))] = generator.choice(specials, 3)
    array[generator.random(array.shape) < generator.choice([0, 0.1, 1], p=[0.45, 0.45, 0.1])] = -0.0


class Step(NamedTuple):
    text: str
    results: tuple


@dataclass(frozen=True)
class Case:
    """`inputs` has each tensor, or the values of each index, that may become an argument.

    The float arguments of every other example hold some of `specials`.
    """

    seed: int
    steps: tuple
    inputs: dict
    results: tuple
    functions: tuple
    specials: tuple

    def _live(self):
        used, lines = {result.name for result in self.results}, []
        for step in reversed(self.steps):
            if any(result.name in used for result in step.results):
                used.update(NAME.findall(step.text))
                lines.append(step.text)
        return {name: given for name, given in self.inputs.items() if name in used}, "\n".join(reversed(lines))

    def __str__(self):
        inputs, body = self._live()
        parameters = join(f"{name}: {getattr(given, 'type', 'index')}" for name, given in inputs.items())
        called = [text for name, text in self.functions if f"{name}(" in body]
        header = f"func.func @main({parameters}) -> ({join(result.type for result in self.results)})"
        return "\n".join([*called, header + " {", body, f"  return {typed(self.results)}", "}\n"])

    def arguments(self, example):
        def argument(name, given):
            if not isinstance(given, Tensor):
                return np.array(given[example])
            shape = [each(size)[example] for size in given.shape]
            generator = np.random.default_rng([self.seed, int(name[2:])])
            array = random_array(generator, shape, given.element)
            if self.specials and example % 2 and "f" in given.element:
                sprinkle(generator, array, self.specials)
            return array

        return [argument(*entry) for entry in self._live()[0].items()]

    def describe(self):
        """The shape of each tensor argument, and the value of each index, in each example."""
        return "\n".join(join(x.shape or x for x in self.arguments(example)) for example in range(EXAMPLES))

    def smaller(self):
        """Cases that return one tensor alone, or that take the results of a step as arguments."""
        names = set(NAME.findall(self._live()[1]))
        steps = [step for step in self.steps if any(result.name in names for result in step.results)]
        for result in (result for step in steps for result in step.results):
            if self.results != (result,):
                yield replace(self, results=(result,))
        for left_out in self.results if len(self.results) > 2 else ():
            yield replace(self, results=tuple(result for result in self.results if result is not left_out))
        for cut in steps:
            inputs = self.inputs | {result.name: result for result in cut.results}
            yield replace(self, steps=tuple(step for step in steps if step is not cut), inputs=inputs)


@dataclass
class Writer:
    random: Random
    steps: list
    lines: list = field(default_factory=list)
    visible: list = field(default_factory=list)
    inputs: dict = field(default_factory=dict)
    functions: list = field(default_factory=list)
    recipes: dict = field(default_factory=dict)
    count: int = 0
    depth: int = 0
    multiplies_rounded: bool = False
    products: int = 0

    def __post_init__(self):
        self.pick = self.random.choice
        self.usual_element = self.pick(ELEMENTS)
        self.extents = SMALL * 2 + WIDTHS + (LARGE if self.chance(0.4) else [])
        self.dynamic_share = self.pick([0, 0.3, 0.6, 0.9])
        self.symbols = [tuple(self.pick([0, 0, *self.extents]) for _ in range(EXAMPLES)) for _ in range(3)]

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def line(self, text):
        self.lines.append("  " * (self.depth + 1) + text)

    def value(self, text):
        self.line(f"{(name := self.name())} = {text}")
        return name

    def new(self, shape, element, error=0):
        require(most(shape) <= MOST_ELEMENTS and len(shape) <= 5)
        return Tensor(self.name(), tuple(shape), element, error)

    def tensor(self, text, shape, element, error=0):
        """`text` ends where the result's type goes."""
        result = self.new(shape, element, error)
        self.line(f"{result} = {text} {result.type}")
        return result

    @contextmanager
    def block(self, opening, closing="}"):
        self.line(opening)
        visible, self.depth = list(self.visible), self.depth + 1
        try:
            yield
        finally:
            self.visible, self.depth = visible, self.depth - 1
        self.line(closing)

    def number(self, value, element="index"):
        text = float(value) if "f" in element else value & 1 if element == "i1" else value
        return self.value(f"arith.constant {text} : {element}")

    def size(self):
        if self.chance(self.dynamic_share):
            return self.pick(self.symbols)
        return 0 if self.chance(0.01) else self.pick(self.extents)

    def shape(self, rank=None):
        rank = self.pick([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4]) if rank is None else rank
        shape = [self.size() for _ in range(rank)]
        while most(shape) > MOST_ELEMENTS // 2:
            shape[self.random.randrange(rank)] = self.pick(SMALL)
        return tuple(shape)

    def derive(self, kind, a, b):
        values = tuple(map(ARITHMETIC[kind], each(a), each(b)))
        if isinstance(a, int) and isinstance(b, int):
            return values[0]
        if values not in (a, b, *self.symbols, *self.recipes) and self._is_founded(a) and self._is_founded(b):
            self.recipes[values] = kind, a, b
        return values

    def _is_founded(self, size):
        return isinstance(size, int) or size in self.recipes or size in self.symbols

    def index(self, size):
        """A value for `size`: a dim of some tensor, arithmetic on other sizes, or an argument."""
        if isinstance(size, int):
            return self.number(size)
        if self.chance(0.05):  # To the compiler, this size comes from data.
            return self.value(f"util.optimization_barrier {self.index(size)} : index")
        dims = [(tensor, axis) for tensor in self.visible for axis, own in enumerate(tensor.shape) if own == size]
        if size in self.recipes and not (dims and self.chance(0.5)):
            kind, a, b = self.recipes[size]
            return self.value(f"arith.{kind} {self.index(a)}, {self.index(b)} : index")
        if dims:
            tensor, axis = self.pick(dims)
            return self.value(f"tensor.dim {tensor}, {self.number(axis)} : {tensor.type}")
        self.inputs[name := self.name()] = size
        return name

    def mixed(self, sizes):
        return "[" + join(self.index(size) if isinstance(size, tuple) else size for size in sizes) + "]"

    def empty(self, shape, element):
        sizes = join(self.index(size) for size in shape if isinstance(size, tuple))
        return self.tensor(f"tensor.empty({sizes}) :", shape, element)

    def filled(self, shape, element, value=0):
        scalar, empty = self.number(value, element), self.empty(shape, element)
        return self.tensor(f"linalg.fill ins({scalar} : {element}) outs({typed([empty])}) ->", shape, element)

    def argument(self, shape, element):
        tensor = self.new(shape, element)
        self.inputs[tensor.name] = tensor
        self.visible.insert(0, tensor)
        return tensor

    def constant(self, shape, element):
        if self.chance(0.15) or 0 in shape:
            splat = float(2) if "f" in element else 1
            return self.tensor(f"arith.constant dense<{'' if 0 in shape else splat}> :", shape, element)
        array = random_array(np.random.default_rng(self.count), shape, element)
        if element == "f32" and array.size > 10_000:  # So that the narrowest type that holds it varies.
            array.flat[-1] = self.pick([1, 257, 2049])
        data = str(array.tolist()).lower() if element == "i1" else f'"0x{array.tobytes().hex()}"'
        return self.tensor(f"arith.constant dense<{data}> :", shape, element)

    def operand(self, shape, element, constant=0.25):
        """A tensor of this shape: one that there is, a constant or an argument."""
        shape = tuple(shape)
        known = [tensor for tensor in self.visible if (tensor.shape, tensor.element) == (shape, element)]
        if known and self.chance(0.7):
            return self.pick(known)
        require(most(shape) <= MOST_ELEMENTS)
        is_static = all(isinstance(size, int) for size in shape)
        return (self.constant if is_static and self.chance(constant) else self.argument)(shape, element)

    def some(self, least_rank=0, floats=False):
        """Most often the last tensor made, so that chains form."""
        known = [x for x in self.visible if len(x.shape) >= least_rank and ("f" in x.element or not floats)]
        if known and self.chance(0.93):
            return known[-1] if self.chance(0.6) else self.pick(known)
        element = self.usual_element if "f" in self.usual_element or not floats else self.pick(FLOATS)
        return self.operand(self.shape(self.random.randint(least_rank, 3) if least_rank else None), element, 0.1)

    def grow(self, steps):
        """Write one of `steps`, and give its results."""
        while True:
            lines, visible = len(self.lines), list(self.visible)
            try:
                made = self.pick(steps)(self)
            except Unfit:
                self.lines[lines:], self.visible = [], visible
                continue
            results = (made,) if isinstance(made, Tensor) else tuple(made)
            self.visible += results
            return results


def random_case(seed, steps):
    w, written = Writer(Random(seed), steps), []
    steps = w.random.sample(steps, w.pick([3, 6, len(steps)]))  # Few kinds of step meet each other more often.
    for _ in range(w.random.randint(1, 7)):
        results = w.grow(steps * 8 + [lambda w: w.argument(w.shape(), w.usual_element)])
        if w.lines:
            written.append(Step("\n".join(w.lines), results))
        w.lines.clear()
    made = [result for step in written for result in step.results if result.name not in w.inputs]
    used = {
        name
        for step in written
        for name in NAME.findall(step.text.replace("tensor.dim %", ""))
        if name not in map(str, step.results)
    }
    results = [x for x in made if x.name not in used or w.chance(0.15)] or made[-1:] or w.visible[:1]
    # A value that has been rounded may fall on either side of 0, which decides what its product with infinity is.
    infinities = () if w.multiplies_rounded else (inf, -inf)
    specials = w.pick([(), (), (nan,), (nan, *infinities), infinities or (nan,)])
    return Case(seed, tuple(written), w.inputs, tuple(results), tuple(w.functions), specials)
