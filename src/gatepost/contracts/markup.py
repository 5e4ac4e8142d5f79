"""How names and values are spelt in XML, so that the outline and the grammar agree.

Elements carry no prefix: each declares its namespace where that differs from its parent's.
"""

from decimal import Decimal
from typing import Any
from xml.sax.saxutils import quoteattr

from gatepost.contracts.shape import Element, Record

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


def lexical(value: Any) -> str:
    """A value of an enumeration as XML text, before escaping."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return " ".join(map(lexical, value))
    return format(value, "f") if isinstance(value, Decimal) else str(value)
