"""Lays the dataflow out: one column of boxes in program order, with the edges that skip ahead in lanes beside it."""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.dialects.functions import Function
from anyshape.explain.dataflow import Node, Run, Tensor
from anyshape.explain.timing import Cost, Timing, total
from anyshape.ir import Operation

MOST_BOXES = 300
BOX_HEIGHT = 48
_LABEL_HEIGHT = 19
_GAP = 14
_FRAME_HEADING = 26
_DOT = 18
"""How far a tensor's dot is from the left side of the boxes, which is x = 0."""
_LANE = 11
_MOST_GUTTER = 170
_BEND = 5


class Box(NamedTuple):
    node: Node
    y: int
    cost: Cost
    enclosing: str
    """The innermost loop or branch that it is in."""


class Label(NamedTuple):
    """A tensor, and the SVG paths of its edges."""

    tensor: Tensor
    y: int
    paths: list[str]


class Frame(NamedTuple):
    run: Run
    y: int
    height: int


class Picture(NamedTuple):
    boxes: list[Box]
    labels: list[Label]
    frames: list[Frame]
    gutter: int
    height: int
    omitted: int
    """How many boxes did not fit."""


def lay_out(nodes: Sequence[Node], timing: Timing | None) -> Picture:
    boxes: list[Box] = []
    labels: list[Label] = []
    frames: list[Frame] = []
    y = _GAP
    for node, following in zip(nodes[:MOST_BOXES], [*nodes[1:], None]):
        if node.run.turns > 1 and not (frames and frames[-1].run == node.run):
            frames.append(Frame(node.run, y := y + _GAP // 2, 0))
            y += _FRAME_HEADING
        y = _stack(node.arguments, y, labels) + _GAP
        cost = total(timing.costs[site] for site in node.sites) if timing else Cost()
        boxes.append(Box(node, y, cost, _enclosing(node.sites[0].op)))
        # What the next box reads goes last, where its edge can go straight down.
        y = _stack(sorted(node.results, key=lambda tensor: following in tensor.readers), y + BOX_HEIGHT + 4, labels)
        if node.run.turns > 1:
            frames[-1] = frames[-1]._replace(height=y + _GAP // 2 - frames[-1].y)
            y += _GAP * (following is None or following.run != node.run)
    gutter = _route(labels, {box.node: box.y for box in boxes})
    return Picture(boxes, labels, frames, gutter, y + _GAP, len(nodes) - len(boxes))


def _enclosing(op: Operation) -> str:
    return "" if op.parent is None or isinstance(op.parent, Function) else op.parent.name


def _stack(tensors: Sequence[Tensor], y: int, labels: list[Label]) -> int:
    labels += [Label(tensor, y + k * _LABEL_HEIGHT + _LABEL_HEIGHT // 2, []) for k, tensor in enumerate(tensors)]
    return y + len(tensors) * _LABEL_HEIGHT


def _route(labels: Sequence[Label], tops: dict[Node, int]) -> int:
    """Fills in the paths, and gives the width that the lanes take."""
    detours: list[tuple[Label, list[int]]] = []
    for label in labels:
        targets = [tops[reader] for reader in label.tensor.readers if reader in tops]
        if targets and targets[0] - label.y <= _LABEL_HEIGHT + _GAP:
            label.paths.append(f"M{_DOT} {label.y}V{targets.pop(0)}")
        if targets:
            detours.append((label, targets))

    # Short edges take the inner lanes, so that they cross few others.
    lanes: list[list[range]] = []
    placed = []
    for label, targets in sorted(detours, key=lambda detour: detour[1][-1] - detour[0].y):
        span = range(label.y, targets[-1] + BOX_HEIGHT)
        free = (k for k, taken in enumerate(lanes) if all(s.stop < span.start or span.stop < s.start for s in taken))
        if (lane := next(free, len(lanes))) == len(lanes):
            lanes.append([])
        lanes[lane].append(span)
        placed.append((label, targets, lane))

    step = min(_LANE, _MOST_GUTTER / (len(lanes) or 1))
    entries: dict[int, list[int]] = {}
    for _, targets, lane in sorted(placed, key=lambda edge: edge[2]):
        for top in targets:
            entries.setdefault(top, []).append(lane)
    for label, targets, lane in placed:
        x = round(-_DOT - lane * step)
        for top in targets:
            y = top + BOX_HEIGHT * (entries[top].index(lane) + 1) // (len(entries[top]) + 1)
            bends = f"q-{_BEND} 0-{_BEND} {_BEND}", f"q0 {_BEND} {_BEND} {_BEND}"
            label.paths.append(f"M{_DOT} {label.y}H{x + _BEND}{bends[0]}V{y - _BEND}{bends[1]}H0")
    return round(_DOT + len(lanes) * step) + _GAP
