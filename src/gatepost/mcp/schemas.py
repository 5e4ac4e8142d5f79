"""A contract as a tool's schema, which must be a JSON Schema of an object."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from decimal import Decimal

from gatepost.contracts import (
    Anything,
    Choice,
    Contract,
    Leaf,
    ListOf,
    Node,
    Record,
    Ref,
    Shape,
    json_schema_of,
    look_up,
    shape_of,
    subschemas,
)
from gatepost.mcp.portable import Schema
from gatepost.workflows import Step, Workflow

WRAPPER = "value"


@dataclass(frozen=True)
class ToolSchema:
    data: Schema
    is_wrapped: bool = False
    """The document stands under `WRAPPER`."""


def input_schema(workflow: Workflow) -> ToolSchema:
    if workflow.input is None:
        return ToolSchema({"type": "object"})
    schema = _schema_of(workflow.input)
    # A caller loses nothing by sending an object where the type was left unsaid.
    is_meant_as_object = "properties" in schema and "type" not in schema
    return _as_object(schema | {"type": "object"} if is_meant_as_object else schema)


def output_schema(workflow: Workflow) -> ToolSchema | None:
    """Clients refuse an output that fails this, so it allows all that a run can give."""
    if workflow.output_contract:
        return _as_object(_schema_of(workflow.output_contract))
    *_, last = workflow.steps.values()
    if workflow.output or last.contract is None:
        return None
    schema, may_be_null = _schema_of(last.contract), _may_give_nothing(workflow, last)
    if not (last.for_each or may_be_null):
        return _as_object(schema)

    def around(item: Schema) -> Schema:
        value = {"type": "array", "items": _or_null(item)} if last.for_each else item
        return _or_null(value) if may_be_null else value

    return _wrapped(schema, around)


def _may_give_nothing(workflow: Workflow, last: Step) -> bool:
    steps = [last]
    for step in steps:  # Grows as it is read.
        if step.when or step.tolerant:
            return True
        before = (workflow.steps[name] for name in (() if step.join else step.after))
        steps += [each for each in before if each not in steps]
    return False


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _as_object(schema: Schema) -> ToolSchema:
    reference = schema.get("$ref", "")
    root = look_up(schema, reference[1:])[1] if reference.startswith("#/") else schema
    if isinstance(root, dict) and root.get("type") == "object":
        return ToolSchema(schema | {"type": "object"})
    return _wrapped(schema, lambda value: value)


def _wrapped(schema: Schema, around: Callable[[Schema], Schema]) -> ToolSchema:
    inner = deepcopy(schema)
    draft = {"$schema": inner.pop("$schema")} if "$schema" in inner else {}
    for name in ("$id", "id"):
        inner.pop(name, None)
    nodes = list(subschemas(inner))
    resources = [keys for keys, node in nodes if str(node.get("$id", "#"))[:1] != "#"]
    pointers = [
        node
        for keys, node in nodes
        if str(node.get("$ref")).partition("/")[0] == "#"
        and not any(keys[: len(resource)] == resource for resource in resources)
    ]
    for node in pointers:
        node["$ref"] = f"#/definitions/document{node['$ref'][1:]}"
    wrapper = {
        "type": "object",
        "properties": {WRAPPER: around({"$ref": "#/definitions/document"} if pointers else inner)},
        "required": [WRAPPER],
        "additionalProperties": False,
    }
    definitions = {"definitions": {"document": inner}} if pointers else {}
    return ToolSchema(draft | wrapper | definitions, is_wrapped=True)


def _schema_of(contract: Contract) -> Schema:
    schema = json_schema_of(contract)
    return _DataForm(shape_of(contract)).schema() if schema is None else schema


class _DataForm:
    """An XSD's data. A decoding schema may narrow a contract; this one may only widen it."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._used: list[str] = []

    def schema(self) -> Schema:
        root = self._node(self._shape.resolve(self._shape.root))
        definitions = {
            f"type{index}": self._node(self._shape.definitions[name])
            for index, name in enumerate(self._used)  # Grows as it is read.
        }
        return root | {"$defs": definitions} if definitions else root

    def _node(self, node: Node, description: str = "") -> Schema:
        facts = self._facts(node) | {"description": description or node.description or None}
        return {key: value for key, value in facts.items() if value is not None}

    def _facts(self, node: Node) -> Schema:
        match node:
            case Ref():
                if node.name not in self._used:
                    self._used.append(node.name)
                return {"$ref": f"#/$defs/type{self._used.index(node.name)}"}
            case Record():
                return self._record(node)
            case _ if node.approximate:
                return {}
            case Leaf():
                return _leaf(node)
            case ListOf():
                counts = {"minItems": node.min_items or None, "maxItems": node.max_items}
                return {"type": "array", "items": self._node(node.item), **counts}
            case Choice(options=options) if options:
                return {"anyOf": [self._node(option) for option in options]}
            case Anything() | Choice():
                return {}

    def _record(self, record: Record) -> Schema:
        fields = record.fields.items()
        return {
            "type": "object",
            "properties": {key: self._node(each.node, each.description) for key, each in fields},
            "required": [key for key, each in fields if each.required],
            "additionalProperties": None if record.rest or record.approximate else False,
        }


def _leaf(leaf: Leaf) -> Schema:
    facts: Schema = {"type": leaf.kind, "enum": leaf.values and list(leaf.values)}
    if leaf.kind == "string" and leaf.format in (None, "string", "normalizedString", "token"):
        return facts | {"minLength": leaf.min_length or None, "maxLength": leaf.max_length}
    if leaf.format == "date":
        return facts | {"examples": ["2030-01-31"]}
    bounds = {
        "exclusiveMinimum" if leaf.exclusive_minimum else "minimum": leaf.minimum,
        "exclusiveMaximum" if leaf.exclusive_maximum else "maximum": leaf.maximum,
    }
    return facts | {key: bound for key, bound in bounds.items() if isinstance(bound, int | Decimal)}
