"""The solver's findings, written into the function."""

from collections.abc import Callable
from functools import partial

from anyshape.dialects import arith, cf, linalg, scf, shaped, tensor
from anyshape.dialects.functions import Function
from anyshape.errors import Location
from anyshape.ir import Builder, Operation, Value, types
from anyshape.ir.attributes import UnitAttr
from anyshape.rewrite.dead import erase_dead_ops
from anyshape.shapes import messages
from anyshape.shapes.analysis import has_ranks
from anyshape.shapes.gathers import plain_reads, read_as_operands
from anyshape.shapes.inputs import AXIS_LIMIT, INPUT_CHECK, Origin, is_entry_point
from anyshape.shapes.integers import is_arithmetic, is_tracked
from anyshape.shapes.limits import product_within, strongest
from anyshape.shapes.reshapes import reshape_as_views
from anyshape.shapes.solver import Requirement, Solver
from anyshape.symbolic.conditions import Condition, Zero, equal
from anyshape.symbolic.polynomials import product_of
from anyshape.symbolic.sizes import Size, Symbol, symbols_of


class Resolver(Solver):
    def __init__(self, function: Function, inputs: dict[Symbol, Origin]) -> None:
        super().__init__(function, inputs)
        self._edits: list[Callable[[], None]] = []
        """Replacements of ops wait for the end, since what is known is keyed by the old values."""

    def finish(self) -> None:
        """Make the edits that were put off, and erase what is dead after them."""
        for edit in reversed(self._edits):
            edit()
        erase_dead_ops(self.function)

    def check_limits(self) -> None:
        """Check what was taken for granted so far: that no input size, and no product of them, is absurdly large."""
        builder = Builder(self.function.body, self.function.body.terminator, self.function.location)
        for symbol in self._unmatched_inputs() if is_entry_point(self.function) else ():
            size, longest = (self.materializer.emit(node, types.index, builder) for node in (symbol, AXIS_LIMIT))
            is_small = self._enter(arith.CmpI.create(builder.location, predicate="sle", lhs=size, rhs=longest)).results[
                0
            ]
            self._assert_at_entry(is_small, messages.limit_message(self, symbol, AXIS_LIMIT), builder.location)
        for monomial, limit in strongest(self.limits).items():
            if (condition := product_within(monomial, limit)) is not True:
                message = messages.limit_message(self, product_of(monomial), limit)
                self._assert_at_entry(self._truth(condition, builder), message, builder.location)

    def _unmatched_inputs(self) -> list[Symbol]:
        """A size that is checked to equal an earlier one needs no limit of its own."""
        pairs = (symbols_of(check.condition) for check in self.input_checks)
        conditions = {check.condition for check in self.input_checks if isinstance(check.condition, Zero)}
        matched = {pair[1] for pair in pairs if len(pair) == 2 and equal(*pair) in conditions}
        return [symbol for symbol in self.inputs if symbol not in matched]

    def check_at_entry(self, requirement: Requirement) -> None:
        super().check_at_entry(requirement)
        if requirement.condition is not False:
            location = requirement.op.location
            truth = self._truth(requirement.condition, Builder(self.function.body, self.function.body.last, location))
            self._assert_at_entry(truth, messages.input_message(self, requirement), location)

    def check_in_place(self, requirement: Requirement) -> None:
        builder = _ahead_of(requirement.op)
        truth = self._truth(requirement.condition, builder)
        builder.create(cf.Assert, arg=truth, msg=messages.in_place_message(requirement))

    def _truth(self, condition: Condition, builder: Builder) -> Value:
        return self.materializer.emit(condition, types.i1, builder)

    def _assert_at_entry(self, truth: Value, template: str, location: Location) -> None:
        if is_entry_point(self.function):
            check = self._enter(cf.Assert.create(location, arg=truth, msg=template))
            check.attributes[INPUT_CHECK] = UnitAttr()
        else:
            self._enter(cf.Assert.create(location, arg=truth, msg=f"the sizes in {self.function.sym_name} overflow"))

    def _enter(self, op: Operation) -> Operation:
        return self.materializer.append_to_prologue(op)

    def drop(self, op: cf.Assert) -> None:
        self._edits.append(op.erase)

    def rewrite_operands(self, op: Operation) -> None:
        """Give `op` the one canonical value for each integer operand that has one."""
        if is_arithmetic(op) and all(map(self._will_be_dead, op.results)):
            return
        operands = [self._canonical(value, op) if is_tracked(value.type) else value for value in op.operands]
        if any(new is not old for new, old in zip(operands, op.operands)):
            op.set_operands(operands)

    def _will_be_dead(self, value: Value) -> bool:
        is_replaced = is_tracked(value.type) and self._is_replaceable(value)
        return is_replaced and self.integers.is_from_inputs(self.integer(value).size)

    def _is_replaceable(self, scalar: Value) -> bool:
        size, defined = self.integer(scalar)
        if defined is not True:
            return False
        if self.integers.is_from_inputs(size):
            return self.integers.fits(size) or self.integers.looks_like_a_size(size)
        return isinstance(scalar.op, shaped.Dim) or (isinstance(size, Symbol) and scalar.type is types.index)

    def _canonical(self, scalar: Value, user: Operation) -> Value:
        if not self._is_replaceable(scalar):
            return scalar
        size: Size | Condition = self.integer(scalar).size
        if scalar.type is types.i1:
            size = self.integers.truth(self.integer(scalar).size)
        self.make_computable(size)
        return self.materializer.emit(size, scalar.type, _ahead_of(user))

    def rewrite(self, op: Operation) -> None:
        if isinstance(op, tensor.Reshape) and has_ranks(op):
            for size in self.shape(op.result):
                self.make_computable(size)
            self._edits.append(partial(_replace, op, reshape_as_views(self, op)))
        elif isinstance(op, linalg.Generic) and (reads := plain_reads(self, op)):
            self._edits.append(partial(read_as_operands, op, reads))
        elif isinstance(op, arith.Select) and (chosen := arith.constant_integer(op.condition)) is not None:
            self._edits.append(lambda: _replace(op, op.true_value if chosen else op.false_value))


def _ahead_of(op: Operation) -> Builder:
    builder = Builder.before(op.parent if isinstance(op.parent, scf.InParallel) else op)
    builder.location = op.location
    return builder


def _replace(op: Operation, value: Value) -> None:
    op.results[0].replace_uses(value)
    op.erase()
