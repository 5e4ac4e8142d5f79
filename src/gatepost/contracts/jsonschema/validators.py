"""The validator that gives the verdict, and those that find out why a value failed.

Left to itself, jsonschema-rs explains every branch of every union, so that the errors of a
recursive schema grow exponentially with the document's depth. For explanations, a failed union
is therefore one closed error, and only the branch that matters is opened.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationError, Validator

from gatepost.contracts.jsonschema.pointers import pointer_to, subschemas
from gatepost.data.json import dumps, loads

UNIONS = ("anyOf", "oneOf")
_URI = "gatepost:///schema"
_POINTER = "x-gatepost-pointer"
_MAX_VALUES = 100_000
"""An error takes kilobytes, and the validator builds them all before it gives the first."""


def compile_schema(schema: dict[str, Any]) -> Validator:
    return jsonschema_rs.validator_for(schema, **_options(schema))


def _options(schema: dict[str, Any]) -> dict[str, Any]:
    is_old = "draft-0" in str(schema.get("$schema"))
    formats = _later_formats() if is_old else None
    return {"formats": formats, "validate_formats": True, "offline": True}


@cache
def _later_formats() -> dict[str, Callable[..., bool]]:
    """Authors write `date` and `uuid` under drafts that lack them, and expect a check."""
    later = set(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))
    later -= set(jsonschema_rs.known_formats(jsonschema_rs.Draft4))
    return {
        name: jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid
        for name in later
    }


def is_vast(value: Any) -> bool:
    """Whether it is too large for every one of its faults to be collected."""
    values = [value]
    for each in values:
        if isinstance(each, dict | list):
            values += each.values() if isinstance(each, dict) else each
            if len(values) > _MAX_VALUES:
                return True
    return False


class Parts:
    """Validators for the parts of one schema, each compiled when it is first needed."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = schema
        self._options = _options(schema)
        self._compiled: dict[tuple[str, bool], Validator] = {}
        self._branches: dict[str, list[str]] = {}

    def errors(self, pointer: str, value: Any) -> list[ValidationError]:
        """Paths start at `value`. A vast one gets its first error only."""
        validator = self._validator(pointer, closed_unions=True)
        if not is_vast(value):
            return list(validator.iter_errors(value))
        try:
            validator.validate(value)
        except ValidationError as error:
            return [error]
        return []

    def branches(self, error: ValidationError) -> list[str]:
        """The pointers to the branches, if this is the error of a union."""
        return self._branches.get(error.message, [])

    def _validator(self, pointer: str, *, closed_unions: bool) -> Validator:
        key = pointer, closed_unions
        if key not in self._compiled:
            self._compiled[key] = jsonschema_rs.validator_for(
                {"$ref": f"{_URI}#{pointer}"},
                registry=self._registry,
                keywords=dict.fromkeys(UNIONS, self._closed_union) if closed_unions else None,
                **self._options,
            )
        return self._compiled[key]

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        marked = loads(dumps(self.schema))
        for keys, node in list(subschemas(marked)):
            for union in UNIONS:
                if isinstance(node.get(union), list):
                    node[_POINTER] = pointer_to(keys)
                    place = pointer_to((*keys, union))
                    self._branches[place] = [f"{place}/{n}" for n in range(len(node[union]))]
        return jsonschema_rs.Registry([(_URI, marked)], retriever=_refuse_to_fetch)

    @cached_property
    def _closed_union(self) -> type[Any]:
        parts = self

        class ClosedUnion:
            def __init__(self, parent: dict[str, Any], _: Any, path: list[str | int]) -> None:
                self._only_one = path[-1] == "oneOf"
                self._pointer = f"{parent.get(_POINTER)}/{path[-1]}"

            def validate(self, instance: Any) -> None:
                fits = sum(
                    parts._validator(branch, closed_unions=False).is_valid(instance)
                    for branch in parts._branches.get(self._pointer, ())
                )
                if fits == 0 or (fits > 1 and self._only_one):
                    raise ValueError(self._pointer)

        return ClosedUnion


def _refuse_to_fetch(uri: str) -> Any:
    raise LookupError(uri)
