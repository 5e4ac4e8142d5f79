"""The shape, and what else it takes to walk a document: tags, defaults and derived types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lxml import etree

from gatepost.contracts.shape import Group, Shape, Wildcard
from gatepost.contracts.xsd.content import Matcher
from gatepost.contracts.xsd.names import SPACE, XSI_NIL, XSI_TYPE, expand
from gatepost.contracts.xsd.simple import TEXT, Simple

TEXT_KEY = "text"
TYPE_KEY = "@xsi:type"
NIL_KEY = "@xsi:nil"


@dataclass(kw_only=True, eq=False)
class Slot:
    """A declared element or attribute, at its key in the data."""

    key: str
    type: Simple | Complex
    many: bool = False
    required: bool = False
    nillable: bool = False
    default: str | None = None
    """The text that an empty element stands for; also set by `fixed`."""
    fixed: str | None = None
    source: Any = None
    """The xmlschema declaration."""


@dataclass(kw_only=True, eq=False)
class Complex:
    """Filled in after it is made, since a type may contain itself."""

    source: Any = None
    attributes: dict[str, Slot] = field(default_factory=dict)
    children: dict[str, Slot] = field(default_factory=dict)
    """By tag, as are the attributes."""
    content: Group | None = None
    text: Simple | None = None
    text_key: str = TEXT_KEY
    wildcards: dict[Wildcard, Any] = field(default_factory=dict)
    open_content: Any = None
    any_attribute: Any = None
    """Like the values of `wildcards`, these two are xmlschema wildcards."""
    untyped: bool = False
    """It takes anything, and plain text stands for itself."""

    @cached_property
    def keys(self) -> frozenset[str]:
        slots = [*self.attributes.values(), *self.children.values()]
        return frozenset([self.text_key, *(slot.key for slot in slots)])

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.content, self.wildcards)

    @cached_property
    def is_ambiguous(self) -> bool:
        """Whether only its position tells a declared child from a wildcard's."""
        return any(any(self.wildcards_for(tag)) for tag in self.children)

    def wildcards_for(self, tag: str) -> Iterator[Any]:
        everything = [*self.wildcards.values(), self.open_content]
        return (wildcard for wildcard in everything if wildcard and wildcard.is_matching(tag))

    def undeclared_key(self, tag: str) -> str:
        return f"*{tag}" if tag in self.keys else tag


ANY_TYPE = Complex(text=TEXT, untyped=True)
UNCHECKED = Complex(text=TEXT, untyped=True)
"""Content that the validator skips, where no declaration or `xsi:type` can be trusted."""
_ANY_SLOT = Slot(key="", type=ANY_TYPE)
_UNCHECKED_SLOT = Slot(key="", type=UNCHECKED, nillable=True)


@dataclass(frozen=True, kw_only=True)
class Model:
    shape: Shape
    elements: dict[str, Slot]
    """The global elements, by tag."""
    named_types: dict[str, Simple | Complex]
    alternatives: dict[Any, Simple | Complex]
    """The types that an `xs:alternative` may select, by their xmlschema source."""

    def undeclared(self, parent: Complex, tag: str) -> Slot:
        """What governs a child that a wildcard lets in."""
        if parent is UNCHECKED or any(
            wildcard.process_contents == "skip" for wildcard in parent.wildcards_for(tag)
        ):
            return _UNCHECKED_SLOT
        return self.elements.get(tag, _ANY_SLOT)

    def slots(self, parent: Complex, tags: list[str]) -> list[Slot | None]:
        """The declaration of each child, or None for a wildcard's."""
        if parent.is_ambiguous and (particles := parent.matcher.assign(tags)):
            pairs = zip(tags, particles, strict=True)
            return [None if isinstance(p, Wildcard) else parent.children[tag] for tag, p in pairs]
        return [parent.children.get(tag) for tag in tags]

    def type_of(self, slot: Slot, element: etree._Element) -> Simple | Complex:
        """The declared type, unless `xsi:type` or an `xs:alternative` selects another."""
        if slot.type is UNCHECKED:
            return UNCHECKED
        if stated := stated_type(element):
            return self.named_types.get(stated, slot.type)
        if getattr(slot.source, "alternatives", None):
            return self.alternatives.get(slot.source.get_alternative_type(element), slot.type)
        return slot.type


def stated_type(element: etree._Element) -> str | None:
    name = element.get(XSI_TYPE)
    return None if name is None else expand(name, element.nsmap)


def is_nil(element: etree._Element) -> bool:
    return element.get(XSI_NIL, "").strip(SPACE) in ("true", "1")


def own_text(element: etree._Element) -> str:
    return (element.text or "") + "".join(child.tail or "" for child in element)
