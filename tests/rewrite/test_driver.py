import pytest

from anyshape import CompileError
from anyshape.dialects import arith, parse
from anyshape.dialects.functions import FunctionCall
from anyshape.rewrite.cse import cse
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify.canonical import canonicalize
from anyshape.simplify.inlining import inline

BRANCH = """func.func @f(%c: i1, %x: i32) -> i32 {
  %0 = scf.if %c -> i32 {
    %one = arith.constant 1 : i32
    %1 = arith.subi %x, %one : i32
    scf.yield %1 : i32
  } else {
    scf.yield %x : i32
  }
  return %0 : i32
}"""


@pytest.mark.parametrize(("hoist", "parent"), [(True, "func.func"), (False, "scf.if")])
def test_hoisting_is_optional(hoist, parent):
    module = parse(BRANCH)
    assert not apply_rules(module, RuleSet(), hoist=hoist)
    assert module.find(arith.Constant)[0].parent.name == parent


def test_rules_that_never_settle_are_named():
    @rule(arith.SubI)
    def swap_for_ever(op, rewrite):
        op.set_operands(op.operands[::-1])
        return rewrite.changed(op)

    with pytest.raises(CompileError, match=r":4:10: .*swap_for_ever keeps firing"):
        apply_rules(parse(BRANCH), RuleSet([swap_for_ever]))


def test_a_long_chain_meets_no_recursion_limit():
    count = 20_000
    chain = "".join(f"%{i + 1} = math.sin %{i} : f32\n" for i in range(count))
    module = parse(f"func.func @f(%0: f32) -> f32 {{\n{chain}return %{count} : f32 }}")
    cse(module)
    canonicalize(module)
    assert str(module).count("math.sin") == count
    (function,) = module.functions
    function.body.terminator.set_operands(function.body.arguments)
    canonicalize(module)
    assert len(function.body.ops()) == 1


def nested_calls(depth, calls):
    functions = (
        f"func.func private @f{i + 1}() {{ {f'call @f{i}() : () -> () ' * calls} return }}" for i in range(depth)
    )
    return parse(
        f"func.func private @f0() {''.join(functions)} func.func @main() {{ call @f{depth}() : () -> () return }}"
    )


def test_deep_calls_are_inlined():
    module = nested_calls(2000, calls=1)
    inline(module)
    assert [call.callee for call in module.find(FunctionCall)] == ["f0"]
    assert list(module.symbols()) == ["f0", "main"]


def test_exponentially_many_calls_are_refused():
    with pytest.raises(CompileError, match="the limit of"):
        inline(nested_calls(60, calls=2))
