"""What follows from assumed conditions, and that nothing else does."""

import random

import pytest
from random_sizes import BRUTE, POINTS, random_condition, random_size

from anyshape.symbolic.conditions import any_of, at_most, equal, less, unequal
from anyshape.symbolic.facts import Facts
from anyshape.symbolic.sizes import Symbol, minimum, select

a, b, c = Symbol("a"), Symbol("b"), Symbol("c")
stretched = select(equal(a, 1), b, a)


@pytest.mark.parametrize(
    ("premises", "size", "text"),
    [
        ([equal(b, a)], a + b, "2 * a"),
        ([equal(a, b + c)], a, "b + c"),
        ([at_most(a, 4), at_most(4, a)], a * b, "4 * b"),
        ([at_most(a, 512)], minimum(a, 512), "a"),
        ([at_most(a, b), at_most(b, c)], minimum(a, c), "a"),
        ([equal(a % 8, 0)], a // 4 * 4 + (a + 1) % 2, "a + 1"),
        ([equal(a % 4, 0)], (a + 3) // 4, "a // 4"),
        ([less(0, a), equal(a * b, a * c)], c, "b"),
        ([unequal(a, 0)], at_most(b, a * b), "True"),
        ([less(a, b)], a % b + a // b, "a"),
        ([], less(2 * ((a + 1) // 2 - 1), a), "True"),
        ([], select(equal(stretched, 1), a, stretched), "(b if a == 1 else a)"),
        ([], any_of(equal(stretched, a), equal(a, 1)), "True"),
    ],
    ids=str,
)
def test_simplify(premises, size, text):
    facts = Facts([a, b, c])
    assert all(map(facts.assume, premises))
    assert str(facts.simplify(size)) == text


def test_a_scope_forgets():
    facts = Facts()
    with facts.scope():
        facts.assume(equal(a, 3))
        assert facts.simplify(a + 1) == 4
        assert not facts.assume(less(5, a))
    assert facts.simplify(a + 1) == a + 1


def test_counters_say_nothing_about_their_limits():
    facts, i, j = Facts(), Symbol("i"), Symbol("j")
    facts.confine(i, 0, a - 1)
    facts.confine(j, 0, b - 1)
    assert facts.holds(less(i * b + j, a * b))
    assert facts.simplify(select(equal(a, 1), 0, i)) == i
    assert not facts.holds(less(0, a))


@pytest.mark.parametrize("seed", range(4))
def test_facts_agree_with_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(60):
        facts, allowed, premises = Facts(), range(len(POINTS)), []
        for _ in range(3):
            premise, truths = random_condition(rng, rng.choice([1, 1, 2]))
            premises.append(premise)
            allowed = [position for position in allowed if truths[position]]
            if not facts.assume(premise):
                assert not allowed, premises
                break
            for node, values in (random_size(rng, 3), random_condition(rng, 2), random_condition(rng, 1)):
                simpler = BRUTE.evaluate(facts.simplify(node))
                assert all(simpler[position] == values[position] for position in allowed), (premises, node)
