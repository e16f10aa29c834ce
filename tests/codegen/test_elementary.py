"""The elementary functions, swept over their whole range against wider arithmetic.

Run as a script, this prints the table in docs/numerics.md from a much denser sweep.
"""

import math

import numpy as np
import pytest
from native_code import elementwise

from anyshape.codegen import angles, elementary
from anyshape.codegen.llvm import Module
from anyshape.codegen.target import Target

# The reference, and the bounds in ulp for f32 and for f64. Where there is none, the C library does the work.
FUNCTIONS = {
    "exp": (np.exp, 3, 1.5),
    "exp2": (np.exp2, 3, 1.5),
    "expm1": (np.expm1, 2.5, 2.5),
    "log": (np.log, 1.5, 1.5),
    "log2": (np.log2, 2.5, 2.5),
    "log10": (np.log10, 0.51, None),
    "log1p": (np.log1p, 2, 2),
    "tanh": (np.tanh, 7, 3.5),
    "erf": (np.vectorize(math.erf), 7, None),
    "erfc": (np.vectorize(math.erfc), 1, None),
    "sin": (np.sin, 2, None),
    "cos": (np.cos, 2, None),
    "tan": (np.tan, 4, None),
    **{
        name: (getattr(np, name), 0.51, None)
        for name in ("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh")
    },
}
EMITTERS = vars(elementary) | vars(angles)
WIDTHS = [("x86-64", 4), ("x86-64-v3", 8), ("x86-64-v4", 16), ("aarch64", 4)]
every_width = pytest.mark.parametrize(("cpu", "lanes"), WIDTHS)


def sweep(dtype, count, seed=0):
    """Special values, any bit patterns, and many values of the sizes at which the functions change most."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    special = [0, 1, np.inf, np.nan, info.max, info.smallest_normal, info.smallest_subnormal, 1e4, 2.0**20]
    limits = np.array([info.maxexp, info.minexp, info.minexp - info.nmant - 1]) * np.array([[1], [math.log(2)]])
    sizes = [
        special,
        np.frombuffer(random.bytes(count * info.bits // 8), dtype),
        *(random.uniform(0, reach, count) for reach in (2, 11, 1.25 * info.maxexp)),
        (limits.reshape(-1, 1) + random.normal(0, 0.01, count // 100)).ravel(),
        np.floor(2 ** random.uniform(0, 21, count // 4)) * (np.pi / 2),
    ]
    values = np.concatenate([np.array(part, dtype) for part in sizes])
    return np.concatenate([values, -values])


def ulp_error(found, exact):
    """The greatest error. A wrong sign, or a NaN that is not in both, counts as infinite."""
    nearest, info = exact.astype(found.dtype), np.finfo(found.dtype)
    unit = np.spacing(np.minimum(abs(nearest), np.nextafter(info.max, 0)))
    beyond = np.ldexp(exact.dtype.type(1), info.maxexp)
    error = np.where(found == nearest, 0, abs(np.clip(found, -beyond, beyond) - np.clip(exact, -beyond, beyond)) / unit)
    error = np.where(np.isnan(error) | (np.signbit(found) != np.signbit(exact)), np.inf, error)
    return float(np.where(np.isnan(found) & np.isnan(exact), 0, error).max())


def run(cpu, lanes, function, *arrays):
    kernel = (lambda *values: [function(*values)], arrays, [arrays[0].dtype])
    ((result,),) = elementwise(Module(Target.named(cpu)), lanes, [kernel])
    return result


@np.errstate(all="ignore")
def errors(dtype, widths, count, seed=0):
    x, found = sweep(dtype, count, seed), {}
    for name, (reference, *bounds) in FUNCTIONS.items():
        if bound := bounds[dtype is np.float64]:
            exact = reference(x.astype(np.float64 if dtype is np.float32 else np.longdouble))
            results = [run(cpu, lanes * 4 // x.itemsize, EMITTERS[name], x) for cpu, lanes in widths]
            found[name] = max(ulp_error(result, exact) for result in results), bound
    return found


@every_width
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_error_bounds(cpu, lanes, dtype):
    if dtype is np.float64 and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("there is no float wider than f64 to compare with")
    assert not {name: error for name, (error, bound) in errors(dtype, [(cpu, lanes)], 5000).items() if error > bound}


@every_width
@np.errstate(all="ignore")
def test_power(cpu, lanes):
    random, bases = np.random.default_rng(1), sweep(np.float32, 5000)
    in_range = random.uniform(-150, 130, bases.size) / np.log2(abs(bases))
    x, y = (
        np.tile(bases, 3),
        np.concatenate([in_range, np.round(in_range), random.permutation(bases)], dtype=np.float32),
    )
    exact = np.float_power(x, y)
    assert ulp_error(run(cpu, lanes, elementary.power, x, y), exact) <= 0.51


@every_width
@np.errstate(all="ignore")
def test_atan2(cpu, lanes):
    values, special = sweep(np.float32, 5000), np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan], np.float32)
    y = np.concatenate([values, special.repeat(special.size)])
    x = np.concatenate([np.random.default_rng(1).permutation(values), np.tile(special, special.size)])
    assert ulp_error(run(cpu, lanes, angles.atan2, y, x), np.atan2(y, x, dtype=np.float64)) <= 0.51


@every_width
def test_values_that_must_be_exact(cpu, lanes):
    def at(function, values):
        return run(cpu, lanes, function, np.array(values, np.float32)).tolist()

    powers = np.arange(-149, 128)
    assert at(elementary.exp2, powers) == (2.0**powers).tolist()
    assert at(elementary.log2, 2.0**powers) == powers.tolist()
    assert at(elementary.log10, 10.0 ** np.arange(11)) == list(range(11))
    assert at(elementary.exp, [0, -np.inf, -3e38, -1e4, 89]) == [1, 0, 0, 0, np.inf]
    far = np.geomspace(9.1, 3e38, 1000)
    for function in (elementary.tanh, elementary.erf):
        assert at(function, [*far, *-far]) == [1] * 1000 + [-1] * 1000
        assert max(at(function, np.linspace(3, 10, 10000))) == 1


@np.errstate(all="ignore")
def test_a_result_does_not_depend_on_the_lane_count():
    x = sweep(np.float32, 2000)
    for name in FUNCTIONS:
        kernel = (lambda value, name=name: [EMITTERS[name](value)], [x], [x.dtype])
        scalar, *vectors = (next(elementwise(Module(Target.host()), lanes, [kernel])) for lanes in (1, 4, 16, 32))
        for vector in vectors:
            np.testing.assert_array_equal(vector, scalar, name)


if __name__ == "__main__":
    for dtype, rounds in ((np.float32, 20), (np.float64, 4)):
        sweeps = [errors(dtype, WIDTHS[:3], 100_000, seed) for seed in range(rounds)]
        for name, (_, bound) in sweeps[0].items():
            print(f"{dtype.__name__} {name}: {max(found[name][0] for found in sweeps):.2f} ulp (bound {bound})")
