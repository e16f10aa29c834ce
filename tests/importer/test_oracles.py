"""Comparisons with ONNX Runtime and PyTorch, on random graphs and on published models."""

import fuzzing
import numpy as np
import pytest
import random_graphs

import anyshape

pytestmark = pytest.mark.oracle


@pytest.fixture
def onnxruntime():
    return pytest.importorskip("onnxruntime")


def downloaded(repository, file):
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download(repository, file)
    except OSError as error:
        pytest.skip(f"cannot download {repository}: {error}")


@pytest.mark.parametrize("seed", fuzzing.seeds(quick=100))
def test_random_graph(onnxruntime, seed):
    assert (report := random_graphs.report(seed)) is None, report


def test_a_failing_graph_shrinks_to_its_cause(onnxruntime):
    steps = max(map(random_graphs.random_steps, range(3)), key=len)
    assert random_graphs.shrunk(steps, lambda fewer: steps[1] in fewer) == [steps[1]]


@pytest.mark.parametrize(("file", "least_cosine"), [("model.onnx", 0.99999), ("model_quantized.onnx", 0.99)])
def test_minilm(onnxruntime, file, least_cosine):
    path = downloaded("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")
    program, session = anyshape.compile(path), onnxruntime.InferenceSession(path)
    for shape in [(1, 7), (3, 20), (2, 65)]:
        ids = np.random.default_rng(shape).integers(1000, 30000, shape)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        found, (wanted,) = program(**feeds), session.run(None, feeds)
        cosines = (found * wanted).sum(-1) / np.linalg.norm(found, axis=-1) / np.linalg.norm(wanted, axis=-1)
        assert cosines.mean() > least_cosine


def test_piper(onnxruntime):
    path = downloaded("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    program, session = anyshape.compile(path), onnxruntime.InferenceSession(path)
    for length in (3, 11, 30):
        phonemes = np.random.default_rng(length).integers(1, 100, (1, length))
        feeds = {"input": phonemes, "input_lengths": np.array([length]), "scales": np.array([0, 1, 0], "float32")}
        np.testing.assert_allclose(program(**feeds), session.run(None, feeds)[0], atol=1e-3, strict=True)


def test_exported_program():
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnxscript")
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    sizes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length")}
    program = anyshape.compile(torch.export.export(layer, (torch.randn(2, 5, 16),), dynamic_shapes=[sizes]))
    for x in (torch.randn(1, 3, 16), torch.randn(4, 9, 16)):
        np.testing.assert_allclose(program(x.numpy()), layer(x).detach().numpy(), atol=1e-5)
