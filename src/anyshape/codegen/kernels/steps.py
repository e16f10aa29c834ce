"""A function for each distinct step."""

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.faults import Faults, Scalar
from anyshape.codegen.kernels.loops import Tile
from anyshape.codegen.kernels.nests import emit_nest
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.products import emit_product
from anyshape.codegen.kernels.routines import Routines
from anyshape.codegen.kernels.transpositions import emit_transposition
from anyshape.codegen.llvm import I32, I64, PTR, Function, Value
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Buffer, Source
from anyshape.schedule.renaming import Renaming
from anyshape.schedule.steps import Nest, Product, Step, Transposition
from anyshape.symbolic.sizes import Size


class Steps:
    def __init__(self, module: llvm.Module, faults: Faults) -> None:
        self._module = module
        self._faults = faults
        self._routines = Routines(module)
        self._loops: dict[tuple[int, Size], Loop] = {}
        self._functions: dict[Step, Function] = {}

    def call(self, step: Step, point: Point, tile: Tile) -> Value:
        """Run `step` on `tile` with the buffers, sizes and scalars that `point` has. Gives the status."""
        names = Renaming(self._loops, _anonymous)
        step = step.renamed(names)
        if step not in self._functions:
            self._functions[step] = self._emit(step, names)
        pointers = [point.pointers[source] for source in names.buffers]
        arguments = *pointers, *map(point.size, names.sizes), *map(point.value, names.scalars)
        return point.f.call(self._functions[step], point.worker.pointer, *tile, *arguments)

    def _emit(self, step: Step, names: Renaming) -> Function:
        pointers = {f"buffer{k}": PTR for k in range(len(names.buffers))}
        sizes = {symbol.name: I64 for symbol in names.sizes.values()}
        scalars = {f"scalar{k}": elements.register_type(node.type) for k, node in enumerate(names.scalars)}
        parameters = {"worker": PTR, **dict.fromkeys(Tile._fields, I64), **pointers, **sizes, **scalars}
        f = self._module.function(type(step).__name__.lower(), I32, parameters, noalias=pointers)
        worker, first, last, part, parts, *rest = f.arguments
        given, tile = iter(rest), Tile(first, last, part, parts)
        point = Point(
            f,
            abi.Worker(worker),
            self._faults,
            dict(zip(names.buffers.values(), given)),
            dict(zip(names.sizes.values(), given)),
            dict(zip(names.scalars.values(), map(Scalar, given))),
        )
        match step:
            case Nest():
                emit_nest(point, step, tile)
            case Product():
                emit_product(point, step, tile, self._routines)
            case Transposition():
                emit_transposition(point, step, tile, self._routines)
        f.return_(abi.OK)
        return f


def _anonymous(names: Renaming, source: Source) -> Buffer:
    assert isinstance(source, Buffer)
    return Buffer(len(names.buffers), source.element, "scratch" if source.role == "scratch" else "input")
