"""Runs emitted modules in this process, for the tests of codegen."""

import ctypes
import itertools
import mmap

import numpy as np
import pytest
from llvmlite import binding

from anyshape.codegen import llvm
from anyshape.codegen.elements import memory_type
from anyshape.codegen.machine import compile_object
from anyshape.codegen.target import FEATURE_LEVELS, Target
from anyshape.ir.elements import element_of

binding.initialize_native_target()
binding.initialize_native_asmprinter()
_JIT = binding.create_lljit_compiler()
_NUMBERS = itertools.count()

every_target = pytest.mark.parametrize("target", [*map(Target.named, FEATURE_LEVELS)], ids=list(FEATURE_LEVELS))


class Loaded:
    """A module's exported functions, which take arrays and integers and return an integer.

    For a CPU that this machine cannot stand in for, the test ends once the module has compiled.
    """

    def __init__(self, module):
        code, host = compile_object(module), Target.host()
        if module.target.is_x86 != host.is_x86 or not module.target.features <= host.features | {"neon"}:
            pytest.skip("compiled, but this machine cannot run it")
        builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, function in module.functions.items():
            if not function.declaration.linkage:
                builder.export_symbol(name)
        self.library = builder.link(_JIT, f"test{next(_NUMBERS)}")

    def __call__(self, name, *arguments):
        words = [argument.ctypes.data if isinstance(argument, np.ndarray) else argument for argument in arguments]
        return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(self.library[name])(*words)


def before_guard_page(array):
    """A copy of `array` whose next byte cannot be read or written."""
    size = array.nbytes + -array.nbytes % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, size - array.nbytes)
    copy[...] = array
    return copy


def elementwise(module, lanes, kernels, treatment="plain"):
    """For each (emit, input arrays, output dtypes), the arrays that `emit` makes from so many elements at a time."""
    for number, (emit, inputs, dtypes) in enumerate(kernels):
        parameters = {f"p{position}": llvm.PTR for position in range(len(inputs) + len(dtypes))}
        f = module.function(
            f"f{number}", llvm.VOID, {"size": llvm.I64, **parameters}, exported=True, treatment=treatment
        )
        size, *pointers = f.arguments
        with f.loop(0, size, lanes) as i:
            stored = [memory_type(element_of(array.dtype)) for array in inputs]
            results = emit(
                *(llvm.load(pointer.at(i, type), type.vector(lanes)) for pointer, type in zip(pointers, stored))
            )
            for pointer, result in zip(pointers[len(inputs) :], results, strict=True):
                llvm.store(pointer.at(i, result.type.scalar), result.splat(lanes))
    run = Loaded(module)
    for number, (_, inputs, dtypes) in enumerate(kernels):
        size = inputs[0].size
        outputs = [np.zeros(size + lanes, dtype) for dtype in dtypes]
        run(f"f{number}", size, *(np.concatenate([array, np.zeros(lanes, array.dtype)]) for array in inputs), *outputs)
        yield [output[:size] for output in outputs]
