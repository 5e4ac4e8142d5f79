"""Real calendar dates, times and durations, within bounds."""

import re
from datetime import date, timedelta
from decimal import Decimal
from math import ceil, floor

from gatepost.contracts.grammar.automata import InexpressibleError, both
from gatepost.contracts.grammar.expression import EMPTY, NEVER, Expr, alt, opt, seq
from gatepost.contracts.grammar.numbers import span, whole
from gatepost.contracts.grammar.patterns import pattern
from gatepost.contracts.shape import Leaf

_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_MONTH = "(0[1-9]|1[0-2])"
_MONTH_DAY = f"({_MONTH}-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
DATE = f"({_YEAR}-{_MONTH_DAY}|([0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
TIME = "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
FRACTION = r"(\.[0-9]{1,9})?"
ZONE = r"(Z|[+\-]((0[0-9]|1[0-3]):[0-5][0-9]|14:00))"

_MOMENTS = {
    "date": (DATE, "0000-00-00"),
    "dateTime": (f"{DATE}T{TIME}", "0000-00-00T00:00:00"),
    "dateTimeStamp": (f"{DATE}T{TIME}", "0000-00-00T00:00:00"),
    "time": (TIME, "00:00:00"),
    "gYear": (_YEAR, "0000"),
    "gYearMonth": (f"{_YEAR}-{_MONTH}", "0000-00"),
    "gMonth": (f"--{_MONTH}", "--00"),
    "gMonthDay": (f"--({_MONTH_DAY}|02-29)", "--00-00"),
    "gDay": ("---(0[1-9]|[12][0-9]|3[01])", "---00"),
}
"""Each type's calendar, and its layout."""

_DAY = 86_400
_UNITS = (
    ("Y", 365 * _DAY, 366 * _DAY),
    ("M", 28 * _DAY, 31 * _DAY),
    ("D", _DAY, _DAY),
    ("H", 3600, 3600),
    ("M", 60, 60),
    ("S", 1, 1),
)
"""The letter of each part of a duration, and the fewest and most seconds that it stands for."""
_DURATIONS = {"duration": range(6), "yearMonthDuration": range(2), "dayTimeDuration": range(2, 6)}
_DURATION = re.compile(
    r"(-?)P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?"
)
_LARGEST_PART = 999_999
_SMALLER_PARTS = (0, 11, 27, 23, 59, 59)
"""How large each part may be and still, with those after it, be less than one of the unit above."""

TYPES = {*_MOMENTS, *_DURATIONS}


def temporal(leaf: Leaf) -> Expr:
    """The values of an XSD date, time or duration type that lie within the leaf's bounds."""
    name = leaf.format or ""
    return _moments(leaf, name) if name in _MOMENTS else _durations(leaf, _DURATIONS[name])


def _moments(leaf: Leaf, name: str) -> Expr:
    source, layout = _MOMENTS[name]
    calendar = pattern(source)
    fraction = pattern(FRACTION) if ":" in layout else EMPTY
    any_zone = pattern(ZONE) if name == "dateTimeStamp" else opt(pattern(ZONE))
    if leaf.minimum is None and leaf.maximum is None:
        return seq(calendar, fraction, any_zone)
    low, low_zone = _edge(leaf.minimum, leaf.exclusive_minimum, layout, 1)
    high, high_zone = _edge(leaf.maximum, leaf.exclusive_maximum, layout, -1)
    # Near a bound, only its own time zone is sure to compare as the digits do.
    zones = {zone for zone in (low_zone, high_zone) if zone is not None}
    options = [str(end) for end in _included_bounds(leaf)]
    near = NEVER
    if len(zones) < 2:
        near = seq(both(calendar, span(low, high)), zones.pop() if zones else any_zone)
    far = NEVER
    if layout.startswith("0000"):
        inner_low = low if low_zone is None else _inward(low, 1)
        inner_high = high if high_zone is None else _inward(high, -1)
        far = seq(both(calendar, span(inner_low, inner_high)), fraction, any_zone)
    return alt(*options, near, far)


def _included_bounds(leaf: Leaf) -> list[object]:
    """A range of one value has that value, however unusually it is written."""
    single = leaf.minimum == leaf.maximum and not (leaf.exclusive_minimum or leaf.exclusive_maximum)
    return [leaf.minimum] if single else []


def _edge(bound: object, exclusive: bool, layout: str, inward: int) -> tuple[str, str | None]:
    """The first or last digits allowed, and the bound's zone. No zone at all means no bound."""
    unbounded = layout if inward > 0 else layout.replace("0", "9")
    if bound is None:
        return unbounded, None
    form = layout.replace("0", r"\d")
    if not (found := re.fullmatch(rf"({form})(\.\d+)?({ZONE})?", str(bound))):
        if str(bound).startswith("-") == (inward > 0):
            return unbounded, None  # A year before 1 or after 9999 limits no year of four digits.
        raise InexpressibleError
    between_seconds = bool(Decimal(found[2] or 0))
    steps = inward > 0 if between_seconds else exclusive
    return _shifted(found[1], inward * steps), found[3] or ""


def _shifted(text: str, step: int) -> str:
    """The text with `step` added to its digits, read as one number."""
    digits = re.sub(r"\D", "", text)
    if not 0 <= (total := int(digits) + step) < 10 ** len(digits):
        raise InexpressibleError
    shifted = iter(str(total).zfill(len(digits)))
    return re.sub(r"\d", lambda _: next(shifted), text)


def _inward(edge: str, direction: int) -> str:
    """An edge moved so far into the range that no time zone can carry a value out of it."""
    if len(edge) < len("0000-00-00"):
        return _shifted(edge, direction)
    year, month, day = int(edge[:4]), int(edge[5:7]), int(edge[8:10])
    try:
        moved = date(year, month, 1) + timedelta(days=day - 1 + 3 * direction)
    except (OverflowError, ValueError):
        return re.sub(r"\d", "9" if direction > 0 else "0", edge)
    return moved.isoformat() + edge[10:]


def _durations(leaf: Leaf, units: range) -> Expr:
    """Months vary in length, so a duration is allowed only if it is in range at either extreme."""
    limit = Decimal(_LARGEST_PART * _UNITS[0][2])
    low = -limit if leaf.minimum is None else max(_seconds(str(leaf.minimum)))
    high = limit if leaf.maximum is None else min(_seconds(str(leaf.maximum)))
    first = floor(low) + 1 if leaf.exclusive_minimum else ceil(low)
    last = ceil(high) - 1 if leaf.exclusive_maximum else floor(high)
    ends = [(leaf.minimum, leaf.exclusive_minimum), (leaf.maximum, leaf.exclusive_maximum)]
    bounded = leaf.minimum is not None or leaf.maximum is not None
    return alt(
        *(str(end) for end, exclusive in ends if end is not None and not exclusive),
        seq("P", _lengths(max(first, 0), last, units, bounded)),
        seq("-P", _lengths(max(-last, 1), -first, units, bounded)),
    )


def _seconds(duration: str) -> list[Decimal]:
    if not (found := _DURATION.fullmatch(duration)):
        raise InexpressibleError
    sign, *parts = found.groups()
    counts = [Decimal(sign + (part or "0")) for part in parts]
    ends = [
        sum((n * sizes[end] for n, (_, *sizes) in zip(counts, _UNITS, strict=True)), Decimal())
        for end in (0, 1)
    ]
    # libxml2 compares months with days in whole days.
    margin = _DAY if any(counts[:2]) else 0
    return [min(ends) - margin, max(ends) + margin]


def _lengths(first: int, last: int, units: range, bounded: bool) -> Expr:
    """The durations from `first` to `last` seconds, by their leading part."""
    options = []
    for unit in units:
        letter, fewest, most = _UNITS[unit]
        low, high = -(-first // fewest) if bounded else 0, min(last // most, _LARGEST_PART)
        start = "T" if unit > 2 else ""
        options.append(seq(start, _count(low, high), letter))
        if unit == 5:
            options.append(seq(start, _count(low, high - 1), pattern(FRACTION), letter))
        elif unit + 1 in units:
            rest = _smaller_parts(unit + 1, units, bounded, in_time=unit > 2)
            options.append(seq(start, _count(low, high - 1), letter, rest))
    return alt(*options)


def _count(low: int, high: int) -> Expr:
    return alt(whole(low, high), seq("0", whole(low, min(high, 9))))


def _smaller_parts(start: int, units: range, bounded: bool, *, in_time: bool) -> Expr:
    """At least one of the parts from `start` on."""
    options = []
    for unit in range(start, units.stop):
        count = _count(0, _SMALLER_PARTS[unit] if bounded else _LARGEST_PART)
        fraction = pattern(FRACTION) if unit == 5 else EMPTY
        later = _smaller_parts(unit + 1, units, bounded, in_time=unit > 2)
        mark = "T" if unit > 2 and not in_time else ""
        options.append(seq(mark, count, fraction, _UNITS[unit][0], opt(later)))
    return alt(*options)
