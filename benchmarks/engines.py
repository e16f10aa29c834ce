"""How each engine compiles a workload, once for all shapes, to a function from NumPy arrays to NumPy arrays.

Each imports its package itself, because a first result's time includes that.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

Loader = Callable[[Path, int], Callable[..., object]]
"""Takes the model's file and the number of threads."""


class Engine(NamedTuple):
    package: str
    """The distribution that must be installed."""
    suffix: str
    """Of the file that it reads."""
    variants: list[Loader]
    """Each case counts the fastest of these."""


def _anyshape(path, threads):
    import anyshape

    return anyshape.compile(path, threads=threads)


def _onnxruntime(path, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays)))


def _openvino(path, threads):
    import openvino

    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", config).create_infer_request()
    return lambda *arrays: request.infer(arrays, share_inputs=True, share_outputs=True).to_tuple()


def _inductor(path, threads):
    import torch
    from workloads import WORKLOADS

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = torch.compile(WORKLOADS[path.stem].module(), dynamic=True, options={"freezing": True})
    return lambda *arrays: module(*map(torch.from_numpy, arrays))


def _iree(flags, path, threads):
    import iree.compiler
    import iree.runtime

    flags = [
        *("--iree-llvmcpu-target-cpu=host", "--iree-llvmcpu-stack-allocation-limit=1mib"),
        *("--iree-input-demote-f64-to-f32=false", *flags),
    ]
    binary = iree.compiler.compile_file(str(path), target_backends=["llvm-cpu"], extra_args=flags)
    iree.runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main
    return lambda *arrays: [result.to_host() for result in as_list(main(*arrays))]


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


_IREE_FLAGS = [], ["--iree-opt-level=O3"], ["--iree-opt-level=O3", "--iree-opt-data-tiling"]

OURS = {
    "anyshape": Engine("anyshape", ".onnx", [_anyshape]),
    "anyshape-mlir": Engine("anyshape", ".mlir", [_anyshape]),
}
PEERS = {
    "onnxruntime": Engine("onnxruntime", ".onnx", [_onnxruntime]),
    "openvino": Engine("openvino", ".onnx", [_openvino]),
    "inductor": Engine("torch", ".onnx", [_inductor]),  # It takes only the workload's name from the file.
    "iree": Engine("iree-base-compiler", ".mlir", [partial(_iree, flags) for flags in _IREE_FLAGS]),
}
ENGINES = OURS | PEERS
