"""A program's kernels. Dispatches that differ only in the names of their tensors and sizes share one."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from anyshape.codegen import llvm
from anyshape.codegen.faults import Faults
from anyshape.codegen.kernels.launchers import Launcher, Parameters
from anyshape.codegen.kernels.steps import Steps
from anyshape.dispatch.chains import Link
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Buffer, Source, loads_in
from anyshape.formulas.stages import Stage, elements_of, is_constant, is_fixed
from anyshape.ir import Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import Type
from anyshape.schedule.kernels import Kernel, plan_kernel
from anyshape.schedule.packing import Storing, looks_up_rows, narrowest_type
from anyshape.schedule.products import factors_of
from anyshape.schedule.renaming import Renaming
from anyshape.schedule.steps import Machine
from anyshape.symbolic.sizes import Atom, Size, Symbol


class Launch(NamedTuple):
    """A launcher, and the arguments to give it, in the caller's own terms."""

    function: llvm.Function
    kernel: Kernel
    tensors: Sequence[tuple[Source, Storing | None]]
    sizes: Mapping[Atom, Symbol]
    """Each with the name that the kernel has for it."""
    scalars: Sequence[Value]


class Kernels:
    def __init__(self, module: llvm.Module, faults: Faults) -> None:
        target = module.target
        self._module = module
        self._faults = faults
        self._machine = Machine(
            target.lanes(1),
            target.vector_registers,
            target.l1_bytes,
            target.l2_bytes,
            target.l3_bytes,
            target.is_x86,
            target.has_fma,
            target.is_x86 and target.has_byte_dot_product,
        )
        self._steps = Steps(module, faults)
        self._loops: dict[tuple[int, Size], Loop] = {}
        self._launchers: dict[object, Launcher] = {}
        self._narrowest: dict[DenseElements, Type] = {}

    def launch(self, links: Sequence[Link], describe: Callable[[Source], Buffer]) -> Launch:
        """`describe` gives the role and strides of each tensor that the stages read or write."""

        def numbered(names: Renaming, source: Source) -> Buffer:
            given = describe(source)
            role = "input" if source in unpackable else given.role
            return Buffer(len(names.buffers), given.element, role, tuple(map(names.size, given.strides)))

        rights = [factors[1] for link in links if (factors := factors_of(link.stage))]
        unpackable = {load.source for load in rights if is_constant(load.source) and not is_fixed(load)}
        names = Renaming(self._loops, numbered)
        renamed = [Link(_renamed(link.stage, names), tuple(map(names.buffer, link.results))) for link in links]
        tables = [load for link in links for load in link.stage.loads if looks_up_rows(load)]
        constants = [load.source for load in rights + tables if names.buffers[load.source].role == "constant"]
        narrowed = {names.buffers[source]: self._packed_type(source) for source in constants}
        forms = [(link.stage.parallel, link.stage.reduced, link.stage.formulas, link.results) for link in renamed]
        key = *forms, *narrowed.items()
        if key not in self._launchers:
            kernel = plan_kernel(renamed, narrowed, self._machine)
            used = dict.fromkeys(load.source for step in kernel.steps for load in loads_in(step.formulas))
            buffers = [buffer for buffer in used if isinstance(buffer, Buffer) and buffer.role != "scratch"]
            parameters = Parameters(buffers, list(names.sizes.values()), list(names.scalars.values()))
            self._launchers[key] = Launcher(kernel, parameters, self._steps, self._faults, self._machine, self._module)
        launcher = self._launchers[key]
        sources = {buffer: source for source, buffer in names.buffers.items()}
        origins = [launcher.kernel.packed.get(buffer, (buffer, None)) for buffer in launcher.parameters.buffers]
        scalars = [node.source for node in names.scalars if isinstance(node.source, Value)]
        tensors = [(sources[buffer], packing) for buffer, packing in origins]
        return Launch(launcher.function, launcher.kernel, tensors, names.sizes, scalars)

    def _packed_type(self, constant: Source) -> Type:
        weights = elements_of(constant)
        if weights not in self._narrowest:
            has_f16 = self._module.target.has_f16_conversion
            self._narrowest[weights] = narrowest_type(weights.array, weights.type.element, has_f16)
        return self._narrowest[weights]


def _renamed(stage: Stage, names: Renaming) -> Stage:
    loops = names.loops(stage.parallel), names.loops(stage.reduced)
    return Stage(*loops, stage.values, stage.inits, stage.location).with_formulas(names.formulas(stage.formulas))
