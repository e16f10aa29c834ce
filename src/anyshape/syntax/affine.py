"""Reads affine expressions and maps."""

from collections.abc import Callable
from typing import cast

from anyshape.symbolic.affine import AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol, Operator, combine
from anyshape.syntax import limits
from anyshape.syntax.lexer import Lexer, is_number, is_word


class AffineParser(Lexer):
    def affine_map(self) -> AffineMap:
        """`(d0, d1)[s0] -> (d0 + s0, d1)`."""
        at = self.position
        dims = self.delimited("(", self.keyword)
        symbols = self.delimited("[", self.keyword) if self.token == "[" else []
        names: dict[str, AffineExpr] = {name: AffineDim(position) for position, name in enumerate(dims)}
        names |= {name: AffineSymbol(position) for position, name in enumerate(symbols)}
        if len(names) != len(dims) + len(symbols):
            raise self.error("an affine map declares the same name twice", at)

        def named() -> AffineExpr | None:
            if is_word(self.token) and self.token not in names:
                raise self.error(f"use of undeclared identifier '{self.token}'")
            return names[self.advance()] if self.token in names else None

        self.expect("->")
        return AffineMap(len(dims), len(symbols), tuple(self.delimited("(", lambda: self.affine_expr(named))))

    def affine_expr(self, leaf: Callable[[], AffineExpr | None]) -> AffineExpr:
        """`leaf` reads a dimension or a symbol, if one is next."""
        operators = 0

        def apply(operator: Operator, lhs: AffineExpr, rhs: AffineExpr, at: int) -> AffineExpr:
            nonlocal operators
            if (operators := operators + 1) > limits.AFFINE_OPERATORS:
                raise self.error(f"an affine expression has more than the limit of {limits.AFFINE_OPERATORS} operators")
            if rhs.dims and operator != "+" and (operator != "*" or lhs.dims):
                raise self.error(f"not an affine expression: this '{operator}' needs a constant or a symbol", at)
            return combine(operator, lhs, rhs)

        def total() -> AffineExpr:
            expr = product()
            while self.token in ("+", "-"):
                at = self.position
                expr = apply("+", expr, product() if self.advance() == "+" else -product(), at)
            return expr

        def product() -> AffineExpr:
            expr = factor()
            while self.token in ("*", "floordiv", "ceildiv", "mod"):
                at = self.position
                expr = apply(cast(Operator, self.advance()), expr, factor(), at)
            return expr

        def factor() -> AffineExpr:
            if is_number(self.token) or (self.token == "-" and is_number(self.peek())):
                return AffineConstant(self.integer())
            if self.token in ("-", "("):
                self.descend()
                expr = -factor() if self.advance() == "-" else grouped()
                self.depth -= 1
                return expr
            if (found := leaf()) is None:
                raise self.expected("an affine expression")
            return found

        def grouped() -> AffineExpr:
            expr = total()
            self.expect(")")
            return expr

        return total()
