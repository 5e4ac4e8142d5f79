"""What Jinja's filters make of a type, and the fields that they name."""

from __future__ import annotations

from typing import Protocol

from jinja2 import nodes

from gatepost.workflows.check.guards import Path, path_of, spelled
from gatepost.workflows.check.reading import Complain, Typed, read_field
from gatepost.workflows.check.types import (
    NUMBER,
    TEXT,
    UNKNOWN,
    Fields,
    Items,
    Type,
    item_of,
    list_of,
    most_items,
    without_null,
)

_GIVES = {
    **dict.fromkeys(["abs", "float", "int", "round", "wordcount"], NUMBER),
    **dict.fromkeys(["capitalize", "format", "indent", "join", "lower", "replace"], TEXT),
    **dict.fromkeys(["string", "title", "tojson", "trim", "truncate", "upper"], TEXT),
    "chunks": list_of(TEXT),
}
_KEEP_ITEMS = ("list", "reverse", "sort", "unique")
_SIFT = ("reject", "rejectattr", "select", "selectattr")
_PICK = ("first", "last", "max", "min")
_FIELD_FIRST = ("groupby", "rejectattr", "selectattr")


class Complaints(Protocol):
    """Where the faults that a filter's arguments show are sent."""

    def compare(self, type_: Type, owner: str, operator: str, other: nodes.Expr) -> None: ...

    def complainer(self, node: nodes.Node) -> Complain: ...


def filtered(complaints: Complaints, node: nodes.Filter, subject: Type) -> Type:
    if not all(isinstance(form, Items) for form in without_null(subject)):
        return _GIVES.get(node.name, UNKNOWN)
    name, item, most = node.name, item_of(subject), most_items(subject)
    field, path = _named_field(complaints, node, item)
    if name in _SIFT:
        test = node.args[name in _FIELD_FIRST :]
        if len(test) == 2 and isinstance(test[0], nodes.Const):
            complaints.compare(field, spelled(path), test[0].value, test[1])
        return list_of(_sifted(item, by_field=name in _FIELD_FIRST), most)
    if name == "map":
        has_default = any(keyword.key == "default" for keyword in node.kwargs)
        return list_of(UNKNOWN if node.args or has_default else field, most)
    if name in _KEEP_ITEMS:
        return list_of(item, most)
    if name == "batch":
        return list_of(UNKNOWN if node.args[1:] or node.kwargs else list_of(item), most)
    return item if name in _PICK else _GIVES.get(name, UNKNOWN)


def _named_field(complaints: Complaints, node: nodes.Filter, item: Type) -> tuple[Type, Path]:
    """The field of each item that the filter works on; the item itself if it names none."""
    path: Path = (f"{spelled(path_of(_source(node)))}[]",)
    keywords = [keyword.value for keyword in node.kwargs if keyword.key == "attribute"]
    named = node.args[:1] if node.name in _FIELD_FIRST else keywords
    if not named:
        return item, path
    dotted = named[0].value if isinstance(named[0], nodes.Const) else None
    if not isinstance(dotted, str) or "," in dotted:
        return UNKNOWN, path
    for key in dotted.split("."):
        if key.isdecimal():
            item = item_of(item)
        else:
            item = read_field(Typed(item), path, key, complaints.complainer(node)).type
        path = (*path, key)
    return item, path


def _source(node: nodes.Node | None) -> nodes.Node | None:
    return _source(node.node) if isinstance(node, nodes.Filter) else node


def _sifted(item: Type, *, by_field: bool) -> Type:
    """A test may have removed whatever lacks a field, so nothing is in doubt afterwards."""
    forms = without_null(item)
    if not by_field:
        return forms
    if len(forms) == 1 and isinstance(form := forms[0], Fields):
        return (Fields(form.members, rest=form.rest, closed=form.closed),)
    return UNKNOWN
