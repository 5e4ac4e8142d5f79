"""OpenAPI's schema objects as one self-contained JSON Schema of what a request may hold."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

from gatepost.contracts import subschemas
from gatepost.tools.spec import Node, Spec

_ONE = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
_ONE |= {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_DROPPED = {"$anchor", "$defs", "$id", "$schema", "definitions", "discriminator", "example"}
_DROPPED |= {"externalDocs", "nullable", "readOnly", "writeOnly", "xml"}
_BESIDE_A_REFERENCE_IN_3_0 = ("$ref", "description", "nullable")


class Translator:
    """Turns a spec's schema objects into JSON Schema."""

    def __init__(self, spec: Spec) -> None:
        self.definitions: dict[str, Any] = {}
        self._spec = spec
        self._names: dict[int, str] = {}

    def inlined(self, node: Node) -> Any:
        """Without a reference at the top, where a model reads most easily."""
        is_bare_reference = isinstance(node.data, dict) and set(node.data) == {"$ref"}
        return self._schema(*(self._spec.target(node) if is_bare_reference else node))

    def _schema(self, data: Any, file: Path, read_only: frozenset[str] = frozenset()) -> Any:
        if not isinstance(data, dict):
            return data
        if self._spec.is_3_0 and "$ref" in data:
            data = {key: data[key] for key in _BESIDE_A_REFERENCE_IN_3_0 if key in data}
        read_only |= self._read_only(data, file, set())
        schema = {
            key: self._keyword(key, Node(data, file), read_only)
            for key in data
            if key not in _DROPPED and not key.startswith("x-")
        }
        for name in read_only & schema.get("properties", {}).keys():
            schema["properties"][name] = False
        _number_the_bounds(schema)
        return _or_null(schema) if self._spec.is_3_0 and data.get("nullable") else schema

    def _keyword(self, key: str, node: Node, read_only: frozenset[str]) -> Any:
        value = node.data[key]
        if key == "$ref":
            return self._reference(node)
        if key in _ONE:
            return self._schema(value, node.file)
        if key in _LISTS:
            inherited = frozenset() if key == "prefixItems" else read_only
            return [self._schema(each, node.file, inherited) for each in value]
        if key in _MAPS:
            return {name: self._schema(each, node.file) for name, each in value.items()}
        if key == "required" and isinstance(value, list):
            return [name for name in value if name not in read_only]
        return value

    def _reference(self, node: Node) -> str:
        target = self._spec.target(node)
        if id(target.data) not in self._names:
            self._spec.resolved(*node)  # Refuses a loop of references alone.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", node.data["$ref"].rpartition("/")[2])
            while name in self._names.values():
                name += "_"
            self._names[id(target.data)] = name
            self.definitions[name] = self._schema(*target)
        return f"#/$defs/{self._names[id(target.data)]}"

    def _read_only(self, data: Any, file: Path, seen: set[int]) -> set[str]:
        """The properties that only responses have, here and in the schemas that this extends."""
        if not isinstance(data, dict) or id(data) in seen:
            return set()
        seen.add(id(data))
        names = set()
        for name, each in data.get("properties", {}).items():
            resolved = self._spec.resolved(each, file).data
            if isinstance(resolved, dict) and resolved.get("readOnly"):
                names.add(name)
        parents = [Node(each, file) for each in data.get("allOf", [])]
        if "$ref" in data:
            parents.append(self._spec.target(Node(data, file)))
        return names.union(*(self._read_only(*parent, seen) for parent in parents))


def without_forbidden_properties(schema: dict[str, Any]) -> dict[str, Any]:
    """What a model is shown. Naming a property would only invite it."""
    shown = deepcopy(schema)
    for _, node in list(subschemas(shown)):
        if isinstance(properties := node.get("properties"), dict):
            node["properties"] = {k: each for k, each in properties.items() if each is not False}
    return shown


def _number_the_bounds(schema: dict[str, Any]) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(schema.get("type"), str) and schema.keys().isdisjoint({"enum", *_LISTS}):
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}
