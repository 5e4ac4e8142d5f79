"""How names and values are spelt in XML, so that the outline and the grammar agree.

Elements carry no prefix: each declares its namespace where that differs from its parent's.
"""

from decimal import Decimal
from typing import Any
from xml.sax.saxutils import quoteattr
from zlib import crc32

from gatepost.contracts.shape import Choice, Element, Leaf, ListOf, Node, Record, Shape

XSI = "http://www.w3.org/2001/XMLSchema-instance"
NIL = 'xsi:nil="true"'
_XML = "http://www.w3.org/XML/1998/namespace"


def declarations(element: Element, outer_namespace: str) -> str:
    """The attributes that the element's name and type need, each after a space."""
    text = ""
    if element.namespace != outer_namespace:
        text += f" xmlns={quoteattr(element.namespace)}"
    if element.xsi_type:
        namespace, name = element.xsi_type
        if namespace != element.namespace:
            text, name = f"{text} xmlns:t={quoteattr(namespace)}", f"t:{name}"
        text += f' xmlns:xsi="{XSI}" xsi:type="{name}"'
    return text


def attribute_names(record: Record) -> list[str]:
    """Each attribute's name. A qualified one comes after the declaration of its own prefix."""
    names = []
    for place, attribute in enumerate(record.attributes, 1):
        if attribute.namespace == _XML:
            names.append(f"xml:{attribute.name}")
        elif attribute.namespace:
            declaration = f"xmlns:a{place}={quoteattr(attribute.namespace)}"
            names.append(f"{declaration} a{place}:{attribute.name}")
        else:
            names.append(attribute.name)
    return names


def value_declarations(shape: Shape, node: Node) -> str:
    """The prefixes that the enumerated QNames in an element's text and attributes need."""
    nodes = [node]
    if isinstance(node, Record):
        nodes = [attribute.node for attribute in node.attributes]
        nodes += [node.fields[node.text_key].node] if node.text_key else []
    leaves = [leaf for one in nodes for leaf in _leaves(shape, one)]
    namespaces = {_split(leaf, value)[0] for leaf in leaves for value in leaf.values or ()}
    return "".join(f" xmlns:{_prefix(n)}={quoteattr(n)}" for n in sorted(namespaces - {"", _XML}))


def spellings(leaf: Leaf) -> list[str]:
    """The values of an enumeration as XML text, before escaping."""
    names = [_split(leaf, value) for value in leaf.values or ()]
    return [f"{_prefix(namespace)}:{text}" if namespace else text for namespace, text in names]


def _leaves(shape: Shape, node: Node) -> list[Leaf]:
    match shape.resolve(node):
        case Leaf() as leaf:
            return [leaf]
        case Choice(options=parts):
            return [leaf for part in parts for leaf in _leaves(shape, part)]
        case ListOf(leading=leading, item=item):
            return [leaf for part in leading or [item] for leaf in _leaves(shape, part)]
    return []


def _split(leaf: Leaf, value: Any) -> tuple[str, str]:
    if leaf.format not in ("QName", "NOTATION"):
        return "", lexical(value)
    namespace, _, name = value.removeprefix("{").rpartition("}")
    return namespace, name


def _prefix(namespace: str) -> str:
    return "xml" if namespace == _XML else f"q{crc32(namespace.encode()):x}"


def lexical(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return format(value, "f") if isinstance(value, Decimal) else str(value)
