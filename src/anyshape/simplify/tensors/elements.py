"""Rules for reading and writing single elements, and for tensors that are made of known ones."""

from anyshape.dialects import arith, shaped, tensor
from anyshape.ir import Mixed, Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.interfaces import is_pure
from anyshape.ir.types import ComplexType, IntegerType, TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import replace_by_cast, uncast


def constant_elements(value: Value) -> DenseElements | None:
    constant = value.producer(arith.Constant)
    return constant.value if constant and isinstance(constant.value, DenseElements) else None


def same_numbers(first: tuple[Mixed, ...], second: tuple[Mixed, ...]) -> bool:
    """Whether two lists of indices are sure to be equal."""
    return list(map(arith.folded, first)) == list(map(arith.folded, second))


def _position(extract: tensor.Extract) -> int | None:
    """The row-major position of the element, if it is constant and within a static shape."""
    position = 0
    for index, size in zip(map(arith.constant_integer, extract.indices), extract.tensor.ranked.shape):
        if index is None or size is None or not 0 <= index < size:
            return None
        position = position * size + index
    return position


@rule(tensor.Extract)
def extract_of_constant(extract: tensor.Extract, rewrite: Rewriter) -> bool:
    """extract(constant)[constants] -> a constant. The indices into a splat may be anything."""
    elements, type = constant_elements(extract.tensor), extract.result.type
    if not elements or isinstance(type, ComplexType) or (isinstance(type, IntegerType) and type.signedness):
        return False
    position = 0 if elements.is_splat else _position(extract)
    if position is None or elements.is_elided:
        return False
    return rewrite.replace(extract, arith.constant(rewrite, elements.value_at(position), type))


@rule(tensor.Extract)
def extract_of_known_element(extract: tensor.Extract, rewrite: Rewriter) -> bool:
    """extract(from_elements(a, b))[1] -> b; extract(splat(a)) -> a; extract(insert a at i)[i] -> a."""
    match extract.tensor.op:
        case tensor.FromElements(elements=elements) if (position := _position(extract)) is not None:
            return rewrite.replace(extract, elements[position])
        case tensor.Splat(input=element):
            return rewrite.replace(extract, element)
        case tensor.Insert(scalar=element, indices=indices) if same_numbers(indices, extract.indices):
            return rewrite.replace(extract, element)
    return False


@rule(tensor.Extract)
def extract_of_generate(extract: tensor.Extract, rewrite: Rewriter) -> bool:
    """extract(generate f)[i] -> f(i), if f has no effects."""
    if not (generate := extract.tensor.producer(tensor.Generate)) or not is_pure(generate):
        return False
    indices = dict(zip(generate.body.arguments, extract.indices))
    return rewrite.replace(extract, rewrite.clone_body(generate.body, indices))


@rule(tensor.Extract)
def extract_of_cast(extract: tensor.Extract, rewrite: Rewriter) -> bool:
    """extract(cast(x)) -> extract(x), if x is ranked."""
    cast = extract.tensor.producer(tensor.Cast)
    if not cast or not isinstance(cast.source.type, TensorType):
        return False
    return rewrite.set_operand(extract, 0, cast.source)


@rule(tensor.Extract)
def extract_of_index_cast(extract: tensor.Extract, rewrite: Rewriter) -> bool:
    """extract(index_cast(x)) -> index_cast(extract(x))."""
    if not (cast := extract.tensor.producer(arith.IndexCast)):
        return False
    element = rewrite.value(tensor.Extract, tensor=cast.operand, indices=extract.indices)
    return rewrite.replace(extract, rewrite.value(arith.IndexCast, operand=element, result=extract.result.type))


@rule(tensor.Insert)
def insert_into_equal_splat(insert: tensor.Insert, rewrite: Rewriter) -> bool:
    """insert c into dense<c> -> dense<c>."""
    elements, scalar = constant_elements(insert.dest), arith.constant_value(insert.scalar)
    if not elements or not elements.is_splat or scalar is None:
        return False
    return elements == DenseElements.from_values(elements.type, [scalar]) and rewrite.replace(insert, insert.dest)


@rule(tensor.Insert)
def insert_into_cast(insert: tensor.Insert, rewrite: Rewriter) -> bool:
    """insert a into cast(x) -> cast(insert a into x), if the cast only forgets."""
    dest = uncast(insert.dest)
    return dest is not insert.dest and replace_by_cast(rewrite, insert, insert.rebuilt(dest=dest, result=dest.type))


@rule(tensor.FromElements, tensor.Splat)
def tensor_of_constants(op: tensor.FromElements | tensor.Splat, rewrite: Rewriter) -> bool:
    """from_elements(constants) or splat(constant), of static shape -> a constant."""
    values = list(map(arith.constant_value, op.operands))
    if not values or None in values or not op.result.ranked.is_static:
        return False
    return rewrite.replace(
        op, arith.Constant.create(op.location, value=DenseElements.from_values(op.result.ranked, values))
    )


@rule(tensor.ExtractSlice, tensor.Gather, tensor.Reshape, tensor.CollapseShape, tensor.ExpandShape)
def part_of_splat(
    op: tensor.ExtractSlice | tensor.Gather | shaped.Reshape | shaped.Reassociate, rewrite: Rewriter
) -> bool:
    """A slice, gather or reshape of dense<c>, of static shape -> dense<c>."""
    elements = constant_elements(op.operands[0])
    if not elements or not elements.is_splat or not tensor.STATIC_TENSOR.accepts(op.result.type):
        return False
    type = op.result.ranked
    resized = elements.with_type(type) if type.count else DenseElements.from_bytes(type, b"")
    return rewrite.replace(op, rewrite.value(arith.Constant, value=resized))
