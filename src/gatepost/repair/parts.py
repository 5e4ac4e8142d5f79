"""The one bad item of a long document, which can be asked for again without the rest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gatepost.contracts import ListOf, Node, Record, Shape, Violation, alternatives, elements_of
from gatepost.data.json import dumps, loads_exact
from gatepost.repair.decoding.forms import Form, Reading, find_json

_SHORTEST_DOCUMENT = 1000
"""Characters. Below this, the words that explain the request cost about what they save."""
_LARGEST_SHARE = 0.25
_FIRST_ITEM = re.compile(r"((?:[\w-]+[./])*[\w-]*)\[(\d+)\]")


@dataclass(frozen=True)
class Part:
    path: str
    text: str
    shape: Shape
    splice: Callable[[str], Reading]
    """The whole document, with the part that a reply holds.

    A model that is not constrained may give the whole document again, and that is taken as it is.
    """


def bad_part(form: Form, document: str, violations: Sequence[Violation]) -> Part | None:
    """The item of a list that holds every violation. `document` is in the form's language."""
    item = _FIRST_ITEM.match(violations[0].path)
    if not item or len(document) < _SHORTEST_DOCUMENT:
        return None
    if not all(fault.path.startswith(item[0]) for fault in violations):
        return None
    if any(fault.path == item[0] and fault.rule != "required" for fault in violations):
        return None  # The fault may be that the item is there at all.
    names, index = re.findall(r"[\w-]+", item[1]), int(item[2])
    if form.shape.language == "xml":
        part = _xml_part(form, document, item[0], names, index)
    elif form.contract.language == "xml":
        part = _json_part(form.shape, document, item[0], [*form.wrapper, *names[1:]], index - 1)
    else:
        part = _json_part(form.shape, document, item[0], [*form.wrapper, *names], index)
    return part if part and len(part.text) <= len(document) * _LARGEST_SHARE else None


def _json_part(shape: Shape, document: str, path: str, keys: list[str], index: int) -> Part | None:
    items = data = loads_exact(find_json(shape, document).text or "null")
    node = _container(shape, shape.root)
    for key in keys:
        if not (isinstance(node, Record) and key in node.fields and isinstance(items, dict)):
            return None
        node, items = _container(shape, node.fields[key].node), items.get(key)
    if not (isinstance(node, ListOf) and isinstance(items, list) and index < len(items)):
        return None
    if node.leading or not isinstance(record := shape.resolve(node.item), Record):
        return None
    narrowed, old = replace(shape, root=node.item), items[index]
    known = {*record.fields, *(old if isinstance(old, dict) else ())}

    def splice(reply: str) -> Reading:
        if len(find_json(shape, reply).text or "") > len(dumps(data)) / 2:
            return reply, []
        found = find_json(narrowed, reply)
        if found.text is None:
            return found.violations, found.fixes
        new = loads_exact(found.text)
        # Where every key is optional, `{}` or `{"error": ...}` would pass, and the item be lost.
        if not isinstance(new, dict) or known.isdisjoint(new):
            return _not_the_part(path), found.fixes
        items[index] = new
        return dumps(data), [*found.fixes, _replaced(path)]

    return Part(path, dumps(old), narrowed, splice)


def _not_the_part(path: str) -> list[Violation]:
    return [Violation("", "no-document", f"the reply is neither {path} nor the whole document")]


def _replaced(path: str) -> str:
    return f"replaced the part {path} of the earlier reply"


def _container(shape: Shape, node: Node) -> Record | ListOf | None:
    """The node's one form that has parts: it may also be null."""
    found = [form for form in alternatives(shape, node) if isinstance(form, Record | ListOf)]
    return found[0] if len(found) == 1 else None


def _xml_part(form: Form, document: str, path: str, names: list[str], number: int) -> Part | None:
    from lxml import etree

    from gatepost.contracts import find_xml

    shape = form.shape
    declared = next((each for each in shape.elements if each.name == names[0]), None)
    for name in names[1:]:
        node = declared and shape.resolve(declared.node)
        children = elements_of(node.content if isinstance(node, Record) else None)
        declared = next((each for each in children if each.name == name), None)
    root = find_xml(form.contract, document).value
    # A part that is named like the root could not be told from the whole.
    if declared is None or root is None or names[0] == names[-1]:
        return None
    old = root.find("/".join(f"{{*}}{name}" for name in names[1:]) + f"[{number}]")
    if old is None or (parent := old.getparent()) is None:
        return None

    def splice(reply: str) -> Reading:
        found = find_xml(form.contract, reply, declared)
        if found.text is None:
            return found.violations, found.fixes
        new = found.value
        is_part = etree.QName(new).localname == declared.name
        if not is_part and len(new.findall(".//*")) > len(root.findall(".//*")) / 2:
            return reply, []
        if not is_part or not (len(new) or new.attrib or (new.text or "").strip()):
            return _not_the_part(path), found.fixes
        new.tail = old.tail
        parent.replace(old, new)
        return etree.tostring(root, encoding="unicode"), [*found.fixes, _replaced(path)]

    text = etree.tostring(old, encoding="unicode", with_tail=False)
    narrowed = replace(shape, root=declared.node, elements=(declared,))
    return Part(path, text, narrowed, splice)
