"""Symbolic sizes while importing: their symbols, the ops that compute them, and the checks on them."""

import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from anyshape.dialects import cf
from anyshape.errors import CompileError
from anyshape.ir import types
from anyshape.ir.types import Type
from anyshape.onnx.arrays.scalars import Scalar, larger, remainder, scalar, smaller, where
from anyshape.onnx.arrays.scopes import Scope, create, current, inside, location
from anyshape.symbolic.arithmetic import Arithmetic, Operator
from anyshape.symbolic.conditions import Condition, Predicate, Zero, at_most, conjuncts, equal
from anyshape.symbolic.sizes import Expr, Size, Symbol, bounds, substitute, symbols_of, terms_of


class Unmet(CompileError):
    """A node would fail whenever it ran."""


class _Unknown(Symbol):
    """A size that only the run tells."""

    def __init__(self, source: Scalar, name: str, low: int | None) -> None:
        super().__init__(name, low)
        # Interned sizes outlive the import, and must not keep its IR alive.
        self._scope = weakref.ref(current())
        self.scope.memory[self] = source

    @property
    def scope(self) -> Scope:
        scope = self._scope()
        assert scope is not None
        return scope


def new_size(source: Scalar, low: int | None = 0, name: str = "") -> Size:
    """A symbol for the integer `source`, which is at least `low`."""
    return _Unknown(source.to(types.index), name or f"<size from {location().name}>", low)


def named(size: Size) -> Size:
    """A symbol for `size`, which keeps the expressions built on it small."""
    return size if isinstance(size, int | Symbol) else new_size(computed(size), bounds(size)[0])


def is_nonnegative(size: Size) -> bool:
    return at_most(0, size) is True


def is_from_data(size: Size) -> bool:
    """Whether it may be any integer, unlike one that is computed from shapes."""
    return any(symbol.low is None for symbol in symbols_of(size))


def literals(sizes: Iterable[object]) -> list[int] | None:
    """`sizes`, if every one is a constant."""
    sizes = list(sizes)
    constants = [size for size in sizes if isinstance(size, int)]
    return constants if len(constants) == len(sizes) else None


def is_visible(size: Size) -> bool:
    """Whether a size from an inner scope means something in the current one."""
    return all(isinstance(s, _Unknown) and s.scope.depth <= current().depth for s in symbols_of(size))


_OPERATORS: dict[Operator, Callable[[Scalar, Scalar], Scalar]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": smaller,
    "max": larger,
    "and": operator.and_,
    "or": operator.or_,
    "==": Scalar.equals,
    "!=": lambda a, b: ~a.equals(b),
    "<": operator.lt,
    "<=": operator.le,
}


class _Emitter(Arithmetic[Scalar]):
    def constant(self, value: int) -> Scalar:
        return scalar(value, types.i1 if isinstance(value, bool) else types.index)

    def symbol(self, symbol: Symbol) -> Scalar:
        assert isinstance(symbol, _Unknown)
        source: Scalar = symbol.scope.memory[symbol]
        return source

    def binary(self, operator: Operator, a: Scalar, b: Scalar) -> Scalar:
        return _OPERATORS[operator](a, b)

    def select(self, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
        return where(condition, a, b)

    def divide(self, operator: Any, dividend: Size, divisor: Size) -> Scalar:
        if operator == "%" and is_nonnegative(dividend) and is_nonnegative(divisor):
            return remainder(self.evaluate(dividend), self.evaluate(divisor))
        return super().divide(operator, dividend, divisor)

    def evaluate(self, node: Size | Condition) -> Scalar:
        """Each part is computed once, in the outermost scope that has all its symbols."""
        if isinstance(node, int | Symbol):
            return super().evaluate(node)
        scopes = [symbol.scope for symbol in node.symbols if isinstance(symbol, _Unknown)]
        home = max(scopes, key=lambda scope: scope.depth)
        if node not in home.memory:
            with inside(home):
                home.memory[node] = super().evaluate(node)
        result: Scalar = home.memory[node]
        return result


def computed(number: Scalar | Size | Condition | float, element: Type = types.index) -> Scalar:
    """`number` as a value in the IR."""
    return scalar(_Emitter().evaluate(number) if isinstance(number, Expr | Predicate) else number, element)


def _resolved(node: Any) -> Any:
    """A size or condition, without the symbols that a check has tied to older ones."""
    memory = current().memory
    while ties := {s: memory["is", s] for s in symbols_of(node) if ("is", s) in memory}:
        node = substitute(node, ties)
    return node


def decided(condition: Condition) -> Condition:
    """`condition`, as a bool if the checks made so far settle it."""
    resolved = _resolved(condition)
    if isinstance(resolved, bool):
        return resolved
    return True if ("holds", resolved) in current().memory else condition


def is_same(a: Size, b: Size) -> bool:
    return a == b or _resolved(a) == _resolved(b)


def require(condition: Condition, what: str, *found: object) -> None:
    """Check `condition`, now if possible. `what` completes "the node needs ...", and `found` is what it got."""
    condition = decided(condition)
    if condition is False:
        raise Unmet(f"needs {what}" + (f", but has {' and '.join(map(str, found))}" if found else ""), location())
    if condition is not True:
        check(computed(condition, types.i1), what)
        for part in conjuncts(_resolved(condition)):
            _learn(part)


def check(condition: Scalar, what: str) -> None:
    create(cf.Assert, arg=condition.value, msg=f"needs {what}")


def _learn(fact: Condition) -> None:
    memory = current().memory
    memory["holds", fact] = True
    if isinstance(fact, Zero):
        newest = symbols_of(fact.size)[-1]
        sign = terms_of(fact.size).get((newest,), 0)
        if abs(sign) == 1 and newest not in symbols_of(rest := newest - sign * fact.size):
            memory["is", newest] = rest


def agreed(a: Size, b: Size, what: str) -> Size:
    """The plainer of two sizes that have to be equal."""
    if a != b:
        require(equal(a, b), f"{what} to match", a, b)
    return b if isinstance(b, int) else a
