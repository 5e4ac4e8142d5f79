"""Translate a JSON Schema into a `Shape`.

A node stands for all the schemas that apply to one value. `$ref` and `allOf` add to that set, and
`anyOf` and `oneOf` split it into one set for each option.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import prod
from typing import Any, cast

import jsonschema_rs

from gatepost.contracts.jsonschema.leaves import (
    KINDS,
    ScalarKind,
    Schema,
    allowed_kinds,
    allowed_values,
    enumeration,
    is_among,
    leaf,
    least,
    most,
    stated,
)
from gatepost.contracts.jsonschema.references import References
from gatepost.contracts.shape import Anything, Choice, Field, Leaf, ListOf, Node, Record, Ref, Shape

_KEYWORDS = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"}
    | {"propertyNames", "unevaluatedProperties"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "unevaluatedItems"},
    "string": {"pattern", "format", "minLength", "maxLength"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_UNEXPRESSED = {
    "object": {"dependencies", "dependentRequired", "dependentSchemas"}
    | {"minProperties", "maxProperties"},
    "array": {"uniqueItems", "contains"},
    "any": {"not", "if"},
}
_RULES = {"type", "enum", "const"}.union(*_KEYWORDS.values(), *_UNEXPRESSED.values())
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# Unions multiply where they meet. Past these sizes they are left to the validator.
_MOST_COMBINATIONS = 256
_MOST_NODES = 20_000
_MOST_NESTING = 30


def shape_from_json_schema(schema: Any) -> Shape:
    """The shape of a valid schema whose references all lead to parts of itself."""
    return _Translator(schema).shape()


@dataclass
class _Demands:
    """Everything that one value must meet."""

    schemas: list[Schema] = field(default_factory=list)
    unions: list[tuple[str, list[Any]]] = field(default_factory=list)
    impossible: bool = False
    lost: tuple[str, ...] = ()
    name: str = ""
    description: str = ""

    @property
    def key(self) -> object:
        parts = [*self.schemas, *(options for _, options in self.unions)]
        return frozenset(map(id, parts)), self.impossible, self.lost


class _Translator:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._references = References(root)
        self._nodes: dict[object, Node] = {}
        self._names: dict[object, str] = {}
        self._uses: dict[str, int] = {}
        self._waiting: list[tuple[str, _Demands]] = []
        self._nesting = 0

    def shape(self) -> Shape:
        root = self._node([self._root])
        definitions = {}
        while self._waiting:
            name, demands = self._waiting.pop()
            definitions[name] = self._build(demands)
        return Shape(language="json", root=root, definitions=definitions)

    def _node(self, schemas: Sequence[Any], beside: _Demands | None = None) -> Node:
        demands = self._gather(schemas, beside or _Demands())
        if demands.name or self._nesting > _MOST_NESTING:
            return Ref(name=self._define(demands), description=demands.description)
        self._nesting += 1
        node = self._build(demands)
        self._nesting -= 1
        return replace(node, description=demands.description) if demands.description else node

    def _define(self, demands: _Demands) -> str:
        if demands.key not in self._names:
            stem = re.sub(r"\W+", "_", demands.name).strip("_") or "part"
            count = self._uses[stem] = self._uses.get(stem, 0) + 1
            name = self._names[demands.key] = stem if count == 1 else f"{stem}-{count}"
            self._waiting.append((name, demands))
        return self._names[demands.key]

    def _gather(self, schemas: Sequence[Any], beside: _Demands) -> _Demands:
        demands = _Demands(list(beside.schemas), list(beside.unions), lost=beside.lost)
        seen = set(map(id, beside.schemas))
        waiting = list(reversed(schemas))
        while waiting:
            schema = waiting.pop()
            demands.impossible |= schema is False
            if isinstance(schema, dict) and id(schema) not in seen:
                seen.add(id(schema))
                waiting += reversed(self._add(schema, demands))
        return demands

    def _add(self, schema: Schema, demands: _Demands) -> list[Any]:
        """Note the schema's own demands, and return the schemas that it brings along."""
        if isinstance(description := schema.get("description"), str):
            demands.description = demands.description or description
        further = []
        for keyword in _REFERENCES:
            if isinstance(reference := schema.get(keyword), str):
                further.append(self._references.target(schema, reference))
                last_step = re.split("[/#]", reference)[-1].removesuffix(".json")
                demands.name = demands.name or last_step or "root"
                if further[-1] is None or keyword != "$ref":
                    demands.lost = tuple(sorted({*demands.lost, keyword}))
        if "$ref" in schema and self._references.draft(schema) <= 7:
            return further  # These drafts ignore what stands beside a reference.
        if not _RULES.isdisjoint(schema):
            demands.schemas.append(schema)
        demands.unions += [(word, schema[word]) for word in ("anyOf", "oneOf") if word in schema]
        return further + list(schema.get("allOf", ()))

    def _build(self, demands: _Demands) -> Node:
        if demands.key not in self._nodes:
            if demands.impossible or not allowed_kinds(demands.schemas):
                node: Node = Choice(options=())
            elif demands.unions:
                node = self._union(demands)
            else:
                node = _marked(self._typed(demands.schemas), demands.lost, bool(demands.lost))
            self._nodes[demands.key] = node
        return self._nodes[demands.key]

    def _union(self, demands: _Demands) -> Node:
        (keyword, options), *others = demands.unions
        beside = replace(demands, unions=others)
        count = prod(len(choices) for _, choices in demands.unions)
        if (others and count > _MOST_COMBINATIONS) or len(self._nodes) > _MOST_NODES:
            return _marked(self._build(beside), [keyword], approximate=True)
        node = _either([self._node([option], beside) for option in options])
        if keyword == "oneOf" and not self._exclusive(options, demands.schemas):
            return _marked(node, ["oneOf (only one option may match)"])
        return node

    def _exclusive(self, options: list[Any], shared: list[Schema]) -> bool:
        """Whether types, constants or a required tag tell every two options apart."""
        if len(options) > _MOST_COMBINATIONS:
            return False
        sides = [self._gather([option], _Demands(shared)).schemas for option in options]
        tags = [
            {key: self._gather(_applying(side, key), _Demands()).schemas for key in _required(side)}
            for side in sides
        ]
        return all(
            _disjoint(a, b) or any(_disjoint(a_tags[k], b_tags[k]) for k in a_tags if k in b_tags)
            for (a, a_tags), (b, b_tags) in combinations(zip(sides, tags, strict=True), 2)
        )

    def _typed(self, schemas: list[Schema]) -> Node:
        lost = _used(schemas, _UNEXPRESSED["any"])
        if (values := allowed_values(schemas)) is not None:
            return _marked(_either(enumeration(values, schemas)), lost)
        kinds = allowed_kinds(schemas)
        untyped = len(kinds) == len(KINDS)
        if untyped:
            # A schema with `properties` and no `type` admits a string, but means an object.
            kinds = [
                kind
                for kind, keywords in _KEYWORDS.items()
                if _used(schemas, keywords | _UNEXPRESSED.get(kind, set()))
            ]
            if not kinds:
                return Anything(unexpressed=tuple(lost))
        if "number" in kinds and "integer" in kinds:
            kinds.remove("integer")
        return _marked(_either([self._of_kind(kind, schemas) for kind in kinds]), lost, untyped)

    def _of_kind(self, kind: str, schemas: list[Schema]) -> Node:
        if kind not in ("object", "array"):
            return leaf(cast(ScalarKind, kind), schemas)
        node = self._record(schemas) if kind == "object" else self._list(schemas)
        return _marked(node, _used(schemas, _UNEXPRESSED[kind]))

    def _record(self, schemas: list[Schema]) -> Node:
        required = _required(schemas)
        declared = [key for properties in stated(schemas, "properties") for key in properties]
        fields = {}
        for key in dict.fromkeys([*declared, *required]):
            node = self._node(_applying(schemas, key))
            if key in required or not _is_nothing(node):
                fields[key] = Field(
                    node=node, required=key in required, description=node.description
                )
        unevaluated = stated(schemas, "unevaluatedProperties")
        rest = self._node(stated(schemas, "additionalProperties") or unevaluated)
        keyed = self._keyed(schemas, rest)
        if keyed:
            rest = _either([*(node for _, node in keyed), rest])
        record = Record(
            fields=fields,
            rest=None if _is_nothing(rest) else rest,
            rest_is_declared=bool(keyed or unevaluated or stated(schemas, "additionalProperties")),
            keyed=keyed,
        )
        lost = _used(schemas, {"propertyNames", "patternProperties"})
        if len(fields) < len({*declared, *required}) and record.rest:
            lost.append("forbidden properties")
        conditional = _used(schemas, {"if", "dependentSchemas"})
        return _marked(record, lost, bool(unevaluated and conditional))

    def _keyed(self, schemas: list[Schema], rest: Node) -> tuple[tuple[Leaf, Node], ...]:
        names = self._gather(stated(schemas, "propertyNames"), _Demands()).schemas
        values = allowed_values([*names, {"type": "string"}])
        key = replace(leaf("string", names), values=None if values is None else tuple(values))
        keyed = [
            (replace(key, patterns=(*key.patterns, pattern)), self._node([schema]))
            for patterns in stated(schemas, "patternProperties")
            for pattern, schema in patterns.items()
        ]
        return tuple(keyed or ([(key, rest)] if names else []))

    def _list(self, schemas: list[Schema]) -> Node:
        layouts = [_layout(schema) for schema in schemas]
        leading = tuple(
            self._node([first[i] if i < len(first) else rest for first, rest in layouts])
            for i in range(max(len(first) for first, _ in layouts))
        )
        rests = [rest for _, rest in layouts if rest is not None]
        item = self._node(rests or stated(schemas, "unevaluatedItems"))
        limit = most(schemas, "maxItems")
        if _is_nothing(item):
            limit = len(leading) if limit is None else min(limit, len(leading))
        return ListOf(
            item=item,
            leading=leading,
            min_items=least(schemas, "minItems"),
            max_items=limit,
            approximate=bool(stated(schemas, "unevaluatedItems") and stated(schemas, "contains")),
        )


def _layout(schema: Schema) -> tuple[list[Any], Any]:
    """The schemas of the leading items, and the schema of those after them."""
    if isinstance(schema.get("items"), list):
        return schema["items"], schema.get("additionalItems")
    return schema.get("prefixItems", []), schema.get("items")


def _required(schemas: list[Schema]) -> dict[str, None]:
    lists = [keys for keys in stated(schemas, "required") if isinstance(keys, list)]
    return dict.fromkeys(key for keys in lists for key in keys)


def _applying(schemas: list[Schema], key: str) -> list[Any]:
    """The subschemas that the value of one key must meet."""
    found = []
    for schema in schemas:
        own = [schema["properties"][key]] if key in schema.get("properties", ()) else []
        for pattern, subschema in schema.get("patternProperties", {}).items():
            if jsonschema_rs.is_valid({"pattern": pattern}, key):
                own.append(subschema)
        found += own or stated([schema], "additionalProperties")
    return found


def _disjoint(first: list[Schema], second: list[Schema]) -> bool:
    if set(allowed_kinds(first)).isdisjoint(allowed_kinds(second)):
        return True
    ours, theirs = allowed_values(first), allowed_values(second)
    return ours is not None and theirs is not None and not any(is_among(v, theirs) for v in ours)


def _used(schemas: list[Schema], keywords: set[str]) -> list[str]:
    found = {word for schema in schemas for word in keywords & schema.keys()}
    if not any(stated(schemas, "uniqueItems")):
        found.discard("uniqueItems")
    return sorted(found)


def _is_nothing(node: Node) -> bool:
    return isinstance(node, Choice) and not node.options


def _either(nodes: Sequence[Node]) -> Node:
    options = tuple(node for node in nodes if not _is_nothing(node))
    # A lone reference stays wrapped, so that no definition is a reference to itself.
    if len(options) == 1 and not isinstance(options[0], Ref):
        return options[0]
    return Choice(options=options)


def _marked(node: Node, unexpressed: Sequence[str], approximate: bool = False) -> Node:
    if not (unexpressed or approximate):
        return node
    return replace(
        node,
        unexpressed=tuple(dict.fromkeys([*node.unexpressed, *unexpressed])),
        approximate=node.approximate or approximate,
    )
