"""Replaces the names in formulas by numbers, in order of first use, so that equal code is seen to be equal."""

from collections.abc import Callable, Sequence
from functools import cache

from anyshape.formulas.indices import Loop, loops_in
from anyshape.formulas.nodes import Buffer, Load, Node, Outer, Source, transform
from anyshape.symbolic.sizes import Atom, Expr, Size, Symbol, bounds, rebuild

_LOWEST_KEPT_BOUND = -1


@cache
def _parameter(number: int, low: int | None) -> Symbol:
    return Symbol(f"n{number}", low)


class Renaming:
    """Each of `sizes`, `scalars` and `buffers` maps what the formulas had to the parameter that replaces it.

    `loops` is shared by all renamings whose results are to be compared.
    """

    def __init__(self, loops: dict[tuple[int, Size], Loop], describe: Callable[["Renaming", Source], Buffer]) -> None:
        self.sizes: dict[Atom, Symbol] = {}
        self.scalars: dict[Outer, Outer] = {}
        self.buffers: dict[Source, Buffer] = {}
        self._known_loops = loops
        self._loops: dict[Loop, Loop] = {}
        self._describe = describe
        self._renamed: dict[Size, Size] = {}

    def size(self, size: Size) -> Size:
        if not isinstance(size, Expr):
            return size
        if isinstance(size, Loop):
            return self.loop(size)
        if size not in self._renamed:
            if isinstance(size, Atom) and not loops_in(size):
                low = bounds(size)[0]
                low = None if low is None or low < _LOWEST_KEPT_BOUND else min(low, 1)
                self._renamed[size] = self.sizes[size] = _parameter(len(self.sizes), low)
            else:
                self._renamed[size] = rebuild(size, self.size)
        return self._renamed[size]

    def loop(self, loop: Loop) -> Loop:
        if loop not in self._loops:
            key = len(self._loops), self.size(loop.extent)
            if key not in self._known_loops:
                self._known_loops[key] = Loop(key[1])
            self._loops[loop] = self._known_loops[key]
        return self._loops[loop]

    def loops(self, loops: Sequence[Loop]) -> tuple[Loop, ...]:
        return tuple(map(self.loop, loops))

    def buffer(self, source: Source) -> Buffer:
        if source not in self.buffers:
            self.buffers[source] = self._describe(self, source)
        return self.buffers[source]

    def formulas(self, formulas: Sequence[Node]) -> tuple[Node, ...]:
        return transform(formulas, self._node)

    def _node(self, node: Node) -> Node:
        if isinstance(node, Outer):
            return self.scalars.setdefault(node, Outer(node.type, len(self.scalars)))
        if isinstance(node, Load):
            indices = [index if isinstance(index, Node) else self.size(index) for index in node.indices]
            return Load(node.type, self.buffer(node.source), tuple(indices))
        return node.rebuilt(node.children, [*map(self.size, node.sizes)]) if node.sizes else node
