"""Plain data: what counts as it, and how a place in it is named."""

import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal

from gatepost.contracts.verdict import Keys, Violation
from gatepost.contracts.wording import shorten
from gatepost.data.limits import DEPTH, REPLY_BYTES

MAX_DIGITS = 4300
"""Python's own bound on integers as text. Arithmetic on far longer numbers takes minutes."""
TOO_MANY_DIGITS = f"the number would take more than {MAX_DIGITS:,} digits to write out"
HALF_CHARACTER = "the text holds half of a surrogate pair, which is not a character"
_SURROGATE = re.compile("[\ud800-\udfff]")

_TOO_LARGE = 10**MAX_DIGITS
_PLAIN_KEY = re.compile(r"[\w$@-]+")


def path_of(keys: Iterable[str | int]) -> str:
    """`concepts[1].kind`, or `sizes["extra large"]` where a key is not a word."""
    path = ""
    for key in keys:
        if isinstance(key, int):
            path += f"[{key}]"
        elif _PLAIN_KEY.fullmatch(key):
            path += f".{shorten(key)}"
        else:
            path += f"[{json.dumps(shorten(key), ensure_ascii=False)}]"
    return path.removeprefix(".")


def has_too_many_digits(number: Decimal) -> bool:
    _, digits, exponent = number.as_tuple()
    return max(len(digits), len(digits) + int(exponent), -int(exponent)) > MAX_DIGITS


def data_violations(data: object) -> list[Violation]:
    """Why this is not data that JSON can hold within the limits."""
    violations = []
    max_depth, room = DEPTH.value, REPLY_BYTES.value
    pending: list[tuple[Keys, object]] = [((), data)]
    while pending:
        keys, value = pending.pop()
        # Shared parts can make a small object into a vast document.
        room -= len(value) + 1 if isinstance(value, str) else 1
        if room < 0:
            return [Violation("", "limit", REPLY_BYTES.refusal("the value"))]
        if fault := _fault(value):
            violations.append(Violation(path_of(keys), "data", fault, keys=keys))
        elif isinstance(value, dict | list | tuple):
            if len(keys) >= max_depth:
                return [Violation("", "limit", DEPTH.refusal("the value"))]
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*keys, key), item) for key, item in items])
    return violations


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        return HALF_CHARACTER if _SURROGATE.search(value) else None
    if isinstance(value, int | float | Decimal):
        return _number_fault(value)
    if isinstance(value, dict):
        kinds = (type(key).__name__ for key in value if not isinstance(key, str))
        return next((f"a key is of type {kind}; use text for keys" for kind in kinds), None)
    if value is None or isinstance(value, list) or type(value) is tuple:
        return None
    return (
        f"a value of type {type(value).__name__} is not plain data; "
        "use a dict, list, str, number, bool or None"
    )


def _number_fault(number: int | float | Decimal) -> str | None:
    if isinstance(number, int):
        return TOO_MANY_DIGITS if abs(number) >= _TOO_LARGE else None
    if not (number.is_finite() if isinstance(number, Decimal) else math.isfinite(number)):
        return f"{number} is not allowed; use a finite number"
    return TOO_MANY_DIGITS if isinstance(number, Decimal) and has_too_many_digits(number) else None
