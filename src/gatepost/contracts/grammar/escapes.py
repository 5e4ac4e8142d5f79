"""Turn the texts that a value may have into their spellings. An escape stands for one character."""

import json
from functools import lru_cache, partial

from gatepost.contracts.grammar.charsets import Ranges, common, has, of, union, without
from gatepost.contracts.grammar.expression import (
    NEVER,
    Expr,
    alt,
    characters,
    literal,
    rewrite,
    seq,
)
from gatepost.contracts.grammar.numbers import whole
from gatepost.contracts.grammar.patterns import pattern

_XML_CHARACTERS = union(of("\t\n\r"), [(0x20, 0xD7FF), (0xE000, 0xFFFD), (0x10000, 0x10FFFF)])
_BEYOND_ASCII: Ranges = ((0x3001, 0xD7FF), (0xE000, 0xFEFE), (0x10000, 0x10FFFF))
_NUMBERED: Ranges = ((0xA0, 0xD7FF),)
"""Where a value takes all of these, it takes their character references too."""
_REFERENCES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
_REFERENCES |= {space: f"#{ord(space)}" for space in "\t\n\r"}
# A bare `>` could complete `]]>`, and a parser changes a bare carriage return.
_RESERVED_IN_TEXT = "&<>\r"
_RESERVED_IN_ATTRIBUTE = '&<"\t\n\r'
_HEX = "[0-9a-fA-F]"
_JSON_CONTROLS: Ranges = ((0, 0x1F),)
_JSON_ESCAPED = union(_JSON_CONTROLS, [(0x80, 0xFFFF)])
_MOST_ESCAPED_RANGES = 20
"""A class as scattered as the letters of all scripts is written without escapes."""


@lru_cache(maxsize=256)
def xml_text(texts: Expr) -> Expr:
    return rewrite(texts, partial(_in_xml, _RESERVED_IN_TEXT))


@lru_cache(maxsize=256)
def xml_attribute(texts: Expr) -> Expr:
    return seq('"', rewrite(texts, partial(_in_xml, _RESERVED_IN_ATTRIBUTE)), '"')


@lru_cache(maxsize=256)
def json_string(texts: Expr) -> Expr:
    return seq('"', in_json_string(texts), '"')


def in_json_string(texts: Expr) -> Expr:
    return rewrite(texts, _in_json)


def _in_xml(reserved: str, expr: Expr) -> Expr:
    if expr.kind == "characters":
        return _xml_character(reserved, expr.ranges)
    if expr.text.isprintable() and _REFERENCES.keys().isdisjoint(expr.text):
        return expr
    return seq(*(_xml_character(reserved, of(character)) for character in expr.text))


@lru_cache(maxsize=1024)
def _xml_character(reserved: str, ranges: Ranges) -> Expr:
    names = [text for character, text in _REFERENCES.items() if has(ranges, character)]
    codes: list[Expr | str] = []
    if not without(_NUMBERED, ranges):
        quotes = [str(ord(mark)) for mark in "'\"" if has(ranges, mark)]
        codes = [whole(*_NUMBERED[0]), *quotes, seq("x", _hex(_NUMBERED))]
        codes += [seq("x", _hex(common(_NUMBERED, ((0, 16**n - 1),)), n)) for n in (2, 3)]
    plain = without(common(ranges, _XML_CHARACTERS), of(reserved))
    return alt(characters(plain), seq("&", alt(*names, seq("#", alt(*codes))), ";"))


def _in_json(expr: Expr) -> Expr:
    if expr.kind == "characters":
        return _json_character(expr.ranges)
    escaped = json.dumps(expr.text)[1:-1]
    has_surrogate = any("\ud800" <= character <= "\udfff" for character in expr.text)
    return alt(NEVER if has_surrogate else json.dumps(expr.text, ensure_ascii=False)[1:-1], escaped)


@lru_cache(maxsize=1024)
def _json_character(ranges: Ranges) -> Expr:
    letters = "".join(e for c, e in zip('"\\\b\f\n\r\t', '"\\bfnrt', strict=True) if has(ranges, c))
    codes = []
    if not without(_BEYOND_ASCII, ranges):
        letters += "/" * has(ranges, "/")
        pair = rf"[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
        codes = [pattern(pair), _hex(common(ranges, ((0, 0xFFFF),)))]
    elif len(escapable := common(ranges, _JSON_ESCAPED)) <= _MOST_ESCAPED_RANGES:
        codes = [_hex(escapable)]
    plain = without(ranges, union(_JSON_CONTROLS, of('"\\')))
    return alt(characters(plain), seq("\\", alt(characters(of(letters)), seq("u", alt(*codes)))))


def _hex(ranges: Ranges, width: int = 4) -> Expr:
    """The code points as `width` hexadecimal digits, in either case."""
    if not width:
        return literal("")
    size = 16 ** (width - 1)
    leading: dict[Ranges, str] = {}
    for digit in range(16):
        start = digit * size
        inside = common(ranges, ((start, start + size - 1),))
        if rest := tuple((low - start, high - start) for low, high in inside):
            leading[rest] = leading.get(rest, "") + f"{digit:x}{digit:X}"
    return alt(*(seq(characters(of(d)), _hex(rest, width - 1)) for rest, d in leading.items()))
