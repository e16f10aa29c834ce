"""The steps that random programs are made of. Each takes a Writer, and gives the tensors that it has made."""

from program_steps.chains import attention, chain, normalization, regrouped, softmax
from program_steps.control_flow import call, forall, growing_loop, if_, if_of_two_shapes, loop, stacking_forall
from program_steps.products import contraction, convolution, image_convolution, matmul
from program_steps.structured_ops import activation, argmax, irregular, reduction, structured, with_host_scalars
from program_steps.views import (
    cast,
    collapse,
    concat,
    expand,
    extract_slice,
    gather,
    insert,
    insert_slice,
    pad,
    reshape,
    transpose,
)

STEPS = [
    *[structured, contraction, chain] * 4,
    *[reduction, convolution, matmul, extract_slice, transpose] * 2,
    *(argmax, softmax, attention, normalization, activation, image_convolution, regrouped),
    *(collapse, expand, reshape, cast, insert_slice, insert, pad, concat, gather),
    *(if_, if_of_two_shapes, loop, growing_loop, forall, stacking_forall, call, irregular, with_host_scalars),
]
