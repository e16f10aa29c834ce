"""What a compile leaves behind: machine code, weights, and the plain data that it takes to call them."""

import contextlib
import mmap
import re
from collections.abc import Sequence
from typing import NamedTuple

from anyshape.codegen.support.limits import Failure
from anyshape.errors import UNKNOWN, Error, InputError, Location, RunError

HUGE_PAGE = 2 << 20

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(?P<detail>[ab])\}|\{(?P<argument>\d+)(?:\[(?P<axis>\d+)\])?\}")


class TensorSpec(NamedTuple):
    """An input or an output. A scalar has rank 0."""

    name: str
    dtype: str
    """NumPy's name for the element type: "float32", "uint8", "bool", "bfloat16", ..."""
    shape: tuple[int | str, ...]
    """A number for each static size, and a symbol or an expression of symbols for each dynamic one."""

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}[{', '.join(map(str, self.shape))}]"


class Signature(NamedTuple):
    """A public function."""

    name: str
    symbol: str
    """What the object code exports it as."""
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    slots: int
    """How many slots each thread's Worker must have."""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.inputs))}) -> ({', '.join(map(str, self.outputs))})"


class Fault(NamedTuple):
    """A way in which a call can fail. Emitted code names it by its place in `Artifact.faults`."""

    template: str
    """The message. `{1}` is the shape of argument 1, `{0[1]}` a size of argument 0, `{a}` and `{b}` are the two
    details given to `fail`, and a doubled brace is a brace: pass text from the model through `literal`."""
    location: Location = UNKNOWN
    blames_input: bool = False

    def error(self, shapes: Sequence[tuple[int, ...]], a: int, b: int) -> Error:
        message = self.message(shapes, a, b)
        return InputError(message) if self.blames_input else RunError(message)

    def message(self, shapes: Sequence[tuple[object, ...]], a: object, b: object) -> str:
        # Not str.format: a model can supply the template, and format would follow attributes for it.
        def fill(field: re.Match[str]) -> str:
            if field["detail"]:
                return str(a if field["detail"] == "a" else b)
            if not field["argument"]:
                return field[0][0]
            try:
                shape = shapes[int(field["argument"])]
                return str(shape[int(field["axis"])] if field["axis"] else shape)
            except IndexError:
                return field[0]

        message = _PLACEHOLDER.sub(fill, self.template)
        return message if self.location == UNKNOWN else f"{self.location}: {message}"


RUNTIME_FAULTS: dict[int, Fault] = {
    Failure.OUT_OF_MEMORY: Fault("cannot allocate {a} bytes"),
    Failure.INTERRUPTED: Fault("the call was interrupted"),
    Failure.UNEXPLAINED: Fault("the program stopped without giving a reason"),
}


POSTPONED = Fault("the code for these sizes has not been compiled")
"""A program that has this fault is not whole: see `runtime.postponed`. It is never saved."""


def literal(text: str) -> str:
    """The template whose message is exactly `text`."""
    return text.replace("{", "{{").replace("}", "}}")


class Machine(NamedTuple):
    """What the object code runs on, in LLVM's terms."""

    triple: str
    cpu: str
    features: tuple[str, ...]
    """Every feature that the code may use, without a sign: "avx2", "fma", ..."""


class Artifact(NamedTuple):
    code: bytes
    """A relocatable object file."""
    weights: memoryview
    """The one blob behind `Worker.constants`. It starts on a page: see `allocate_weights`."""
    functions: tuple[Signature, ...]
    faults: tuple[Fault, ...]
    machine: Machine


def allocate_weights(size: int) -> memoryview:
    """`size` writable zero bytes that start on a page, in huge pages where the system has them.

    Pages cost nothing until they are written, so it is fine to ask for a bound and keep `blob[:used]`.
    """
    # Linux aligns a mapping to huge pages only if its length is a multiple of them.
    length = -(-size // HUGE_PAGE) * HUGE_PAGE if size >= HUGE_PAGE else max(size, 1)
    pages = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(pages)[:size]
