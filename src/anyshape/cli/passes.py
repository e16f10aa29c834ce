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
]

PASSES = {row.name: row for row in _ROWS}
