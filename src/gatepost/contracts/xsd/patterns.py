"""XSD patterns, matched in linear time by the Rust engine that jsonschema-rs carries."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from operator import xor
from typing import Any

import jsonschema_rs
from elementpath.regex import CharacterClass, RegexError, unicode_subset

from gatepost.contracts.grammar.automata import InexpressibleError
from gatepost.contracts.grammar.charsets import UNICODE, Ranges, of_points
from gatepost.contracts.grammar.patterns import PatternReader

_OPERATOR = re.compile(r"[()|*+?]|\{\d+(?:,\d*)?\}")
_FIRST_SYMBOL = 0x100
_MOST_BYTES = 64 * 1024 * 1024


class Pattern:
    """Stands in for the `re.Pattern` that xmlschema made, which backtracks and misreads some sets.

    The engine copies a set for each count, and `\\w{1,500}` would take many megabytes. So pattern
    and text are both rewritten, with one symbol for all characters that the pattern treats alike.
    """

    def __init__(self, source: str, original: re.Pattern[str]) -> None:
        self._source = source
        self._original = original
        self.pattern = original.pattern

    def match(self, text: str) -> bool | None:
        if not isinstance(text, str):
            raise TypeError(text)  # As `re` does, and xmlschema expects.
        return True if self._matches(text) else None

    @cached_property
    def _matches(self) -> Callable[[str], object]:
        try:
            return _compiled(self._source)
        except (InexpressibleError, re.error):
            return self._original.match  # Not a pattern by the standard, yet a validator took it.


@lru_cache(maxsize=256)
def _compiled(source: str) -> Callable[[str], object]:
    pieces = _ExactReader(source, xsd=True).pieces()
    alphabet = _Alphabet([piece for piece in pieces if not isinstance(piece, str)])
    body = "".join(p if isinstance(p, str) else alphabet.spell(p) for p in pieces)
    matches: Callable[[str], object]
    try:
        options = jsonschema_rs.RegexOptions(size_limit=_MOST_BYTES)
        schema = {"pattern": f"^({body})$"}
        matches = jsonschema_rs.validator_for(schema, pattern_options=options).is_valid
    except jsonschema_rs.ValidationError:  # Its counts run to millions.
        matches = re.compile(body).fullmatch
    return lambda text: matches(text.translate(alphabet))


class _Alphabet(dict[int, int]):
    """From a code point to its symbol, as `str.translate` wants it."""

    def __init__(self, sets: list[Ranges]) -> None:
        self._bits = {ranges: 1 << n for n, ranges in enumerate(dict.fromkeys(sets))}
        flips = {0: 0}
        for ranges, bit in self._bits.items():
            for edge in (edge for low, high in ranges for edge in (low, high + 1)):
                flips[edge] = flips.get(edge, 0) ^ bit
        self._edges = sorted(flips)
        self._members = list(accumulate(map(flips.__getitem__, self._edges), xor))
        self._symbols = {m: n for n, m in enumerate(dict.fromkeys(self._members), _FIRST_SYMBOL)}

    def __missing__(self, point: int) -> int:
        symbol = self._symbols[self._members[bisect_right(self._edges, point) - 1]]
        if point < _FIRST_SYMBOL:  # Only these are kept, so that no reply can grow the table.
            self[point] = symbol
        return symbol

    def spell(self, ranges: Ranges) -> str:
        symbols = (chr(n) for members, n in self._symbols.items() if members & self._bits[ranges])
        return f"[{''.join(symbols) or 'x'}]"  # No symbol is an x, so an empty set takes nothing.


class _ExactReader(PatternReader):
    """A grammar may leave doubtful characters out of a set. A verdict may not."""

    def pieces(self) -> list[str | Ranges]:
        """The operators, which every engine spells alike, and the sets between them."""
        found: list[str | Ranges] = []
        while self.place < len(self._source):
            operator = self._match(_OPERATOR)
            found.append(operator[0] if operator else self._set())
        return found

    def _shorthand(self, letter: str) -> Ranges:
        return _escape(letter) if letter in "dwic" else super()._shorthand(letter)

    def _property(self, name: str) -> Ranges:
        try:
            return of_points(unicode_subset(name).codepoints)
        except RegexError:  # In XSD 1.1 an unknown block takes everything, even when negated.
            return () if self._source.endswith(f"P{{{name}}}", 0, self.place) else UNICODE


@cache
def _escape(letter: str) -> Ranges:
    members: Any = CharacterClass(f"\\{letter}")
    return of_points(members.positive.codepoints)
