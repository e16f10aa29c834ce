"""Gives values and blocks the names that MLIR would."""

from anyshape.ir import Block, Op, Operation, Region, Value


class Names:
    """A region's own values are named before those of the regions in it, and sibling regions reuse names."""

    def __init__(self, root: Operation, hinted: bool) -> None:
        """Unless `hinted`, ops are not asked for names, so they need not be valid."""
        self._hinted = hinted
        self.of_value: dict[Value, str] = {}
        self.of_block: dict[Block, str] = {}
        self._taken: dict[str, None] = {}
        self._values = self._arguments = self._clashes = 0
        self._name_results(root)
        self._name_regions(root)

    def _name_regions(self, op: Operation) -> None:
        saved, taken = (self._values, self._arguments, self._clashes), len(self._taken)
        for region in op.regions:
            for inner in self._name_region(op, region):
                self._name_regions(inner)
            self._values, self._arguments, self._clashes = saved
            while len(self._taken) > taken:
                self._taken.popitem()

    def _name_region(self, owner: Operation, region: Region) -> list[Operation]:
        """Returns the ops that have regions of their own."""
        nested = []
        for number, block in enumerate(region.blocks):
            self.of_block[block] = f"^bb{number}"
            hints = owner.argument_names(block) if self._hinted and isinstance(owner, Op) else ()
            for argument in block.arguments:
                if argument.index < len(hints):
                    self.of_value[argument] = self._unique(hints[argument.index])
                elif number:
                    self.of_value[argument] = self._numbered()
                else:
                    self.of_value[argument] = self._unique(f"arg{self._arguments}")
                    self._arguments += 1
            for op in block.ops():
                self._name_results(op)
                if op.regions:
                    nested.append(op)
        return nested

    def _name_results(self, op: Operation) -> None:
        hints = op.result_names() if self._hinted and op.results and isinstance(op, Op) else ()
        for position, hint in enumerate(hints or [""]):
            group = op.results[position : position + 1 if position + 1 < len(hints) else None]
            if len(group) == 1:
                self.of_value[group[0]] = self._unique(hint) if hint else self._numbered()
            elif group:
                name = self._unique(hint) if hint else self._numbered()
                self.of_value.update((result, f"{name}#{number}") for number, result in enumerate(group))

    def _numbered(self) -> str:
        self._values += 1
        return f"%{self._values - 1}"

    def _unique(self, hint: str) -> str:
        name = hint
        while name in self._taken:
            name = f"{hint}_{self._clashes}"
            self._clashes += 1
        self._taken[name] = None
        return f"%{name}"
