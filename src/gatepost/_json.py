"""JSON that keeps every number's digits."""

import json
from decimal import Decimal
from typing import Any

import simplejson


def dumps(value: Any, *, indent: int | None = None) -> str:
    """Strict JSON. Raises `ValueError` on NaN or infinity, `TypeError` on what is not data."""
    return simplejson.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)


def loads_exact(text: str) -> Any:
    """Data in which every fraction is a `Decimal`, so that it prints as it was written."""
    return json.loads(text, parse_float=Decimal)


def loads(text: str) -> Any:
    """Data as Python programs expect it: see `fraction`."""
    return json.loads(text, parse_float=fraction)


def fraction(digits: str) -> float | Decimal:
    """A float, unless a float would be another number."""
    number = float(digits)
    shortest = repr(number)
    if shortest == digits or Decimal(shortest) == Decimal(digits):
        return number
    return Decimal(digits)
