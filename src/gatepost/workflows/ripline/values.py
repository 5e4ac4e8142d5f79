"""Data as JavaScript reads and prints it, so that a plain path needs no engine."""

import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from gatepost.data.json import dumps

UNDEFINED: Any = object()


class Environment:
    """Variables are read one by one. The whole prints as `{}`, and so never reaches the journal."""


def member(value: Any, key: str) -> Any:
    if isinstance(value, Environment):
        return os.environ.get(key, UNDEFINED)
    if isinstance(value, Mapping):
        return value.get(key, UNDEFINED)
    if not isinstance(value, list | str):
        return UNDEFINED
    if key == "length":
        return len(value) if isinstance(value, list) else len(value.encode("utf-16-le")) // 2
    return value[int(key)] if key.isdecimal() and int(key) < len(value) else UNDEFINED


def follow(value: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        value = member(value, key)
    return value


def as_data(value: Any) -> Any:
    """Plain JSON data."""
    if isinstance(value, Environment):
        return {}
    if isinstance(value, Mapping):
        return {key: as_data(each) for key, each in value.items() if each is not UNDEFINED}
    if isinstance(value, list):
        return [as_data(each) for each in value]
    return None if value is UNDEFINED else value


def is_truthy(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return True
    return value is not UNDEFINED and bool(value)


def as_string(value: Any) -> str:
    """JavaScript's `String()`."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ",".join("" if each is None else as_string(each) for each in value)
    if isinstance(value, Mapping | Environment):
        return "[object Object]"
    return "undefined" if value is UNDEFINED else _compact(value)


def as_printed(value: Any) -> str:
    """What a placeholder becomes."""
    data = as_data(value)
    return "" if data is None else data if isinstance(data, str) else _compact(data)


def _compact(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ",".join(f"{dumps(key)}:{_compact(each)}" for key, each in data.items()) + "}"
    if isinstance(data, list):
        return f"[{','.join(map(_compact, data))}]"
    if not isinstance(data, Decimal):
        return dumps(data)
    if not data:
        return "0"
    if not -7 < data.adjusted() < 21:
        digits, _, exponent = f"{data:e}".partition("e")
        return f"{_trimmed(digits)}e{exponent}"
    return _trimmed(f"{data:f}")


def _trimmed(digits: str) -> str:
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
