"""The geometry of a window that slides over the spatial axes, which convolutions and pools share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from anyshape.onnx.arrays.scalars import Operand
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.tensors import Tensor
from anyshape.onnx.arrays.views import pad
from anyshape.symbolic.sizes import Size, maximum, minimum

Ints = list[int] | None
AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


@dataclass(frozen=True)
class Window:
    """A window along one axis of `size` elements, which is padded by `before` and `after`."""

    size: Size
    taps: Size
    stride: int = 1
    dilation: int = 1
    before: Size = 0
    after: Size = 0
    rounds_up: bool = False

    @property
    def span(self) -> Size:
        return (self.taps - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far a last window may reach beyond the padding."""
        return self.stride - 1 if self.rounds_up else 0

    @property
    def count(self) -> Size:
        """How many places the window has. Rounding up adds none that starts beyond the input."""
        places = (self.before + self.size + self.after + self.overhang - self.span) // self.stride + 1
        return minimum(places, (self.before + self.size - 1) // self.stride + 1) if self.rounds_up else places

    def index(self, place: Any, tap: Any) -> Any:
        """Where a tap is in the padded axis."""
        return place * self.stride + tap * self.dilation


def halves(total: Size, auto_pad: str) -> tuple[Size, Size]:
    """A padding shared between the two ends of an axis."""
    less, more = total // 2, total - total // 2
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


def windows_of(
    sizes: Sequence[Size],
    kernel: Sequence[Size],
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> list[Window]:
    """The windows that a node's attributes describe."""
    rank = len(sizes)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    if not len(kernel) == len(strides) == len(dilations) == rank or len(pads) != 2 * rank:
        raise refusal(f"needs a kernel, strides, dilations and pads for {rank} spatial axes")
    if min([1, *strides, *dilations, *(taps for taps in kernel if isinstance(taps, int))]) < 1 or min([0, *pads]) < 0:
        raise refusal("needs a positive kernel, strides and dilations, and pads that are not negative")
    if auto_pad not in ("", *AUTO_PADS):
        raise refusal(f"the auto_pad {auto_pad!r} is not one of {', '.join(AUTO_PADS)}")
    windows = []
    for size, taps, stride, dilation, before, after in zip(sizes, kernel, strides, dilations, pads, pads[rank:]):
        if auto_pad.startswith("SAME"):
            total = maximum((taps - 1) * dilation - (size - 1) % stride, 0)
            windows.append(Window(size, taps, stride, dilation, *halves(total, auto_pad)))
        else:
            before, after = (0, 0) if auto_pad == "VALID" else (before, after)
            windows.append(Window(size, taps, stride, dilation, before, after, bool(ceil_mode)))
    return windows


def padded(x: Tensor, windows: Sequence[Window], fill: Operand = 0) -> Tensor:
    return pad(x, [w.before for w in windows], [w.after + w.overhang for w in windows], fill)


def indices(windows: Sequence[Window], places: Sequence[Any], taps: Sequence[Any]) -> list[Any]:
    return [window.index(place, tap) for window, place, tap in zip(windows, places, taps)]
