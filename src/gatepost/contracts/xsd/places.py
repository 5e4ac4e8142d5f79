"""Where each element and attribute is: its keys in the data, and its span in the text.

The keys are those that `reading` gives, but the document need not be valid.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lxml import etree

from gatepost.contracts.replies.xml_tags import extents
from gatepost.contracts.verdict import Keys, Span
from gatepost.contracts.xsd.model import (
    ANY_TYPE,
    NIL_KEY,
    TEXT_KEY,
    TYPE_KEY,
    UNCHECKED,
    Complex,
    Model,
    Slot,
    is_nil,
    own_text,
    stated_type,
)
from gatepost.contracts.xsd.names import SPACE, XSI_ATTRIBUTES, XSI_NIL, XSI_TYPE, local_of
from gatepost.contracts.xsd.simple import Simple

_UNKNOWN = Slot(key="", type=UNCHECKED)
_WORD = re.compile(f"[^{SPACE}]+")


class _Place(NamedTuple):
    keys: Keys
    slot: Slot


class Places:
    def __init__(self, model: Model, root: etree._Element, text: str) -> None:
        """`root` was parsed from `text`."""
        self._model = model
        self._text = text
        self._extents = dict(zip(root.iter(), extents(text), strict=True))
        self._attributes: dict[etree._Element, dict[str, tuple[Span, Span]]] = {}
        self._kinds: dict[etree._Element, Simple | Complex] = {}
        tag = _meant(str(root.tag), model.elements)
        self._places = {root: _Place((), model.elements.get(tag, _UNKNOWN))}

    def keys(self, element: etree._Element, attribute: str | None = None) -> Keys:
        keys = self._place(element).keys
        if attribute is None:
            return keys
        kind = self._kind(element)
        record = kind if isinstance(kind, Complex) else ANY_TYPE
        if attribute == XSI_TYPE:
            return (*keys, TYPE_KEY)
        if slot := record.attributes.get(attribute):
            return (*keys, slot.key)
        if record is kind and record.takes_attribute(attribute):
            return (*keys, record.undeclared_key(f"@{attribute}"))
        return (*keys, local_of(attribute))

    def text_keys(self, element: etree._Element) -> Keys:
        """Text has a key of its own only where the element's value is an object."""
        (keys, slot), kind = self._place(element), self._kind(element)
        if isinstance(kind, Simple):
            is_object = self._states_type(element) and isinstance(slot.type, Complex)
            return (*keys, TEXT_KEY) if is_object else keys
        is_bare = not (len(element) or self._states_type(element) or _own_attributes(element))
        return keys if is_bare and (kind.untyped or is_nil(element)) else (*keys, kind.text_key)

    def span(self, element: etree._Element, attribute: str | None = None) -> Span:
        """Of the attribute if it is there, or else of the element."""
        if attribute and (found := self._attribute_spans(element).get(attribute)):
            return found[0]
        return self._extents[element].start, self._extents[element].end

    def leaves(self) -> Iterator[tuple[Keys, Span]]:
        for element in self._extents:
            kind, keys = self._kind(element), self.keys(element)
            if self._states_type(element) and self.text_keys(element) != keys:
                yield self.keys(element, XSI_TYPE), self._attribute_spans(element)[XSI_TYPE][1]
            if isinstance(kind, Complex):
                for tag in _own_attributes(element):
                    slot, span = kind.attributes.get(tag), self._attribute_spans(element)[tag][1]
                    simple = slot.type if slot and isinstance(slot.type, Simple) else None
                    words = _count_words(simple, element.get(tag, ""), element)
                    yield from self._split(self.keys(element, tag), span, words)
            yield from self._text_leaves(element, kind)

    def _text_leaves(
        self, element: etree._Element, kind: Simple | Complex
    ) -> Iterator[tuple[Keys, Span]]:
        simple = kind if isinstance(kind, Simple) else kind.text
        keys, extent, text = self.text_keys(element), self._extents[element], own_text(element)
        is_object = keys != self.keys(element)
        if is_nil(element) and not text and not len(element):
            keys = (*keys[:-1], NIL_KEY) if is_object and not simple else keys
            yield keys, self._attribute_spans(element)[XSI_NIL][1]
            return
        is_optional = is_object and isinstance(kind, Complex) and kind.untyped
        if simple and (not is_optional or text.strip(SPACE if len(element) else "")):
            span = (extent.content_start, extent.content_end) if text else self.span(element)
            text = text or self._place(element).slot.default or ""
            yield from self._split(keys, span, _count_words(simple, text, element))

    def _split(self, keys: Keys, span: Span, count: int | None) -> Iterator[tuple[Keys, Span]]:
        """Each word of an `xs:list` is a leaf. Where markup hides them, they share the span."""
        if count is None:
            yield keys, span
            return
        words = [word.span() for word in _WORD.finditer(self._text, *span)]
        is_plain = len(words) == count and "<" not in self._text[slice(*span)]
        for index in range(count):
            yield (*keys, index), words[index] if is_plain else span

    def _attribute_spans(self, element: etree._Element) -> dict[str, tuple[Span, Span]]:
        if element not in self._attributes:
            spans = self._extents[element].attributes(self._text)
            self._attributes[element] = dict(zip(element.keys(), spans, strict=False))
        return self._attributes[element]

    def _kind(self, element: etree._Element) -> Simple | Complex:
        if element not in self._kinds:  # Looking for `xsi:type` reads every attribute.
            self._kinds[element] = self._model.type_of(self._place(element).slot, element)
        return self._kinds[element]

    def _states_type(self, element: etree._Element) -> bool:
        kind, declared = self._kind(element), self._place(element).slot.type
        return bool(stated_type(element)) and (kind is not declared or kind is UNCHECKED)

    def _place(self, element: etree._Element) -> _Place:
        """Worked out on demand, as a long document may have only one fault."""
        unplaced, below = [], element
        while below not in self._places and (parent := below.getparent()) is not None:
            unplaced.append(below := parent)
        for parent in reversed(unplaced):
            self._places.update(self._children(parent))
        return self._places[element]

    def _children(self, parent: etree._Element) -> Iterator[tuple[etree._Element, _Place]]:
        keys, kind = self.keys(parent), self._kind(parent)
        if isinstance(kind, Simple):
            kind = Complex()
        written = [str(child.tag) for child in parent]
        meant = {t: t if kind.wildcards_for(t) else _meant(t, kind.children) for t in set(written)}
        tags, seen = [meant[tag] for tag in written], Counter[str]()
        for child, tag, slot in zip(parent, tags, self._model.slots(kind, tags), strict=True):
            if slot and (slot.many or not seen[slot.key] or not kind.wildcards_for(tag)):
                key, is_listed = slot.key, slot.many
            elif kind.untyped or kind.wildcards_for(tag):
                key, is_listed = kind.undeclared_key(tag), True
                slot = slot or self._model.undeclared(kind, tag)
            else:
                key, is_listed, slot = local_of(tag), False, _UNKNOWN
            yield child, _Place((*keys, key, seen[key]) if is_listed else (*keys, key), slot)
            seen[key] += 1


def _meant(tag: str, declared: dict[str, Slot]) -> str:
    """An element in the wrong namespace stands for its namesake."""
    if tag in declared:
        return tag
    return next((other for other in declared if local_of(other) == local_of(tag)), tag)


def _own_attributes(element: etree._Element) -> list[str]:
    return [tag for tag in map(str, element.attrib) if tag not in XSI_ATTRIBUTES]


def _count_words(simple: Simple | None, text: str, element: etree._Element) -> int | None:
    """None unless the text is read as a list."""
    if simple and (simple.item or simple.members):
        with suppress(ValueError, ArithmeticError):
            if isinstance(value := simple.read(text, element.nsmap), list):
                return len(value)
    return None
