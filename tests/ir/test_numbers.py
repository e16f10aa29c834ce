import math
import random

import ml_dtypes
import numpy as np
import pytest

from anyshape.ir.literals import number_text
from anyshape.ir.numbers import FLOAT_TYPES, float_from_bits, float_to_bits, round_float
from anyshape.ir.types import f32, f64

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16} | {
    name: getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}") for name in FLOAT_TYPES if "E" in name
}


@pytest.mark.parametrize("name", DTYPES)
def test_every_value_of_the_narrow_floats(name):
    type, dtype = FLOAT_TYPES[name], np.dtype(DTYPES[name])
    patterns = np.arange(0, 1 << type.width, 1 if type.width <= 8 else 8, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        expected = patterns.view(dtype).astype(np.float64)
    values = [float_from_bits(bits, type) for bits in patterns.tolist()]
    np.testing.assert_array_equal(values, expected)
    assert [float_to_bits(value, type) for value in values] == patterns.tolist()


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_rounding_is_to_nearest_even(name, dtype):
    generator, info = random.Random(0), np.finfo(dtype)
    # Two more bits than the type has, so that many are ties; exponents from below its subnormals to beyond its range.
    exponents = range(info.minexp - 2 * info.nmant - 5, info.maxexp - info.nmant)
    values = [math.ldexp(generator.getrandbits(info.nmant + 3), generator.choice(exponents)) for _ in range(5000)]
    with np.errstate(over="ignore"):
        assert [round_float(value, FLOAT_TYPES[name]) for value in values] == np.array(values).astype(dtype).tolist()


@pytest.mark.parametrize("type", [f32, f64], ids=str)
def test_printed_floats_read_back_exactly(type):
    generator = random.Random(0)
    for bits in (generator.getrandbits(type.width) for _ in range(3000)):
        text = number_text(float_from_bits(bits, type), type)
        assert "." in text or text.startswith("0x")
        assert (float_to_bits(float(text), type) if "." in text else int(text, 16)) == bits
