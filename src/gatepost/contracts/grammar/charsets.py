"""Sets of characters, as sorted ranges of code points."""

import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby

Ranges = tuple[tuple[int, int], ...]

UNICODE: Ranges = ((0, 0xD7FF), (0xE000, 0x10FFFF))


def union(*sets: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(pair for ranges in sets for pair in ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


@lru_cache(maxsize=4096)
def common(first: Ranges, second: Ranges) -> Ranges:
    found, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        low, high = max(first[i][0], second[j][0]), min(first[i][1], second[j][1])
        if low <= high:
            found.append((low, high))
        i, j = (i + 1, j) if first[i][1] < second[j][1] else (i, j + 1)
    return tuple(found)


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    starts = [0, *(high + 1 for _, high in removed)]
    ends = [*(low - 1 for low, _ in removed), 0x10FFFF]
    return common(ranges, tuple((a, b) for a, b in zip(starts, ends, strict=True) if a <= b))


def of(characters: str) -> Ranges:
    return union((ord(character), ord(character)) for character in characters)


def of_points(points: Iterable[int | tuple[int, int]]) -> Ranges:
    """From elementpath's form, in which a range does not hold its end."""
    return union((p, p) if isinstance(p, int) else (p[0], p[1] - 1) for p in points)


def has(ranges: Ranges, character: str) -> bool:
    point = ord(character)
    return any(low <= point <= high for low, high in ranges)


def category(name: str) -> Ranges:
    """A general category such as `Lu` or `L`, or with no name all of them.

    Validators carry different versions of Unicode, so this holds only the characters of the
    basic plane whose category has not changed since version 3.2.
    """
    return union(*(ranges for key, ranges in _categories().items() if key.startswith(name)))


@cache
def _categories() -> dict[str, list[tuple[int, int]]]:
    def settled(point: int) -> str:
        now = unicodedata.category(chr(point))
        return now if now == unicodedata.ucd_3_2_0.category(chr(point)) else "Cn"

    found: dict[str, list[tuple[int, int]]] = {}
    for name, run in groupby(range(0x10000), settled):
        if name not in ("Cn", "Cs"):
            points = list(run)
            found.setdefault(name, []).append((points[0], points[-1]))
    return found
