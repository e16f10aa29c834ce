"""The race in benchmarks/: its arithmetic, and that it counts only right answers."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_leads_means_and_losses(script):
    outcome = script("measure").Outcome
    results = {
        "a": {
            "anyshape": outcome({"1": 1e-3, "2": 4e-3}, 0.5),
            "onnxruntime": outcome({"1": 8e-3, "2": 3e-3}, 0.25),
            "iree": outcome({"1": 9e-3, "2": 2e-3}, 3),
        },
        "b": {"anyshape": outcome({}, failure="wrong"), "onnxruntime": outcome({"3": 1.234}, 1)},
    }
    lines = script("tables").markdown(results, ["anyshape", "onnxruntime", "iree"]).splitlines()
    assert {
        "| The best peer of each case | 2.00x (2 of 3 cases) |",
        "| a 2 | anyshape | iree | 0.50x |",
        "| b 3 | anyshape | onnxruntime | failed |",
        "| a | 1 | 1 | 8 | 9 | 8.00x |",
        "| b | 3 | failed | 1230 |  |  |",
        "| a | 0.5 | 0.25 | 3 |",
        "- anyshape on b: `wrong`",
    } <= set(lines)


@pytest.mark.parametrize(("wanted", "cases", "failure"), [(0.5, ["1x3"], ""), (0.51, [], "differs from PyTorch's")])
def test_only_right_results_are_timed(script, tmp_path, wanted, cases, failure):
    model = Path(shutil.copy(ROOT / "examples" / "linear.mlir", tmp_path))
    np.savez(tmp_path / "linear.0.npz", arg0=np.ones((1, 3), "f4"), out0=np.array([[2, wanted]], "f4"))
    outcome = script("measure").measure("anyshape-mlir", model, threads=1, seconds=0)
    assert list(outcome.times) == cases
    assert failure in outcome.failure
