"""The shape, and what else it takes to walk a document: tags, defaults and derived types."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lxml import etree

from gatepost.contracts.shape import Group, Shape, Wildcard
from gatepost.contracts.xsd.content import Matcher
from gatepost.contracts.xsd.names import SPACE, XS, XSI_NIL, XSI_TYPE, expand, namespace_of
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
    """These three hold xmlschema wildcards, which count as false: compare them with None."""
    untyped: bool = False
    """It takes anything, and plain text stands for itself."""

    @cached_property
    def keys(self) -> dict[str, None]:
        slots = [*self.attributes.values(), *self.children.values()]
        return dict.fromkeys([slot.key for slot in slots] + ([self.text_key] if self.text else []))

    @property
    def takes_any_child(self) -> bool:
        return self.untyped or self.open_content is not None

    def takes_attribute(self, tag: str) -> bool:
        wildcard = self.any_attribute
        return self.untyped or (wildcard is not None and wildcard.is_matching(tag))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.content, self.wildcards)

    @cached_property
    def is_ambiguous(self) -> bool:
        """Whether only its position tells a declared child from a wildcard's."""
        return any(self.wildcards_for(tag) for tag in self.children)

    def wildcards_for(self, tag: str) -> list[Any]:
        everything = [*self.wildcards.values(), self.open_content]
        return [each for each in everything if each is not None and each.is_matching(tag)]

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
    sources: dict[str, Any]
    """The xmlschema form of each named type."""
    alternatives: dict[Any, Simple | Complex]
    """The types that an `xs:alternative` may select, by their xmlschema source."""

    def undeclared(self, parent: Complex, tag: str) -> Slot:
        """What governs a child that a wildcard lets in."""
        if parent is UNCHECKED or any(
            wildcard.process_contents == "skip" for wildcard in parent.wildcards_for(tag)
        ):
            return _UNCHECKED_SLOT
        return self.elements.get(tag, _ANY_SLOT)

    def must_be_declared(self, parent: Complex, tag: str) -> bool:
        """Whether only strict wildcards take this child, and the schema does not know it."""
        is_strict = all(w.process_contents == "strict" for w in parent.wildcards_for(tag))
        return is_strict and tag not in self.elements

    def stand_ins(self, slot: Slot) -> list[str]:
        """The schema's own types that `xsi:type` may name here."""
        return [
            tag
            for tag, source in self.sources.items()
            if slot.source is not None
            and namespace_of(tag) != XS
            and may_stand_in(source, slot.source)
        ]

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


def may_stand_in(source: Any, declaration: Any) -> bool:
    """Whether an xmlschema type may be the type of an element with this declaration."""
    is_derived = source is declaration.type or source.is_derived(declaration.type)
    return bool(is_derived and not source.abstract and not source.is_blocked(declaration))


def stated_type(element: etree._Element) -> str | None:
    name = element.get(XSI_TYPE)
    return None if name is None else expand(name, element.nsmap)


def is_nil(element: etree._Element) -> bool:
    return element.get(XSI_NIL, "").strip(SPACE) in ("true", "1")


def own_text(element: etree._Element) -> str:
    return (element.text or "") + "".join(child.tail or "" for child in element)
