"""The innermost routines, which all of a program's kernels share: the register tile, and the transposition."""

from itertools import chain
from typing import NamedTuple

from anyshape.codegen import elements, llvm
from anyshape.codegen.llvm import I1, I8, I16, I32, I64, PTR, VOID, Function, Value
from anyshape.ir.types import Type
from anyshape.schedule.steps import CACHE_LINE

_PAIRWISE_PRODUCTS = {128: "x86.sse2.pmadd.wd", 256: "x86.avx2.pmadd.wd", 512: "x86.avx512.pmaddw.d.512"}


class RegisterTile(NamedTuple):
    """`sums[i, :] (+)= left[i][offsets[s] + k * left_step] * right[(s * depth + k) * right_step, :]`, over s and k.

    Steps and offsets are in bytes. `right_step` is given at run time, and so is a `left_step` that is None here.
    """

    element: Type
    right_element: Type
    height: int
    """The most rows. The routine has a loop for each count up to this."""
    vectors: int
    sums_step: int
    left_step: int | None
    group: int
    """Above 1, each i32 of the left factor holds so many narrow integers, and the right factor as many bytes."""
    is_right_signed: bool


def empty_sum(type: llvm.Type) -> float:
    """Adding -0 changes no float, but adding 0 changes -0."""
    return -0.0 if type.is_float else 0


def register_tile(module: llvm.Module, tile: RegisterTile) -> Function:
    pointers = dict.fromkeys(["rows", "offsets", "right", "sums", "ahead"], PTR)
    numbers = dict.fromkeys(["height", "segments", "depth", "left_step", "right_step", "ahead_step"], I64)
    f = module.function("register_tile", VOID, {**pointers, **numbers, "continues": I1}, noalias=["sums"])
    height = f.arguments[len(pointers)]
    for count in range(tile.height, 0, -1):
        with f.when(height.eq(count)):
            _multiply(f, tile, count)
            f.return_()
    return f


def _multiply(f: Function, tile: RegisterTile, height: int) -> None:
    rows, offsets, right, sums, ahead, _, segments, depth, left_step, right_step, ahead_step, continues = f.arguments
    scalar, stored = elements.register_type(tile.element), elements.memory_type(tile.right_element)
    lanes = f.target.lanes(scalar.bytes)
    vector, stored = scalar.vector(lanes), stored.vector(lanes * tile.group)
    places = [[sums + (i * tile.sums_step + j * vector.bytes) for j in range(tile.vectors)] for i in range(height)]
    totals = [[f.variable(empty_sum(vector), vector) for _ in row] for row in places]
    starts = [llvm.load(rows.at(i, PTR), PTR) for i in range(height)]
    panel, fetched = f.variable(right), f.variable(ahead)
    with f.loop(0, segments) as segment:
        offset = f.variable(llvm.load(offsets.at(segment, I64), I64))
        with f.loop(0, depth):
            here = panel.value
            loaded = [llvm.load(here.at(j, stored), stored) for j in range(tile.vectors)]
            factors = [elements.from_memory(factor, tile.right_element) for factor in loaded]
            if tile.group == 2:
                factors = [factor.cast(I16, tile.is_right_signed) for factor in factors]
            for line in range(-(-tile.vectors * stored.bytes // CACHE_LINE // (1 + (height > 3)))):
                llvm.prefetch(fetched.value + line * CACHE_LINE, level=2)
            for start, row in zip(starts, totals):
                left = llvm.load(start + offset.value, scalar)
                for total, factor in zip(row, factors):
                    total.value = _multiply_add(left.splat(lanes), factor, total.value)
            offset.value += left_step if tile.left_step is None else tile.left_step
            panel.value = here + right_step
            fetched.value += ahead_step
    with f.when(continues):
        for total, place in zip(chain(*totals), chain(*places)):
            total.value += llvm.load(place, vector)
    for total, place in zip(chain(*totals), chain(*places)):
        llvm.store(place, total.value)


def _multiply_add(left: Value, right: Value, total: Value) -> Value:
    """If `right` has more lanes than `total`, `left` holds as many, and each lane gains the sum of their products."""
    f, bits = total.f, 8 * total.type.bytes
    if right.type.lanes == total.type.lanes:
        return llvm.fma(left, right, total)
    left = left.bitcast(right.type)
    if right.type.scalar is I8:
        return f.intrinsic(f"x86.avx512.vpdpbusd.{bits}", total.type, total, left, right)
    if f.target.is_x86:
        return total + f.intrinsic(_PAIRWISE_PRODUCTS[bits], total.type, left, right)
    products = left.cast(I32) * right.cast(I32)
    return total + sum(llvm.shuffle(products, range(first, products.type.lanes, 2)) for first in range(2))


def transposition(module: llvm.Module, element_bytes: int) -> Function:
    """`target[j, i] = source[i, j]` for i < rows and j < columns, with steps in bytes.

    Rows from `rows` up to `written` repeat the last, so that a panel can be filled out to whole vectors.
    """
    sizes = dict.fromkeys(["target_step", "source_step", "rows", "columns", "written"], I64)
    f = module.function("transpose", VOID, {"target": PTR, "source": PTR, **sizes}, noalias=["target", "source"])
    target, source, target_step, source_step, rows, columns, written = f.arguments
    side = min(f.target.lanes(element_bytes), f.target.lanes(4))
    scalar = llvm.integer(8 * element_bytes)
    vector = scalar.vector(side)
    staged = f.stack(side * vector.bytes, CACHE_LINE)
    with f.loop(0, written, side) as i, f.loop(0, columns, side) as j:
        # A block at an edge goes through `staged`, so that there is one copy of the shuffles, and without masks.
        corner, destination = (source + i * source_step).at(j, scalar), (target + j * target_step).at(i, scalar)
        is_cut_in, is_cut_out = (rows - i < side) | (columns - j < side), (written - i < side) | (columns - j < side)
        with f.when(is_cut_in), f.loop(0, side) as k:
            row = corner + llvm.minimum(k, rows - i - 1) * source_step
            llvm.store(staged.at(k, vector), llvm.load(row, vector, columns - j))
        start, step = is_cut_in.select(staged, corner), is_cut_in.select(vector.bytes, source_step)
        block = llvm.transpose([llvm.load(start + k * step, vector) for k in range(side)])
        start, step = is_cut_out.select(staged, destination), is_cut_out.select(vector.bytes, target_step)
        for number, column in enumerate(block):
            llvm.store(start + number * step, column)
        with f.when(is_cut_out), f.loop(0, llvm.minimum(columns - j, side)) as k:
            llvm.store(destination + k * target_step, llvm.load(staged.at(k, vector), vector), written - i)
    return f


class Routines:
    """Emits each routine on first use."""

    def __init__(self, module: llvm.Module) -> None:
        self._module = module
        self._tiles: dict[RegisterTile, Function] = {}
        self._transpositions: dict[int, Function] = {}

    def register_tile(self, tile: RegisterTile) -> Function:
        if tile not in self._tiles:
            self._tiles[tile] = register_tile(self._module, tile)
        return self._tiles[tile]

    def transposition(self, element_bytes: int) -> Function:
        if element_bytes not in self._transpositions:
            self._transpositions[element_bytes] = transposition(self._module, element_bytes)
        return self._transpositions[element_bytes]
