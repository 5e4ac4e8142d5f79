"""The spellings of the numbers in a range."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor

from gatepost.contracts.grammar.automata import InexpressibleError, both
from gatepost.contracts.grammar.expression import (
    EMPTY,
    NEVER,
    Expr,
    alt,
    characters,
    opt,
    repeat,
    seq,
)
from gatepost.contracts.grammar.patterns import pattern
from gatepost.contracts.shape import Leaf

_USUAL_DIGITS = 20
"""On each side of the point, where the schema sets no bound, so that a model cannot run on."""
_MOST_DIGITS = 60
_MOST_LISTED = 400
_DIGIT = pattern("[0-9]")
_ANY_FLOAT = pattern(r"[+\-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+\-]?[0-9]{1,3})?")
_MANTISSA = r"[1-9][0-9]{0,8}(\.[0-9]{1,17})?[eE][+\-]?"
_EXPONENTS = {6: "[0-2]?[0-9]", 15: "[0-2]?[0-9]{1,2}"}
"""By precision, the exponents that neither overflow nor round to zero."""


def number(leaf: Leaf, precision: int | None) -> Expr:
    """The leaf's range, digits and step. `precision` is in digits, for binary floating point."""
    low, high = _end(leaf, -1, precision), _end(leaf, 1, precision)
    places = _places(leaf)
    # A pattern may ask for what is otherwise left out: a plus sign and leading zeros.
    plus, zeros = (opt("+"), pattern("0{0,20}")) if leaf.patterns else (EMPTY, EMPTY)
    positive = _magnitudes(max(low, Fraction(0)), high, places, leaf.total_digits)
    negative = _magnitudes(max(-high, Fraction(1, 10**places)), -low, places, leaf.total_digits)
    if precision and leaf.patterns and leaf.minimum is None and leaf.maximum is None:
        return _ANY_FLOAT
    if precision and leaf.kind == "number" and not leaf.multiple_of:
        scientific = pattern(_MANTISSA + _EXPONENTS[precision])
        if leaf.maximum is None and not max(Decimal(leaf.minimum or 0), 0):
            positive = alt(positive, scientific)
        if leaf.minimum is None and not min(Decimal(leaf.maximum or 0), 0):
            negative = alt(negative, scientific)
    return alt(seq(plus, zeros, positive), seq("-", zeros, negative))


def multiples(leaf: Leaf, spellings: Expr) -> Expr:
    """Those of the leaf's spellings that are multiples of its step."""
    step, unit = Fraction(leaf.multiple_of or 1), Fraction(1, 10 ** _places(leaf))
    if (unit / step).denominator == 1:
        return spellings
    first, last = ceil(_end(leaf, -1, None) / step), floor(_end(leaf, 1, None) / step)
    if last - first <= _MOST_LISTED:
        listed = [count * step for count in range(first, last + 1)]
        return alt(*(exactly(n, _places(leaf)) for n in listed if (n / unit).denominator == 1))
    # A step that divides a power of ten shows in the last digits alone.
    for width in range(len(str(ceil(step))) + 3):
        if (count := 10**width / step).denominator == 1 and count <= _MOST_LISTED:
            endings = [_ending(n * step, width, _places(leaf)) for n in range(int(count))]
            return both(spellings, seq(opt("-"), alt(*endings)))
    raise InexpressibleError


def exactly(value: Fraction, places: int) -> Expr:
    """One number, with up to `places` decimals."""
    return seq("-" if value < 0 else "", _magnitudes(abs(value), abs(value), places, None))


def whole(low: int, high: int) -> Expr:
    """The natural numbers from `low` to `high`, without leading zeros."""
    if low > high:
        return NEVER
    first, last = str(low), str(high)
    if len(first) == len(last):
        return span(first, last)
    longer = seq(_digit(1, 9), repeat(_DIGIT, len(first), len(last) - 2))
    return alt(span(first, "9" * len(first)), longer, span("1".ljust(len(last), "0"), last))


@lru_cache(maxsize=4096)
def span(low: str, high: str, *, trimmed: bool = False) -> Expr:
    """The texts between two of one layout, such as 1999-12 and 2004-03, by their digits.

    If `trimmed`, zeros at the end may be left off, as in a fraction.
    """
    if not low or low > high:
        return NEVER if low else EMPTY
    if not low.strip("0") and not high.strip("9"):
        return repeat(_DIGIT, 1 if trimmed else len(low), len(low))

    def rest(start: str, end: str) -> Expr:
        digits = span(start, end, trimmed=trimmed)
        return opt(digits) if trimmed and not start.strip("0") else digits

    if low[0] == high[0]:
        return seq(low[0], rest(low[1:], high[1:]))
    zeros, nines = re.sub(r"\d", "0", low[1:]), re.sub(r"\d", "9", low[1:])
    starts_late, ends_early = low[1:] != zeros, high[1:] != nines
    return alt(
        seq(low[0], rest(low[1:], nines)) if starts_late else NEVER,
        seq(_digit(int(low[0]) + starts_late, int(high[0]) - ends_early), rest(zeros, nines)),
        seq(high[0], rest(zeros, high[1:])) if ends_early else NEVER,
    )


def decimals(value: int | Decimal) -> int:
    return len(format(Decimal(value), "f").partition(".")[2].rstrip("0"))


def _digit(low: int, high: int) -> Expr:
    return characters(((0x30 + low, 0x30 + high),) if low <= high else ())


def _places(leaf: Leaf) -> int:
    if leaf.kind == "integer":
        return 0
    limits = [leaf.fraction_digits, leaf.total_digits]
    limits.append(decimals(leaf.multiple_of) if leaf.multiple_of else None)
    needed = [decimals(end) + 2 for end in _finite_bounds(leaf)]
    places = min((n for n in limits if n is not None), default=max([_USUAL_DIGITS, *needed]))
    return min(places, _MOST_DIGITS)


def _finite_bounds(leaf: Leaf) -> list[Decimal]:
    bounds = [Decimal(end) for end in (leaf.minimum, leaf.maximum) if end is not None]
    return [end for end in bounds if end.is_finite()]


def _end(leaf: Leaf, side: int, precision: int | None) -> Fraction:
    """The lowest (`side` -1) or highest (1) value that is sure to be allowed."""
    bound = leaf.minimum if side < 0 else leaf.maximum
    sizes = [end.adjusted() + 2 for end in _finite_bounds(leaf)]
    digits = min(max([leaf.total_digits or _USUAL_DIGITS, *sizes]), _MOST_DIGITS)
    unit = Fraction(1, 10 ** _places(leaf))
    if bound is None or not Decimal(bound).is_finite() or Decimal(bound) * side >= 10**digits:
        return side * (Fraction(10**digits) - unit)
    end = Fraction(Decimal(bound))
    if not (leaf.exclusive_minimum if side < 0 else leaf.exclusive_maximum):
        return end
    # A float rounds, so a number that is merely near an excluded bound would equal it.
    margin = abs(end) / 10**precision if precision else 0
    return end - side * max(margin, unit / 10**_MOST_DIGITS)


def _magnitudes(low: Fraction, high: Fraction, places: int, total: int | None) -> Expr:
    if total is not None and places:
        options = []
        for size in range(min(total, _MOST_DIGITS) + 1):
            fewer = min(places, total - size)
            start, end = Fraction(10**size // 10), 10**size - Fraction(1, 10**fewer)
            options.append(_magnitudes(max(low, start), min(high, end), fewer, None))
        return alt(*options)
    if total is not None:
        high = min(high, Fraction(10 ** min(total, _MOST_DIGITS) - 1))
    scale = 10**places
    first, last = ceil(low * scale), floor(high * scale)
    if first > last:
        return NEVER
    (start, after), (end, before) = divmod(first, scale), divmod(last, scale)
    if start == end:
        return seq(str(start), _fraction(after, before, places))
    starts_late, ends_early = after > 0, before < scale - 1
    return alt(
        seq(str(start), _fraction(after, scale - 1, places)) if starts_late else NEVER,
        seq(
            whole(int(start) + starts_late, int(end) - ends_early), _fraction(0, scale - 1, places)
        ),
        seq(str(end), _fraction(0, before, places)) if ends_early else NEVER,
    )


def _fraction(low: int, high: int, places: int) -> Expr:
    if not places:
        return EMPTY
    digits = seq(".", span(str(low).zfill(places), str(high).zfill(places), trimmed=True))
    return digits if low else opt(digits)


def _ending(value: Fraction, width: int, places: int) -> Expr:
    """Any number whose last `width` whole digits, and whose fraction, are the value's."""
    if (scaled := value * 10**places).denominator != 1:
        return NEVER
    units, fraction = divmod(int(scaled), 10**places)
    longer = seq(repeat(_DIGIT), str(units).zfill(width) if width else "")
    return seq(alt(str(units), longer), _fraction(fraction, fraction, places))
