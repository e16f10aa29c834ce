"""Writes the workloads as their real producers emit them."""

import logging
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import click
import numpy as np
import torch
from torch.export import Dim, ExportedProgram
from workloads import SUITES, WORKLOADS, Workload


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, required=True, type=click.Choice([*SUITES, *WORKLOADS]), metavar="NAME...")
def main(folder: Path, names: tuple[str, ...]) -> None:
    """Write workloads into FOLDER. A NAME is a suite, `core` or `further`, or one workload.

    Each gives NAME.onnx, NAME.mlir if torch-mlir can export it, and for each timed shape NAME.K.npz, which holds the
    inputs arg0, arg1, ... and PyTorch's results out0, out1, ...
    """
    warnings.filterwarnings("ignore")
    logging.disable(logging.WARNING)
    torch.set_grad_enabled(False)
    folder.mkdir(parents=True, exist_ok=True)
    for name in (name for given in names for name in SUITES.get(given, [given])):
        write(WORKLOADS[name], folder / name)
        click.echo(f"{name}: written")


def write(workload: Workload, stem: Path) -> None:
    module, onnx = workload.module(), stem.with_suffix(".onnx")
    for number, sizes in enumerate(workload.sizes):
        inputs = workload.inputs(*sizes)
        results = module(*inputs)
        sides = {"arg": inputs, "out": results if isinstance(results, tuple) else [results]}
        arrays = {f"{side}{k}": tensor.numpy() for side, tensors in sides.items() for k, tensor in enumerate(tensors)}
        np.savez(f"{stem}.{number}.npz", **arrays)

    inputs = workload.inputs(*workload.traced)
    if workload.is_recurrent:
        axes = {f"arg{k}": list(dynamic) for k, dynamic in enumerate(workload.dynamic)}
        torch.onnx.export(module, inputs, onnx, input_names=list(axes), dynamic_axes=axes, dynamo=False)
        return
    dynamic = (tuple(dict.fromkeys(axes, Dim.DYNAMIC) for axes in workload.dynamic),)
    program = torch.export.export(module, inputs, dynamic_shapes=dynamic)
    if workload.hub_onnx:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(*workload.hub_onnx), onnx)
    else:
        torch.onnx.export(program, (), onnx, external_data=False, verbose=False)
    if workload.mlir_from:
        text = lower_onnx(onnx) if workload.mlir_from == "onnx" else lower_program(program)
        stem.with_suffix(".mlir").write_text(text)


def lower_program(program: ExportedProgram) -> str:
    from torch_mlir import fx

    return str(fx.export_and_import(program.run_decompositions(), output_type="linalg-on-tensors"))


def lower_onnx(path: Path) -> str:
    tools = Path(sys.executable).parent
    pipelines = ["--torch-onnx-to-torch-backend-pipeline", "--torch-backend-to-linalg-on-tensors-backend-pipeline"]
    with tempfile.NamedTemporaryFile(suffix=".mlir") as imported:
        subprocess.run([tools / "torch-mlir-import-onnx", path, "--opset-version=20", "-o", imported.name], check=True)
        text = subprocess.check_output([tools / "torch-mlir-opt", imported.name, *pipelines], text=True)
    return re.sub(r"func\.func @\w+", "func.func @main", text, count=1)


if __name__ == "__main__":
    main()
