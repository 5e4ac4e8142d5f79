"""JSON that keeps every number's digits."""

import json
from decimal import Decimal
from functools import lru_cache
from typing import Any

import simplejson


def dumps(value: Any, *, indent: int | None = None) -> str:
    """Strict JSON. Raises `ValueError` on NaN or infinity, `TypeError` on what is not data."""
    return _encoder(indent).encode(value)


@lru_cache(maxsize=8)
def _encoder(indent: int | None) -> simplejson.JSONEncoder:
    return simplejson.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=indent)


def loads_exact(text: str) -> Any:
    """Data in which every fraction is a `Decimal`, so that it prints as it was written."""
    return _EXACT.decode(text)


def loads(text: str) -> Any:
    """Data as Python programs expect it: see `fraction`."""
    return _PLAIN.decode(text)


def fraction(digits: str) -> float | Decimal:
    """The number as a float, or as a `Decimal` if a float would change its value."""
    number = float(digits)
    shortest = repr(number)
    if shortest == digits or Decimal(shortest) == Decimal(digits):
        return number
    return Decimal(digits)


_EXACT = json.JSONDecoder(parse_float=Decimal)
_PLAIN = json.JSONDecoder(parse_float=fraction)
