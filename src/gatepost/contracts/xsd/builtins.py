"""XSD's built-in atomic types, with the ranges and patterns that they imply."""

import re
from typing import Any

from gatepost.contracts.shape import Leaf

_NAME_WITHOUT_COLON = r"[\i-[:]][\c-[:]]*"

_RANGES: dict[str, tuple[int | None, int | None]] = {
    "integer": (None, None),
    "nonNegativeInteger": (0, None),
    "positiveInteger": (1, None),
    "nonPositiveInteger": (None, 0),
    "negativeInteger": (None, -1),
}
for _name, _bits in (("byte", 8), ("short", 16), ("int", 32), ("long", 64)):
    _RANGES[_name] = (-(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1)
    _RANGES[f"unsigned{_name.title()}"] = (0, 2**_bits - 1)

_PATTERNS = {
    "language": "[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*",
    "Name": r"\i\c*",
    "NMTOKEN": r"\c+",
    **dict.fromkeys(("NCName", "ID", "IDREF", "ENTITY"), _NAME_WITHOUT_COLON),
}
_CROSS_REFERENCES = ("ID", "IDREF", "ENTITY", "NOTATION")

EXPECTED = {
    "boolean": "a boolean; use true or false",
    "decimal": "a decimal number, such as 12.5",
    "float": "a number, such as 12.5",
    "double": "a number, such as 12.5",
    "date": "a date; use YYYY-MM-DD, such as 2024-05-31",
    "time": "a time; use hh:mm:ss, such as 14:30:00",
    "dateTime": "a date and time; use YYYY-MM-DDThh:mm:ss, such as 2024-05-31T14:30:00",
    "dateTimeStamp": "a date and time with a zone, such as 2024-05-31T14:30:00Z",
    "duration": "a duration, such as P1DT2H30M",
    "dayTimeDuration": "a duration in days and hours, such as P1DT2H30M",
    "yearMonthDuration": "a duration in years and months, such as P1Y6M",
    "gYear": "a year; use YYYY",
    "gYearMonth": "a year and month; use YYYY-MM",
    "gMonth": "a month; use --MM",
    "gMonthDay": "a month and day; use --MM-DD",
    "gDay": "a day of the month; use ---DD",
    "hexBinary": "pairs of hexadecimal digits, such as 0FB7",
    "base64Binary": "Base64, such as aGk=",
    "anyURI": "a URI, such as https://example.org/page",
    "language": "a language tag, such as en or pt-BR",
    "token": "text",
    "NMTOKEN": "one word of letters, digits and . - _ :",
    "QName": "a name whose prefix, if it has one, is declared",
    "NOTATION": "the name of a declared notation",
    **dict.fromkeys(
        ("Name", "NCName", "ID", "IDREF", "ENTITY"),
        "a name; start with a letter, then use letters, digits and . - _",
    ),
}
"""How a violation describes each type other than the integers and plain text."""


def _collapsed(name: str, kind: Any, **facets: Any) -> Leaf:
    return Leaf(kind=kind, format=name, white_space="collapse", **facets)


BUILTINS: dict[str, Leaf] = {
    **{
        name: _collapsed(
            name,
            "string",
            patterns=(_PATTERNS[name],) if name in _PATTERNS else (),
            unexpressed=(f"xs:{name}",) if name in _CROSS_REFERENCES else (),
        )
        for name in EXPECTED
    },
    **{n: _collapsed(n, "integer", minimum=low, maximum=top) for n, (low, top) in _RANGES.items()},
    **{name: _collapsed(name, "number") for name in ("decimal", "float", "double")},
    **dict.fromkeys(
        ("string", "anySimpleType", "anyAtomicType"), Leaf(kind="string", format="string")
    ),
    "normalizedString": Leaf(kind="string", format="normalizedString", white_space="replace"),
    "boolean": _collapsed("boolean", "boolean"),
}

_DECIMAL = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)"
_FLOAT = re.compile(f"{_DECIMAL}([eE][+-]?[0-9]+)?|[+-]?INF|NaN")
LEXICAL_FORMS = {
    "integer": re.compile("[+-]?[0-9]+"),
    "decimal": re.compile(_DECIMAL),
    "float": _FLOAT,
    "double": _FLOAT,
    "base64Binary": re.compile("[A-Za-z0-9+/= \t\r\n]*"),
}
