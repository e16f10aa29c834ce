"""Normal forms of sizes, and a comparison of sizes with brute force."""

import random

import pytest
from random_sizes import BRUTE, POINTS, random_condition, random_size

from anyshape.symbolic.conditions import all_of, equal, less, negate, unequal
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
