"""The verdict: libxml2 where it can judge, xmlschema where it cannot."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from lxml import etree

from gatepost._errors import SchemaError
from gatepost.contracts.xsd.counts import eased
from gatepost.contracts.xsd.names import SPACE, XS
from gatepost.contracts.xsd.sources import Sources

_IS_LARGE = etree.XPath("boolean(descendant::*[5000])")
_MOST_PLACED_FAULTS = 500
_STEP = re.compile(r"/([^/\[@]+)(?:\[(\d+)\])?(?=/|$)")
_SUBJECT = re.compile(r"^Element '([^']*)'(?:, attribute '([^']*)')?: ")
_NOT_OF_TYPE = re.compile(
    rf"{_SUBJECT.pattern}'([^']*)' is not a valid value of the (?:local )?atomic type"
)
_RULE = r"'(?:\{.*\})?(.*)'"
_PLAINER = {
    rf"Duplicate key-sequence \[(.*)\] in \w+ identity-constraint {_RULE}": (
        r'\1 is used twice; the rule "\2" allows each value once'
    ),
    rf"No match found for key-sequence \[(.*)\] of keyref {_RULE}": (
        r'\1 refers to nothing; the rule "\2" allows only a key that the document gives'
    ),
}


@dataclass(frozen=True)
class Fault:
    """What a validator said, in its own words."""

    element: etree._Element
    rule: str
    """`schema`, unless it is a rule that the shape does not hold: `key`, `assert` or `id`."""
    message: str
    attribute: str | None = None


class _Copies(etree.Resolver):
    def __init__(self, content: Callable[[str], bytes]) -> None:
        super().__init__()
        self._content = content

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string(self._content(url), context, base_url=url)


def _compiled(main: str, content: Callable[[str], bytes]) -> etree.XMLSchema:
    parser = etree.XMLParser()
    parser.resolvers.add(_Copies(content))
    return etree.XMLSchema(etree.fromstring(content(main), parser, base_url=main))


class Libxml2:
    """It checks that hard patterns are well formed, and lets any text through them."""

    def __init__(self, sources: Sources) -> None:
        try:
            self._schema = _compiled(sources.main, sources.content)
            if sources.has_hard_patterns:
                self._ease(sources, loops=False)
        except etree.XMLSchemaParseError as error:
            raise _schema_error(error, sources) from None
        if sources.loops.are_ambiguous:
            # A counter can hide from libxml2 that a model breaks a rule. Such a schema still loads.
            with suppress(etree.XMLSchemaParseError):
                self._ease(sources, loops=True)
        # The schema has one error log, whichever thread is validating.
        self._lock = threading.Lock()

    def _ease(self, sources: Sources, *, loops: bool) -> None:
        self._schema = _compiled(sources.main, lambda url: eased(sources.content(url), loops=loops))

    def __call__(self, root: etree._Element) -> list[Fault]:
        try:
            entries = self._validate(root)
            if entries and (trimmed := _trimmed(root, entries)) is not None:
                entries = self._validate(trimmed)
        except etree.XMLSchemaValidateError as error:
            return [Fault(root, "schema", f"the document cannot be validated: {error}")]
        if not entries:
            return []
        finder = _Finder(root)
        return [_fault(entry, finder.find(entry.path or "")) for entry in entries]

    def _validate(self, root: etree._Element) -> list[etree._LogEntry]:
        # In a tree, lxml counts the siblings of each fault, which takes quadratic time.
        if _IS_LARGE(root) and len(entries := self._stream(root)) > _MOST_PLACED_FAULTS:
            return entries
        with self._lock:
            return [] if self._schema.validate(root) else list(self._schema.error_log)

    def _stream(self, root: etree._Element) -> list[etree._LogEntry]:
        parser = etree.XMLParser(schema=self._schema, huge_tree=True)
        try:
            etree.fromstring(etree.tostring(root), parser)
        except etree.XMLSyntaxError:
            return list(parser.error_log.filter_from_errors())
        return []


def _trimmed(root: etree._Element, entries: list[etree._LogEntry]) -> etree._Element | None:
    """A copy without the white space around values that libxml2 refused, if there is any.

    XSD allows it around a date, a time or a duration, and libxml2 does not.
    """
    refused = (_NOT_OF_TYPE.match(entry.message) for entry in entries)
    padded = {said.groups() for said in refused if said and said[3] != said[3].strip(SPACE)}
    if not padded:
        return None
    copy = deepcopy(root)
    for element in copy.iter():
        if element.text and (element.tag, None, element.text) in padded:
            element.text = element.text.strip(SPACE)
        for name, text in element.items():
            if (element.tag, name, text) in padded:
                element.set(name, text.strip(SPACE))
    return copy


class _Finder:
    """Follows libxml2's paths, such as `/*/p:item[2]`, indexing each parent once."""

    def __init__(self, root: etree._Element) -> None:
        self._root = root
        self._children: dict[etree._Element, dict[str, list[etree._Element]]] = {}

    def find(self, path: str) -> etree._Element:
        element = self._root
        for name, number in _STEP.findall(path)[1:]:
            if element not in self._children:
                self._children[element] = by_name = defaultdict(list, {"*": list(element)})
                for child in element:
                    prefix = f"{child.prefix}:" if child.prefix else ""
                    by_name[prefix + etree.QName(child).localname].append(child)
            index = int(number or 1) - 1
            element = next(iter(self._children[element][name][index : index + 1]), element)
        return element


def _fault(entry: etree._LogEntry, element: etree._Element) -> Fault:
    subject = _SUBJECT.match(entry.message)
    rule = "key" if entry.type_name == "SCHEMAV_CVC_IDC" else "schema"
    message = _SUBJECT.sub("", entry.message)
    for pattern, wording in _PLAINER.items():
        if said := re.match(pattern, message):
            message = said.expand(wording)
    return Fault(element, rule, message, subject[2] if subject else None)


def _schema_error(error: etree.XMLSchemaParseError, sources: Sources) -> SchemaError:
    entry = next(iter(error.error_log.filter_from_errors()), None)
    if entry is None:
        return invalid_schema(sources, str(error), None, None)
    position = sources.position(entry.filename, entry.line)
    return invalid_schema(sources, entry.message, entry.filename, position)


def invalid_schema(
    sources: Sources, reason: str, url: str | None, position: int | None
) -> SchemaError:
    reason = " ".join(reason.replace(f"{{{XS}}}", "xs:").split()).rstrip(".:")
    return sources.error(f"invalid XSD: {reason}; correct this declaration", url, position)
