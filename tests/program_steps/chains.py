"""Runs of ops that the compiler fuses by tiles of rows."""

from random_programs import ROUNDING, require, typed

from program_steps.bodies import generic, loops
from program_steps.products import contraction


def softmax(w, x=None):
    x = x or w.some(1, floats=True)
    require(not x.error and x.element in ("f32", "f64"))
    axis = w.random.randrange(len(x.shape)) if w.chance(0.3) else len(x.shape) - 1
    text = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([w.empty(x.shape, x.element)])}) ->"
    return w.tensor(text, x.shape, x.element, ROUNDING[x.element])


def attention(w):
    return contraction(w, softmax(w, contraction(w, w.some(2, floats=True))))


def normalization(w):
    """A reduction, and its result combined with every element that went into it."""
    x = w.some(1)
    require(x.element not in ("f16", "bf16"))
    axes = range(len(x.shape))
    reduced = w.random.sample(axes, w.random.randint(1, len(axes))) if w.chance(0.4) else axes[-1:]
    kept = [axis for axis in axes if axis not in reduced]
    letter = "f" if "f" in x.element else "i"

    def apply(kind):
        return lambda a, b, *_: [w.value(f"arith.{kind}{letter} {a}, {b} : {x.element}")]

    init, iterators = w.filled([x.shape[axis] for axis in kept], x.element), ["pr"[axis in reduced] for axis in axes]
    totals = generic(w, [x], [init], [loops(axes), loops(kept)], iterators, apply("add"))
    maps = loops(axes), loops(kept), loops(axes)
    return generic(w, [x, *totals], [w.empty(x.shape, x.element)], maps, "p" * len(axes), apply("sub"))
