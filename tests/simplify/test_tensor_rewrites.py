"""Random valid programs of tensor ops compute the same before and after each pass."""

import random
from collections import Counter
from math import prod

import numpy as np
import pytest

from anyshape.dialects import arith, flow, func, parse, tensor
from anyshape.dialects.builtin import Module
from anyshape.dialects.shaped import static_shape
from anyshape.errors import RunError
from anyshape.interpret.interpreter import evaluate, interpret
from anyshape.ir import Block, Builder
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import FunctionType, TensorType, i32, index
from anyshape.ir.verifier import verify
from anyshape.rewrite.driver import apply_rules, tracing
from anyshape.simplify import dims, tensor_lowering, tensors
from anyshape.simplify.canonical import canonicalize
from anyshape.simplify.dim_resolution import resolve_dims

PASSES = {
    "canonicalize": canonicalize,
    "resolve": resolve_dims,
    "carriers": lambda module: apply_rules(module, dims.OVER_SHAPE_CARRIERS),
    "lower": lambda module: apply_rules(module, tensor_lowering.RULES),
}


class Program:
    """Runs each op as it is added, so that the next can be chosen to fit the real sizes while hiding them at random."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.builder = Builder(Block())
        self.known = {}
        self.tensors = []
        self.box = None
        self.filler = self.argument(np.int32(-1), i32)
        self.tensors.append(self.leaf([self.random.choice([0, 1, 1, 2, 3, 4, 6]) for _ in range(self.up_to(3))]))
        steps = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        for _ in range(self.random.randint(2, 7)):
            source = self.tensors[-1] if self.chance(0.8) else self.random.choice(self.tensors)
            step = self.random.choice(steps + [self.add_cast, self.add_collapse, self.add_expand] * 2)
            self.tensors.append(step(source, self.known[source].shape) or source)
        observed = [self.tensors[-1], *self.queries(self.random.choice(self.tensors))]
        self.builder.create(func.Return, values=observed)
        body = self.builder.block
        type = FunctionType(tuple(value.type for value in body.arguments), tuple(value.type for value in observed))
        self.module = Module.empty()
        Builder(self.module.body).create(func.Func, sym_name="main", function_type=type, region=body)
        self.arguments = [self.known[argument] for argument in body.arguments]

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def up_to(self, most):
        return self.random.randint(0, most)

    def op(self, kind, **fields):
        op = self.builder.create(kind, **fields)
        (self.known[op.results[0]],) = evaluate(op, {value: self.known[value] for value in op.captures()})
        return op.results[0]

    def argument(self, array, type):
        value = self.builder.block.add_argument(type)
        self.known[value] = np.asarray(array)
        return value

    def value(self, number):
        return (
            self.argument(number, index)
            if self.chance()
            else self.op(arith.Constant, value=arith.literal(number, index))
        )

    def mixed(self, numbers):
        return [number if self.chance(0.6) else self.value(number) for number in numbers]

    def blurred(self, shape):
        return TensorType(i32, tuple(size if self.chance(0.6) else None for size in shape))

    def stated(self, type, shape):
        return [self.value(shape[axis]) for axis in type.dynamic_axes]

    def body(self, rank, element):
        block = Block([index] * rank)
        inner = Builder(block)
        if element is None:
            element = inner.value(arith.IndexCast, operand=self.random.choice(block.arguments), result=i32)
        inner.create(tensor.Yield, value=element)
        return block

    def leaf(self, shape):
        array = np.arange(prod(shape), dtype=np.int32).reshape(shape) + self.up_to(1000)
        type, static = self.blurred(shape), TensorType(i32, tuple(shape))
        match self.up_to(11):
            case 0:
                return self.op(arith.Constant, value=DenseElements.of(array))
            case 1:
                return self.op(arith.Constant, value=DenseElements.of(np.broadcast_to(np.int32(7), shape)))
            case 2:
                return self.op(tensor.Splat, input=self.filler, dynamic_sizes=self.stated(type, shape), result=type)
            case 3 if shape:
                body = self.body(len(shape), None)
                return self.op(tensor.Generate, dynamic_extents=self.stated(type, shape), body=body, result=type)
            case 4 if array.size < 10:
                return self.op(tensor.FromElements, elements=[self.argument(x, i32) for x in array.flat], result=static)
        return self.argument(array, type)

    def queries(self, source):
        shape = self.known[source].shape
        found = [self.op(tensor.Dim, source=source, index=self.value(axis)) for axis in range(len(shape))]
        if all(shape):
            indices = [self.value(self.up_to(size - 1)) for size in shape]
            found.append(self.op(tensor.Extract, tensor=source, indices=indices))
        return found

    def box_in(self, shape):
        """A slice's fields, and the shape and type of its part. It is often the same slice as the last time."""
        if self.box and self.box[0] == shape and self.chance(0.7):
            return self.box[1:]
        offsets, sizes, strides = [], [], []
        for extent in shape:
            stride = self.random.choice([1, 1, 1, 2, -1])
            first = self.up_to(max(extent - 1, 0))
            room = len(range(first, extent if stride > 0 else -1, stride)) if extent else 0
            for entries, entry in zip(
                (offsets, sizes, strides), (0, extent, 1) if self.chance() else (first, self.up_to(room), stride)
            ):
                entries.append(entry)
        fields = {"offsets": self.mixed(offsets), "sizes": self.mixed(sizes), "strides": self.mixed(strides)}
        kept = [axis for axis, size in enumerate(fields["sizes"]) if size != 1 or self.chance()]
        type = TensorType(i32, static_shape(fields["sizes"][axis] for axis in kept))
        self.box = shape, fields, [sizes[axis] for axis in kept], type
        return self.box[1:]

    def factors(self, size):
        first = self.random.choice([n for n in range(1, size + 1) if size % n == 0] or [1, 2])
        return self.random.sample([first, size // first], 2)

    def add_cast(self, source, shape):
        return self.op(tensor.Cast, source=source, result=self.blurred(shape))

    def add_extract_slice(self, source, shape):
        fields, _, type = self.box_in(shape)
        return self.op(tensor.ExtractSlice, source=source, result=type, **fields)

    def add_insert_slice(self, dest, shape):
        fields, sizes, type = self.box_in(shape)
        if self.chance(0.3):
            part = self.op(tensor.ExtractSlice, source=dest, result=type, **fields)
        else:
            part = self.op(tensor.Cast, source=self.leaf(sizes), result=type)
        return self.op(tensor.InsertSlice, source=part, dest=dest, **fields)

    def add_insert(self, dest, shape):
        indices = [self.value(self.up_to(size - 1)) for size in shape if size]
        return all(shape) and self.op(tensor.Insert, scalar=self.filler, dest=dest, indices=indices)

    def add_collapse(self, source, shape):
        groups = []
        for axis in range(len(shape)):
            groups += [[]] if not groups or self.chance() else []
            groups[-1].append(axis)
        return self.op(
            tensor.CollapseShape, src=source, reassociation=[] if prod(shape) == 1 and self.chance() else groups
        )

    def add_expand(self, source, shape):
        sizes, groups = [] if shape else [1] * self.up_to(2), []
        for size, stated in zip(shape, source.type.shape):
            run = self.factors(size) if len(shape) < 4 and self.chance(0.7) else [size]
            if stated is None:
                hidden = self.up_to(len(run) - 1)
                run = [self.value(n) if position == hidden or self.chance(0.2) else n for position, n in enumerate(run)]
            groups.append(range(len(sizes), len(sizes) + len(run)))
            sizes += run
        return self.op(tensor.ExpandShape, src=source, reassociation=groups, output_shape=sizes)

    def add_reshape(self, source, shape):
        sizes = list(shape) if self.chance() else self.factors(prod(shape))
        type = self.blurred(sizes)
        if self.chance(0.3):
            stated = {"source_dims": self.stated(source.type, shape), "result_dims": self.stated(type, sizes)}
            return self.op(flow.TensorReshape, source=source, result=type, **stated)
        listed = self.op(
            tensor.FromElements, elements=list(map(self.value, sizes)), result=TensorType(index, (len(sizes),))
        )
        return self.op(tensor.Reshape, source=source, shape=listed, result=type)

    def add_tie_shape(self, source, shape):
        return self.op(flow.TensorTieShape, operand=source, dynamic_dims=self.stated(source.type, shape))

    def add_pad(self, source, shape):
        low, high = (self.mixed(self.random.choice([0, 0, 1, 2]) for _ in shape) for _ in range(2))
        body = self.body(len(shape), None if shape and self.chance(0.2) else self.filler)
        return self.op(tensor.Pad, source=source, low=low, high=high, body=body)

    def add_padded_tile(self, source, shape):
        """What tiling makes: a slice of each axis in turn, padded at its end."""
        for axis, extent in enumerate(shape[:2]):
            now, first = self.known[source].shape, self.up_to(max(extent - 1, 0))
            offsets, high, sizes = [0] * len(now), [0] * len(now), list(now)
            offsets[axis], sizes[axis], high[axis] = first, self.value(self.up_to(extent - first)), self.up_to(2)
            type = TensorType(i32, static_shape(sizes))
            part = self.op(
                tensor.ExtractSlice, source=source, offsets=offsets, sizes=sizes, strides=[1] * len(now), result=type
            )
            padded = TensorType(i32, tuple(size + more for size, more in zip(self.known[part].shape, high)))
            body = self.body(len(now), self.filler)
            source = self.op(tensor.Pad, source=part, low=[0] * len(now), high=high, body=body, result=padded)
        return source

    def add_concat(self, source, shape):
        axis = self.up_to(len(shape)) - 1
        if axis < 0:
            return None
        others = [self.leaf([*shape[:axis], self.up_to(2), *shape[axis + 1 :]]) for _ in range(self.up_to(2))]
        return self.op(tensor.Concat, dim=axis, inputs=self.random.sample([source, *others], len(others) + 1))

    def add_gather_or_scatter(self, source, shape):
        axes = [axis for axis, size in enumerate(shape) if size and self.chance()]
        if not axes:
            return None
        places = list(np.ndindex(*(shape[axis] for axis in axes)))
        rows = np.array(self.random.sample(places, self.up_to(min(len(places), 4))), np.int32)
        batch = self.factors(len(rows)) if self.chance() else [len(rows)]
        indices = self.argument(
            rows.reshape(*batch, len(axes)), TensorType(i32, (*self.blurred(batch).shape, len(axes)))
        )
        rank = len(batch) + len(shape) - len(axes) * self.up_to(1)
        type = TensorType(i32, tuple(tensor.picked_shape(source.type.shape, indices.type.shape, axes, rank)))
        if self.chance():
            return self.op(tensor.Gather, source=source, indices=indices, gather_dims=axes, result=type)
        parts = self.op(tensor.Cast, source=self.leaf(tensor.picked_shape(shape, [*batch, 0], axes, rank)), result=type)
        return self.op(tensor.Scatter, source=parts, dest=source, indices=indices, scatter_dims=axes, unique=True)


def check(seed):
    program = Program(seed)
    verify(program.module)
    expected = interpret(program.module, "main", program.arguments)
    for name, run in PASSES.items():
        module = program.module.clone()
        run(module)
        verify(module)
        for result, wanted in zip(interpret(module, "main", program.arguments), expected, strict=True):
            if result.shape != wanted.shape or (result != wanted).any():
                pytest.fail(f"{name} changes the results of seed {seed}:\n{program.module}\n{module}")


def test_passes_keep_results():
    fired = Counter()
    with tracing(lambda rule, op: fired.update([rule])):
        for seed in range(400):
            check(seed)
    on_tensors = [*tensors.RULES.rules, *dims.CANONICAL.rules, *tensor_lowering.RULES.rules]
    assert sum(rule in fired for rule in on_tensors) >= 0.7 * len(on_tensors), "the programs reach too few rules"


@pytest.mark.parametrize(
    "op",
    [
        "flow.tensor.tie_shape %t : tensor<?xi32>{%n}",
        "flow.tensor.reshape %t : tensor<?xi32>{%n} -> tensor<?xi32>{%size}",
        "flow.dispatch.region -> (tensor<?xi32>{%n}) { flow.return %t : tensor<?xi32> }",
        "tensor.scatter %t into %t[%at] scatter_dims([0]) unique"
        " : (tensor<?xi32>, tensor<?xi32>, tensor<?x1xindex>) -> tensor<?xi32>",
    ],
)
def test_lowering_keeps_requirements(op):
    module = parse(f"""
        func.func @main(%t: tensor<?xi32>, %n: index, %size: index, %at: tensor<?x1xindex>) -> tensor<?xi32> {{
          %r = {op}
          return %r : tensor<?xi32>
        }}""")
    apply_rules(module, tensor_lowering.RULES)

    def run(stated):
        return interpret(module, "main", [[5, 6, 7], stated, 3, np.arange(stated).reshape(-1, 1)])

    assert run(3)[0].tolist() == [5, 6, 7]
    with pytest.raises(RunError):
        run(2)


@pytest.mark.parametrize("run", [canonicalize, resolve_dims])
def test_every_dim_of_a_long_chain_folds(run):
    length = 1500
    steps = "".join(
        f"""
        %d{i} = tensor.dim %t{i}, %c0 : tensor<?xindex>
        %t{i + 1} = tensor.insert %d{i} into %t{i}[%at] : tensor<?xindex>"""
        for i in range(length)
    )
    module = parse(f"""
        func.func @main(%t0: tensor<?xindex>, %at: index) -> tensor<?xindex> {{
          %c0 = arith.constant 0 : index {steps}
          return %t{length} : tensor<?xindex>
        }}""")
    run(module)
    assert [dim.source.op for dim in module.find(tensor.Dim)] == [None] * length
