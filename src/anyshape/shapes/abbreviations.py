"""Symbols that stand for sizes which are too long to carry along."""

from collections.abc import Callable, Sequence

from anyshape.shapes.integers import is_light
from anyshape.symbolic.sizes import Size, Symbol, symbols_of, terms_of

_MOST_TERMS_IN_A_COUNT = 32
"""Counts and strides are products of sizes, and multiplying out sums would take time exponential in the rank."""


class Abbreviations:
    def __init__(self) -> None:
        self.symbols: dict[Size, Symbol] = {}
        self.meanings: dict[Symbol, Size] = {}

    def shortened(self, shape: Sequence[Size], new_symbol: Callable[[int], Symbol]) -> list[Size]:
        """`new_symbol` is given the axis."""
        short, terms = [], 1
        for axis, size in enumerate(shape):
            count = 1 if isinstance(size, int) else len(terms_of(size))
            is_long = not is_light(size) or (count > 1 and terms * count > _MOST_TERMS_IN_A_COUNT)
            if is_long and size not in self.symbols:
                self.symbols[size] = symbol = new_symbol(axis)
                self.meanings[symbol] = size
            short.append(self.symbols.get(size, size))
            terms *= 1 if size in self.symbols else count
        return short

    def needed_for(self, symbol: Symbol) -> list[Symbol]:
        """Those that `symbol` is made from, and then itself. Computing them in this order needs no deep recursion."""
        found, pending = {symbol}, [symbol]
        while pending:
            new = {part for part in symbols_of(self.meanings[pending.pop()]) if part in self.meanings} - found
            found |= new
            pending += new
        return [each for each in self.meanings if each in found]
