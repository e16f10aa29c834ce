"""Finds an op by its name, importing its dialect on first use."""

from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module

from anyshape.ir import Op
from anyshape.ir.fields import REGISTRY

DIALECTS = frozenset(
    [
        "affine",
        "arith",
        "builtin",
        "cf",
        "check",
        "flow",
        "func",
        "linalg",
        "math",
        "memref",
        "scf",
        "tensor",
        "ub",
        "util",
    ]
)

EARLIER_SPELLINGS = {
    "func": ["func.func"],
    "constant": ["func.constant", "arith.constant"],
    "dim": ["tensor.dim", "memref.dim"],
    "tensor_cast": ["tensor.cast"],
    "memref_cast": ["memref.cast"],
    "memref_reshape": ["memref.reshape"],
    "scf.foreach_thread": ["scf.forall"],
    "scf.foreach_thread.perform_concurrently": ["scf.forall.in_parallel"],
    "perform_concurrently": ["scf.forall.in_parallel"],
}

_TO_LINALG = {
    "torch": "export it with torch-mlir's output type `linalg-on-tensors`, or as ONNX",
    "stablehlo": "lower it with `stablehlo-opt --stablehlo-legalize-to-linalg`",
    "sdy": "remove its shardings, and lower it with `stablehlo-opt --stablehlo-legalize-to-linalg`",
    "chlo": "lower it with `stablehlo-opt --chlo-legalize-to-stablehlo --stablehlo-legalize-to-linalg`",
    "vhlo": "lower it with `stablehlo-opt --stablehlo-deserialize --stablehlo-legalize-to-linalg`",
    "mhlo": "lower it with `mlir-hlo-opt --hlo-legalize-to-linalg`",
    "tosa": "lower it with `mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor`",
    "onnx": "give the .onnx file itself",
}


@lru_cache(maxsize=4096)
def lookup(name: str, default_dialect: str = "") -> Sequence[type[Op]]:
    """The ops that `name` may stand for, in the order in which to try them."""
    names = EARLIER_SPELLINGS.get(name) or ([name] if "." in name else [f"{default_dialect}.{name}", f"builtin.{name}"])
    for dialect in DIALECTS.intersection(full.partition(".")[0] for full in names):
        import_module(f"anyshape.dialects.{dialect}")
    return [REGISTRY[full] for full in dict.fromkeys(names) if full in REGISTRY]


def advice(name: str) -> str:
    """What to do about an op that is not known."""
    dialect = name.partition(".")[0]
    if dialect in _TO_LINALG:
        return f": the input must be linalg on tensors, not the {dialect} dialect; {_TO_LINALG[dialect]}"
    if "." in name and dialect not in DIALECTS:
        return f": the dialects are {', '.join(sorted(DIALECTS))}"
    return ""
