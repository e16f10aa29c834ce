"""Named ops that accumulate into their output: matrix products, convolutions and pooling.

Each is stated in einsum's notation, `loops: inputs -> output`, and the loops that the output lacks are reductions.
A capital letter steps through a window. If `H` is a loop, then `h` in the first input means h * stride + H * dilation.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import ClassVar, Self

from anyshape.dialects.linalg.named import CAST, Named, Remappable, define
from anyshape.dialects.linalg.scalars import Scalars
from anyshape.dialects.linalg.structured import PARALLEL, REDUCTION, IteratorType
from anyshape.ir import Value
from anyshape.ir.constraints import AttrKind
from anyshape.ir.elements import DenseElements
from anyshape.ir.fields import OptionalAttr
from anyshape.ir.types import TensorType, i64
from anyshape.symbolic.affine import AffineDim, AffineExpr, AffineMap
from anyshape.syntax import Parser

_PRODUCTS = {
    "dot": "k: k,k->",
    "matvec": "mk: mk,k->m",
    "vecmat": "nk: k,kn->n",
    "batch_matvec": "bmk: bmk,bk->bm",
    "batch_vecmat": "bnk: bk,bkn->bn",
    "mmt4d": "mnkijl: mkil,nkjl->mnij",
    "batch_mmt4d": "bmnkijl: bmkil,bnkjl->bmnij",
    "quantized_matmul": "mnk: mk,kn,,->mn",
    "quantized_batch_matmul": "bmnk: bmk,bkn,,->bmn",
    "conv_1d": "wW: w,W->w",
    "conv_2d": "hwHW: hw,HW->hw",
    "conv_3d": "dhwDHW: dhw,DHW->dhw",
}
_CONVOLUTIONS = {
    "conv_1d_ncw_fcw": "nfwcW: ncw,fcW->nfw",
    "conv_1d_nwc_wcf": "nwfWc: nwc,Wcf->nwf",
    "conv_2d_nchw_fchw": "nfhwcHW: nchw,fcHW->nfhw",
    "conv_2d_nchw_fchw_q": "nfhwcHW: nchw,fcHW,,->nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcHW: ngchw,fgcHW->ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcHW: ngchw,gfcHW->ngfhw",
    "conv_2d_ngchw_gfchw_q": "ngfhwcHW: ngchw,gfcHW,,->ngfhw",
    "conv_2d_nhwc_fhwc": "nhwfHWc: nhwc,fHWc->nhwf",
    "conv_2d_nhwc_fhwc_q": "nhwfHWc: nhwc,fHWc,,->nhwf",
    "conv_2d_nhwc_hwcf": "nhwfHWc: nhwc,HWcf->nhwf",
    "conv_2d_nhwc_hwcf_q": "nhwfHWc: nhwc,HWcf,,->nhwf",
    "conv_2d_nhwgc_gfhwc": "nhwgfHWc: nhwgc,gfHWc->nhwgf",
    "conv_2d_nhwgc_gfhwc_q": "nhwgfHWc: nhwgc,gfHWc,,->nhwgf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcDHW: ncdhw,fcDHW->nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwfDHWc: ndhwc,DHWcf->ndhwf",
    "conv_3d_ndhwc_dhwcf_q": "ndhwfDHWc: ndhwc,DHWcf,,->ndhwf",
    "depthwise_conv_1d_ncw_cw": "nwcW: ncw,cW->ncw",
    "depthwise_conv_1d_nwc_wc": "nwcW: nwc,Wc->nwc",
    "depthwise_conv_1d_nwc_wcm": "nwcmW: nwc,Wcm->nwcm",
    "depthwise_conv_2d_nchw_chw": "nhwcHW: nchw,cHW->nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwcHW: nhwc,HWc->nhwc",
    "depthwise_conv_2d_nhwc_hwc_q": "nhwcHW: nhwc,HWc,,->nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmHW: nhwc,HWcm->nhwcm",
    "depthwise_conv_2d_nhwc_hwcm_q": "nhwcmHW: nhwc,HWcm,,->nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwDHWc: ncdhw,cDHW->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwDHWc: ndhwc,DHWc->ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmDHWc: ndhwc,DHWcm->ndhwcm",
}
_POOLINGS = {
    "ncw": ("ncwW: ncw,W->ncw", "sum max"),
    "nwc": ("nwcW: nwc,W->nwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwHW: nchw,HW->nchw", "sum max"),
    "nhwc": ("nhwcHW: nhwc,HW->nhwc", "sum max min max_unsigned min_unsigned"),
    "ndhwc": ("ndhwcDHW: ndhwc,DHW->ndhwc", "sum max min"),
}
_POOLING_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}

_STEPS = AttrKind[tuple[int, ...]](
    "a one-dimensional constant of i64",
    lambda attr: isinstance(attr, DenseElements) and attr.type.element is i64 and attr.type.rank == 1,
    lambda attr: tuple(attr.values()) * (attr.type.count if attr.is_splat else 1),
    lambda steps: DenseElements.from_values(TensorType(i64, (len(steps),)), steps),
)


@cache
def _einsum_maps(einsum: str, strides: Sequence[int] | None, dilations: Sequence[int] | None) -> tuple[AffineMap, ...]:
    loops, operands = einsum.split(": ")
    first, *others = operands.replace("->", ",").split(",")
    index: dict[str, AffineExpr] = {letter: AffineDim(position) for position, letter in enumerate(loops)}
    windows = [letter for letter in loops if letter.isupper()]
    ones = [1] * len(windows)
    sliding = index | {
        window.lower(): index[window.lower()] * stride + index[window] * dilation
        for window, stride, dilation in zip(windows, strides or ones, dilations or ones)
    }
    accesses = [[sliding[letter] for letter in first], *([index[letter] for letter in other] for other in others)]
    return tuple(AffineMap.of(len(loops), access) for access in accesses)


class Product(Named):
    """Adds up products of two inputs, from each of which a zero point is first taken if there are two more."""

    einsum: ClassVar[str]
    arity = 2

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return _einsum_maps(self.einsum, None, None)

    @cached_property
    def iterator_types(self) -> tuple[IteratorType, ...]:
        output = self.indexing_maps[-1]
        return tuple(PARALLEL if loop in output.dims else REDUCTION for loop in range(output.dim_count))

    @property
    def is_unsigned(self) -> bool:
        return False

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        factors = []
        for side in range(2):
            terms = [scalars.cast(value, current.type, self.is_unsigned) for value in inputs[side::2]]
            factors.append(scalars.apply("sub", *terms) if len(terms) == 2 else terms[0])
        return scalars.apply("add", current, scalars.apply("mul", *factors))


class Convolution(Product):
    strides = OptionalAttr(_STEPS)
    dilations = OptionalAttr(_STEPS)

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return _einsum_maps(self.einsum, self.strides, self.dilations)

    def verify_form(self) -> None:
        super().verify_form()
        windows = len(set(filter(str.isupper, self.einsum)))
        for key in ("strides", "dilations"):
            if isinstance(steps := self.attributes.get(key), DenseElements) and steps.type.count != windows:
                raise self.error(f"needs {windows} {key}, one for each axis of the window")


class Pooling(Convolution):
    """The second input gives only the window's shape."""

    function: ClassVar[str]

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        element = scalars.cast(inputs[0], current.type, self.function.endswith("_unsigned"))
        return scalars.apply(self.function, current, element)


for _base, _table in ((Product, _PRODUCTS), (Convolution, _CONVOLUTIONS)):
    for _mnemonic, _einsum in _table.items():
        define(_base, _mnemonic, einsum=_einsum, arity=_einsum.count(",") + 1)
for _layout, (_einsum, _kinds) in _POOLINGS.items():
    for _kind in _kinds.split():
        define(Pooling, f"pooling_{_layout}_{_kind}", einsum=_einsum, function=_POOLING_FUNCTIONS.get(_kind, _kind))


class RemappableProduct(Remappable, Product):
    cast = OptionalAttr(CAST)

    @property
    def is_unsigned(self) -> bool:
        return self.cast == "cast_unsigned"

    def usual_maps(self) -> tuple[AffineMap, ...]:
        return _einsum_maps(self.einsum, None, None)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.parse_rest(parser, cls.parse_maps(parser), cls.arity)

    def verify_form(self) -> None:
        super().verify_form()
        maps = self.indexing_maps
        if len(maps) != 3 or not all(indexing.is_projected_permutation for indexing in maps):
            raise self.error("needs 3 indexing maps, each a selection of distinct loops")


class _MatrixProduct(RemappableProduct):
    """Its maps may transpose or broadcast the inputs, but not change what the loops mean."""

    accesses: ClassVar[tuple[str, str, str]]
    """For each operand, the ways in which it may be indexed."""

    def verify_form(self) -> None:
        super().verify_form()
        loops = self.einsum.partition(":")[0]
        for position, (indexing, accesses) in enumerate(zip(self.indexing_maps, self.accesses)):
            if indexing not in _einsum_maps(f"{loops}: {accesses}", None, None):
                raise self.error(f"needs indexing map #{position} to take the loops {loops} to one of: {accesses}")


class Matmul(_MatrixProduct, name="linalg.matmul"):
    einsum = "mnk: mk,kn->mn"
    accesses = ("mk,km,k", "kn,nk,k", "mn,nm")


class BatchMatmul(_MatrixProduct, name="linalg.batch_matmul"):
    einsum = "bmnk: bmk,bkn->bmn"
    accesses = ("bmk,bkm,bk,mk,k", "bkn,bnk,bk,kn,k", "bmn")


class BatchReduceMatmul(_MatrixProduct, name="linalg.batch_reduce_matmul"):
    einsum = "bmnk: bmk,bkn->mn"
    accesses = (*BatchMatmul.accesses[:2], "mn")


class Contract(RemappableProduct, name="linalg.contract"):
    def usual_maps(self) -> tuple[AffineMap, ...]:
        return ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if parser.token != "indexing_maps":
            raise parser.error("expected 'indexing_maps'")
        return super().parse(parser)

    def verify_form(self) -> None:
        super().verify_form()
        lhs, rhs, output = self.indexing_maps
        if lone := (lhs.dims ^ rhs.dims) - output.dims:
            raise self.error(f"reduces loop d{min(lone)}, which only one of its inputs has")
        if self.is_parallel:
            raise self.error("needs a loop that both inputs have and the output lacks")
