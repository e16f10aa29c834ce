"""The workloads: a PyTorch module each, and the sizes at which it is timed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import nn, randn


@dataclass
class Workload:
    make: Callable[[], nn.Module]
    inputs: Callable[..., tuple[torch.Tensor, ...]]
    """From sizes."""
    dynamic: list[tuple[int, ...]]
    """For each input, the axes that vary."""
    traced: tuple[int, ...]
    """The sizes that it is exported with, which are never timed."""
    sizes: list[tuple[int, ...]]
    hub_onnx: tuple[str, str] | None = None
    """The repository and the name of a published ONNX file, to use instead of an export."""
    mlir_from: Literal["torch", "onnx"] | None = "torch"
    """From PyTorch, torch-mlir casts `?x?xN` to `?x1xN` ahead of a linear layer. None where neither way is right."""
    is_recurrent: bool = False
    """torch.export fixes the length of a recurrent layer's sequence. The older exporter does not."""

    def module(self) -> nn.Module:
        """With the same weights in every process."""
        torch.manual_seed(0)
        return self.make().eval()


class Call(nn.Module):
    """A function of some layers and the inputs, as a module."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)
        for layer in self.modules():  # torch-mlir needs every buffer in the state dict.
            layer._non_persistent_buffers_set.clear()

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def sequence(*layers):
    return Call(lambda net, x: net(x), nn.Sequential(*layers))


def pretrained(name, kind="AutoModel"):
    import transformers

    return getattr(transformers, kind).from_pretrained(name, attn_implementation="eager", dtype=torch.float32)


def tokens(batch, length):
    """Token numbers and their mask. Every second sequence is padded."""
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[1::2, length * 2 // 3 :] = 0
    return torch.randint(1000, 20000, (batch, length)) * mask, mask


def encode(model, ids, mask, types):
    return model(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state


def classify(model, images):
    return model(images).logits


def decode(model, ids, *past):
    """One step of a decoder: the last position's logits, then the grown keys and values."""
    from transformers import DynamicCache

    cache = DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    logits = model(input_ids=ids, past_key_values=cache, use_cache=True, logits_to_keep=1).logits
    return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def attention(q, k, v):
    return torch.softmax(q @ k.transpose(-1, -2) * 0.125, -1) @ v


def mean_pool(x, mask):
    weights = mask.unsqueeze(-1)
    return F.normalize((x * weights).sum(1) / weights.sum(1).clamp(min=1e-9), dim=-1)


def batch_norm(channels):
    """With statistics, as after training. A new one would be the identity."""
    norm = nn.BatchNorm2d(channels)
    norm.running_mean.normal_(0, 0.1)
    norm.running_var.uniform_(0.5, 1.5)
    return norm


class InvertedResidual(nn.Module):
    """A block in the style of MobileNetV3, with squeeze and excitation."""

    def __init__(self, channels=40, hidden=160):
        super().__init__()
        self.expand = nn.Sequential(nn.Conv2d(channels, hidden, 1, bias=False), batch_norm(hidden), nn.Hardswish())
        self.mix = nn.Sequential(
            nn.Conv2d(hidden, hidden, 5, padding=2, groups=hidden, bias=False), batch_norm(hidden), nn.Hardswish()
        )
        self.excite = nn.Sequential(nn.Conv2d(hidden, 40, 1), nn.ReLU(), nn.Conv2d(40, hidden, 1), nn.Sigmoid())
        self.project = nn.Sequential(nn.Conv2d(hidden, channels, 1, bias=False), batch_norm(channels))

    def forward(self, x):
        hidden = self.mix(self.expand(x))
        return x + self.project(hidden * self.excite(hidden.mean((2, 3), keepdim=True)))


class VisionBlock(nn.Module):
    """One pre-norm layer of a vision transformer with heads of 64."""

    def __init__(self, width):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        x = x + self.out(attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def vision_transformer(width=192):
    return Call(
        lambda patches, blocks, head, x: head(blocks(patches(x).flatten(2).transpose(1, 2)).mean(1)),
        nn.Conv2d(3, width, 16, stride=16),
        nn.Sequential(*(VisionBlock(width) for _ in range(4))),
        nn.Linear(width, 100),
    )


def on_matrix(function, *sizes, dtype=torch.float32):
    return Workload(lambda: Call(function), lambda m, n: (randn(m, n, dtype=dtype),), [(0, 1)], (5, 9), list(sizes))


def on_images(make, channels, *sizes, traced=(2, 19, 23), **options):
    return Workload(make, lambda b, h, w: (randn(b, channels, h, w),), [(0, 2, 3)], traced, list(sizes), **options)


# fmt: off
CORE = {
    "softmax": on_matrix(lambda x: torch.softmax(x, -1), (37, 101), (512, 1000), (3000, 2049)),
    "add_layernorm": Workload(
        lambda: Call(lambda norm, x, r: norm(x + r), nn.LayerNorm(768)),
        lambda m: (randn(m, 768), randn(m, 768)), [(0,), (0,)], (5,), [(7,), (300,), (8000,)]),
    "swiglu": Workload(
        lambda: Call(lambda gate, up: F.silu(gate) * up),
        lambda m, n: (randn(m, n), randn(m, n)), [(0, 1)] * 2, (5, 9), [(3, 1531), (200, 1536), (2500, 3001)]),
    "mean_pool": Workload(
        lambda: Call(mean_pool),
        lambda b, s: (randn(b, s, 384), tokens(b, s)[1].float()), [(0, 1)] * 2, (3, 9), [(1, 19), (16, 77), (64, 256)]),
    "matmul": Workload(
        lambda: Call(torch.matmul),
        lambda m, k, n: (randn(m, k), randn(k, n)), [(0, 1)] * 2, (5, 9, 7),
        [(1, 1000, 1000), (31, 67, 45), (257, 511, 383), (1200, 1100, 1000)]),
    "attention": Workload(
        lambda: Call(attention),
        lambda q, k: (randn(8, q, 64), randn(8, k, 64), randn(8, k, 64)), [(1,)] * 3, (5, 9),
        [(1, 700), (50, 50), (1500, 1500)]),
    "small_mlp": Workload(
        lambda: sequence(nn.Linear(30, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 3), nn.Softmax(-1)),
        lambda m: (randn(m, 30),), [(0,)], (5,), [(1,), (100,), (50000,)]),
    "conv_relu": on_images(
        lambda: sequence(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU()), 64, (1, 23, 31), (4, 75, 100), traced=(2, 9, 11)),
    "minilm": Workload(
        lambda: Call(encode, pretrained("sentence-transformers/all-MiniLM-L6-v2")),
        lambda b, s: (*tokens(b, s), torch.zeros(b, s, dtype=torch.long)), [(0, 1)] * 3, (2, 17),
        [(1, 7), (1, 37), (8, 61), (1, 512)], ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), mlir_from="onnx"),
    "smollm2": Workload(
        lambda: Call(decode, pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM")),
        lambda new, past: (tokens(1, new)[0], *(randn(1, 3, past, 64) for _ in range(60))),
        [(1,)] + [(2,)] * 60, (5, 9), [(1, 30), (1, 500), (100, 3)]),
    "resnet50": on_images(
        lambda: Call(classify, pretrained("microsoft/resnet-50", "AutoModelForImageClassification")),
        3, (1, 224, 224), (3, 173, 301), traced=(2, 200, 264)),
}
"""Eight kernels and three published models."""

FURTHER = {
    "column_moments": on_matrix(lambda x: (x.mean(0), x.var(0)), (50, 33), (2000, 768), (100000, 20)),
    "whole_norm": on_matrix(lambda x: (x.square().sum().sqrt(), x.abs().max()), (31, 57), (700, 900), (3000, 2500)),
    "argmax": on_matrix(lambda x: x.argmax(-1), (1, 50257), (4000, 10), (600, 3000)),
    "channel_softmax": Workload(
        lambda: Call(lambda x: torch.softmax(x, 1)),
        lambda b, c, n: (randn(b, c, n),), [(0, 1, 2)], (3, 5, 7), [(2, 10, 99), (1, 21, 40000), (32, 500, 49)]),
    "depthwise_conv": on_images(
        lambda: sequence(nn.Conv2d(96, 96, 3, padding=1, groups=96), nn.ReLU6()), 96, (1, 14, 14), (2, 112, 97)),
    "strided_conv": on_images(
        lambda: sequence(nn.Conv2d(32, 64, 5, stride=2, padding=2), nn.SiLU()), 32, (1, 27, 33), (4, 112, 90)),
    "grouped_conv": on_images(
        lambda: sequence(nn.Conv2d(128, 128, 3, padding=1, groups=8)), 128, (1, 14, 17), (4, 56, 56)),
    "dilated_conv1d": Workload(
        lambda: sequence(nn.Conv1d(80, 128, 7, padding=9, dilation=3), nn.LeakyReLU(0.1)),
        lambda b, n: (randn(b, 80, n),), [(0, 2)], (2, 45), [(1, 60), (1, 3000), (8, 701)]),
    "transposed_conv": on_images(
        lambda: sequence(nn.ConvTranspose2d(64, 32, 4, stride=2, padding=1), nn.ReLU()), 64, (1, 16, 16), (2, 60, 75)),
    "pooling": on_images(
        lambda: Call(lambda x: (F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 2))), 64, (1, 28, 28), (4, 112, 150)),
    "group_norm": on_images(  # torch-mlir refuses it from PyTorch, and from ONNX divides the variance by -1.
        lambda: sequence(nn.GroupNorm(32, 320), nn.SiLU()), 320, (1, 8, 8), (2, 64, 48), mlir_from=None),
    "embedding": Workload(
        lambda: Call(lambda table, ids: (table(ids), table(ids).mean(1)), nn.Embedding(20000, 128)),
        lambda b, s: tokens(b, s)[:1], [(0, 1)], (3, 9), [(1, 12), (64, 50), (512, 120)]),
    "transpose": on_matrix(lambda x: x.t().contiguous(), (45, 70), (1024, 1024), (3001, 2500)),
    "rms_norm_f16": Workload(
        lambda: Call(lambda x, scale: F.rms_norm(x.float(), (2048,), eps=1e-6).half() * scale),
        lambda m: (randn(m, 2048).half(), randn(2048).half()), [(0,), ()], (5,), [(1,), (130,), (4000,)]),
    "linear_f16": Workload(
        lambda: sequence(nn.Linear(512, 1024), nn.ReLU()).half(),
        lambda m: (randn(m, 512).half(),), [(0,)], (5,), [(1,), (200,)]),
    "gaussian_kernel_f64": Workload(
        lambda: Call(lambda x, y: torch.exp((2 * x @ y.t() - (x * x).sum(1, keepdim=True) - (y * y).sum(1)) / 128)),
        lambda m, n: (randn(m, 48).double(), randn(n, 48).double()), [(0,), (0,)], (5, 9),
        [(20, 30), (300, 500), (2000, 1500)]),
    "lstm": Workload(
        lambda: Call(lambda lstm, x: lstm(x)[0], nn.LSTM(64, 128, num_layers=2)),
        lambda s, b: (randn(s, b, 64),), [(0, 1)], (5, 3), [(20, 1), (300, 1), (60, 32)],
        mlir_from=None, is_recurrent=True),
    "mobile_block": on_images(lambda: sequence(InvertedResidual()), 40, (1, 28, 28), (8, 45, 60)),
    "small_vit": on_images(
        vision_transformer, 3, (1, 224, 224), (4, 160, 304), traced=(2, 80, 112), mlir_from="onnx"),
}
"""Other kinds of work, which show whether speed on the core suite carries over."""
# fmt: on

SUITES = {"core": CORE, "further": FURTHER}
WORKLOADS = CORE | FURTHER
