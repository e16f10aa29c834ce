"""Damages MLIR text at random, and finds the damage that the reader answers with anything but a CompileError."""

import re
from collections import defaultdict
from contextlib import suppress

from anyshape import pipeline
from anyshape.dialects import parse
from anyshape.dialects.functions import Function
from anyshape.errors import CompileError
from anyshape.ir import Block
from anyshape.ir.attributes import TypeAttr
from anyshape.ir.types import FunctionType
from anyshape.syntax import print_ir

PIECE = re.compile(r'\s+|"[^"\n]*"|[%@^#!]?[A-Za-z_][\w.]*|%\d+|\d+|.')
ODDITIES = [
    *("0", "1", "-1", "7", "9223372036854775807", "-9223372036854775808", "1" * 30, "0x", "0xFF", "1.5", "1.e999"),
    *("?", "*", "i0", "i1", "ui8", "f8E4M3FN", "index", "none", "unit", "true", "[]", "{}", "()", '""', '"0x00"'),
    *("tensor<*xf32>", "tensor<f32>", "tensor<0xi1>", "memref<?xf32>", "vector<2xi32>", "complex<f32>", "!a.b", "#a.b"),
    *("\0", "\\", '"', "é", "²", "\ud800", "//", "{-#", "loc(unknown)"),
]


def kind_of(piece):
    """Pieces of one kind can take each other's place and still get far into the parser and the verifier."""
    if re.fullmatch(r'"?[a-z]+\.[\w.]+"?', piece):
        return "generic op" if piece.startswith('"') else "op"
    if re.fullmatch(r"x?(index|[su]?i\d+|b?f\d+)", piece):
        return "element" if piece.startswith("x") else "type"
    return "number" if piece.isdigit() else "word" if piece[0].isalpha() else piece[0]


class Mutator:
    def __init__(self, texts):
        """Each text is used as it is written and in the generic form, which reaches the verifier unfiltered."""
        self.modules = [parse(text, allow_unregistered=True) for text in texts]
        ops = [op for module in self.modules for op in module.descendants()]
        self.kinds = list(dict.fromkeys(map(type, ops)))
        self.types = list(dict.fromkeys(result.type for op in ops for result in op.results))
        self.attributes = defaultdict(list)
        for key, attribute in dict.fromkeys(entry for op in ops for entry in op.attributes.items()):
            self.attributes[key].append(attribute)
        generic = [print_ir(module, generic=True) for module in self.modules]
        self.seeds = [PIECE.findall(re.sub(r"//.*", "", text)) for text in (*texts, *generic)]
        self.alike = defaultdict(list)
        for piece in sorted({piece for seed in self.seeds for piece in seed}):
            self.alike[kind_of(piece)].append(piece)

    def mutant(self, random):
        if random.randrange(2):
            module = random.choice(self.modules).clone()
            self.miswire(random.choice(module.descendants() or [module]), module, random)
            return print_ir(module, generic=True)
        pieces = list(random.choice(self.seeds))
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            pieces = self.edited(pieces, random) or ["x"]
        return "".join(pieces)

    def miswire(self, op, module, random):
        """Break `op` in a way that leaves its text well formed."""
        blocks = [block for region in op.regions for block in region.blocks]
        values = [*op.operands, *op.results, *(argument for block in blocks for argument in block.arguments)]
        key = random.choice([*op.attributes, "extra"])
        match random.randrange(12):
            case 0 | 1 | 2 if values:
                old, new = random.choice(values).type, random.choice(self.types)
                for value in [random.choice(values)] if random.randrange(2) else values:
                    value.type = new if value.type is old else value.type
            case 3 if op.operands:
                op.set_operands(random.choices(op.operands, k=max(0, len(op.operands) + random.randint(-2, 1))))
            case 4 if op.segments:
                op.segments = tuple(random.sample(op.segments, len(op.segments)))
            case 5:
                op.attributes.pop(key, None)
            case 6 if blocks:
                random.choice(blocks).add_argument(random.choice(self.types))
            case 7 if blocks:
                region = random.choice(op.regions)
                region.blocks = random.choice([[], [Block()], [*region.blocks, Block()]])
            case 8:
                op.__class__ = random.choice(self.kinds)
            case 9 if op is not module and op.is_unused:
                op.detach()
            case _:
                op.attributes[key] = random.choice(self.attributes.get(key) or self.attributes["value"])
        for function in module.find(Function):  # Or most changes of type would be caught here, and no deeper.
            if function is not op and not function.is_declaration and function.body.last:
                sides = function.body.arguments, function.body.last.operands
                signature = FunctionType(*(tuple(value.type for value in side) for side in sides))
                function.attributes["function_type"] = TypeAttr(signature)

    def edited(self, pieces, random):
        at = random.choice([at for at, piece in enumerate(pieces) if not piece.isspace()] or [0])
        before, piece, after = pieces[:at], pieces[at], pieces[at + 1 :]
        lines = "".join(pieces).splitlines(keepends=True)
        line, length = random.randrange(len(lines)), random.randrange(8)
        match random.randrange(12):
            case 0 | 1 | 2:
                return [*before, random.choice([p for p in pieces if kind_of(p) == kind_of(piece)]), *after]
            case 3 | 4:
                return [*before, random.choice(self.alike[kind_of(piece)] or [piece]), *after]
            case 5:
                return [*before, random.choice(ODDITIES), *after]
            case 6:
                return before + after[length:]
            case 7:
                return [*before, piece, *after[:length], piece, *after]
            case 8:
                old = random.choice(re.findall(r"\w+<[^<>]*>|\b(?:index|[if]\d+)\b", "".join(pieces)) or [piece])
                new = random.choice([*self.alike["type"], *(odd for odd in ODDITIES if "<" in odd)])
                return PIECE.findall("".join(pieces).replace(old, new))
            case 9:
                del lines[line]
            case 10:
                lines.insert(random.randrange(len(lines)), lines.pop(line))
            case _:
                return before
        return PIECE.findall("".join(lines))


def fault(text):
    """The exception that should not have been. What is accepted must also print as text that is accepted."""
    try:
        try:
            module = parse(text, allow_unregistered=True)
        except CompileError as error:
            assert error.location.file, f"an error without a place: {error}"
            return None
        parse(str(module), allow_unregistered=True)
    except Exception as error:
        return error
    return None


def compile_fault(text):
    """The same for a whole compile."""
    try:
        with suppress(CompileError):
            pipeline.build(parse(text))
    except Exception as error:
        return error
    return None


def shrunk(text, fault=fault):
    """Fewer lines with the same kind of fault."""
    lines, kind = text.splitlines(keepends=True), type(fault(text))
    for length in (16, 4, 2, 1):
        for start in reversed(range(len(lines))):
            if type(fault("".join(fewer := lines[:start] + lines[start + length :]))) is kind:
                lines = fewer
    return "".join(lines)
