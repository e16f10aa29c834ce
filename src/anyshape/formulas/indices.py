"""Loop variables, and arithmetic on indices that uses what the loops' extents imply."""

from collections.abc import Sequence
from math import prod

from anyshape.symbolic.conditions import at_most, less
from anyshape.symbolic.polynomials import split_multiples
from anyshape.symbolic.sizes import Expr, Size, Symbol, bounds, exact_quotient, from_terms, terms_of


class Loop(Symbol):
    """A variable that runs from 0 up to `extent`."""

    def __init__(self, extent: Size) -> None:
        super().__init__("i", 0, max(extent - 1, 0) if isinstance(extent, int) else None)
        self.name = f"i{self.key[-1]}"
        self.extent = extent


def loops_in(index: Size) -> set[Loop]:
    return {symbol for symbol in index.symbols if isinstance(symbol, Loop)} if isinstance(index, Expr) else set()


def points(loops: Sequence[Loop] | set[Loop]) -> Size:
    return prod(loop.extent for loop in loops)


def coefficient(index: Size, loop: Loop) -> Size | None:
    """How far `index` moves with each step of `loop`, or None if that varies."""
    if not isinstance(index, Expr) or loop not in index.symbols:
        return 0
    step, rest = split_multiples(index, loop)
    return None if loops_in(step) or loop in loops_in(rest) else step


def as_number(size: Size | None) -> int:
    """For a size that is known to be static, such as one of a constant."""
    assert isinstance(size, int)
    return size


def is_linear(index: Size) -> bool:
    return all(coefficient(index, loop) is not None for loop in loops_in(index))


def extremes(index: Size) -> tuple[Size, Size] | None:
    """Bounds on `index` over its loops, both inclusive, in terms of sizes alone."""
    least: Size = 0
    greatest: Size = 0
    for monomial, scale in terms_of(index).items():
        term = from_terms({monomial: scale})
        if not loops_in(term):
            least, greatest = least + term, greatest + term
            continue
        if all(isinstance(atom, Loop) or (not loops_in(atom) and at_most(0, atom) is True) for atom in monomial):
            last = prod((atom.extent - 1 if isinstance(atom, Loop) else atom for atom in monomial), start=scale)
            least, greatest = (least, greatest + last) if scale > 0 else (least + last, greatest)
            continue
        low, high = bounds(term)
        if low is None or high is None:
            return None
        least, greatest = least + low, greatest + high
    return least, greatest


def is_within(index: Size, extent: Size) -> bool | None:
    """True if `0 <= index < extent` always holds, False if it never does, and otherwise None."""
    if (span := extremes(index)) is None or loops_in(extent):
        return None
    least, greatest = span
    if at_most(0, least) is True and less(greatest, extent) is True:
        return True
    is_outside = less(greatest, 0) is True or at_most(extent, least) is True
    return False if is_outside and at_most(0, extent) is True else None


def linearize(digits: Sequence[Size], extents: Sequence[Size]) -> Size:
    """The row-major position of an element."""
    position: Size = 0
    for digit, extent in zip(digits, extents, strict=True):
        position = position * extent + digit
    return position


def delinearize(position: Size, extents: Sequence[Size]) -> list[Size]:
    """The indices of the element at a row-major position that is in range."""
    digits = []
    for extent in reversed(extents[1:]):
        position, digit = _divide(position, extent)
        digits.append(digit)
    return [position, *reversed(digits)][: len(extents)]


def _divide(dividend: Size, divisor: Size) -> tuple[Size, Size]:
    """`divmod`, without a division where the dividend is a multiple of the divisor plus loops that stay below it."""
    if divisor == 1 or divisor == 0:
        return dividend, 0
    by_loops: dict[frozenset[Loop], Size] = {}
    for monomial, scale in terms_of(dividend).items():
        term = from_terms({monomial: scale})
        key = frozenset(loops_in(term))
        by_loops[key] = by_loops.get(key, 0) + term
    quotient = sum(exact_quotient(part, divisor) or 0 for part in by_loops.values())
    rest = dividend - quotient * divisor
    return (quotient, rest) if is_within(rest, divisor) else (quotient + rest // divisor, rest % divisor)


def row_major_strides(shape: Sequence[Size]) -> tuple[Size, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
