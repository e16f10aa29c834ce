"""The report as one HTML page, with no scripts and no links to anything outside it."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import jinja2

from anyshape.explain import picture
from anyshape.explain.dataflow import dataflow
from anyshape.explain.memory import memory_plan
from anyshape.explain.study import Study
from anyshape.explain.timing import total
from anyshape.version import __version__

_MOST_LINES = 2000
_LONGEST_LINE = 400


class Listing(NamedTuple):
    phase: str
    text: str
    lines: int
    omitted: int


def render(study: Study, title: str, threads: int | None) -> str:
    """`threads` is how many the timed calls had."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("anyshape.explain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": _duration, "ranges": _ranges, "shortened": _shortened, "counted": _counted}
    bodies = study.bodies()
    shown = [body for body in bodies if not body.is_idle_fallback]
    kinds = [kind for body in shown for kind in body.kinds]
    return environment.get_template("report.html").render(
        title=title,
        version=__version__,
        cpu=study.compile.native.target.cpu,
        threads=threads,
        reports=study.shape_reports(),
        bodies=shown,
        fallbacks=[body for body in bodies if body.is_idle_fallback],
        kinds=kinds,
        launches=sum(len(body.sites) for body in shown),
        kernels=len({kind.sites[0].launch.function for kind in kinds}),
        weights=study.weight_bytes,
        timing=study.timing,
        arguments=[f"{array.dtype.name}{list(array.shape)}" for array in study.arguments],
        in_kernels=total(kind.cost for kind in kinds),
        pictures=[picture.lay_out(dataflow(body), study.timing) for body in shown],
        box_height=picture.BOX_HEIGHT,
        plans=[memory_plan(body, study.arguments) for body in shown],
        listings=[_listing(*phase) for phase in study.phases.items()],
    )


def _listing(phase: str, text: str) -> Listing:
    lines = text.rstrip().split("\n")
    kept = [_shortened(line, _LONGEST_LINE) for line in lines[:_MOST_LINES]]
    return Listing(phase, "\n".join(kept), len(lines), len(lines) - len(kept))


def _shortened(text: str, length: int) -> str:
    """Without its middle, since names differ at their ends."""
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - half + 1 :]}"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "\N{MICRO SIGN}s")
    amount = seconds * scale
    return f"{amount:.{(amount < 10) + (amount < 100)}f} {unit}"


def _counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def _ranges(numbers: Sequence[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
