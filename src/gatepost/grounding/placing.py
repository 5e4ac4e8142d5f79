"""Choosing among the places at which a value stands, where it stands at several."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

from gatepost.contracts import Keys, Span
from gatepost.data.parts import format_path
from gatepost.documents import Source

_NEW_LINE = 200
"""What a line break adds to a distance, since an item's values tend to share a line."""
_SHARED = _NEW_LINE - 1
"""What it adds that another value of the item has the same span. One figure can be two values."""
_INSIDE_ANOTHER = 3 * _NEW_LINE
"""What it adds that a span is part of another value, as the 100 of an item's name `Acid 100ml`."""
_NEARBY = 4
"""So many spans on each side of an item's anchor are compared."""


def place_values(
    options: Mapping[Keys, Sequence[Span]],
    text: str,
    lesser: Mapping[Keys, Sequence[Span]] | None = None,
) -> dict[Keys, Span]:
    """Give each value one of its spans, which must be in order.

    A value in a list takes a span that no earlier item took for the same field: the one nearest to
    those values of its item that stand only once, or else the next one. It avoids the spans of
    its item's other values. `lesser` gives further spans of a value, which count only on the line
    of its item.
    """
    lesser = lesser or {}
    anchors: dict[Keys, Span] = {}
    used: dict[Keys, dict[Keys, Span]] = defaultdict(dict)
    for keys, spans in options.items():
        if len(spans) == 1 and (item := _item(keys)) and not lesser.get(keys):
            anchors.setdefault(item, spans[0])
            used[item][keys] = spans[0]
    placed: dict[Keys, Span] = {}
    taken: dict[Keys, set[Span]] = defaultdict(set)
    last: dict[Keys, Span] = {}
    for keys, spans in options.items():
        if not (spans and _item(keys)):
            placed |= {keys: spans[0]} if spans else {}
            continue
        field = tuple(key for key in keys if isinstance(key, str))
        if anchor := anchors.get(_item(keys)):
            at = bisect_left(spans, anchor)
            beside = _on_the_line(lesser.get(keys, ()), anchor, text)
            near = [*spans[max(0, at - _NEARBY) : at + _NEARBY], *beside]
            others = [span for own, span in used[_item(keys)].items() if own != keys]
            costs = {s: _distance(s, anchor, text) + _overlap_cost(s, others) for s in near}
            best = used[_item(keys)][keys] = min(near, key=lambda s: (s in taken[field], costs[s]))
        else:
            at = bisect_left(spans, last.get(field, (0, 0)))
            onward = chain(spans[at : at + 2], spans)
            best = next((span for span in onward if span not in taken[field]), spans[0])
        placed[keys] = last[field] = best
        taken[field].add(best)
    return placed


def _item(keys: Keys) -> Keys:
    """Return the keys of the innermost list item that holds a value, if one does."""
    ends = [index for index, key in enumerate(keys, 1) if isinstance(key, int)]
    return keys[: max(ends, default=0)]


def _on_the_line(spans: Sequence[Span], anchor: Span, text: str) -> Sequence[Span]:
    start, end = text.rfind("\n", 0, anchor[0]) + 1, text.find("\n", anchor[1])
    last = len(spans) if end < 0 else bisect_left(spans, (end, 0))
    return spans[bisect_left(spans, (start, 0)) : last]


def _distance(one: Span, other: Span, text: str) -> int:
    start, end = min(one[1], other[1]), max(one[0], other[0])
    return end - start + _NEW_LINE * text.count("\n", start, end)


def _overlap_cost(span: Span, others: Sequence[Span]) -> int:
    if span in others:
        return _SHARED
    return _INSIDE_ANOTHER * any(start <= span[0] and span[1] <= end for start, end in others)


def places_in(source: Source, spans: Mapping[Keys, Span]) -> dict[str, dict[str, int]]:
    """Return each value's `start` and `end` in a source, and its `page` if it has one."""
    return {
        format_path(keys): {"start": start, "end": end}
        | ({"page": page} if (page := source.page_at(start)) else {})
        for keys, (start, end) in spans.items()
    }
