"""The algebra of the arith ops. Integers wrap around, and nothing assumes fast-math unless an op's flags allow it."""

from anyshape.dialects import arith
from anyshape.dialects.elementwise import is_signless, with_element
from anyshape.ir import types
from anyshape.ir.numbers import width_of
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.scalars.constants import can_be_constant, splat_of
from anyshape.simplify.scalars.patterns import identities

TABLE = identities("""
    addi(x, 0) -> x
    addi(subi(a, b), b) -> a
    addi(addi(x, C), D) -> addi(x, addi(C, D))
    addi(subi(x, C), D) -> addi(x, subi(D, C))
    addi(subi(C, x), D) -> subi(addi(C, D), x)
    addi(x, muli(y, -1)) -> subi(x, y)

    subi(x, x) -> 0
    subi(x, 0) -> x
    subi(addi(a, b), b) -> a
    subi(a, subi(a, b)) -> b
    subi(addi(x, C), D) -> addi(x, subi(C, D))
    subi(D, addi(x, C)) -> subi(subi(D, C), x)
    subi(subi(x, C), D) -> subi(x, addi(C, D))
    subi(subi(C, x), D) -> subi(subi(C, D), x)
    subi(D, subi(x, C)) -> subi(addi(C, D), x)
    subi(D, subi(C, x)) -> addi(x, subi(D, C))
    subi(subi(a, b), a) -> subi(0, b)

    muli(x, 0) -> 0
    muli(x, 1) -> x
    muli(muli(x, C), D) -> muli(x, muli(C, D))
    divsi(x, 1) -> x
    divui(x, 1) -> x
    ceildivsi(x, 1) -> x
    ceildivui(x, 1) -> x
    floordivsi(x, 1) -> x
    remsi(x, 1) -> 0
    remui(x, 1) -> 0
    shli(x, 0) -> x
    shrsi(x, 0) -> x
    shrui(x, 0) -> x

    andi(x, x) -> x
    andi(x, 0) -> 0
    andi(x, -1) -> x
    andi(x, xori(x, -1)) -> 0
    ori(x, x) -> x
    ori(x, 0) -> x
    ori(x, -1) -> -1
    ori(x, xori(x, -1)) -> -1
    xori(x, x) -> 0
    xori(x, 0) -> x
    xori(xori(x, a), a) -> x

    maxsi(x, x) -> x
    maxsi(x, MIN) -> x
    maxsi(x, MAX) -> MAX
    minsi(x, x) -> x
    minsi(x, MAX) -> x
    minsi(x, MIN) -> MIN
    maxui(x, x) -> x
    maxui(x, 0) -> x
    maxui(x, -1) -> -1
    minui(x, x) -> x
    minui(x, -1) -> x
    minui(x, 0) -> 0

    negf(negf(x)) -> x
    addf(x, -0.0) -> x
    subf(x, 0.0) -> x
    mulf(x, 1.0) -> x
    divf(x, 1.0) -> x
    mulf(negf(x), negf(y)) -> mulf(x, y)
    divf(negf(x), negf(y)) -> divf(x, y)
    maximumf(x, x) -> x
    maximumf(x, -INF) -> x
    minimumf(x, x) -> x
    minimumf(x, INF) -> x
    maxnumf(x, x) -> x
    maxnumf(x, NAN) -> x
    minnumf(x, x) -> x
    minnumf(x, NAN) -> x

    extsi(extsi(x)) -> extsi(x)
    extsi(extui(x)) -> extui(x)
    extui(extui(x)) -> extui(x)
    trunci(trunci(x)) -> trunci(x)
    index_cast(extsi(x)) -> index_cast(x)
    index_castui(extui(x)) -> index_castui(x)

    select(c, x, x) -> x
    select(1, x, y) -> x
    select(0, x, y) -> y
    select(xori(c, 1), x, y) -> select(c, y, x)
    select(c, select(c, x, y), z) -> select(c, x, z)
    select(c, x, select(c, y, z)) -> select(c, x, z)
""")


@rule(arith.AndI, arith.OrI)
def absorb_repeated_operand(op: arith.AndI | arith.OrI, rewrite: Rewriter) -> bool:
    """andi(a, andi(a, b)) -> andi(a, b)."""
    for first, second in (op.operands, op.operands[::-1]):
        if (inner := second.producer(type(op))) and first in inner.operands:
            return rewrite.replace(op, second)
    return False


@rule(arith.DivSI, arith.DivUI)
def quotient_of_product(op: arith.DivSI | arith.DivUI, rewrite: Rewriter) -> bool:
    """divsi(muli(a, b), b) -> a, if the product promises not to wrap."""
    product, promise = op.lhs.producer(arith.MulI), "nsw" if isinstance(op, arith.DivSI) else "nuw"
    if not product or promise not in product.overflow_flags or op.rhs not in product.operands:
        return False
    return rewrite.replace(op, product.lhs if product.rhs is op.rhs else product.rhs)


@rule(arith.MulF)
def product_with_zero(op: arith.MulF, rewrite: Rewriter) -> bool:
    """mulf(x, 0) -> 0, if the flags rule out NaN and ignore the sign of zero."""
    return splat_of(op.rhs) == 0 and op.fastmath >= {"nnan", "nsz"} and rewrite.replace(op, op.rhs)


@rule(arith.AddUIExtended, arith.MulExtended)
def drop_high_half(op: arith.AddUIExtended | arith.MulExtended, rewrite: Rewriter) -> bool:
    """mului_extended(x, y) -> muli(x, y), when the high half is unused or 0 or 1 decides it."""
    adds, high, factor = isinstance(op, arith.AddUIExtended), op.results[1], splat_of(op.rhs)
    decided = factor == 0 or (
        factor == 1 and not adds and not (isinstance(op, arith.MulSIExtended) and width_of(high.type) == 1)
    )
    if high.users and not (decided and can_be_constant(high.type)):
        return False
    if high.users:
        known = arith.constant(rewrite, 0, high.type)
        if factor == 1 and isinstance(op, arith.MulSIExtended):
            negative = rewrite.value(arith.CmpI, predicate="slt", lhs=op.lhs, rhs=known)
            known = rewrite.value(arith.ExtSI, operand=negative, result=high.type)
        rewrite.replace_uses(high, known)
    rewrite.replace_uses(op.results[0], rewrite.value(arith.AddI if adds else arith.MulI, lhs=op.lhs, rhs=op.rhs))
    return rewrite.erase(op)


@rule(arith.Select)
def select_of_zero_and_one(op: arith.Select, rewrite: Rewriter) -> bool:
    """select(c, 1, 0) -> extui(c), and select(c, 0, 1) -> extui(not c)."""
    type, choices = op.result.type, (splat_of(op.true_value), splat_of(op.false_value))
    if choices not in ((1, 0), (0, 1)) or not is_signless(type.element):
        return False
    bit = op.condition
    if bit.type is not with_element(type, types.i1):
        return False
    if choices == (0, 1):
        bit = arith.negated(rewrite, bit)
    return rewrite.replace(op, bit if bit.type is type else rewrite.value(arith.ExtUI, operand=bit, result=type))
