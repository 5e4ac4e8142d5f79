"""Every fault of a document that the validator has refused, in words that lead to a repair.

libxml2 leaves a parent at its first misplaced child and names no allowed values, so the document
is walked again beside the model. The validator's own words fill in what the walk cannot see.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from lxml import etree

from gatepost.contracts import wording
from gatepost.contracts.verdict import Keys, Violation
from gatepost.contracts.xsd.child_faults import Children, wrong_namespace
from gatepost.contracts.xsd.model import (
    UNCHECKED,
    Complex,
    Model,
    Slot,
    is_nil,
    may_stand_in,
    own_text,
    stated_type,
)
from gatepost.contracts.xsd.names import (
    SPACE,
    XS,
    XSI_ATTRIBUTES,
    XSI_NIL,
    XSI_TYPE,
    local_of,
    namespace_of,
)
from gatepost.contracts.xsd.places import Places
from gatepost.contracts.xsd.simple import Simple, collapse
from gatepost.contracts.xsd.validator import Fault
from gatepost.contracts.xsd.value_faults import Complaint, described, value_faults

_NO_ATTRIBUTES = Complex()
_MOST_SUGGESTIONS = 100
_Visit = tuple[etree._Element, Slot]


def explain(
    model: Model, roots: Collection[str], root: etree._Element, text: str, faults: list[Fault]
) -> list[Violation]:
    """At least one violation, in the order of the document's lines. Spans count in `text`."""
    walk = _Walk(model, root, text)
    walk.document(roots)
    for fault in faults:
        walk.add_unless_covered(fault)
    return sorted(dict.fromkeys(walk.violations), key=lambda violation: violation.line or 0)


def place_faults(
    model: Model, root: etree._Element, text: str, faults: list[Fault]
) -> list[Violation]:
    walk = _Walk(model, root, text)
    for fault in faults:
        walk.add_unless_covered(fault)
    return walk.violations


class _Walk:
    def __init__(self, model: Model, root: etree._Element, text: str) -> None:
        self.violations: list[Violation] = []
        self._model = model
        self._root = root
        self._paths = {root: local_of(str(root.tag))}
        self._places = Places(model, root, text)
        self._faulty: set[etree._Element | None] = set()
        self._children: dict[Complex, Children] = {}
        self._judged: dict[tuple[Simple, str], list[Complaint]] = {}
        self._misplaced: set[tuple[str, str]] = set()

    def document(self, roots: Collection[str]) -> None:
        root, tag = self._root, str(self._root.tag)
        meant = tag if tag in roots else next((t for t in roots if _namesakes(t, tag)), None)
        if meant is None:
            self._add(root, "root", wording.not_allowed(tag, list(roots)))
        elif meant in self._model.elements:
            self._check_namespace(root, meant)
            pending = [(root, self._model.elements[meant])]
            while pending:
                pending += reversed(self._element(*pending.pop()))

    def add_unless_covered(self, fault: Fault) -> None:
        element = fault.element
        if fault.rule == "schema" and self._faulty:
            near = (element, element.getparent())
            if element is self._root or any(other in self._faulty for other in near):
                return
        message = collapse(fault.message.replace(f"{{{XS}}}", "xs:")).rstrip(".")
        rule, message = fault.rule, wording.shorten(message, 500)
        self.violations.append(self._violation(element, rule, message, fault.attribute))

    def _add(
        self,
        element: etree._Element,
        rule: str,
        message: str,
        attribute: str | None = None,
        keys: Keys = (),
    ) -> None:
        self._faulty.add(element)
        self.violations.append(self._violation(element, rule, message, attribute, keys))

    def _violation(
        self,
        element: etree._Element,
        rule: str,
        message: str,
        attribute: str | None,
        keys: Keys = (),
    ) -> Violation:
        """`keys` is given where the fault lies below the element: in its text, or what it lacks."""
        path = self._path(element)
        if attribute:
            path += f"/@{wording.shorten(local_of(attribute))}"
        tag = XSI_TYPE if attribute == "xsi:type" else attribute
        keys, span = keys or self._places.keys(element, tag), self._places.span(element, tag)
        return Violation(path, rule, message, element.sourceline, keys=keys, span=span)

    def _path(self, element: etree._Element) -> str:
        if element not in self._paths and (parent := element.getparent()) is not None:
            start = self._path(parent)
            names = [local_of(str(child.tag)) for child in parent]
            total, seen = Counter(names), Counter[str]()
            for child, name in zip(parent, names, strict=True):
                seen[name] += 1
                step = wording.shorten(name) + (f"[{seen[name]}]" if total[name] > 1 else "")
                self._paths[child] = f"{start}/{step}"
        return self._paths[element]

    def _check_namespace(self, element: etree._Element, meant: str) -> None:
        """One wrong `xmlns` is one fault, however many elements inherit it."""
        if element.tag != meant:
            self._faulty.add(element)
            mistake = (namespace_of(str(element.tag)), namespace_of(meant))
            if mistake not in self._misplaced:
                self._misplaced.add(mistake)
                self._add(element, "namespace", wrong_namespace("element", str(element.tag), meant))

    def _element(self, element: etree._Element, slot: Slot) -> list[_Visit]:
        """Checks one element, and returns the children that are still to check."""
        kind = self._model.type_of(slot, element)
        if kind is UNCHECKED or not self._has_usable_type(element, slot):
            return []
        self._attributes(element, kind if isinstance(kind, Complex) else _NO_ATTRIBUTES)
        if self._is_nil(element, slot):
            return []
        simple = kind if isinstance(kind, Simple) else kind.text
        text = own_text(element)
        if simple is None and text.strip(SPACE):
            found = wording.show(collapse(text))
            self._add(element, "text", f"the text {found} is not allowed here; remove it")
        if isinstance(kind, Complex) and (not simple or kind.content or kind.takes_any_child):
            return self._content(element, kind)
        assert simple is not None
        if len(element):
            name = wording.show(local_of(str(element[0].tag)))
            message = f"the element {name} is not allowed here; give only {described(simple)}"
            self._add(element, "type", message)
        elif text or slot.default is None:
            self._value(element, simple, slot, text, None)
        return []

    def _has_usable_type(self, element: etree._Element, slot: Slot) -> bool:
        stated = stated_type(element)
        if stated is None:
            is_usable = slot.source is None or not slot.source.type.abstract
        elif is_usable := stated in self._model.sources:
            is_checkable = isinstance(slot.type, Complex) and not slot.type.untyped
            is_usable = not is_checkable or may_stand_in(self._model.sources[stated], slot.source)
        if is_usable or getattr(slot.source, "alternatives", None):
            return True
        options = self._model.stand_ins(slot)
        if stated and options:
            self._add(element, "enum", wording.not_allowed(stated, options), "xsi:type")
        elif stated:
            self._add(element, "type", wording.unknown("attribute", "xsi:type", []), "xsi:type")
        else:
            remedy = f"; use one of {wording.listing(options)}" if options else ""
            message = wording.missing("attribute", "xsi:type") + remedy
            self._add(element, "required", message, keys=self._places.keys(element, XSI_TYPE))
        return False

    def _is_nil(self, element: etree._Element, slot: Slot) -> bool:
        if element.get(XSI_NIL) is None or slot.source is None:
            return False
        if not slot.nillable:
            self._add(element, "nil", "this element cannot be nil; give a value and no xsi:nil")
        elif is_nil(element) and (len(element) or element.text):
            self._add(element, "nil", "a nil element must be empty; remove xsi:nil or the content")
        return is_nil(element)

    def _attributes(self, element: etree._Element, kind: Complex) -> None:
        given = dict(element.items())
        absent = {local_of(tag): tag for tag in kind.attributes if tag not in given}
        for tag, text in given.items():
            slot = kind.attributes.get(tag)
            if slot and isinstance(slot.type, Simple):
                self._value(element, slot.type, slot, text, tag)
            elif tag in XSI_ATTRIBUTES or kind.takes_attribute(tag):
                continue
            elif meant := absent.pop(local_of(tag), None):
                self._add(element, "namespace", wrong_namespace("attribute", tag, meant), tag)
            else:
                known = list(absent) if len(self.violations) < _MOST_SUGGESTIONS else []
                message = wording.unknown("attribute", local_of(tag), known)
                self._add(element, "additionalProperties", message, tag)
        for name, tag in absent.items():
            if kind.attributes[tag].required:
                self._add(element, "required", wording.missing("attribute", name), tag)

    def _value(
        self, element: etree._Element, simple: Simple, slot: Slot, text: str, attribute: str | None
    ) -> None:
        if not simple.convert or (simple, text) not in self._judged:
            self._judged[simple, text] = value_faults(simple, text, element.nsmap)
        faults = self._judged[simple, text]
        if slot.fixed is not None:
            fixed = simple.read(slot.fixed, slot.source.namespaces)
            found = text if faults else simple.read(text, element.nsmap)
            faults = [("const", wording.not_allowed(found, [fixed]))] if found != fixed else faults
        for rule, message in faults:
            keys = () if attribute else self._places.text_keys(element)
            self._add(element, rule, message, attribute, keys)

    def _content(self, element: etree._Element, kind: Complex) -> list[_Visit]:
        if kind.untyped:
            return [(child, self._model.undeclared(kind, str(child.tag))) for child in element]
        if kind not in self._children:
            self._children[kind] = Children(kind)
        rules = self._children[kind]
        placed = list(self._placed(element, kind, rules))
        tags = [tag for _, tag in placed]
        for index, rule, message, missing in rules.faults(tuple(tags)):
            at_fault = element if index is None else placed[index][0]
            self._add(at_fault, rule, message, keys=self._places.keys(at_fault) + missing)
            self._faulty.add(element)
        slots = self._model.slots(kind, tags)
        return [
            (child, slot or self._model.undeclared(kind, tag))
            for (child, tag), slot in zip(placed, slots, strict=True)
        ]

    def _placed(
        self, element: etree._Element, kind: Complex, rules: Children
    ) -> Iterator[tuple[etree._Element, str]]:
        """Reports the children that have no place at all, and yields the others."""
        for child in element:
            tag = str(child.tag)
            meant = rules.meant(tag)
            if meant is None:
                self._add(child, "additionalProperties", rules.unknown(tag))
                self._faulty.add(element)
                continue
            self._check_namespace(child, meant)
            if meant not in kind.children and self._model.must_be_declared(kind, tag):
                name = wording.show(local_of(tag))
                message = f"the element {name} is not declared; use one that the schema declares"
                self._add(child, "additionalProperties", message)
            if meant in kind.children or kind.open_content is None:
                yield child, meant


def _namesakes(tag: str, other: str) -> bool:
    return local_of(tag) == local_of(other)
