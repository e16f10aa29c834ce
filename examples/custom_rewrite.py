"""Adds a rewrite to the built-in ones: a division by a power of two becomes a multiplication."""

import math

import anyshape
from anyshape.dialects import arith
from anyshape.ir.numbers import round_float
from anyshape.ir.types import FloatType
from anyshape.ir.verifier import verify
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify.canonical import CANONICAL

PROGRAM = """
func.func @scale(%x: f32) -> (f32, f32) {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %four = arith.addf %two, %two : f32
  %quarter = arith.divf %x, %four : f32
  %third = arith.divf %x, %three : f32
  return %quarter, %third : f32, f32
}
"""


@rule(arith.DivF)
def divide_by_power_of_two(divide: arith.DivF, rewrite: Rewriter) -> bool:
    """x / 2^k -> x * 2^-k: no other divisor has an exact reciprocal."""
    divisor, type = arith.constant_value(divide.rhs), divide.result.type
    if divisor is None or not isinstance(type, FloatType) or abs(math.frexp(divisor)[0]) != 0.5:
        return False
    if round_float(1 / divisor, type) * divisor != 1:  # The reciprocal is beyond the range of the type.
        return False
    reciprocal = arith.constant(rewrite, 1 / divisor, type)
    return rewrite.replace(divide, rewrite.value(arith.MulF, lhs=divide.lhs, rhs=reciprocal))


if __name__ == "__main__":
    module = anyshape.parse(PROGRAM)
    apply_rules(module, CANONICAL + RuleSet([divide_by_power_of_two]))
    verify(module)
    print(module)
    for op in module.find(arith.DivF):
        print(f"// A division stays at {op.location}.")
