"""Turns a module into machine code."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from llvmlite import binding

from anyshape.codegen.llvm import Module
from anyshape.codegen.target import Target

# The emitters choose vector widths and unrolling, and share and hoist pure instructions as they go.
_PASSES = (
    "always_inliner",
    "global_dead_code_eliminate",
    "sroa",
    "simplify_cfg",
    "instruction_combine",
    "simplify_cfg",
)

_MATH_CALLS = ("ceil", "floor", "fma", "fmod", "nearbyint", "rint", "round", "roundeven", "trunc")
_IMPLICIT_CALLS = frozenset(["memcpy", "memmove", "memset", *_MATH_CALLS, *(f"{name}f" for name in _MATH_CALLS)])
"""What LLVM may call of its own accord. Its other helpers are in compiler-rt, which a process need not have."""


def compile_object(module: Module) -> bytes:
    """A position-independent object file that needs only the C library and the module's declared externals."""
    with _optimized(module) as (parsed, machine):
        code: bytes = machine.emit_object(parsed)
    if binding.get_object_format(module.target.triple) == "ELF":
        unexpected = undefined_symbols(code) - _IMPLICIT_CALLS - module.externals.keys()
        assert not unexpected, f"the emitted code calls {sorted(unexpected)}, which nothing provides"
    return code


def assembly(module: Module) -> str:
    with _optimized(module) as (parsed, machine):
        return str(machine.emit_assembly(parsed))


def undefined_symbols(code: bytes) -> set[str]:
    """The symbols that an ELF object expects from outside."""
    (table,), (count,) = struct.unpack_from("<Q", code, 0x28), struct.unpack_from("<H", code, 0x3C)
    sections = list(struct.iter_unpack("<4xI16xQQI20x", code[table : table + 64 * count]))
    symbol_table = 2
    _, start, size, strings = next(section for section in sections if section[0] == symbol_table)
    symbols = struct.iter_unpack("<I2xH16x", code[start : start + size])
    names = [sections[strings][1] + name for name, section in symbols if name and not section]
    return {code[name : code.index(0, name)].decode() for name in names}


@contextmanager
def _optimized(module: Module) -> Iterator[tuple[binding.ModuleRef, binding.TargetMachine]]:
    machine = _machine(module.target)
    with ExitStack() as stack:
        # A context of its own, because a context keeps every type and constant that it has seen.
        context = stack.enter_context(binding.create_context())
        text = str(module).replace('target datalayout = ""', f'target datalayout = "{machine.target_data}"', 1)
        parsed = stack.enter_context(binding.parse_assembly(text, context))
        parsed.verify()
        options = stack.enter_context(binding.create_pipeline_tuning_options())
        builder = stack.enter_context(binding.create_pass_builder(machine, options))
        passes = binding.create_new_module_pass_manager()
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        passes.run(parsed, builder)
        binding.NewPassManager._dispose(passes)  # llvmlite's own `close` frees nothing.
        passes.detach()
        yield parsed, machine


@cache
def _machine(target: Target) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    features = [f"-{name}" for name in sorted(target.absent)] + [f"+{name}" for name in sorted(target.features)]
    if target.has_avx512:
        features.append("-prefer-256-bit")
    return binding.Target.from_triple(target.triple).create_target_machine(
        target.cpu, ",".join(features), opt=2, reloc="pic", codemodel="small"
    )
