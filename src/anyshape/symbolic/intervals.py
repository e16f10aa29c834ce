"""Arithmetic on closed ranges of integers. An end that is not known is an infinity."""

from math import inf

End = int | float
Interval = tuple[End, End]

EVERYTHING: Interval = (-inf, inf)
_HUGE = 1 << 256
"""Ends are kept below this, since Python cannot add a much larger int to an infinity."""


def add(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def scale(a: Interval, factor: int) -> Interval:
    """`factor` is not 0."""
    if abs(factor) > _HUGE:
        return multiply(a, (factor, factor))
    return (a[0] * factor, a[1] * factor) if factor > 0 else (a[1] * factor, a[0] * factor)


def multiply(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0 for x in a for y in b]
    low, high = min(corners), max(corners)
    return -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)


def floor_divide(dividend: Interval, divisor: Interval) -> Interval:
    """A divisor of 0 counts as 1."""
    if divisor[0] < 0:
        largest = max(-dividend[0], dividend[1])
        return -largest, largest
    corners = [_quotient(x, max(y, 1)) for x in dividend for y in divisor]
    return min(corners), max(corners)


def _quotient(x: End, y: End) -> End:
    if isinstance(x, float):
        return x
    return -(x < 0) if isinstance(y, float) else x // y


def modulo(dividend: Interval, divisor: Interval) -> Interval:
    high = max(divisor[1] - 1, 0)
    return min(divisor[0] + 1, 0), min(high, dividend[1]) if dividend[0] >= 0 else high


def union(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def intersect(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


def contains(outer: Interval, inner: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
