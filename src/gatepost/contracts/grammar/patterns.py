"""Read the regular expressions of XSD and of JSON Schema (ECMA-262) into expressions."""

import re
from functools import lru_cache

from gatepost.contracts.grammar import charsets
from gatepost.contracts.grammar.automata import InexpressibleError
from gatepost.contracts.grammar.charsets import UNICODE, Ranges, of, union, without
from gatepost.contracts.grammar.expression import (
    ANY_TEXT,
    EMPTY,
    NEVER,
    Expr,
    alt,
    characters,
    repeat,
    seq,
)
from gatepost.contracts.shape import Language

_Anchored = dict[tuple[bool, bool], Expr]
"""What a pattern matches, by whether the match is tied to the text's start and to its end."""
_FREE = (False, False)

_DIGITS: Ranges = ((0x30, 0x39),)
_ASCII_LETTERS: Ranges = ((0x41, 0x5A), (0x61, 0x7A))
# Editions of XML disagree about the letters of a name. These count in all of them.
_NAME_LETTERS = union(
    _ASCII_LETTERS,
    [(0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x131), (0x134, 0x13E), (0x141, 0x148), (0x14A, 0x17E)],
    [(0x391, 0x3A1), (0x3A3, 0x3CE), (0x401, 0x40C), (0x40E, 0x44F), (0x451, 0x45C)],
    [(0x5D0, 0x5EA), (0x621, 0x63A), (0x641, 0x64A), (0x3041, 0x3094), (0x30A1, 0x30FA)],
    [(0x4E00, 0x9FA5), (0xAC00, 0xD7A3)],
)
_ECMA_SPACES = union(
    of("\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"), [(0x2000, 0x200A)]
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "0": "\0"}
_CATEGORY_NAMES = {
    "Letter": "L",
    "Lowercase_Letter": "Ll",
    "Uppercase_Letter": "Lu",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
}
_COUNTS = re.compile(r"[*+?]|\{(\d+)(,?)(\d*)\}")
_GROUP = re.compile(r"\((?:\?:|\?P?<\w+>)?")
_PROPERTY = re.compile(r"\{([^}]*)\}")
_CODE_POINT = re.compile(r"x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}")
_MOST_NESTING = 40


@lru_cache(maxsize=1024)
def pattern(source: str, language: Language = "xml") -> Expr:
    """The texts that satisfy a pattern: XSD matches all of a text, JSON Schema searches it."""
    reader = PatternReader(source, xsd=language == "xml")
    found = reader.branches(0)
    if reader.place < len(source):
        raise InexpressibleError
    margin = EMPTY if reader.xsd else ANY_TEXT
    return alt(
        *(
            seq(EMPTY if at_start else margin, expr, EMPTY if at_end else margin)
            for (at_start, at_end), expr in found.items()
        )
    )


class PatternReader:
    def __init__(self, source: str, *, xsd: bool) -> None:
        self._source = source
        self.xsd = xsd
        self.place = 0
        self._certain = UNICODE
        """The characters whose membership of the current class every validator agrees on."""

    def branches(self, depth: int) -> _Anchored:
        if depth > _MOST_NESTING:
            raise InexpressibleError
        options = [self._branch(depth)]
        while self._take("|"):
            options.append(self._branch(depth))
        anchors = dict.fromkeys(key for option in options for key in option)
        return {key: alt(*(option.get(key, NEVER) for option in options)) for key in anchors}

    def _branch(self, depth: int) -> _Anchored:
        found = {_FREE: EMPTY}
        while self.place < len(self._source) and self._source[self.place] not in "|)":
            found = _followed(found, self._counted(self._atom(depth)))
        return found

    def _counted(self, atom: _Anchored) -> _Anchored:
        if not (counts := self._match(_COUNTS)):
            return atom
        if counts[1]:
            least = int(counts[1])
            most = int(counts[3]) if counts[3] else None if counts[2] else least
        else:
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[counts[0]]
        self._take("?")  # A lazy repeat matches the same texts.
        once = atom if least <= 1 and most != 0 else {}
        return {**once, _FREE: repeat(atom.get(_FREE, NEVER), least, most)}

    def _atom(self, depth: int) -> _Anchored:
        if self._match(_GROUP):
            if self._take("?"):  # A lookaround or a flag.
                raise InexpressibleError
            inner = self.branches(depth + 1)
            self._next()
            return inner
        if not self.xsd and self._source[self.place] in "^$":
            return {(True, False) if self._next() == "^" else (False, True): EMPTY}
        self._certain = UNICODE
        ranges = self._set()
        ranges = charsets.common(ranges, self._certain)
        # XSD's \d has the digits of every script, which no reader of a postcode expects.
        if self._certain is not UNICODE and ranges == charsets.category("Nd"):
            ranges = _DIGITS
        return {_FREE: characters(ranges)}

    def _set(self) -> Ranges:
        if self._take("."):
            return without(UNICODE, of("\n\r" if self.xsd else "\n\r\u2028\u2029"))
        return self._class() if self._take("[") else self._member()

    def _class(self) -> Ranges:
        negated = self._take("^")
        members: Ranges = ()
        removed: Ranges = ()
        while not self._take("]"):
            if self.xsd and self._take("-["):
                removed = self._class()
            else:
                members = union(members, self._range())
        return without(without(UNICODE, members) if negated else members, removed)

    def _range(self) -> Ranges:
        first = self._member()
        ends = ("-]", "-[", "--[") if self.xsd else ("-]",)
        if not _is_single(first) or self._source.startswith(ends, self.place):
            return first
        if not self._take("-"):
            return first
        last = self._member()
        return ((first[0][0], last[0][0]),) if _is_single(last) else union(first, of("-"), last)

    def _member(self) -> Ranges:
        if not self._take("\\"):
            return of(self._next())
        if code := self._match(_CODE_POINT):
            point = int(code[1] or code[2] or code[3], 16)
            return ((point, point),)
        letter = self._next()
        if letter in _CONTROLS or not letter.isalnum():
            return of(_CONTROLS.get(letter, letter))
        ranges = self._shorthand(letter.lower())
        return without(UNICODE, ranges) if letter.isupper() else ranges

    def _shorthand(self, letter: str) -> Ranges:
        if letter == "p" and (name := self._match(_PROPERTY)):
            return self._property(name[1])
        if letter == "s":
            return of(" \t\n\r") if self.xsd else _ECMA_SPACES
        if letter == "d":
            return self._property("Nd") if self.xsd else _DIGITS
        if letter == "w" and self.xsd:
            return union(*map(self._property, "LMNS"))
        if letter == "w":
            return union(_ASCII_LETTERS, _DIGITS, of("_"))
        if letter in "ic" and self.xsd:
            self._certain = charsets.common(self._certain, union([(0, 0x7F)], _NAME_LETTERS))
            return union(_NAME_LETTERS, of("_:"), of(".-0123456789" if letter == "c" else ""))
        raise InexpressibleError  # A back-reference or a word boundary.

    def _property(self, name: str) -> Ranges:
        if self.xsd and name.startswith("Is"):
            return _block(name[2:])
        if not (name and (ranges := charsets.category(_CATEGORY_NAMES.get(name, name)))):
            raise InexpressibleError
        self._certain = charsets.common(self._certain, charsets.category(""))
        return ranges

    def _take(self, text: str) -> bool:
        found = self._source.startswith(text, self.place)
        self.place += len(text) * found
        return found

    def _match(self, form: re.Pattern[str]) -> re.Match[str] | None:
        if found := form.match(self._source, self.place):
            self.place = found.end()
        return found

    def _next(self) -> str:
        if self.place == len(self._source):
            raise InexpressibleError
        self.place += 1
        return self._source[self.place - 1]


def _is_single(ranges: Ranges) -> bool:
    return len(ranges) == 1 and ranges[0][0] == ranges[0][1]


def _followed(first: _Anchored, second: _Anchored) -> _Anchored:
    joined: _Anchored = {}
    for (starts, ended), left in first.items():
        for (restarts, ends), right in second.items():
            # Nothing can be matched before a `^` or after a `$`.
            if not ((restarts and left.shortest) or (ended and right.shortest)):
                before = [] if restarts else left.parts if left.kind == "sequence" else [left]
                key = (starts or restarts, ended or ends)
                joined[key] = alt(joined.get(key, NEVER), seq(*before, EMPTY if ended else right))
    return joined


def _block(name: str) -> Ranges:
    from elementpath.regex import unicode_block

    try:
        return charsets.of_points(unicode_block(name).codepoints)
    except KeyError:
        raise InexpressibleError from None
