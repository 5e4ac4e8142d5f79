"""Find what the references of a self-contained JSON Schema point to."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

_DATA_KEYWORDS = {"const", "default", "enum", "examples"}
_NAMED_SCHEMAS = {
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
}
_DRAFTS = {"draft-04": 4, "draft-06": 6, "draft-07": 7, "2019-09": 2019}
_LATEST_DRAFT = 2020


class References:
    """The base address and the draft of every subschema, and the targets that they name."""

    def __init__(self, root: Any) -> None:
        self._scopes: dict[int, tuple[str, int]] = {}
        self._targets: dict[str, Any] = {"": root}
        waiting = [(root, "", _LATEST_DRAFT)]
        while waiting:
            schema, base, draft = waiting.pop()
            if isinstance(schema, dict) and id(schema) not in self._scopes:
                scope = self._scopes[id(schema)] = self._register(schema, base, draft)
                waiting += [(child, *scope) for child in _children(schema)]

    def draft(self, schema: dict[str, Any]) -> int:
        return self._scope(schema)[1]

    def target(self, schema: dict[str, Any], reference: str) -> Any:
        """The schema that `reference` names, seen from `schema`; None if it is elsewhere."""
        address, fragment = urldefrag(_join(self._scope(schema)[0], reference))
        if fragment and not fragment.startswith("/"):
            return self._targets.get(f"{address}#{fragment}")
        found: Any = self._targets.get(address)
        with suppress(LookupError, TypeError, ValueError):
            for step in unquote(fragment).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                found = found[int(key) if isinstance(found, list) else key]
            return found
        return None

    def _scope(self, schema: dict[str, Any]) -> tuple[str, int]:
        return self._scopes.get(id(schema), ("", _LATEST_DRAFT))

    def _register(self, schema: dict[str, Any], base: str, draft: int) -> tuple[str, int]:
        if isinstance(dialect := schema.get("$schema"), str):
            draft = next((n for mark, n in _DRAFTS.items() if mark in dialect), _LATEST_DRAFT)
        anchors = [schema.get("$anchor"), schema.get("$dynamicAnchor")]
        if isinstance(identifier := schema.get("id" if draft == 4 else "$id"), str):
            base, fragment = urldefrag(_join(base, identifier))
            self._targets.setdefault(base, schema)
            anchors.append(fragment)
        self._targets.update({f"{base}#{anchor}": schema for anchor in anchors if anchor})
        return base, draft


def _join(base: str, reference: str) -> str:
    # urljoin drops a base that has no path, such as a URN.
    if reference.startswith("#"):
        return base + reference
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def _children(schema: dict[str, Any]) -> Iterator[Any]:
    for keyword, value in schema.items():
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            yield from value.values()
        elif keyword not in _DATA_KEYWORDS:
            yield from value if isinstance(value, list) else [value]
