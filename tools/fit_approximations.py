"""Prints the fitted coefficients of `anyshape.codegen.elementary`, lowest power first."""

import math

import numpy as np


def fit(x, y, numerator, denominator, weight=None):
    """P(x) / Q(x) of these degrees, with nearly the least greatest weighted error, and with Q(0) = 1.

    Each round solves the linear problem P - yQ = 0, then shifts weight to the points that fit worst (Lawson).
    """
    weight = 1 / np.abs(y) if weight is None else weight
    top, bottom = np.vander(x, numerator + 1, True), np.vander(x, denominator + 1, True)[:, 1:]
    emphasis, q = np.ones_like(x), np.ones_like(x)
    for _ in range(300):
        rows = np.sqrt(emphasis) * weight / q
        system = np.hstack([top, -y[:, None] * bottom]) * rows[:, None]
        norms = np.linalg.norm(system, axis=0)
        above, below = np.split(np.linalg.lstsq(system / norms, y * rows)[0] / norms, [numerator + 1])
        q = 1 + bottom @ below
        error = np.abs(top @ above / q - y) * weight
        emphasis = emphasis * error / (emphasis @ error) + 1e-12
    return above, [1.0, *below], error.max()


def points(low, high):
    return low + (high - low) * (1 - np.cos(np.linspace(0.001, np.pi - 0.001, 2000))) / 2


def show(name, above, below, error):
    print(f"{name}: relative error {error:.1e}")
    for coefficients in (above, below):
        print("   ", ", ".join(f"{coefficient:.9g}" for coefficient in coefficients))


if __name__ == "__main__":
    r = points(-math.log(2) / 2, math.log(2) / 2)
    show("expm1(r) / r", *fit(r, np.expm1(r) / r, 4, 0, np.abs(r) / np.exp(r)))
    x = points(0, 9.1)
    show("tanh(x) / x, in x * x", *fit(x * x, np.tanh(x) / x, 4, 4))
    x = points(0, 4)
    show("erf(x) / x, in x * x", *fit(x * x, np.vectorize(math.erf)(x) / x, 5, 5))
    x = points(0, 10.1)
    show("erfc(x) * exp(x * x)", *fit(x, np.vectorize(math.erfc)(x) * np.exp(x * x), 4, 5))
