"""linalg.softmax, which is several loop nests and so not a structured op."""

from anyshape.dialects.linalg.operands import Destination, is_container
from anyshape.ir import Trait, Value
from anyshape.ir.constraints import I64, RANKED_TENSOR, SHAPED
from anyshape.ir.fields import Attr, Operand, Results
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.symbolic.conditions import equal
from anyshape.symbolic.sizes import Size


class Softmax(Destination, Shaped, name="linalg.softmax", traits=Trait.PURE):
    input = Operand(SHAPED)
    output = Operand(SHAPED)
    dimension = Attr(I64)
    result_tensors = Results(RANKED_TENSOR)
    format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` "
        "`outs` `(` $output `:` type($output) `)` (`->` type($result_tensors)^)?"
    )

    @property
    def inits(self) -> tuple[Value, ...]:
        return (self.output,)

    def shape_rule(self, context: ShapeContext) -> list[tuple[Size, ...]]:
        shape = context.shape(self.input)
        for axis, sizes in enumerate(zip(shape, context.shape(self.output))):
            context.require(equal(*sizes), f"axis {axis} of its output to match that of its input")
        return [shape] * len(self.results)

    def verify(self) -> None:
        self.verify_destinations()
        output = self.output.ranked
        if not is_container(self.input) or self.input.ranked.rank != output.rank:
            raise self.error("needs an input of its output's rank")
        if self.input.type.element is not output.element:
            raise self.error("needs an input of its output's element type")
        if not 0 <= self.dimension < output.rank:
            raise self.error(f"needs a dimension below {output.rank}, but has {self.dimension}")
        self.verify_shapes()
