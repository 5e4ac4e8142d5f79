"""The gate for XML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from gatepost.contracts.gates.base import Gate
from gatepost.contracts.replies.passage import Passage, Unreadable
from gatepost.contracts.replies.xml_search import XmlSearch, wrong_root
from gatepost.contracts.replies.xml_tags import extents
from gatepost.contracts.replies.xml_text import fix_xml, read_xml
from gatepost.contracts.shape import Record, Ref, Shape
from gatepost.contracts.verdict import WARNING, Keys, Span, Verdict, Violation
from gatepost.data.digest import digest
from gatepost.data.limits import DEPTH

if TYPE_CHECKING:
    from lxml import etree

    from gatepost.contracts.schematron.rules import Rules
    from gatepost.contracts.xsd import Xsd


class XmlGate(Gate):
    language = "xml"

    def __init__(self, xsd: Xsd, rules: Sequence[Rules] = ()) -> None:
        # A lone part would pass, since no rule is about it.
        self._xsd = xsd.rooted(xsd.document_tags()) if rules else xsd
        self._rules = rules

    @cached_property
    def shape(self) -> Shape:
        return self._xsd.shape

    @cached_property
    def fingerprint(self) -> str:
        own = self._xsd.fingerprint
        return digest(own, [each.fingerprint for each in self._rules]) if self._rules else own

    @property
    def source(self) -> str:
        return self._xsd.source

    def asking_for(self, shape: Shape) -> Self:
        gate = super().asking_for(shape)
        gate._xsd = self._xsd.rooted({element.tag for element in shape.elements})
        return gate

    def sole_document(self) -> str | None:
        first, *others = self._xsd.document_tags()
        return None if others or len(self._xsd.root_names) == 1 else first.rpartition("}")[2]

    def _judge(self, document: Passage, fixes: list[str]) -> Verdict:
        root, text = self._parse(document)
        try:
            violations = self._xsd.violations(root, document.text)
            if self._rules and not violations:
                violations = self._broken_rules(root, document.text, fixes)
            if not violations:
                return Verdict(self._xsd.to_data(root), text, fixes=fixes)
        except RecursionError:
            message = f"the document is nested too deeply to check; lower {DEPTH.name}"
            raise document.fault(0, "limit", message) from None
        # No fix adds or removes a line, so one shift puts every violation on its line.
        shift = document.place(0)[0] - 1
        shifted = [
            replace(v, line=v.line and v.line + shift, span=v.span and document.span(*v.span))
            for v in violations
        ]
        return Verdict(violations=shifted, fixes=fixes)

    def _broken_rules(self, root: etree._Element, text: str, fixes: list[str]) -> list[Violation]:
        """Rules take the schema for granted, so they see only a document that has passed it."""
        findings = [finding for rules in self._rules for finding in rules.findings(root)]
        placed = self._xsd.placed(root, text, [finding.fault for finding in findings])
        pairs = dict.fromkeys(zip(placed, (each.is_warning for each in findings), strict=True))
        fixes += [f"{WARNING}{violation}" for violation, is_warning in pairs if is_warning]
        return [violation for violation, is_warning in pairs if not is_warning]

    def _parse(self, document: Passage) -> tuple[etree._Element, str]:
        root, text = read_xml(document)
        name = str(root.tag).rpartition("}")[2]
        if name in self._xsd.root_names:
            return root, text

        def violations() -> list[Violation]:
            message, extent = wrong_root(name, self._xsd.root_names), extents(document.text)[0]
            return [document.violation(0, "root", message, (extent.start, extent.end))]

        raise Unreadable(violations)

    def _leaves(self, document: Passage) -> Iterable[tuple[Keys, Span]]:
        return self._xsd.leaves(self._parse(document)[0], document.text)

    def _find(self, reply: Passage, fixes: list[str]) -> Passage:
        search = XmlSearch(reply, self._xsd.root_names, self._xsd.element_names, self._holds_text)
        return search.answer(fixes)

    def _fix(self, document: Passage, fixes: list[str]) -> Passage:
        return fix_xml(document, fixes)

    def _holds_text(self, root: str) -> bool:
        """Whether words may follow this root's start tag."""
        node = next((each.node for each in self.shape.elements if each.name == root), None)
        while isinstance(node, Ref):
            node = self.shape.definitions[node.name]
        return not isinstance(node, Record) or node.text_key is not None

    def _write(self, data: Any) -> str | list[Violation]:
        return self._xsd.to_xml(data)
