"""The ub dialect: values that a program promises not to depend on."""

from collections.abc import Sequence

from anyshape.ir import Trait
from anyshape.ir.attributes import OpaqueAttr
from anyshape.ir.constraints import ANY_ATTRIBUTE
from anyshape.ir.fields import Attr, Result
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.ir.types import RankedType
from anyshape.symbolic.sizes import Size


class Poison(Shaped, name="ub.poison", traits=Trait.PURE | Trait.CONSTANT):
    value = Attr(ANY_ATTRIBUTE, OpaqueAttr("#ub.poison"))
    result = Result()
    format = "attr-dict (`<` $value^ `>`)? `:` type($result)"

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        type = self.result.type
        return [[size or 0 for size in type.shape] if isinstance(type, RankedType) else ()]
