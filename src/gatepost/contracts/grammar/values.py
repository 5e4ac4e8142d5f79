"""The texts that a leaf allows, before they are escaped for XML or JSON."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from gatepost.contracts.grammar import dates, formats, numbers
from gatepost.contracts.grammar.automata import (
    InexpressibleError,
    both,
    is_tangled,
    matches,
    of_length,
)
from gatepost.contracts.grammar.charsets import has
from gatepost.contracts.grammar.excerpts import passages
from gatepost.contracts.grammar.expression import (
    ANY,
    ANY_TEXT,
    EMPTY,
    NEVER,
    Expr,
    alt,
    literal,
    repeat,
    seq,
    walk,
)
from gatepost.contracts.grammar.patterns import pattern
from gatepost.contracts.markup import lexical, spellings
from gatepost.contracts.shape import Language, Leaf

_SOLID = pattern(r"\S")
_NORMALIZED = {"replace": pattern(r"[^\t\n\r]*"), "collapse": pattern(r"(\S( ?\S)*)?")}
_SAMPLES_OF_SPACE = {"replace": "\t\n\r", "collapse": " \t\n\r"}
_BINARY = {"hexBinary": formats.hex_binary, "base64Binary": formats.base64_binary}
_FLOAT_DIGITS = {"float": 6, "double": 15}


class Value:
    """A leaf's texts, and the rules that had to be left out of them."""

    def __init__(self, leaf: Leaf, language: Language) -> None:
        self._leaf = leaf
        self._language = language
        self.unenforced = ["format regex"] if leaf.format == "regex" else []
        self.texts = ANY_TEXT
        self.clashes = False
        """A rule was left out because no text met it."""
        if leaf.values is not None:
            self._enumeration(leaf.values)
        elif leaf.kind == "string":
            self._string()
        else:
            self._scalar()
        if leaf.excerpt_of is not None:
            clashes = self.clashes  # A leaf that no passage fits still has its own texts.
            self._narrow("a passage of the source", partial(self._excerpt, leaf.excerpt_of))
            self.clashes = clashes

    def _narrow(self, rule: str, narrowed: Callable[[], Expr]) -> None:
        # A rule that leaves no text is left out too: it may have clashed with a narrowed type.
        try:
            texts = narrowed()
        except (InexpressibleError, RecursionError):
            self.unenforced.append(rule)
            return
        if texts is NEVER:
            self.unenforced.append(rule)
            self.clashes = True
        else:
            self.texts = texts

    def _scalar(self) -> None:
        leaf, xml = self._leaf, self._language == "xml"
        if leaf.kind == "boolean":
            self.texts = alt("true", "false", *(["1", "0"] if xml else []))
        elif leaf.kind == "null":
            self.texts = EMPTY if xml else literal("null")
        else:
            precision = _FLOAT_DIGITS.get(leaf.format or "") if xml else _FLOAT_DIGITS["double"]
            self.texts = numbers.number(leaf, precision)
            if leaf.multiple_of:
                rule = f"multipleOf {leaf.multiple_of}"
                self._narrow(rule, lambda: numbers.multiples(leaf, self.texts))
        self._patterns()

    def _string(self) -> None:
        leaf, name = self._leaf, self._leaf.format or ""
        known = formats.XSD_TYPES if self._language == "xml" else formats.JSON_FORMATS
        if self._language == "xml" and name in _BINARY:
            self.texts = _BINARY[name](leaf.min_length, leaf.max_length)
            self._patterns()
            return
        if self._language == "xml" and name in dates.TYPES:
            self.texts = dates.temporal(Leaf(kind="string", format=name))
            self._narrow("its bounds", lambda: dates.temporal(leaf))
        elif name in known:
            self.texts = pattern(known[name])
        self._patterns()
        if self.texts is ANY_TEXT and leaf.white_space == "collapse":
            self._narrow("its length", lambda: _collapsible(leaf.min_length, leaf.max_length))
            return
        if self.texts is not ANY_TEXT and leaf.patterns and leaf.white_space in _NORMALIZED:
            self._narrow("its white space", self._normalized)
        if leaf.min_length or leaf.max_length is not None:
            bounds = leaf.min_length, leaf.max_length
            self._narrow("its length", lambda: of_length(self.texts, *bounds))

    def _patterns(self) -> None:
        for source in self._leaf.patterns:
            self._narrow(f"pattern {source}", partial(self._matching, source))

    def _matching(self, source: str) -> Expr:
        allowed = pattern(source, self._language)
        if is_tangled(allowed):
            raise InexpressibleError
        return allowed if self.texts is ANY_TEXT else both(self.texts, allowed)

    def _normalized(self) -> Expr:
        """Facets see a value after its white space is normalized, so write it normalized."""
        mode = self._leaf.white_space
        if not any(may_contain(self.texts, space) for space in _SAMPLES_OF_SPACE[mode]):
            return self.texts
        return both(self.texts, _NORMALIZED[mode])

    def _excerpt(self, source: str) -> Expr:
        leaf = self._leaf
        found = passages(source, leaf.min_length, leaf.max_length)
        typed = leaf.format in {*formats.XSD_TYPES, *formats.JSON_FORMATS, *dates.TYPES, *_BINARY}
        plain = leaf.kind == "string" and leaf.values is None and not (leaf.patterns or typed)
        return found if plain else both(found, self.texts)

    def _enumeration(self, values: tuple[Any, ...]) -> None:
        leaf = self._leaf
        if leaf.kind == "string":
            texts = spellings(leaf)
            if leaf.format not in {*_BINARY, "QName", "NOTATION"}:
                longest = (
                    max(map(len, texts), default=0) if leaf.max_length is None else leaf.max_length
                )
                texts = [text for text in texts if leaf.min_length <= len(text) <= longest]
            self.texts = alt(*texts)
            for source in leaf.patterns:
                texts = [text for text in texts if self._may_match(source, text)]
                self._narrow(f"pattern {source}", partial(alt, *texts))
        elif self._language == "xml" and len(values) == 1 and not leaf.patterns:
            # libxml2 compares an element's fixed value as text.
            self.texts = literal(lexical(values[0]))
        else:
            self.texts = alt(*(self._constant(value) for value in values))
            self._patterns()

    def _may_match(self, source: str, text: str) -> bool:
        try:
            return matches(pattern(source, self._language), text)
        except InexpressibleError:
            return False

    def _constant(self, value: Any) -> Expr:
        leaf = self._leaf
        if leaf.kind == "null":
            return EMPTY if self._language == "xml" else literal("null")
        if leaf.kind == "boolean":
            return alt(lexical(value), str(int(value)) if self._language == "xml" else NEVER)
        exact = Decimal(str(value))
        if not exact.is_finite():
            return literal(str(exact).replace("Infinity", "INF"))
        if not _in_range(exact, leaf):
            return NEVER
        if abs(exact.adjusted()) > 40 or numbers.decimals(exact) > 40:
            return literal(str(exact))
        places = 0 if leaf.kind == "integer" else numbers.decimals(exact) + 2
        return numbers.exactly(Fraction(exact), places)


def may_contain(texts: Expr, character: str) -> bool:
    return any(character in part.text or has(part.ranges, character) for part in walk(texts))


def _in_range(value: Decimal, leaf: Leaf) -> bool:
    if leaf.multiple_of and Fraction(value) % Fraction(leaf.multiple_of):
        return False
    low, high = (None if end is None else Decimal(end) for end in (leaf.minimum, leaf.maximum))
    above = low is None or value > low or (value == low and not leaf.exclusive_minimum)
    return above and (
        high is None or value < high or (value == high and not leaf.exclusive_maximum)
    )


def _collapsible(least: int, most: int | None) -> Expr:
    """Text whose length is within the bounds once its white space is collapsed."""

    def more(used: int) -> Expr:
        return repeat(ANY, 0, None if most is None else most - used)

    if not least:
        return more(0)
    # The first characters are written collapsed, so that none of them can go missing.
    start = of_length(_NORMALIZED["collapse"], least, least)
    spaced = seq(of_length(_NORMALIZED["collapse"], least - 1, least - 1), " ", _SOLID)
    return alt(seq(start, more(least)), seq(spaced, more(least + 1)) if least > 1 else NEVER)
