"""Affine simplification against brute-force evaluation."""

import itertools
from random import Random

from anyshape.symbolic.affine import AffineBinary, AffineConstant, AffineDim, AffineSymbol
from anyshape.symbolic.affine_forms import narrowed, simplified, value_range

DIMS, SYMBOLS = [AffineDim(0), AffineDim(1)], [AffineSymbol(0)]
POINTS = [([x, y], [s]) for x, y, s in itertools.product([-13, -4, 0, 1, 6, 11], [-5, 0, 8], [1, 2, 5])]


def unsimplified(random, depth):
    if not depth or random.random() < 0.15:
        return random.choice([*DIMS, *DIMS, *SYMBOLS, AffineConstant(random.randint(-8, 8))])
    kind = random.choice(["+", "+", "*", "*", "floordiv", "ceildiv", "mod"])
    constants = [1, 2, 4, 6, *([-1, -2, -4, 0] if kind == "*" else [])]
    rhs = unsimplified(random, depth - 1) if kind == "+" else random.choice([*SYMBOLS, *map(AffineConstant, constants)])
    return AffineBinary(kind, unsimplified(random, depth - 1), rhs)


def test_every_form_has_the_same_values():
    random = Random(0)
    for _ in range(600):
        expr = unsimplified(random, 4)
        built = expr.replace(DIMS, SYMBOLS)
        forms, (low, high) = {built, simplified(built), narrowed(built)}, value_range(expr)
        for point in POINTS:
            value = expr.evaluate(*point)
            assert low <= value <= high
            assert {form.evaluate(*point) for form in forms} == {value}, expr


def test_like_terms_are_collected():
    (x, y), (s,) = DIMS, SYMBOLS
    assert simplified((y + x) * 2 + s - y - y) is x * 2 + s
    assert simplified(x // 4 * 4 + x % 4) is x
    assert x - x // s * s is x % s


def test_constants_that_overflow_or_divide_by_zero_stay():
    assert isinstance(AffineConstant(2**62) * 4, AffineBinary)
    assert isinstance(AffineConstant(5) // 0, AffineBinary)
