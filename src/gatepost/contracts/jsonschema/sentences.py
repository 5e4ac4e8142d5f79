"""The sentence for each keyword of JSON Schema."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from jsonschema_rs import ValidationError

from gatepost.contracts import wording
from gatepost.contracts.wording import show

_TYPES = {"object": "an object", "array": "an array", "integer": "an integer", "null": "null"}
_SIZES = {"Length": "character", "Items": "item", "Properties": "key"}
_EXAMPLES = {
    "date": "2025-01-31",
    "date-time": "2025-01-31T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1DT2H",
    "email": "name@example.org",
    "hostname": "example.org",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.org/page",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}


def allowed_values(error: ValidationError) -> list[Any]:
    details = error.kind.as_dict()
    return (
        [details["expected_value"]] if "expected_value" in details else details.get("options", [])
    )


def type_names(types: Iterable[str]) -> str:
    names = sorted(dict.fromkeys(types), key=lambda name: name == "null")
    return " or ".join(_TYPES.get(name, f"a {name}") for name in names)


def sentence(error: ValidationError, owner: dict[str, Any]) -> str:
    """`owner` is the schema that holds the keyword, or empty where that is not known."""
    found: Any = error.instance
    rule, details = error.kind.name, error.kind.as_dict()
    if size := re.fullmatch(r"(min|max)(Length|Items|Properties)", rule):
        bound = "at least" if size[1] == "min" else "at most"
        return wording.wrong_size(found, len(found), _SIZES[size[2]], bound, details["limit"])
    if rule.lower().endswith(("minimum", "maximum")):
        word = wording.too_small if rule.lower().endswith("minimum") else wording.too_large
        return word(found, show(details["limit"]), exclusive=rule.startswith("exclusive"))
    match rule:
        case "type":
            expected = type_names(details["types"])
            return wording.wrong_type(found, expected) + _unquote_hint(found, details["types"])
        case "enum" | "const" if allowed_values(error):
            return wording.not_allowed(found, allowed_values(error))
        case "required":
            return wording.missing("key", details["property"])
        case "pattern" if "pattern" in details:
            return wording.no_match(found, details["pattern"])
        case "format":
            example = _EXAMPLES.get(details["format"])
            such_as = f", such as {example}" if example else ""
            return wording.wrong_type(found, f"a valid {details['format']}{such_as}")
        case _:
            return f"{show(found)} {_other_fault(error, found, owner)}"


def _other_fault(error: ValidationError, found: Any, owner: dict[str, Any]) -> str:
    rule, details = error.kind.name, error.kind.as_dict()
    match rule:
        case "multipleOf":
            return f"is not a multiple of {show(details['multiple_of'])}"
        case "uniqueItems":
            return f"holds {_repeated(found)} more than once; give each item once"
        case "additionalItems":
            return f"has {wording.counted(len(found), 'item')}; use at most {details['limit']}"
        case "unevaluatedItems":
            return f"has {wording.counted(len(details['unexpected']), 'item')} too many"
        case "contains" | "minContains" | "maxContains":
            bound = "at most" if rule == "maxContains" else "at least"
            items = wording.counted(details.get("limit", 1), "item")
            kind = show(owner["contains"]) if "contains" in owner else "the schema's contains"
            return f"must have {bound} {items} matching {kind}"
        case "not":
            return f"is not allowed; it must not match {show(details['schema'])}"
        case "falseSchema":
            return "is not allowed here; remove it"
        case _:
            return f"fails {rule}: {wording.shorten(error.message, 120)}"


def _repeated(items: list[Any]) -> str:
    seen = set()
    for item in items:
        if repr(item) in seen:
            return show(item)
        seen.add(repr(item))
    return "an item"


def _unquote_hint(found: Any, types: list[str]) -> str:
    """Small models read `"3" is not an integer` and see nothing wrong with it."""
    if not isinstance(found, str):
        is_scalar = isinstance(found, int | float | Decimal)
        return "; put it in quotes" if is_scalar and "string" in types else ""
    number = "number" in types and re.fullmatch(r"-?\d+(\.\d+)?", found)
    integer = "integer" in types and re.fullmatch(r"-?\d+", found)
    boolean = "boolean" in types and found in ("true", "false")
    return "; write it without quotes" if number or integer or boolean else ""
