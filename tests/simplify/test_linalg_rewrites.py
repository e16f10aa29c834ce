"""Random linalg programs give NumPy's results, before and after each pass."""

import random

import numpy as np
import pytest

from anyshape.dialects import arith, builtin, func, linalg, tensor
from anyshape.dispatch.cloning import clone_into_dispatches
from anyshape.interpret.interpreter import interpret
from anyshape.ir import Block, Builder
from anyshape.ir.fields import REGISTRY
from anyshape.ir.types import FunctionType, TensorType, f64, index
from anyshape.ir.verifier import verify
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet
from anyshape.simplify import unused_operands
from anyshape.simplify.canonical import canonicalize
from anyshape.simplify.generalize import TO_GENERIC

PASSES = {
    "canonicalize": canonicalize,
    "lower": lambda module: apply_rules(module, TO_GENERIC),
    "drop unused": lambda module: apply_rules(module, RuleSet.of(unused_operands)),
    "clone": clone_into_dispatches,
}


class Program:
    """A chain of ops. `value` is its last result, and `array` is what NumPy says that holds."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.builder = Builder(Block())
        self.arguments = []
        self.array = self.numbers.normal(size=[self.size() for _ in range(self.random.randint(1, 3))])
        self.value = self.argument(self.array, self.vague(self.array.shape))

    def size(self):
        return self.random.choice([0, *[1, 2, 3, 4, 6] * 4])

    def vague(self, shape):
        return [self.random.choice([size, None]) for size in shape]

    def argument(self, array, shape):
        self.arguments.append(array)
        return self.builder.block.add_argument(TensorType(f64, tuple(shape)))

    def other(self, shape, static=None):
        """A new argument and its contents."""
        array = self.numbers.normal(size=shape)
        return self.argument(array, self.vague(shape) if static is None else static), array

    def scalar(self):
        number = self.random.choice([1.0, 1.0, 2.0])
        return arith.constant(self.builder, number, f64), number

    def run(self, kind, init, **fields):
        self.value = self.builder.value(kind, inputs=[self.value], outputs=[init], **fields)

    def cast(self):
        self.value = tensor.cast(self.builder, self.value, TensorType(f64, tuple(self.vague(self.array.shape))))

    def fill(self):
        scalar, number = self.scalar()
        self.value, self.array = linalg.fill(self.builder, scalar, self.value), np.full_like(self.array, number)

    def copy(self):
        self.run(linalg.Copy, self.random.choice([self.value, self.other(self.array.shape)[0]]))

    def add(self):
        other, array = self.random.choice([(self.value, self.array), self.other(self.array.shape)])
        self.value = self.builder.value(REGISTRY["linalg.add"], inputs=[self.value, other], outputs=[other])
        self.array = self.array + array

    def square(self):
        self.value, self.array = self.builder.value(arith.MulF, lhs=self.value, rhs=self.value), self.array**2

    def transpose(self):
        order = self.random.sample(range(self.array.ndim), self.array.ndim)
        self.array = self.array.transpose(order)
        init, _ = self.other(self.array.shape, [self.value.ranked.shape[axis] for axis in order])
        self.run(linalg.Transpose, init, permutation=order)

    def broadcast(self):
        axis, size, static = self.random.randint(0, self.array.ndim), self.size(), list(self.value.ranked.shape)
        static[axis:axis] = self.vague([size])
        self.array = np.expand_dims(self.array, axis).repeat(size, axis)
        self.run(linalg.Broadcast, self.other(self.array.shape, static)[0], dimensions=[axis])

    def softmax(self):
        axis, (init, _) = self.random.randrange(self.array.ndim), self.other(self.array.shape)
        self.value = self.builder.value(linalg.Softmax, input=self.value, output=init, dimension=axis)
        powers = np.exp(self.array - self.array.max(axis, keepdims=True, initial=-np.inf))
        self.array = powers / powers.sum(axis, keepdims=True)

    def pad(self):
        low, high = ([self.random.randrange(2) for _ in self.array.shape] for _ in range(2))
        (scalar, number), body = self.scalar(), Block([index] * self.array.ndim)
        Builder(body).create(tensor.Yield, value=scalar)
        self.value = self.builder.value(tensor.Pad, source=self.value, low=low, high=high, body=body)
        self.array = np.pad(self.array, list(zip(low, high)), constant_values=number)

    def insert_into_fill(self):
        offsets, strides = ([self.random.randint(1, 2) for _ in self.array.shape] for _ in range(2))
        box = tuple(slice(o, o + n * s, s) for o, n, s in zip(offsets, self.array.shape, strides))
        (scalar, number), (init, whole) = self.scalar(), self.other([part.stop + 1 for part in box])
        dest, sizes = linalg.fill(self.builder, scalar, init), tensor.dims(self.builder, self.value)
        self.value = self.builder.value(
            tensor.InsertSlice, source=self.value, dest=dest, offsets=offsets, sizes=sizes, strides=strides
        )
        part, self.array = self.array, np.full_like(whole, number)
        self.array[box] = part

    def tile(self, size):
        if self.random.random() < 0.7:
            return size
        self.arguments.append(size)
        return self.builder.block.add_argument(index)

    def pack(self):
        """Pack, and sometimes unpack again, perhaps to a smaller size."""
        plain, rank = self.array, self.array.ndim
        axes = self.random.sample(range(rank), self.random.randint(0, min(rank, 2)))
        sizes, order = [self.random.randint(1, 3) for _ in axes], self.random.sample(range(rank), rank)
        tiles, (scalar, number) = [*map(self.tile, sizes)], self.scalar()
        missing = [-size % dict(zip(axes, sizes)).get(axis, 1) for axis, size in enumerate(plain.shape)]
        packed = np.pad(plain, [(0, count) for count in missing], constant_values=number)
        for axis, size in zip(axes, sizes):
            split = (*packed.shape[:axis], packed.shape[axis] // size, size, *packed.shape[axis + 1 :])
            packed = np.moveaxis(packed.reshape(split), axis + 1, -1)
        self.array = packed.transpose([*order, *range(rank, packed.ndim)])
        static = self.vague(self.array.shape[:rank]) + [tile if isinstance(tile, int) else None for tile in tiles]
        layout = {"outer_dims_perm": order, "inner_dims_pos": axes, "inner_tiles": tiles}
        padding = scalar if any(missing) or self.random.random() < 0.5 else None
        dest, _ = self.other(self.array.shape, static)
        self.value = self.builder.value(linalg.Pack, source=self.value, dest=dest, padding_value=padding, **layout)
        if self.random.random() < 0.5:
            shape = list(plain.shape)
            for axis, size in zip(axes, sizes):
                shape[axis] -= self.random.randrange(2) if shape[axis] and (shape[axis] - 1) % size else 0
            self.array = plain[tuple(map(slice, shape))]
            self.value = self.builder.value(linalg.UnPack, source=self.value, dest=self.other(shape)[0], **layout)

    def finished(self):
        steps = [self.cast, self.copy, self.add, self.square, self.transpose, self.softmax, self.fill]
        growing = [self.broadcast, self.pad, self.insert_into_fill, self.pack, self.pack]
        for _ in range(5):
            self.random.choice(steps + growing * (self.array.size < 200 and self.array.ndim < 5))()
        self.builder.create(func.Return, values=[self.value])
        body, module = self.builder.block, builtin.Module.empty()
        signature = FunctionType(tuple(argument.type for argument in body.arguments), (self.value.type,))
        Builder(module.body).create(func.Func, sym_name="main", function_type=signature, region=body)
        return module


@pytest.mark.parametrize("seed", range(150))
def test_passes_keep_results(seed):
    program = Program(seed)
    module = program.finished()
    for name in ["nothing", *program.random.sample(list(PASSES), len(PASSES)), "canonicalize"]:
        PASSES.get(name, verify)(module)
        verify(module)
        (result,) = interpret(module, "main", program.arguments)
        np.testing.assert_allclose(result, program.array, rtol=1e-12, strict=True, err_msg=f"after {name}\n{module}")
    remaining = {op.name for op in module.walk() if op.name.startswith("linalg.")}
    assert remaining <= {"linalg.generic", "linalg.yield"}
