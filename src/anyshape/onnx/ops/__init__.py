"""The lowerings, a module for each family of ops. Importing this package registers them all."""

from anyshape.onnx.ops import (  # noqa: F401
    activations,
    arithmetic,
    control_flow,
    convolutions,
    creation,
    gathers,
    normalization,
    ordering,
    pooling,
    products,
    quantization,
    random,
    recurrent,
    reductions,
    resize,
    sampling,
    scatters,
    sequences,
    shapes,
    signals,
)
