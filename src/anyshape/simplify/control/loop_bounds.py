"""The rules of the pass scf-for-loop-canonicalization, which use what a loop's bounds and body show."""

from math import inf

from anyshape.dialects import affine, arith, scf, tensor
from anyshape.ir import Mixed, Value
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify import scalars
from anyshape.simplify.affine import Application, fold_map
from anyshape.simplify.control.carried_shapes import keeps_shape
from anyshape.symbolic.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, as_affine
from anyshape.symbolic.affine_forms import simplified, terms_of, value_range


@rule(tensor.Dim)
def dim_of_loop(dim: tensor.Dim, rewrite: Rewriter) -> bool:
    """dim(for iter_args(t)) -> dim(t), for the result or the iter_arg, if no iteration can resize it."""
    value = dim.source
    loop = value.block.op if value.block else value.op
    if not isinstance(loop, scf.For):
        return False
    position = value.index - (value.block is not None)
    return keeps_shape(loop, position) and rewrite.set_operand(dim, 0, loop.init_args[position])


def _extent(variable: Mixed) -> Application | None:
    """The first and the last value of an induction variable whose step is a constant."""
    if not isinstance(variable, Value) or variable.block is None:
        return None
    loop, position = variable.block.op, variable.index
    bounds: tuple[Mixed, Mixed, Mixed]
    if isinstance(loop, scf.For) and position == 0 and not loop.unsigned_cmp:
        bounds = loop.lower_bound, loop.upper_bound, loop.step
    elif isinstance(loop, scf.Forall | scf.Parallel) and position < len(loop.step):
        bounds = loop.lower_bound[position], loop.upper_bound[position], loop.step[position]
    else:
        return None
    if (step := arith.constant_integer(bounds[2]) or 0) <= 0:
        return None
    lower, upper = AffineDim(0), AffineDim(1)
    return Application((lower, lower + (upper - lower - 1) // step * step), bounds[:2])


def _least(of: Application) -> float:
    """A lower bound of the one result. Each induction variable in its sum takes its worst value, innermost first."""
    least = -inf
    while True:
        of = of.composed()
        (expr,) = of.results
        terms, least = terms_of(expr), max(least, _least_of_sum(expr))
        variables = [(leaf, operand) for leaf, operand in of.bindings.items() if leaf in terms and _extent(operand)]
        if not variables:
            return least
        leaf, operand = max(variables, key=lambda pair: _depth(pair[1]))
        extent = _extent(operand)
        assert extent is not None
        wider, (first, last) = of.joined(extent)
        of = wider.with_results([expr + ((first if terms[leaf] > 0 else last) - leaf) * terms[leaf]])


def _depth(variable: Mixed) -> int:
    assert isinstance(variable, Value) and variable.block is not None and variable.block.op is not None
    return len(list(variable.block.op.ancestors()))


def _least_of_sum(expr: AffineExpr) -> float:
    """Writing `x floordiv c * c` as `x - x mod c` lets the `x` cancel, and leaves a part whose range is known."""
    exact: AffineExpr | int = 0
    slack: float = 0
    for term, factor in terms_of(expr).items():
        match term:
            case AffineBinary("floordiv", dividend, AffineConstant(divisor)) if divisor > 0 and factor % divisor == 0:
                exact += dividend * (factor // divisor)
                slack += min(0, -(factor // divisor) * (divisor - 1))
            case _:
                exact += term * factor
    return max(value_range(expr)[0], value_range(simplified(as_affine(exact)))[0] + slack)


@rule(affine.Min, affine.Max)
def decide_extreme(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """min(2, 8 - i) -> 2 for i in 0 to 8 step 2: a candidate that wins on every iteration is the result."""
    whole, sign = Application.of(op), 1 if isinstance(op, affine.Min) else -1
    for winner in whole.results:
        if all(_least(whole.with_results([(other - winner) * sign])) >= 0 for other in whole.results):
            return rewrite.replace(op, arith.as_value(rewrite, whole.with_results([winner]).composed().build(rewrite)))
    return False


RULES = RuleSet([dim_of_loop, fold_map, decide_extreme]) + scalars.RULES
