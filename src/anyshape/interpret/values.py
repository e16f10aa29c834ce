"""Constants, globals, and the ops that compute each element from the same element of their operands."""

import numpy as np

from anyshape.dialects import arith, flow, util
from anyshape.interpret.control import symbol
from anyshape.interpret.frame import Frame, Held, any_flaws, choose, executes
from anyshape.interpret.scalars import BAD_DIVISIONS, FORMULAS, compute
from anyshape.ir import Operation
from anyshape.ir.attributes import Attribute, FloatAttr, IntegerAttr
from anyshape.ir.elements import DenseElements, dtype_of
from anyshape.ir.interfaces import Shaped
from anyshape.ir.types import TensorType


def _literal(op: Operation, attribute: Attribute | None) -> Held:
    if isinstance(attribute, DenseElements):
        return Held(attribute.array)
    if isinstance(attribute, IntegerAttr | FloatAttr):
        return Held(np.array(attribute.value, dtype_of(attribute.type)))
    raise op.error("has no number or tensor as its value")


@executes(arith.Constant, util.UnfoldableConstant, flow.TensorConstant, flow.TensorDynamicConstant)
def _constant(frame: Frame, op: Operation) -> list[Held]:
    return [_literal(op, op.attributes["value"])]


@executes(util.OptimizationBarrier)
def _barrier(frame: Frame, op: util.OptimizationBarrier) -> list[Held]:
    return frame.read(op.inputs)


@executes(util.GlobalLoad)
def _load(frame: Frame, op: util.GlobalLoad) -> list[Held]:
    variable = symbol(op, op.variable)
    return [frame.globals.get(variable) or _literal(variable, variable.attributes.get("initial_value"))]


@executes(util.GlobalStore)
def _store(frame: Frame, op: util.GlobalStore) -> list[Held]:
    frame.globals[symbol(op, op.variable)] = frame[op.value]
    return []


def _check_shapes(frame: Frame, op: Operation) -> None:
    if isinstance(op, Shaped) and isinstance(op.results[0].type, TensorType):
        frame.shapes(op)


@executes(*FORMULAS)
def _formula(frame: Frame, op: Operation) -> list[Held]:
    _check_shapes(frame, op)
    operands = frame.read(op.operands)
    arrays, flaws = [operand.data for operand in operands], [operand.flaws for operand in operands]
    if is_bad := BAD_DIVISIONS.get(type(op)):
        flaws.append(frame.flag(op, np.asarray(is_bad(op, *arrays))))
    return [Held(result, any_flaws(flaws)) for result in compute(op, arrays)]


@executes(arith.Select)
def _select(frame: Frame, op: arith.Select) -> list[Held]:
    _check_shapes(frame, op)
    condition, if_true, if_false = frame.read(op.operands)
    chosen = choose(condition.data, if_true, if_false)
    return [Held(chosen.data, any_flaws([condition.flaws, chosen.flaws]))]
