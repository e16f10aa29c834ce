"""A function being written: its instructions, variables, calls and structured control flow.

llvmlite holds the module, its symbols and their blocks. An instruction is kept as its line of text, because
llvmlite's instruction objects cost several times as much to make and print, and reject some vector forms.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from llvmlite import ir

from anyshape.codegen.llvm.types import F64, I1, I64, PTR, VOID, Signature, Type
from anyshape.codegen.llvm.values import Operand, Value

if TYPE_CHECKING:
    from anyshape.codegen.llvm.module import Module


@dataclass(frozen=True)
class External:
    """A function that the process supplies."""

    declaration: ir.Function
    signature: Signature


@dataclass(slots=True)
class Scope:
    """The function's body, or the inside of one loop or branch."""

    preheader: ir.Block | None = None
    """For a loop, the block that runs once before it."""
    computed: dict[str, Value] = field(default_factory=dict)


class Variable:
    """A value that can be assigned. It ends up in a register."""

    def __init__(self, f: Function, type: Type) -> None:
        self.f = f
        self.type = type
        self.address = f.stack_slot(type.text)

    @property
    def value(self) -> Value:
        return self.f.emit(self.type, f"load {self.type.text}, {self.address}")

    @value.setter
    def value(self, new: Operand) -> None:
        self.f.emit(VOID, f"store {self.f.value(new, self.type)}, {self.address}")


class Function:
    """Appends instructions. Pure ones are computed once, and outside the loops that they do not depend on.

    A value may be used only inside the `with` block that made it.
    """

    def __init__(self, module: Module, declaration: ir.Function, signature: Signature) -> None:
        self.module = module
        self.target = module.target
        self.declaration = declaration
        self.signature = signature
        self.arguments = tuple(
            Value(self, type, argument.get_reference())
            for type, argument in zip(signature.parameters, declaration.args)
        )
        self._block: ir.Block = declaration.append_basic_block("entry")
        self._entry = self._block
        self._scopes = [Scope()]
        self._constants: dict[tuple[Type, str], Value] = {}
        self._count = 0
        self._exits: list[ir.Block] = []
        self._last_branch: tuple[ir.Block, ir.Block] | None = None
        self._continue_in(self._new_block("start"))

    def _fresh_name(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def emit(self, type: Type, instruction: str) -> Value:
        """Append an instruction just here."""
        if type is VOID:
            self._block.instructions.append(instruction)
            return Value(self, VOID, "")
        name = self._fresh_name()
        self._block.instructions.append(f"{name} = {instruction}")
        return Value(self, type, name, len(self._scopes) - 1)

    def pure(self, type: Type, instruction: str, depth: int) -> Value:
        """The result of an instruction that has no effect and cannot trap, whose operands are all known at `depth`."""
        scopes = self._scopes
        for scope in scopes:
            if instruction in scope.computed:
                return scope.computed[instruction]
        level, preheader = len(scopes) - 1, None
        while level > depth and scopes[level].preheader is not None:
            level, preheader = level - 1, scopes[level].preheader
        value = scopes[level].computed[instruction] = Value(self, type, self._fresh_name(), level)
        if preheader is None:
            self._block.instructions.append(f"{value.name} = {instruction}")
        else:
            preheader.instructions.insert(-1, f"{value.name} = {instruction}")
        return value

    def intrinsic(self, name: str, result: Type, *arguments: Value, pure: bool = True) -> Value:
        """Call `llvm.<name>`. LLVM infers the declaration and its type suffixes."""
        call = f"call {result.text} @llvm.{name}({', '.join(map(str, arguments))})"
        if pure and result is not VOID:
            return self.pure(result, call, max(argument.depth for argument in arguments))
        return self.emit(result, call)

    def constant(self, number: float, type: Type = I64) -> Value:
        """`number` in every lane. The null pointer is 0."""
        key = type, repr(number)  # Unlike the number, this tells the two zeros apart.
        if key not in self._constants:
            number = type.wrap(number)
            self._constants[key] = Value(self, type, type.literal(number), 0, number)
        return self._constants[key]

    def value(self, operand: Operand, type: Type | None = None) -> Value:
        """`operand` as a `type`, splat if need be. Left to itself, a Python number is an i1, an i64 or an f64."""
        if not isinstance(operand, Value):
            natural = I1 if isinstance(operand, bool) else I64 if isinstance(operand, int) else F64
            return self.constant(operand, type or natural)
        assert operand.f is self, f"{operand} belongs to another function"
        if type is None or type is operand.type:
            return operand
        assert operand.type is type.scalar, f"{operand.type} is given for {type}"
        return operand.splat(type.lanes)

    def unify(self, *operands: Operand) -> list[Value]:
        """The operands in one type."""
        values = [operand for operand in operands if isinstance(operand, Value)] or [self.value(operands[0])]
        type = values[0].type.vector(max([value.type.lanes for value in values]))
        return [self.value(operand, type) for operand in operands]

    def stack_slot(self, layout: str) -> Value:
        address = Value(self, PTR, self._fresh_name())
        self._entry.instructions.insert(-1, f"{address.name} = alloca {layout}")
        return address

    def stack(self, size: int, align: int = 16) -> Value:
        """So many bytes that last until the function returns. A loop gets the same ones on each turn."""
        return self.stack_slot(f"[{size} x i8], align {align}")

    def variable(self, initial: Operand, type: Type | None = None) -> Variable:
        value = self.value(initial, type)
        variable = Variable(self, value.type)
        variable.value = value
        return variable

    def address(self, symbol: Function | External | ir.GlobalVariable) -> Value:
        declaration = symbol.declaration if isinstance(symbol, Function | External) else symbol
        return Value(self, PTR, declaration.get_reference())

    def string(self, text: str) -> Value:
        """The address of `text` as a C string."""
        return self.address(self.module.data(text.encode() + b"\0", align=1))

    def call(self, callee: Function | External, *arguments: Operand) -> Value:
        return self.call_indirect(self.address(callee), callee.signature, *arguments)

    def call_indirect(self, pointer: Value, signature: Signature, *arguments: Operand) -> Value:
        fixed = len(signature.parameters)
        assert len(arguments) == fixed or (signature.variadic and len(arguments) > fixed)
        values = [*map(self.value, arguments, signature.parameters), *map(self.value, arguments[fixed:])]
        type = signature.declared() if signature.variadic else signature.result
        return self.emit(signature.result, f"call {type} {pointer.name}({', '.join(map(str, values))})")

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """`for i in range(start, stop, step)`. The step is positive, and `stop + step - 1` does not overflow."""
        first, limit, stride = self.unify(start, stop, step)
        # What is hoisted may be shared with code after the loop, so it must run even when the loop does not.
        preheader, (body, latch, done) = self._block, map(self._new_block, ("loop", "next", "done"))
        self._branch(first < limit, body, done)
        self._enter(body)
        with self._loop_scope(preheader, done):
            following = self._fresh_name()
            index = self.emit(
                first.type, f"phi {first.type} [{first.name}, %{preheader.name}], [{following}, %{latch.name}]"
            )
            yield index
            self._continue_in(latch)
            latch.instructions.append(f"{following} = add nsw {index}, {stride.name}")
            self._branch(Value(self, first.type, following, index.depth) < limit, body, done)
        self._enter(done)

    @contextmanager
    def forever(self) -> Iterator[None]:
        """`while True`, to be left by `break_` or `return_`."""
        preheader, body, done = self._block, self._new_block("loop"), self._new_block("done")
        self._continue_in(body)
        with self._loop_scope(preheader, done):
            yield
            self._jump(body)
        self._enter(done)

    def break_(self, condition: Value | None = None) -> None:
        """Leave the innermost loop, if `condition` holds or is not given."""
        rest = self._new_block("rest")
        self._branch(self.constant(True, I1) if condition is None else condition, self._exits[-1], rest)
        self._enter(rest)

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        then, after = self._new_block("then"), self._new_block("after")
        self._branch(condition, then, after, likely)
        self._enter(then)
        with self._scope():
            yield
        self._last_branch = self._block, after
        self._continue_in(after)

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """The other branch of the `when` that has just ended."""
        assert self._last_branch and self._last_branch[1] is self._block and not self._block.instructions
        join = self._new_block("join")
        self._last_branch[0].instructions[-1] = f"br label %{join.name}"
        with self._scope():
            yield
        self._continue_in(join)

    def return_(self, result: Operand | None = None) -> None:
        self.emit(VOID, "ret void" if result is None else f"ret {self.value(result, self.signature.result)}")
        self._enter(self._new_block("unreached"))

    def finish(self) -> None:
        """End the last block. Running off the end of a function that has a result traps."""
        ending = ["ret void"] if self.signature.result is VOID else ["call void @llvm.trap()", "unreachable"]
        if self._block.instructions[-len(ending) :] != ending:
            self._block.instructions += ending

    @contextmanager
    def _scope(self, preheader: ir.Block | None = None) -> Iterator[None]:
        self._scopes.append(Scope(preheader))
        yield
        self._scopes.pop()

    @contextmanager
    def _loop_scope(self, preheader: ir.Block, done: ir.Block) -> Iterator[None]:
        self._exits.append(done)
        with self._scope(preheader):
            yield
        self._exits.pop()

    def _new_block(self, role: str) -> ir.Block:
        return ir.Block(self.declaration, role)

    def _enter(self, block: ir.Block) -> None:
        self.declaration.blocks.append(block)
        self._block = block

    def _jump(self, block: ir.Block) -> None:
        self._block.instructions.append(f"br label %{block.name}")

    def _continue_in(self, block: ir.Block) -> None:
        self._jump(block)
        self._enter(block)

    def _branch(self, condition: Value, then: ir.Block, otherwise: ir.Block, likely: bool | None = None) -> None:
        assert condition.type is I1, f"a branch needs one i1, not {condition.type}"
        odds = (
            "" if likely is None else f', !prof !{{!"branch_weights", i32 {2000**likely}, i32 {2000 ** (not likely)}}}'
        )
        self._block.instructions.append(f"br {condition}, label %{then.name}, label %{otherwise.name}{odds}")
