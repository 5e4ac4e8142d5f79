"""Reading strict JSON, and finding the place of a value in it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from itertools import accumulate
from typing import Any, NamedTuple

from gatepost.contracts.data import (
    HALF_CHARACTER,
    MAX_DIGITS,
    TOO_MANY_DIGITS,
    has_too_many_digits,
)
from gatepost.contracts.replies.json_fixes import STRING
from gatepost.contracts.replies.passage import Passage, Unreadable, note
from gatepost.contracts.verdict import Keys, Span, Violation
from gatepost.contracts.wording import show
from gatepost.data.json import dumps, fraction, loads_exact
from gatepost.data.limits import DEPTH

_TOKEN = re.compile(rf'{STRING}(?P<colon>\s*+:)?|[\[\]{{}}]|[^\s,:"\[\]{{}}]++', re.DOTALL)
_ESCAPE = re.compile(
    r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|.)", re.IGNORECASE | re.DOTALL
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_OPENING = bytes(set(range(256)) - set(b"[{"))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_DIGITS_ALIKE = bytes.maketrans(b"123456789.E", b"0000000000e")
_VALUE_START = re.compile(r"""\s*+(?:[\[{"\d-]|true|false|null|NaN|Infinity)""")
_LAST_WORD = re.compile(r"[\w.+\\-]*+[`\s]*+")
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_CUT_OFF = "the JSON is cut off before its end; give the whole document"
_REMEDIES = {
    "Expecting value": "text in double quotes, a number, true, false, null, {...} or [...]",
    "Expecting property name": "a key in double quotes",
    "Expecting ':'": "a colon after the key",
    "Expecting ','": 'a comma or a closing bracket; inside a string, write a quote as \\"',
    "Extra data": "nothing after the document",
    "Invalid control": "an escape such as \\n in place of the control character",
    "Invalid \\": "a JSON escape; write a backslash as \\\\",
    "Illegal trailing": "no comma before a closing bracket",
}


class Fault(NamedTuple):
    """A violation that has no line yet."""

    keys: Keys
    rule: str
    message: str
    missing: Keys = ()
    """The key that the object at `keys` lacks, if it is one in particular."""


class _Repeated(Exception):
    """An object gives a key twice."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise _Repeated
    return result


def _fraction(digits: str) -> float | Decimal:
    if (len(digits) > MAX_DIGITS or "e" in digits or "E" in digits) and _is_vast(digits):
        raise ValueError(digits)
    return fraction(digits)


def _is_vast(digits: str) -> bool:
    try:
        return has_too_many_digits(Decimal(digits))
    except InvalidOperation:
        return True


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_EXACT = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_fraction, parse_constant=_refuse_constant
)
_QUICK = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_refuse_constant)
_REPEATS = json.JSONDecoder(parse_float=_fraction, parse_constant=_refuse_constant)


def read_json(document: Passage, fixes: list[str]) -> tuple[Any, str]:
    """The value and its text. Raises `Unreadable`."""
    text = document.text
    if not _VALUE_START.match(text):
        raise document.fault(0, *_syntax_fault(json.JSONDecodeError("Expecting value", text, 0)))
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise document.fault(error.start, "syntax", HALF_CHARACTER) from None
    if _is_deeper(data, DEPTH.value):
        raise document.fault(0, "limit", DEPTH.refusal("the document"))
    # A float holds any fraction of up to 15 digits, so most documents need no closer look.
    digits = data.translate(_DIGITS_ALIKE)
    decoder = _EXACT if b"0" * 16 in digits or b"0e" in digits else _QUICK
    try:
        value = _decode(decoder, document)
    except _Repeated:
        value = _decode(_REPEATS, document)
        _refuse_conflicts(document)
        note(fixes, "dropped a key that was repeated with the same value")
        text = dumps(loads_exact(text))
    if "\\" in document.text:
        _refuse_half_characters(document)
    return value, text.strip()


def _is_deeper(data: bytes, limit: int) -> bool:
    """Counts brackets outside strings, with no Python step for each."""
    if len(data.translate(None, _NOT_OPENING)) <= limit:
        return False
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_STEPS, _NOT_STRUCTURE)
    steps = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    innermost = steps.count(b"\x01\xff")
    if steps.count(1) - innermost < limit:
        return False
    if b"\x01" * (limit + 1) in steps:
        return True
    return max(accumulate(memoryview(steps).cast("b")), default=0) > limit


def _decode(decoder: json.JSONDecoder, document: Passage) -> Any:
    try:
        return decoder.decode(document.text)
    except json.JSONDecodeError as error:
        raise document.fault(error.pos, *_syntax_fault(error)) from None
    except RecursionError:
        raise document.fault(0, "limit", "the document is nested too deeply to read") from None
    except ValueError:
        raise Unreadable(lambda: [_bad_number(document)]) from None


def _syntax_fault(error: json.JSONDecodeError) -> tuple[str, str]:
    if not error.doc.strip():
        return "no-document", "the text is empty; give one JSON document"
    found = error.doc[error.pos : error.pos + 25].partition("\n")[0]
    ends_in_value = error.msg != "Extra data" and _LAST_WORD.fullmatch(error.doc, error.pos)
    if error.msg.startswith("Unterminated") or (ends_in_value and error.pos):
        return "truncated", _CUT_OFF
    remedy = next((r for start, r in _REMEDIES.items() if error.msg.startswith(start)), "JSON")
    before = error.doc[max(0, error.pos - 25) : error.pos].strip().rpartition("\n")[2].strip()
    place = f"after {show(before)}" if before else "at the start"
    return "syntax", f"broken JSON {place}: found {show(found or chr(10))}; expected {remedy}"


def _bad_number(document: Passage) -> Violation:
    """The parser stopped at the first, so the text up to it is sound."""
    for keys, token in _tokens(document.text):
        word = token[0]
        if name := next((name for name in _NOT_FINITE if word.startswith(name)), None):
            message = f"{name} is not allowed; use a finite number"
            return document.violation(token.start(), "syntax", message, keys=tuple(keys))
        if word[0] in "-0123456789" and _is_vast(word):
            return document.violation(token.start(), "limit", TOO_MANY_DIGITS, keys=tuple(keys))
    return Violation("", "limit", "a number has more digits than Python is set to read")


def _refuse_half_characters(document: Passage) -> None:
    if "\\ud" in document.text or "\\uD" in document.text:
        for escape in _ESCAPE.finditer(document.text):
            if escape["half"]:
                raise document.fault(escape.start(), "syntax", HALF_CHARACTER)


class _Pairs(tuple[tuple[str, Any], ...]):
    """An object as it was written, repeats and all."""


def _refuse_conflicts(document: Passage) -> None:
    faults = []

    def merged(value: Any, keys: Keys) -> Any:
        if isinstance(value, list):
            return [merged(item, (*keys, index)) for index, item in enumerate(value)]
        if not isinstance(value, _Pairs):
            return value
        result: dict[str, Any] = {}
        for key, written in value:
            item = merged(written, (*keys, key))
            if key in result and not same_value(result[key], item):
                both = f"as {show(result[key])} and as {show(item)}"
                message = f"the key {show(key)} is given twice, {both}; give it once"
                faults.append(Fault((*keys, key), "duplicate-key", message))
            result[key] = item
        return result

    try:
        merged(json.loads(document.text, object_pairs_hook=_Pairs, parse_float=Decimal), ())
    except RecursionError:
        raise document.fault(0, "limit", "the document is nested too deeply to read") from None
    if faults:
        raise Unreadable(lambda: placed(faults, document))


def same_value(one: Any, other: Any) -> bool:
    """Equal as JSON, where true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_value(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_value, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def placed(faults: Sequence[Fault], document: Passage) -> list[Violation]:
    """The faults as violations, in the order of the document. A note on a limit comes last."""
    spans: dict[Keys, Span] = dict.fromkeys((fault.keys for fault in faults), (0, 0))
    last_keys = {keys[-1] for keys in spans if keys}
    for place, span in _spans(document.text):
        if (not place or place[-1] in last_keys) and tuple(place) in spans:
            spans[tuple(place)] = span
    violations = []
    for keys, rule, message, missing in sorted(
        faults, key=lambda fault: (fault.rule == "limit", spans[fault.keys][0])
    ):
        found = document.violation(spans[keys][0], rule, message, spans[keys], keys)
        violations.append(replace(found, keys=keys + missing) if missing else found)
    return violations


def json_leaves(text: str) -> Iterator[tuple[Keys, Span]]:
    """Every string, number, boolean and null of well-formed JSON."""
    return ((tuple(keys), span) for keys, span in _spans(text) if text[span[0]] not in "[{")


def _spans(text: str) -> Iterator[tuple[list[str | int], Span]]:
    """Every value, once it has ended."""
    starts = []
    for keys, token in _tokens(text):
        if token[0] in "[{":
            starts.append(token.start())
        else:
            yield keys, (starts.pop() if token[0] in "]}" else token.start(), token.end())


def _tokens(text: str) -> Iterator[tuple[list[str | int], re.Match[str]]]:
    """Every scalar and bracket, with its value's keys in a list that changes as the walk goes."""
    keys: list[Any] = []
    for token in _TOKEN.finditer(text):
        word = token[0]
        if token["colon"]:
            key = word[:-1].rstrip()
            keys[-1] = json.loads(key) if "\\" in key else key[1:-1]
        elif word in "]}":
            keys.pop()
            yield keys, token
        else:
            if keys and isinstance(keys[-1], int):
                keys[-1] += 1
            yield keys, token
            if word in "[{":
                keys.append(-1 if word == "[" else "")
