"""Tool schemas in the forms that clients take. One that they do not costs the whole tool."""

import re
from copy import deepcopy
from typing import Any

from gatepost.contracts import subschemas

Schema = dict[str, Any]

_UNIONS = ("allOf", "anyOf", "oneOf")
_RULES = (*_UNIONS, "not", "if", "then", "else")
_RULES_NAME = "rules_of_the_arguments"


def has_old_draft(schema: Schema) -> bool:
    drafts = (node.get("$schema") for _, node in subschemas(schema))
    return any(isinstance(draft, str) and "2020-12" not in draft for draft in drafts)


def portable_input(schema: Schema) -> Schema:
    """Draft 2020-12, with a plain object at the root. The gate still holds the whole contract."""
    schema = deepcopy(schema)
    if has_old_draft(schema):
        for _, node in list(subschemas(schema)):
            _modernise(node)
    if rules := {key: schema.pop(key) for key in _RULES if key in schema}:
        _set_aside(schema, rules)
    return schema


def _modernise(node: Schema) -> None:
    node.pop("$schema", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", True)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    if str(node.get("$id")).startswith("#") and (anchor := node.pop("$id")[1:]):
        node["$anchor"] = anchor


def _set_aside(schema: Schema, rules: Schema) -> None:
    """As a definition, where a model still reads them and references still reach them."""
    schema.pop("unevaluatedProperties", None)  # It counted on them.
    schema["$defs"] = schema.get("$defs", {}) | {_RULES_NAME: rules}
    for _, node in subschemas(schema):
        if re.match(f"#/({'|'.join(rules)})(/|$)", str(node.get("$ref"))):
            node["$ref"] = f"#/$defs/{_RULES_NAME}{node['$ref'][1:]}"
    # Clients show a model the root's properties, so those of the branches are named there too.
    properties = schema.setdefault("properties", {})
    for union in _UNIONS:
        branches: list[Schema] = [
            branch.get("properties", {}) if isinstance(branch, dict) else {}
            for branch in rules.get(union, ())
        ]
        for name in (name for branch in branches for name in branch):
            # Only `allOf` holds a property to a branch that the others leave open.
            forms = [each.get(name, {}) for each in branches if name in each or union != "allOf"]
            properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
