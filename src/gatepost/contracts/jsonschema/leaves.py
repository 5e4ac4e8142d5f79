"""The types, constants and scalar bounds that several schemas impose at once."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from gatepost.contracts.shape import Choice, Field, Leaf, ListOf, Node, Record

Schema = dict[str, Any]
ScalarKind = Literal["string", "integer", "number", "boolean", "null"]

KINDS = ("object", "array", "string", "number", "integer", "boolean", "null")


def stated(schemas: Sequence[Schema], keyword: str) -> list[Any]:
    return [schema[keyword] for schema in schemas if keyword in schema]


def least(schemas: Sequence[Schema], keyword: str) -> int:
    return int(max(stated(schemas, keyword), default=0))


def most(schemas: Sequence[Schema], keyword: str) -> int | None:
    return min(map(int, stated(schemas, keyword)), default=None)


def allowed_kinds(schemas: Sequence[Schema]) -> list[str]:
    """The types that every schema admits. `integer` is listed wherever `number` is."""
    kinds = list(KINDS)
    for declared in stated(schemas, "type"):
        names = {declared} if isinstance(declared, str) else set(declared)
        kinds = [k for k in kinds if k in names or (k == "integer" and "number" in names)]
    return kinds


def allowed_values(schemas: Sequence[Schema]) -> list[Any] | None:
    """The constants that every schema admits, or None where none lists any."""
    lists = [[value] for value in stated(schemas, "const")] + stated(schemas, "enum")
    if not lists:
        return None
    kinds = allowed_kinds(schemas)
    return [
        value
        for value in lists[0]
        if _kind_of(value) in kinds and all(is_among(value, other) for other in lists[1:])
    ]


def is_among(value: Any, values: Sequence[Any]) -> bool:
    # In Python, True equals 1.
    return any(value == other and _kind_of(value) == _kind_of(other) for other in values)


def enumeration(values: Sequence[Any], schemas: Sequence[Schema] = ()) -> list[Node]:
    """A leaf for the values of each scalar type, and a node for each object or array."""
    by_kind: dict[Any, list[Any]] = {}
    for value in values:
        by_kind.setdefault(_kind_of(value), []).append(value)
    if "number" in by_kind:
        by_kind["number"] = sorted(by_kind["number"] + by_kind.pop("integer", []))
    nodes = [_constant(value) for value in by_kind.pop("object", []) + by_kind.pop("array", [])]
    return nodes + [
        replace(leaf(kind, schemas), values=tuple(members)) for kind, members in by_kind.items()
    ]


def leaf(kind: ScalarKind, schemas: Sequence[Schema]) -> Leaf:
    if kind == "string":
        formats = list(dict.fromkeys(stated(schemas, "format")))
        return Leaf(
            kind=kind,
            format=next(iter(formats), None),
            patterns=tuple(dict.fromkeys(stated(schemas, "pattern"))),
            min_length=least(schemas, "minLength"),
            max_length=most(schemas, "maxLength"),
            unexpressed=tuple(f"format {name}" for name in formats[1:]),
        )
    if kind in ("boolean", "null"):
        return Leaf(kind=kind)
    minimum, above = max(_bounds(schemas, "Minimum"), default=(None, False))
    maximum, below = min(
        _bounds(schemas, "Maximum"), key=lambda end: (end[0], not end[1]), default=(None, False)
    )
    steps = sorted(set(map(_exact, stated(schemas, "multipleOf"))), reverse=True)
    return Leaf(
        kind=kind,
        minimum=minimum,
        maximum=maximum,
        exclusive_minimum=above,
        exclusive_maximum=below,
        multiple_of=next(iter(steps), None),
        unexpressed=tuple(f"multipleOf {step}" for step in steps[1:]),
    )


def _bounds(schemas: Sequence[Schema], side: str) -> list[tuple[int | Decimal, bool]]:
    """Each bound on one side, and whether it is exclusive: a flag in draft 4, later a number."""
    found = []
    for schema in schemas:
        exclusive = schema.get(f"exclusive{side}", False)
        if side.lower() in schema:
            found.append((_exact(schema[side.lower()]), exclusive is True))
        if not isinstance(exclusive, bool):
            found.append((_exact(exclusive), True))
    return found


def _exact(number: int | float | Decimal) -> int | Decimal:
    return Decimal(repr(number)) if isinstance(number, float) else number


def _constant(value: Any) -> Node:
    if isinstance(value, dict):
        return Record(fields={k: Field(node=_constant(v), required=True) for k, v in value.items()})
    if isinstance(value, list):
        items, count = tuple(map(_constant, value)), len(value)
        return ListOf(item=Choice(options=()), leading=items, min_items=count, max_items=count)
    return enumeration([value])[0]


def _kind_of(value: Any) -> str:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return "integer" if value == int(value) else "number"
    kinds = ((dict, "object"), (list, "array"), (str, "string"), (bool, "boolean"))
    return next((kind for python_type, kind in kinds if isinstance(value, python_type)), "null")
