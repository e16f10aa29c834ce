"""Checks and times one engine on one workload, in a process of its own with empty caches."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from engines import ENGINES, as_list

_FEWEST_CALLS = 3
_MOST_SECONDS = 400
_TOLERANCES = {"float16": 1e-2, "float32": 1e-3, "float64": 1e-9}
"""Relative. A tenth of it, times the largest result, is allowed besides. Other types must match exactly."""


class Outcome(NamedTuple):
    times: dict[str, float]
    """The median seconds of a call, for each case by its input shapes. Empty if the engine failed."""
    first_result: float | None = None
    """The seconds to import, compile and make the first call."""
    failure: str = ""


def measure(engine: str, model: Path, threads: int, seconds: float) -> Outcome:
    """The best of the engine's variants."""
    outcomes = [_in_new_process(engine, k, model, threads, seconds) for k in range(len(ENGINES[engine].variants))]
    if not (passed := [outcome for outcome in outcomes if not outcome.failure]):
        return outcomes[0]
    times = {case: min(outcome.times[case] for outcome in passed) for case in passed[0].times}
    return Outcome(times, min(outcome.first_result for outcome in passed))


def _in_new_process(*arguments: object) -> Outcome:
    with tempfile.TemporaryDirectory() as empty:
        settings = {"ANYSHAPE_CACHE_DIR": empty, "TORCHINDUCTOR_CACHE_DIR": empty, "ORT_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, __file__, *map(str, arguments)]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | settings, timeout=_MOST_SECONDS
            )
        except subprocess.TimeoutExpired:
            return Outcome({}, failure=f"no answer in {_MOST_SECONDS} s")
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        return Outcome({}, failure=errors[-1][:160] if errors else f"exit status {done.returncode}")
    return Outcome(*json.loads(done.stdout.splitlines()[-1]))


def _in_this_process(engine: str, variant: int, model: Path, threads: int, seconds: float) -> Outcome:
    start = time.perf_counter()
    run = ENGINES[engine].variants[variant](model, threads)
    loading, first_calls, times = time.perf_counter() - start, [], {}
    for path in sorted(model.parent.glob(f"{model.stem}.*.npz")):
        with np.load(path) as data:
            arguments, wanted = ([data[key] for key in data if key.startswith(side)] for side in ("arg", "out"))
        start = time.perf_counter()
        results = run(*arguments)
        first_calls.append(time.perf_counter() - start)
        verify(as_list(results), wanted)
        calls, deadline = [], time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline or len(calls) < _FEWEST_CALLS:
            run(*arguments)
            calls.append(time.perf_counter() - start)
        verify(as_list(run(*arguments)), wanted)
        times[" ".join("x".join(map(str, array.shape)) for array in arguments[:2])] = statistics.median(calls)
    return Outcome(times, loading + first_calls[0])


def verify(results: Sequence[object], wanted: Sequence[np.ndarray]) -> None:
    for position, (result, expected) in enumerate(zip(map(np.asarray, results), wanted, strict=True)):
        if (result.dtype, result.shape) != (expected.dtype, expected.shape):
            raise ValueError(f"result {position} is {result.dtype}{result.shape}, not {expected.dtype}{expected.shape}")
        tolerance = _TOLERANCES.get(expected.dtype.name, 0)
        if not np.allclose(result, expected, tolerance, tolerance / 10 * np.abs(expected).max()):
            raise ValueError(f"result {position} differs from PyTorch's by up to {np.abs(result - expected).max():.3g}")


if __name__ == "__main__":
    engine, variant, model, threads, seconds = sys.argv[1:]
    print(json.dumps(_in_this_process(engine, int(variant), Path(model), int(threads), float(seconds))))
