"""Normal forms of sizes, and a comparison of sizes and facts with brute force."""

import itertools
import operator
import random

import pytest

from anyshape.symbolic.arithmetic import Arithmetic
from anyshape.symbolic.conditions import all_of, any_of, at_most, equal, less, negate, unequal
from anyshape.symbolic.sizes import Symbol, bounds, exact_quotient, maximum, minimum, select, substitute

b, s, h = Symbol("b"), Symbol("s"), Symbol("h")
lane = Symbol("lane", 0, 3)


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (s + b, "b + s"),
        ((b + 1) * (b - 1) - b * b, "-1"),
        ((b * s * 384) // (b * 32 * 12), "s"),
        ((b * s + b * h) // (s + h), "b"),
        ((h - 1) // 2 + 1, "(h + 1) // 2"),
        (-(-h // 2), "(h + 1) // 2"),
        (((h + 1) // 2 + 1) // 2, "(h + 3) // 4"),
        ((8 * b + h) // 4, "2 * b + h // 4"),
        ((4 * b + lane) // 8, "b // 2"),
        ((4 * b + lane) % 4, "lane"),
        (h % 8 % 4, "h % 4"),
        (h // 4 * 4 + h % 4, "h"),
        (3 * (h // 2) - b, "3 * (h // 2) - b"),
        (minimum(minimum(b, 7), b + 1, 5), "min(b, 5)"),
        (maximum(minimum(s, 512), 0), "min(s, 512)"),
        (select(less(b, s), b, s), "min(b, s)"),
        (select(equal(b, 1), 1, b), "b"),
        (select(unequal(b, 1), b, s), "(s if b == 1 else b)"),
        (equal(minimum(s, 512), s), "s <= 512"),
        (equal(h // 4 * 4, h), "h % 4 == 0"),
        (equal(2 * b, 2 * s + 1), "False"),
        (less(0, 3 * b), "b >= 1"),
        (negate(all_of(less(b, s), equal(h, 2))), "h != 2 or s <= b"),
    ],
    ids=str,
)
def test_normal_form(size, text):
    assert str(size) == text


def test_exact_quotient():
    assert exact_quotient(6 * b * s, 3 * s) == 2 * b
    assert exact_quotient(b * s + 1, s) is None
    assert exact_quotient(b, 0) is None


def test_an_open_condition_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(less(b, s))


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


@pytest.mark.parametrize("seed", range(4))
def test_sizes_agree_with_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(150):
        size, values = random_size(rng, 4)
        assert BRUTE.evaluate(size) == values, size
        low, high = bounds(size)
        assert (low is None or low <= min(values)) and (high is None or max(values) <= high), size
        position = rng.randrange(len(POINTS))
        assert substitute(size, POINTS[position]) == values[position], size
        condition, truths = random_condition(rng, 2)
        assert BRUTE.evaluate(condition) == truths, condition
        assert BRUTE.evaluate(negate(condition)) == [not truth for truth in truths], condition
