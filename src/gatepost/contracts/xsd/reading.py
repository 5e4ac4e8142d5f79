"""A valid document as data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lxml import etree

from gatepost.contracts.xsd.model import (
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
from gatepost.contracts.xsd.names import SPACE, XSI_ATTRIBUTES
from gatepost.contracts.xsd.simple import Simple

_Read = Callable[[etree._Element], Any]
_Plan = dict[Any, tuple[str, bool, Callable[[str], Any] | None, _Read]]
"""By tag: the key, whether it is a list, a short cut for plain text, and the full reader."""


class Reader:
    """Everyday types are compiled to one tight loop each; `_element` can read anything."""

    def __init__(self, model: Model, *, recounts: bool) -> None:
        """With `recounts`, children that do not fit their content model raise `ValueError`."""
        self._model = model
        self._recounts = recounts
        self._readers: dict[Slot, _Read] = {}
        self._plans: dict[Complex, _Plan] = {}

    def read(self, root: etree._Element) -> Any:
        return self._reader(self._model.elements[str(root.tag)])(root)

    def _reader(self, slot: Slot) -> _Read:
        if slot not in self._readers:
            self._readers[slot] = self._compile(slot)
        return self._readers[slot]

    def _plan(self, kind: Complex) -> _Plan:
        if kind not in self._plans:
            self._plans[kind] = {
                tag: (slot.key, slot.many, _short_cut(slot), self._reader(slot))
                for tag, slot in kind.children.items()
            }
        return self._plans[kind]

    def _compile(self, slot: Slot) -> _Read:
        kind = slot.type
        if not isinstance(kind, Complex) or self._recounts or not _is_everyday(slot, kind):
            return lambda element: self._element(slot, element)
        attributes: dict[str, tuple[str, Any]] = {
            tag: (attribute.key, _converter(attribute))
            for tag, attribute in kind.attributes.items()
        }
        lists = [child.key for child in kind.children.values() if child.many]
        text_key, convert_text = kind.text_key, kind.text and kind.text.convert
        plan: _Plan | None = None

        def read(element: etree._Element) -> Any:
            nonlocal plan
            if plan is None:  # Made on first use, since a type may contain itself.
                plan = self._plan(kind)
            data: dict[str, Any] = {}
            for name, text in element.items():
                if name not in attributes:
                    return self._element(slot, element)
                key, convert_attribute = attributes[name]
                data[key] = convert_attribute(text)
            if convert_text:
                data[text_key] = convert_text(element.text or "")
                return data
            for child in element[:]:
                key, many, convert, read_child = plan[child.tag]
                if convert and not child.keys():
                    value = convert(child.text or "")
                else:
                    value = read_child(child)
                if not many:
                    data[key] = value
                elif key in data:
                    data[key].append(value)
                else:
                    data[key] = [value]
            for key in lists:
                data.setdefault(key, [])
            return data

        return read

    def _element(self, slot: Slot, element: etree._Element) -> Any:
        kind = self._model.type_of(slot, element)
        nil = is_nil(element) and not len(element) and not element.text
        stated = stated_type(element)
        data: dict[str, Any] = {}
        if stated and (kind is not slot.type or kind is UNCHECKED):
            data[TYPE_KEY] = stated
        if isinstance(kind, Simple):
            value = None if nil else _text(kind, slot, element)
            return {**data, TEXT_KEY: value} if data and isinstance(slot.type, Complex) else value
        data |= _attributes(kind, element)
        if nil:
            return (
                {**data, **({kind.text_key: None} if kind.text else {NIL_KEY: True})}
                if data
                else None
            )
        self._children(kind, element, data)
        if kind.text:
            text = _text(kind.text, slot, element)
            if kind.untyped and not data:
                return text
            if not kind.untyped or text.strip(SPACE if len(element) else ""):
                data[kind.text_key] = text
        return data

    def _children(self, kind: Complex, element: etree._Element, data: dict[str, Any]) -> None:
        tags = [str(child.tag) for child in element]
        if self._recounts and not kind.takes_any_child and kind.matcher.assign(tags) is None:
            raise ValueError(tags)
        for child, tag, slot in zip(element, tags, self._model.slots(kind, tags), strict=True):
            value = self._element(slot or self._model.undeclared(kind, tag), child)
            if slot is None or (not slot.many and slot.key in data):
                data.setdefault(kind.undeclared_key(tag), []).append(value)
            elif slot.many:
                data.setdefault(slot.key, []).append(value)
            else:
                data[slot.key] = value
        for slot in kind.children.values():
            if slot.many:
                data.setdefault(slot.key, [])


def _converter(slot: Slot) -> Callable[[str], Any] | None:
    return slot.type.convert if isinstance(slot.type, Simple) else None


def _is_as_declared(slot: Slot) -> bool:
    return slot.default is None and not getattr(slot.source, "alternatives", None)


def _short_cut(slot: Slot) -> Callable[[str], Any] | None:
    return _converter(slot) if _is_as_declared(slot) else None


def _is_everyday(slot: Slot, kind: Complex) -> bool:
    if kind.wildcards or kind.takes_any_child or not _is_as_declared(slot):
        return False
    if kind.text and (kind.content or not kind.text.convert):
        return False
    return all(_converter(attribute) for attribute in kind.attributes.values())


def _text(simple: Simple, slot: Slot, element: etree._Element) -> Any:
    text = own_text(element)
    if not text and not len(element) and slot.default is not None:
        return simple.read(slot.default, slot.source.namespaces)
    return simple.convert(text) if simple.convert else simple.read(text, element.nsmap)


def _attributes(kind: Complex, element: etree._Element) -> dict[str, Any]:
    data = {}
    for tag, text in element.items():
        slot = kind.attributes.get(tag)
        if slot and isinstance(slot.type, Simple):
            data[slot.key] = slot.type.read(text, element.nsmap)
        elif tag not in XSI_ATTRIBUTES:
            data[kind.undeclared_key(f"@{tag}")] = text
    return data
