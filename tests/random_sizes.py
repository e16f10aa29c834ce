"""Random sizes and conditions, each with its value at every point of a small grid."""

import itertools
import operator

from anyshape.symbolic.arithmetic import Arithmetic
from anyshape.symbolic.conditions import all_of, any_of, at_most, equal, less, unequal
from anyshape.symbolic.sizes import Symbol, maximum, minimum, select

SYMBOLS = [Symbol("x", 0, 6), Symbol("y", -3, 3), Symbol("z", 1)]
POINTS = [dict(zip(SYMBOLS, point)) for point in itertools.product(range(7), range(-3, 4), (1, 2, 3, 4, 8))]
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    "and": operator.and_,
    "or": operator.or_,
}
SYMBOLIC = OPERATORS | {"min": minimum, "max": maximum, "==": equal, "!=": unequal, "<": less, "<=": at_most}
SYMBOLIC |= {"and": all_of, "or": any_of}


class AtEveryPoint(Arithmetic):
    def constant(self, value):
        return [value] * len(POINTS)

    def symbol(self, symbol):
        return [point[symbol] for point in POINTS]

    def binary(self, operator, a, b):
        return list(map(OPERATORS[operator], a, b))

    def select(self, condition, a, b):
        return [x if chosen else y for chosen, x, y in zip(condition, a, b)]


BRUTE = AtEveryPoint()


def combine(name, left, right):
    return SYMBOLIC[name](left[0], right[0]), BRUTE.binary(name, left[1], right[1])


def random_size(rng, depth):
    """A size, and its value at each point as plain ints compute it."""
    if depth == 0 or rng.random() < 0.15:
        leaf = rng.choice(SYMBOLS) if rng.random() < 0.65 else rng.choice([-2, -1, 0, 1, 2, 3, 4, 8])
        return leaf, BRUTE.evaluate(leaf)
    name = rng.choice(["+", "+", "-", "*", "*", "//", "//", "%", "min", "max", "select"])
    left, right = random_size(rng, depth - 1), random_size(rng, depth - 1)
    if name == "select":
        condition, truths = random_condition(rng, depth - 1)
        return select(condition, left[0], right[0]), BRUTE.select(truths, left[1], right[1])
    if name in ("//", "%") and (0 in right[1] or rng.random() < 0.5):
        divisor = rng.choice([2, 2, 3, 4, 8, -2, SYMBOLS[2]])
        right = divisor, BRUTE.evaluate(divisor)
    return combine(name, left, right)


def random_condition(rng, depth):
    if depth and rng.random() < 0.2:
        return combine(rng.choice(["and", "or"]), random_condition(rng, depth - 1), random_condition(rng, depth - 1))
    return combine(rng.choice(["==", "==", "!=", "<", "<="]), random_size(rng, depth), random_size(rng, depth))
