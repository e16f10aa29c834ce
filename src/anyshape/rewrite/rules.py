"""Rewrite rules as data: a function, and the ops that it starts from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from anyshape.ir import Op, Operation, Trait

if TYPE_CHECKING:
    from anyshape.rewrite.rewriter import Rewriter

Rewrite = Callable[[Any, "Rewriter"], bool]


@dataclass(frozen=True)
class Rule:
    """`apply` returns whether it changed the IR, and makes every change through the rewriter."""

    roots: tuple[type[Operation] | Trait, ...]
    apply: Rewrite

    @property
    def name(self) -> str:
        return self.apply.__name__

    def applies_to(self, kind: type[Operation]) -> bool:
        traits = kind.traits if issubclass(kind, Op) else Trait.NONE
        return any(root in traits if isinstance(root, Trait) else issubclass(kind, root) for root in self.roots)


def rule(*roots: type[Operation] | Trait) -> Callable[[Rewrite], Rule]:
    """Declare a rule that is tried on every op of these classes, their subclasses, or these traits."""
    return lambda apply: Rule(roots, apply)


class RuleSet:
    """Rules in the order in which they are tried. Sets compose by addition."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.rules = tuple(dict.fromkeys(rules))
        self._by_class: dict[type[Operation], list[Rule]] = {}

    @staticmethod
    def of(*modules: ModuleType) -> RuleSet:
        """Every rule that these modules hold, in the order written."""
        return RuleSet(found for module in modules for found in vars(module).values() if isinstance(found, Rule))

    def __add__(self, other: RuleSet) -> RuleSet:
        return RuleSet(self.rules + other.rules)

    def matching(self, op: Operation) -> list[Rule]:
        kind = type(op)
        if kind not in self._by_class:
            self._by_class[kind] = [candidate for candidate in self.rules if candidate.applies_to(kind)]
        return self._by_class[kind]
