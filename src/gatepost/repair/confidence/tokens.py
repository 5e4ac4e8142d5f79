"""Confidence from the probabilities of the tokens in which a model wrote its answer.

A field's is that of its value's tokens. Where the model also chose which keys to write, the tokens
before a value count towards it, and towards the fields that were passed over there.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from gatepost.contracts import Keys, ListOf, Node, Record, Shape, Span, alternatives, shape_of
from gatepost.data.text import to_utf8
from gatepost.models import Reply, Token
from gatepost.repair.confidence.measure import Confidence, confidence_of
from gatepost.repair.decoding.forms import Form


def from_tokens(reply: Reply, form: Form | None, value: Any, *, held: bool) -> Confidence | None:
    """`held` says that a constraint left no room for prose. None if the tokens do not match."""
    if not (tokens := _Tokens.of(reply)):
        return None
    if form is None:
        return confidence_of(math.exp(tokens.logprob(0, len(tokens))), {})
    written = form.leaf_spans(reply.text)
    shape = shape_of(form.contract)
    order = list(_places(shape, shape.root, value, ()))
    # A key that a grammar forced can look unlikely, though the model had no say in it.
    chose_keys = any(optional for _, optional in order) and not (held and form.marker)
    fields: dict[Keys, float] = {}
    gaps: dict[Keys | None, float] = {}
    done, was_in_list = 0, False
    for keys, (first, after) in zip(written, tokens.covering(written.values()), strict=True):
        first, is_in_list = max(first, done), any(isinstance(key, int) for key in keys)
        if chose_keys and (done or held):
            gaps[keys] = tokens.logprob(done, first)
        elif done and (is_in_list or was_in_list):
            gaps[keys] = tokens.logprob(done, min(first, done + 1))  # Whether the list goes on.
        fields[keys] = gaps.get(keys, 0) + tokens.logprob(first, after)
        done, was_in_list = max(after, done), is_in_list
    if chose_keys or was_in_list or not written:
        is_whole = (held and chose_keys) or not written
        gaps[None] = tokens.logprob(done, len(tokens) if is_whole else done + 1)
    overall = sum(fields.values()) + gaps.get(None, 0)
    following: Keys | None = None
    for keys, _ in reversed(order):
        if keys in written:
            following = keys
        elif following in gaps:
            fields[keys] = gaps[following]
    ordered = {keys: fields[keys] for keys, _ in order if keys in fields} | fields
    return confidence_of(math.exp(overall), {k: math.exp(v) for k, v in ordered.items()})


def _places(
    shape: Shape, node: Node, value: Any, keys: Keys, optional: bool = False
) -> Iterator[tuple[Keys, bool]]:
    """Each leaf and each field that is left out, in the contract's order, and if it is optional."""
    options = alternatives(shape, node)
    records = [each for each in options if isinstance(each, Record)]
    lists = [each for each in options if isinstance(each, ListOf)]
    if isinstance(value, dict) and records:
        record = max(records, key=lambda each: len(value.keys() & each.fields.keys()))
        for key, field in record.fields.items():
            is_optional = optional or not field.required
            yield from _places(shape, field.node, value.get(key), (*keys, key), is_optional)
    elif isinstance(value, list) and value and lists:
        for index, item in enumerate(value):
            yield from _places(shape, lists[0].item, item, (*keys, index), optional)
    else:
        yield keys, optional


class _Tokens:
    """The tokens of a reply's text, without those of any reasoning before it."""

    def __init__(self, text: str, tokens: Sequence[Token], ends: list[int]) -> None:
        self._text = text
        self._ends = ends
        """Where each ends, in bytes from the start of the text."""
        # How an answer is laid out says nothing of whether it is right.
        counted = (token.logprob if token.text.strip() else 0 for token in tokens)
        self._sums = [0.0, *accumulate(counted)]

    @classmethod
    def of(cls, reply: Reply) -> "_Tokens | None":
        text = to_utf8(reply.text)
        start = b"".join(token.text for token in reply.tokens).rfind(text)
        if start < 0 or not text:
            return None
        ends = [end - start for end in accumulate(len(token.text) for token in reply.tokens)]
        first, last = bisect_right(ends, 0), bisect_left(ends, len(text))
        return cls(reply.text, reply.tokens[first : last + 1], ends[first : last + 1])

    def __len__(self) -> int:
        return len(self._ends)

    def logprob(self, first: int, after: int) -> float:
        return min(0, self._sums[min(max(after, first), len(self))] - self._sums[first])

    def covering(self, spans: Iterable[Span]) -> Iterator[tuple[int, int]]:
        """For each, its first token and the one after its last, which is the one that ends it."""
        spans = list(spans)
        places = sorted({0, *(place for span in spans for place in span)})
        sizes = (len(to_utf8(self._text[start:end])) for start, end in pairwise(places))
        in_bytes = dict(zip(places, [0, *accumulate(sizes)], strict=True))
        for start, end in spans:
            is_closed = self._text[end - 1 : end] == '"'
            last = bisect_left(self._ends, in_bytes[end] + (not is_closed))
            yield bisect_right(self._ends, in_bytes[start]), min(last + 1, len(self))
