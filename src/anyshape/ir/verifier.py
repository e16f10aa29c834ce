"""Checks that IR is well formed, and says where it is not. The order of the checks is MLIR's."""

from collections.abc import Collection, Sequence

from anyshape.errors import CompileError
from anyshape.ir.attributes import StringAttr
from anyshape.ir.constraints import ANY_TYPE, I64_ARRAY
from anyshape.ir.dominance import dominator_tree
from anyshape.ir.fields import (
    DYNAMIC,
    REQUIRED,
    Body,
    IndexList,
    Op,
    Regions,
    Successors,
    Trait,
    ValueField,
    has_trait,
)
from anyshape.ir.graph import Block, Operation, Region, Value
from anyshape.ir.interfaces import Branch, SymbolUser


def verify(root: Operation) -> None:
    _verify_op(root)
    _verify_uses(root, set(root.captures()) if root.block else set())


def verify_fields(op: Op, results: bool = True, unknown: Collection[Value] = ()) -> None:
    """Check the operands, results and attributes against their declarations. The types of `unknown` are not final."""
    if op.is_segmented and not (
        len(op.segments) == len(op.operand_fields) and sum(op.segments) == len(op.operands) and min(op.segments) >= 0
    ):
        raise op.error(f"needs operandSegmentSizes: {len(op.operand_fields)} lengths that add up to its operands")
    for attr in op.attr_fields:
        attribute = op.attributes.get(attr.key)
        if attribute is None and attr.default is REQUIRED:
            raise op.error(f"requires the attribute '{attr.key}'")
        if attribute is not None and not attr.kind.accepts(attribute):
            raise op.error(f"attribute '{attr.key}' must be {attr.kind.description}")
    if op.operands or op.operand_fields:
        _verify_values(op, "operand", op.operands, op.operand_fields, op.segments, unknown)
    if results and (op.results or op.result_fields):
        _verify_values(op, "result", op.results, op.result_fields, (), ())


def _verify_values(
    op: Op,
    role: str,
    values: tuple[Value, ...],
    fields: tuple[ValueField, ...],
    segments: tuple[int, ...],
    unknown: Collection[Value],
) -> None:
    start, spare = 0, len(values) - len(fields)
    for field in fields:
        count = segments[field.position] if segments else 1 + spare if field.variadic else 1
        if count != 1 and (count < 0 or not field.variadic or (field.optional and count)):
            break
        if field.constraint is not ANY_TYPE:
            for value in values[start : start + count]:
                if not field.constraint.accepts(value.type) and value not in unknown:
                    raise op.error(f"{role} '{field.name}' must be {field.constraint.description}, but is {value.type}")
        if isinstance(field, IndexList):
            literals = op.attributes.get(field.static)
            if not I64_ARRAY.accepts(literals) or I64_ARRAY.unwrap(literals).count(DYNAMIC) != count:
                raise op.error(f"needs '{field.static}' to be an array<i64> with {count} dynamic entries")
        start += count
    else:
        if start == len(values):
            return
    names = ", ".join(field.name + ("?" if field.optional else "..." if field.variadic else "") for field in fields)
    raise op.error(f"has {len(values)} {role}s, but takes {f'({names})' if names else 'none'}")


def _verify_op(op: Operation) -> None:
    if isinstance(op, Op):
        if op.regions or op.region_fields or op.successors or op.successor_fields:
            _verify_structure(op)
        if op.parents and (op.parent is None or op.parent.name not in op.parents):
            raise op.error(f"must be directly in {' or '.join(op.parents)}")
        verify_fields(op)
        if op.next and Trait.TERMINATOR in op.traits:
            raise op.error("must be the last op in its block")
        op.verify()
        if op.successors and isinstance(op, Branch):
            _verify_branch(op)
    if op.regions:
        for region in op.regions:
            _verify_region(op, region)
        if isinstance(op, Op):
            op.verify_regions()
            if Trait.SYMBOL_TABLE in op.traits:
                _verify_symbols(op)


def _verify_structure(op: Op) -> None:
    parts: list[tuple[str, Sequence[object], Sequence[object]]]
    parts = [("regions", op.regions, op.region_fields), ("successors", op.successors, op.successor_fields)]
    for what, held, fields in parts:
        variadic = any(isinstance(field, Regions | Successors) for field in fields)
        if len(held) < len(fields) - variadic or (len(held) > len(fields) and not variadic):
            raise op.error(f"has {len(held)} {what}, but takes {'at least ' * variadic}{len(fields) - variadic}")
    for field, region in zip(op.region_fields, op.regions):
        if isinstance(field, Body) and len(region.blocks) != 1:
            raise op.error(f"region '{field.name}' must have one block, but has {len(region.blocks)}")
    if ending := op.implicit_terminator:
        for region in op.regions:
            if len(region.blocks) > 1 or not all(isinstance(block.last, ending) for block in region.blocks):
                raise op.error(f"regions must be one block that ends with '{ending.name}'")


def _verify_branch(op: Branch) -> None:
    for index, target in enumerate(op.successors):
        given, taken = ([value.type for value in values] for values in (op.forwarded(index), target.arguments))
        if given != taken:
            given_text, taken_text = (", ".join(map(str, types)) for types in (given, taken))
            raise op.error(f"passes ({given_text}) to successor {index}, which takes ({taken_text})")


def _verify_region(owner: Operation, region: Region) -> None:
    needs_terminator = len(region.blocks) > 1 or (isinstance(owner, Op) and Trait.NO_TERMINATOR not in owner.traits)
    for block in region.blocks:
        if needs_terminator and block.last is None:
            raise owner.error("has an empty block, which needs at least a terminator")
        for op in block.ops():
            if op.successors and op.next:
                raise op.error("has successors, so it must be the last op in its block")
            if op.successors and region.entry in op.successors:
                raise owner.error("has a branch to the first block of a region")
            _verify_op(op)
        if needs_terminator and isinstance(last := block.last, Op) and Trait.TERMINATOR not in last.traits:
            raise last.error("ends a block, but is not a terminator")


def symbol_name(op: Operation) -> str | None:
    name = op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def _verify_symbols(table: Op) -> None:
    symbols: dict[str, Operation] = {}
    ops = table.regions[0].entry.ops()
    for op in ops:
        if (name := symbol_name(op)) is not None and (first := symbols.setdefault(name, op)) is not op:
            raise CompileError(
                f"redefinition of '@{name}'", op.location, [(first.location, "it is first defined here")]
            )
    for op in ops:  # The list grows as it is read.
        if isinstance(op, SymbolUser):
            op.verify_symbols(symbols)
        if op.regions and not has_trait(op, Trait.SYMBOL_TABLE):
            ops += [inner for region in op.regions for block in region.blocks for inner in block.ops()]


def _verify_uses(owner: Operation, visible: set[Value]) -> None:
    """Check that each value used in the regions of `owner` is defined by then. `visible` are those from outside."""
    if has_trait(owner, Trait.ISOLATED):
        visible = set()
    for region in owner.regions:
        is_graph = len(region.blocks) == 1 and (not isinstance(owner, Op) or Trait.SYMBOL_TABLE in owner.traits)
        tree = dominator_tree(region)
        dominating: list[list[Value]] = []
        for block, depth in tree:
            while len(dominating) > depth:
                visible.difference_update(dominating.pop())
            dominating.append(block.values())
            visible.update(dominating[-1] if is_graph else block.arguments)
            _verify_block_uses(block, visible)
        if len(tree) < len(region.blocks):  # Code that cannot run may use any value of its region.
            dominating.append([value for block in region.blocks for value in block.values()])
            visible.update(dominating[-1])
            reachable = dict(tree)
            for block in region.blocks:
                if block not in reachable:
                    _verify_block_uses(block, visible)
        visible.difference_update(*dominating)


def _verify_block_uses(block: Block, visible: set[Value]) -> None:
    for op in block.ops():
        if not visible.issuperset(op.operands):
            raise _bad_use(op, next(index for index, operand in enumerate(op.operands) if operand not in visible))
        if op.regions:
            _verify_uses(op, visible)
        visible.update(op.results)


def _bad_use(op: Operation, index: int) -> CompileError:
    value = op.operands[index]
    isolated = next((outer for outer in op.ancestors() if outer is not op and has_trait(outer, Trait.ISOLATED)), None)
    if isolated and value.defining_block and not isolated.defines(value):
        return op.error(f"operand {index} is defined outside '{isolated.name}', which is isolated from above")
    notes = [(value.op.location, "it is defined here")] if value.op else []
    return CompileError(f"'{op.name}' op operand {index} does not dominate this use", op.location, notes)
