"""The dispatches as a table for the terminal."""

from anyshape.explain.dispatches import Kind
from anyshape.explain.study import Study


def dispatch_table(study: Study) -> str:
    """A line for each kind of launch in program order. If there are times, only for those that ran."""
    timing = study.timing
    kinds = [kind for body in study.bodies() if not body.is_idle_fallback for kind in body.kinds]
    rows = [["#", "count", *(["us each", "us in all", "share", "GFLOP/s"] if timing else []), "[shared loops] steps"]]
    in_kernels = sum(kind.cost.seconds for kind in kinds)
    for kind in kinds:
        if not timing:
            rows.append([str(kind.number), str(len(kind.sites)), _steps(kind)])
        elif (cost := kind.cost).launches:
            times = f"{cost.seconds / cost.launches * 1e6:.1f}", f"{cost.seconds * 1e6:.1f}"
            rates = f"{cost.seconds / (in_kernels or 1):.1%}", f"{cost.gigaflops:.1f}"
            rows.append([str(kind.number), str(cost.launches), *times, *rates, _steps(kind)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
    if timing:
        totals = f"{timing.seconds * 1e6:.1f} us a call, {in_kernels * 1e6:.1f} us in kernels"
        lines.append(f"{totals} (medians of {timing.calls} calls)")
    return "\n".join(lines)


def _steps(kind: Kind) -> str:
    description = kind.description
    steps = "copy" if kind.sites[0].is_copy else " ".join(map(str, description.steps))
    return f"[{description.rows}] {steps}"
