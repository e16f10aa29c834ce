"""The passes of `anyshape-opt`, under upstream's names. They are the ones that the compiler runs."""

from anyshape.rewrite.passes import Pass

_ROWS = [
    Pass(
        "canonicalize",
        "fold and simplify ops until no rule applies",
        "anyshape.simplify.canonical:canonicalize",
        ignored=["test-convergence", "top-down", "region-simplify", "max-iterations", "max-num-rewrites"],
    ),
    Pass("cse", "merge ops that compute the same", "anyshape.rewrite.cse:cse"),
    Pass(
        "inline",
        "replace calls by the bodies of their functions, and canonicalize",
        "anyshape.simplify.inlining:inline_and_simplify",
        ignored=["max-iterations"],
        only_modules=True,
    ),
    Pass(
        "resolve-shaped-type-result-dims",
        "restate each dim of an op's result in terms of that op's operands",
        "anyshape.simplify.dim_resolution:resolve_dims",
        ignored=["error-on-pattern-iteration-limit"],
    ),
    Pass(
        "resolve-ranked-shaped-type-result-dims",
        "the same as resolve-shaped-type-result-dims, since one shape rule serves both",
        "anyshape.simplify.dim_resolution:resolve_dims",
        ignored=["error-on-pattern-iteration-limit"],
    ),
    Pass(
        "iree-fold-dim-over-shape-carrying-op",
        "fold dims of the results of ops whose operands include their sizes",
        "anyshape.simplify.dims:OVER_SHAPE_CARRIERS",
    ),
    Pass(
        "anyshape-lower-tensor-ops",
        "restate generate, splat, gather, scatter and the flow ops with linalg.generic, loops and slices",
        "anyshape.simplify.tensor_lowering:RULES",
    ),
    Pass(
        "scf-for-loop-canonicalization",
        "fold the dims of tensors that a loop keeps the shape of, and the affine.min and max that its bounds decide",
        "anyshape.simplify.control.loop_bounds:RULES",
    ),
    Pass(
        "anyshape-structure-control-flow",
        "lower cf branches, scf.parallel, scf.index_switch and other rare ops to the few that the compiler emits",
        "anyshape.simplify.structure:structure_control_flow",
    ),
    Pass(
        "symbol-dce",
        "erase the private functions and globals that nothing refers to",
        "anyshape.simplify.symbols:symbol_dce",
        only_modules=True,
    ),
    Pass(
        "iree-util-fold-globals",
        "replace loads of globals that never change by constants",
        "anyshape.simplify.symbols:fold_constant_globals",
        only_modules=True,
    ),
    Pass(
        "convert-elementwise-to-linalg",
        "turn arith and math ops on tensors into linalg.generic",
        "anyshape.simplify.generalize:CONVERT_ELEMENTWISE",
    ),
    Pass(
        "linalg-generalize-named-ops",
        "turn named linalg ops into linalg.generic",
        "anyshape.simplify.generalize:GENERALIZE_NAMED",
    ),
    Pass(
        "anyshape-lower-to-generic",
        "turn named ops, elementwise ops, softmax, pack and unpack into linalg.generic",
        "anyshape.simplify.generalize:TO_GENERIC",
    ),
    Pass(
        "anyshape-drop-unused-operands",
        "remove the inputs, inits and results that a linalg.generic does not need",
        "anyshape.simplify.unused_operands",
    ),
    Pass(
        "anyshape-resolve-shapes",
        "inline, make every size arithmetic on the inputs' sizes, and check at entry what cannot be proved",
        "anyshape.shapes.resolve:inline_and_resolve",
        options=["check-limits"],
        only_modules=True,
    ),
    Pass(
        "linalg-fuse-elementwise-ops",
        "resolve sizes, and compute each tensor that is not worth storing inside the linalg.generic that reads it",
        "anyshape.dispatch.passes:fuse_elementwise",
    ),
    Pass(
        "iree-dispatch-creation-form-dispatch-regions",
        "resolve sizes, and wrap each group of ops that will be one kernel in a flow.dispatch.region",
        "anyshape.dispatch.passes:form_dispatch_regions",
    ),
    Pass(
        "iree-dispatch-creation-clone-producers-into-dispatch-regions",
        "copy cheap producers into the dispatch regions that use them",
        "anyshape.dispatch.cloning:clone_into_dispatches",
        options=["aggressive"],
    ),
]

PASSES = {row.name: row for row in _ROWS}
