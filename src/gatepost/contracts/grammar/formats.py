"""The built-in text types of XSD and the formats of JSON Schema, as XSD patterns.

Each covers the ordinary spellings, and none that a validator would reject.
"""

from gatepost.contracts.grammar.dates import DATE, FRACTION, TIME, ZONE
from gatepost.contracts.grammar.expression import NEVER, Expr, alt, repeat, seq
from gatepost.contracts.grammar.patterns import pattern

_HEX = "[0-9a-fA-F]"
_NAME = r"[\i-[:]][\c-[:]]*"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
# No two hyphens meet, since `xn--` starts an encoded name. The counts keep a label within
# 63 characters and a host within 253.
_LABEL = "[a-zA-Z0-9](-?[a-zA-Z0-9]){0,24}"
_HOST = rf"{_LABEL}(\.{_LABEL}){{0,4}}"
_EMAIL = rf"[a-zA-Z0-9_%+\-]{{1,20}}(\.[a-zA-Z0-9_%+\-]{{1,20}}){{0,2}}@{_LABEL}(\.{_LABEL}){{1,3}}"
_GROUP = f"{_HEX}{{1,4}}"
_POINTER = "(/([^~/]|~[01])*)*"


def _ipv6() -> str:
    def groups(least: int, most: int) -> str:
        return f"({_GROUP}(:{_GROUP}){{{least - 1},{most - 1}}})"

    shortened = [f"{groups(n, n)}::{groups(1, 7 - n)}?" for n in range(1, 7)]
    return "|".join([groups(8, 8), f"::{groups(1, 7)}?", *shortened])


def _uri(letters: str = "", *, relative: bool) -> str:
    plain = rf"a-zA-Z0-9._~!$&'()*+,;=\-{letters}"
    piece = f"([{plain}:@]|%{_HEX}{{2}})"
    segments = f"(/{piece}*)*"
    server = rf"//([a-zA-Z0-9._\-]+@)?[a-zA-Z0-9._~\-{letters}]+(:[0-9]{{1,5}})?{segments}"
    rooted = f"{server}|/({piece}+{segments})?"
    ending = rf"(\?({piece}|[/?])*)?(#({piece}|[/?])*)?"
    absolute = rf"[a-zA-Z][a-zA-Z0-9+.\-]*:({rooted}|//(/{piece}+)+|{piece}+{segments})"
    if not relative:
        return absolute + ending
    return f"({absolute}|{rooted}|([{plain}@]|%{_HEX}{{2}})+{segments})?{ending}"


def _iso_duration() -> str:
    n = "[0-9]{1,6}"
    time = f"T({n}H({n}M({n}S)?)?|{n}M({n}S)?|{n}S)"
    return f"P(({n}Y({n}M({n}D)?)?|{n}M({n}D)?|{n}D)({time})?|{time}|{n}W)"


_WORLD_LETTERS = "\u00c0-\u1fff\u3041-\ud7a3"

XSD_TYPES = {
    "QName": _NAME,
    "NOTATION": _NAME,
    "anyURI": _uri(_WORLD_LETTERS, relative=True),
}

JSON_FORMATS = {
    "date": DATE,
    "time": TIME + FRACTION + ZONE,
    "date-time": f"{DATE}T{TIME}{FRACTION}{ZONE}",
    "time-local": TIME + FRACTION,
    "date-time-local": f"{DATE}T{TIME}{FRACTION}",
    "duration": _iso_duration(),
    "email": _EMAIL,
    "idn-email": _EMAIL,
    "hostname": _HOST,
    "idn-hostname": _HOST,
    "ipv4": rf"{_OCTET}(\.{_OCTET}){{3}}",
    "ipv6": _ipv6(),
    "uri": _uri(relative=False),
    "uri-reference": _uri(relative=True),
    "iri": _uri(_WORLD_LETTERS, relative=False),
    "iri-reference": _uri(_WORLD_LETTERS, relative=True),
    "uri-template": r"([a-zA-Z0-9._~!$&()*+,;=:@/?#\-]|\{[+#./;?&]?[a-zA-Z0-9_]+\})*",
    "uuid": f"{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": f"(0|[1-9][0-9]{{0,5}})(#|{_POINTER})",
}


def hex_binary(least: int, most: int | None) -> Expr:
    return repeat(pattern(f"{_HEX}{{2}}"), least, most)


def base64_binary(least: int, most: int | None) -> Expr:
    """The bounds count bytes: three for each full group, and up to two in a padded one."""
    letter = "[A-Za-z0-9+/]"
    endings = ["", f"{letter}[AQgw]==", f"{letter}{{2}}[AEIMQUYcgkosw048]="]
    options = [NEVER]
    for extra, ending in enumerate(endings):
        fewest = max(-((extra - least) // 3), 0)
        groups = repeat(
            pattern(f"{letter}{{4}}"), fewest, None if most is None else (most - extra) // 3
        )
        options.append(seq(groups, pattern(ending)))
    return alt(*options)
