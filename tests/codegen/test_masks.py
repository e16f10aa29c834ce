"""Masks that are partly constant, which LLVM folds late."""

import numpy as np
import pytest
from native_code import Loaded, every_target

from anyshape.codegen import llvm


@every_target
@pytest.mark.parametrize(("element", "dtype"), [(llvm.F32, np.float32), (llvm.F64, np.float64)])
@pytest.mark.parametrize("lanes", [8, 16, 24, 32])
def test_a_wide_masked_load_reads_nothing_where_a_whole_register_is_masked_off(target, element, dtype, lanes):
    module, every = llvm.Module(target), np.arange(lanes)
    masks = [every < 2, every < 5, every < lanes // 2, every >= lanes // 2, every >= lanes - 3]
    for number, mask in enumerate(masks):
        f = module.function(f"f{number}", llvm.VOID, {"to": llvm.PTR, "x": llvm.PTR, "row": llvm.I64}, exported=True)
        to, x, row = f.arguments
        active = llvm.vector_of(f, mask.tolist(), llvm.I1) & (row < 6)
        llvm.store(to, llvm.masked_load(x, element.vector(lanes), active))
    run, found = Loaded(module), np.empty(lanes, dtype)
    for number, mask in enumerate(masks):
        for row in (0, 9):
            run(f"f{number}", found, np.ones(lanes, dtype), row)
            np.testing.assert_array_equal(found, mask & (row < 6))
