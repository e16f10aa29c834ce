"""Resolves the shapes of every function of a module."""

from collections.abc import Sequence
from contextlib import suppress

from anyshape.dialects.builtin import Module
from anyshape.dialects.functions import Function
from anyshape.ir.collector import collector_paused
from anyshape.shapes.inputs import Origin, input_symbols
from anyshape.shapes.plan import Bounds, Plan, explained, is_structured, plan_for, plans
from anyshape.shapes.resolver import Resolver
from anyshape.shapes.signature import Signature, signature_of, without_guessed_numbers
from anyshape.shapes.solver import Contradiction, Requirement
from anyshape.shapes.speculation import choose_at_entry, copy_of, stand_in_for
from anyshape.simplify.inlining import inline
from anyshape.symbolic.sizes import Symbol

_MOST_OPS_COMPILED_TWICE = 500


def resolve_shapes(
    module: Module, shapes: Bounds | None = None, *, check_limits: bool = True, may_postpone: bool = False
) -> dict[str, Signature]:
    """Prove or check all that each op needs, and make every size arithmetic on the inputs' sizes where it can be.

    The module must be inlined, but not canonicalized, which erases casts and slices that a bad call would trip.
    Without `check_limits`, input sizes are trusted to be too small to overflow. Returns each public signature.
    With `may_postpone`, the general copy of a large function only checks its inputs, and then asks to be compiled.
    """
    with collector_paused():
        signatures = [(plan.function, _carry_out(plan, check_limits, may_postpone)) for plan in plans(module, shapes)]
    return {function.sym_name: signature for function, signature in signatures if function.is_public}


def resolve_function(function: Function) -> bool:
    """The same for one function, which stays one. Returns False if its control flow is not structured."""
    if is_structured(function):
        _carry_out(plan_for(function, input_symbols(function), [])._replace(guesses=()), check_limits=False)
    return is_structured(function)


def inline_and_resolve(module: Module, *, check_limits: bool = False) -> None:
    inline(module)
    resolve_shapes(module, check_limits=check_limits)


def _carry_out(plan: Plan, check_limits: bool, may_postpone: bool = False) -> Signature:
    def resolve(function: Function, inputs: dict[Symbol, Origin], checks: Sequence[Requirement]) -> Signature:
        resolver = Resolver(function, inputs)
        resolver.solve(checks)
        signature = signature_of(resolver, plan.bounded)
        if check_limits:
            resolver.check_limits()
        resolver.finish()
        return signature

    def resolve_in_general(function: Function, inputs: dict[Symbol, Origin]) -> Signature:
        with explained(function, inputs, plan.given):
            return resolve(function, inputs, plan.checks)

    if plan.guesses:
        with suppress(Contradiction):
            fast, inputs = copy_of(plan.function, plan.inputs, "fast")
            signature = resolve(fast, inputs, plan.fast_checks)
            is_postponed = may_postpone and len(plan.function.body.ops()) > _MOST_OPS_COMPILED_TWICE
            general, inputs = (stand_in_for if is_postponed else copy_of)(plan.function, plan.inputs, "general")
            certain = resolve_in_general(general, inputs)
            choose_at_entry(plan.function, plan.inputs, plan.guesses, fast, general)
            return without_guessed_numbers(signature, certain)
    return resolve_in_general(plan.function, plan.inputs)
