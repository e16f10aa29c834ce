"""The outcomes of a race, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from engines import OURS, PEERS
from measure import Outcome

Results = Mapping[str, Mapping[str, Outcome]]
"""By workload, and then by engine. An engine is missing where the workload has no file for it."""


class Case(NamedTuple):
    workload: str
    shapes: str
    times: Mapping[str, float | None]
    """By engine, with None for one that failed."""

    def __str__(self) -> str:
        return f"{self.workload} {self.shapes}"

    def lead(self, engine: str, peers: Iterable[str]) -> float | None:
        """The time of the fastest of `peers` over that of `engine`, if both have one."""
        best, ours = min(filter(None, map(self.times.get, peers)), default=None), self.times.get(engine)
        return best / ours if best and ours else None


def markdown(results: Results, engines: Sequence[str]) -> str:
    cases = [
        Case(workload, shapes, {engine: outcome.times.get(shapes) for engine, outcome in outcomes.items()})
        for workload, outcomes in results.items()
        for shapes in dict.fromkeys(shapes for outcome in outcomes.values() for shapes in outcome.times)
    ]
    ours, peers = ([engine for engine in engines if engine in side] for side in (OURS, PEERS))
    sections = {
        "Geometric means": _means(cases, ours, peers),
        "Cases lost": _losses(cases, ours, peers),
        "Milliseconds per call": _times(cases, engines, ours if peers else []),
        "Seconds to a cold first result": _first_results(results, engines),
        "Failures": failures(results),
    }
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items() if text)


def failures(results: Results) -> str:
    return "\n".join(
        f"- {engine} on {workload}: `{outcome.failure.replace('`', '')}`"
        for workload, outcomes in results.items()
        for engine, outcome in outcomes.items()
        if outcome.failure
    )


def _means(cases: Sequence[Case], ours: Sequence[str], peers: Sequence[str]) -> str:
    def mean(engine: str, rivals: Sequence[str]) -> str:
        leads = [lead for case in cases if (lead := case.lead(engine, rivals))]
        return f"{geometric_mean(leads):.2f}x ({len(leads)} of {len(cases)} cases)" if leads else ""

    rivals = {"The best peer of each case": peers} | {peer: [peer] for peer in peers}
    rows = [[title, *(mean(engine, group) for engine in ours)] for title, group in rivals.items()]
    return _table(["Lead over", *ours], rows) if ours and peers else ""


def _losses(cases: Sequence[Case], ours: Sequence[str], peers: Sequence[str]) -> str:
    rows = []
    for case in cases:
        for engine in ours:
            best = min(filter(case.times.get, peers), key=case.times.get, default=None)
            if best and engine in case.times and (lead := case.lead(engine, peers) or 0) < 1:
                rows.append((lead, [str(case), engine, best, f"{lead:.2f}x" if lead else "failed"]))
    if not rows:
        return "None." if ours and peers else ""
    return _table(["Case", "Engine", "Best peer", "Lead"], [row for _, row in sorted(rows)], labels=3)


def _times(cases: Sequence[Case], engines: Sequence[str], compared: Sequence[str]) -> str:
    def row(case: Case) -> list[str]:
        times = (_cell(case.times, engine, 1e3) for engine in engines)
        leads = (f"{lead:.2f}x" if (lead := case.lead(engine, PEERS)) else "" for engine in compared)
        return [case.workload, case.shapes, *times, *leads]

    headings = ["Workload", "Input shapes", *engines, *(f"{engine}'s lead" for engine in compared)]
    return _table(headings, map(row, cases), labels=2)


def _first_results(results: Results, engines: Sequence[str]) -> str:
    rows = []
    for workload, outcomes in results.items():
        times = {engine: outcome.first_result for engine, outcome in outcomes.items()}
        rows.append([workload, *(_cell(times, engine, 1) for engine in engines)])
    return _table(["Workload", *engines], rows)


def _cell(times: Mapping[str, float | None], engine: str, scale: float) -> str:
    if engine not in times:
        return ""
    return "failed" if times[engine] is None else f"{float(f'{times[engine] * scale:.3g}'):g}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The columns after the first `labels` hold numbers."""
    rule = ["---"] * labels + ["--:"] * (len(headings) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))
