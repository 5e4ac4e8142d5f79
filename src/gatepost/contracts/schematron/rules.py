"""Running a file of rules on Saxon, and reading its report."""

import os
import re
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from saxonche import PySaxonApiError, PySaxonProcessor

from gatepost._errors import SchemaError
from gatepost.contracts.schematron.stylesheet import Stylesheet
from gatepost.contracts.xsd.validator import Fault

_SVRL = "{http://purl.oclc.org/dsdl/svrl}"
_WARNINGS = ("warning", "warn", "info", "information", "informational", "caution", "hint")
_ERRORS = {"fatal", "error"}
_INDEXES = (
    "({})[1] ! string-join((ancestor-or-self::* ! string(count(preceding-sibling::*)),"
    " self::attribute() ! concat('@{{', namespace-uri(), '}}', local-name())), ' ')"
)
_turn = threading.Lock()


class Finding(NamedTuple):
    fault: Fault
    is_warning: bool


@cache
def _saxon() -> Any:
    saxon = PySaxonProcessor(license=False)
    for feature, setting in (
        ("allowedProtocols", "data"),
        ("allow-external-functions", "false"),  # Also shuts out writing, and the environment.
        ("standardErrorOutputFile", os.devnull),
    ):
        saxon.set_configuration_property(f"http://saxon.sf.net/feature/{feature}", setting)
    return saxon


class Rules:
    """One `.sch` file, or its compiled XSLT. Raises `SchemaError`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        sheet = Stylesheet(path)
        self.fingerprint = sheet.fingerprint
        if _SVRL[1:-1] not in sheet.text:
            raise SchemaError("this stylesheet writes no Schematron report (SVRL)", file=path)
        try:
            with _turn:
                self._compiled = _compile(sheet.text, tuple(sheet.documents.items()))
        except PySaxonApiError as error:
            raise SchemaError(f"these rules are broken: {_cause(error)}", file=path) from None

    def findings(self, root: etree._Element) -> list[Finding]:
        with _turn:
            try:
                document = _parse(etree.tostring(root, encoding="unicode"))
                self._compiled.set_global_context_item(xdm_item=document)
                written = self._compiled.apply_templates_returning_string(xdm_value=document)
                report = etree.fromstring(written.encode(), etree.XMLParser(encoding="utf-8"))
            except (PySaxonApiError, etree.XMLSyntaxError) as error:
                # A value may be the cause, as where a rule takes text for a date.
                message = f"{self._path.name} cannot judge this document: {_cause(error)}"
                return [Finding(Fault(root, "rules", message), is_warning=False)]
            search = _saxon().new_xpath_processor()
            search.set_context(xdm_item=document)
            for declared in report.iter(f"{_SVRL}ns-prefix-in-attribute-values"):
                search.declare_namespace(declared.get("prefix"), declared.get("uri"))
            failed = report.iter(f"{_SVRL}failed-assert", f"{_SVRL}successful-report")
            return [_finding(each, root, search) for each in failed]


@lru_cache(maxsize=16)
def _compile(text: str, documents: tuple[tuple[str, str], ...]) -> Any:
    """Kept, since a standard's rules take seconds, and a server loads a workflow for each run."""
    compiled = (
        _saxon().new_xslt30_processor().compile_stylesheet(stylesheet_text=text, encoding="UTF-8")
    )
    for name, document in documents:
        compiled.set_parameter(name, _parse(document))
    return compiled


def _parse(text: str) -> Any:
    return _saxon().parse_xml(xml_text=text, encoding="UTF-8")


def _finding(failed: etree._Element, root: etree._Element, search: Any) -> Finding:
    rule = failed.get("id")
    said = " ".join(" ".join(failed.xpath("s:text//text()", namespaces={"s": _SVRL[1:-1]})).split())
    message = said or f"the rule {failed.get('test')} is broken"
    if rule and rule not in message:
        message = f"[{rule}] {message}"
    element, attribute = _located(failed.get("location") or ".", root, search)
    grades = [failed.get(name, "").lower() for name in ("flag", "role")]
    is_warning = any(grade in _WARNINGS for grade in grades) and _ERRORS.isdisjoint(grades)
    return Finding(Fault(element, rule or "rules", message, attribute), is_warning)


def _located(location: str, root: etree._Element, search: Any) -> tuple[etree._Element, str | None]:
    """Each compiler spells a location in its own way, so Saxon turns it into children's indexes."""
    try:
        found = search.evaluate_single(_INDEXES.format(location), encoding="UTF-8")
    except PySaxonApiError:
        found = None
    indexes, _, attribute = (found.string_value if found else "").partition("@")
    element = root
    for index in indexes.split()[1:]:
        element = element[int(index)]
    return element, attribute.removeprefix("{}") or None


def _cause(error: Exception) -> str:
    return " ".join(re.sub(r" on line \d+ column \d+ of \S*", ":", str(error)).split())[:300]
