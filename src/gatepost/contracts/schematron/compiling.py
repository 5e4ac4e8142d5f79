"""From a `.sch` to XSLT, by ISO's own compiler. It passes expressions on unread, so XPath 2 works.

It also passes over whatever it does not know, which would leave a rule that judges nothing.
"""

from pathlib import Path
from typing import Any

from lxml import etree

from gatepost._errors import SchemaError, did_you_mean

XSL = "{http://www.w3.org/1999/XSL/Transform}"
SCH = "{http://purl.oclc.org/dsdl/schematron}"
_PARENTS = {"pattern": "schema", "rule": "pattern", "assert": "rule", "report": "rule"}
_ELEMENTS = (
    *_PARENTS,
    *("title", "ns", "p", "let", "phase", "active", "extends", "param", "name", "emph"),
    *("value-of", "dir", "span", "diagnostics", "diagnostic", "properties", "property"),
)
_PATH_MODE = "schematron-get-full-path"


def compiled(schema: etree._Element, path: Path) -> etree._Element:
    """`schema` has its includes in place. Raises `SchemaError`."""
    from lxml import isoschematron

    _require_known(schema, path)
    is_xpath_1 = schema.attrib.pop("queryBinding", "xslt").lower() in ("xslt", "xslt1", "xpath")
    _prepare(schema)
    options: dict[str, Any] = {"allow-foreign": "'true'", "generate-fired-rule": "'false'"}
    try:
        expanded = isoschematron.iso_abstract_expand(schema)
        root = isoschematron.iso_svrl_for_xslt1(expanded, **options).getroot()
    except etree.XSLTError as error:
        raise SchemaError(f"these rules cannot be compiled: {error}", file=path) from None
    if next(root.iter("{*}failed-assert", "{*}successful-report"), None) is None:
        message = "these rules judge nothing: no `assert` or `report` is in their default phase"
        raise SchemaError(message, file=path)
    root.set("version", "1.0" if is_xpath_1 else "3.0")
    if any("text()" in rule.get("context", "") for rule in expanded.iter(f"{SCH}rule")):
        _visit_text(root)
    return root


def _require_known(schema: etree._Element, path: Path) -> None:
    patterns = [each.get("id", "") for each in schema.iter(f"{SCH}pattern")]
    for parent in schema.iter(f"{SCH}*"):
        for element in parent.iterchildren(f"{SCH}*"):
            name = etree.QName(element).localname
            named = element.get("pattern" if name == "active" else "is-a")
            if name not in _ELEMENTS:
                fault = f"<{name}> is not supported{did_you_mean(name, _ELEMENTS)}"
            elif name in _PARENTS and etree.QName(parent).localname != _PARENTS[name]:
                fault = f"<{name}> belongs in a <{_PARENTS[name]}>"
            elif named and named not in patterns:
                fault = f'no pattern has the id "{named}"{did_you_mean(named, patterns)}'
            else:
                continue
            raise SchemaError(fault, file=path)


def _prepare(schema: etree._Element) -> None:
    """Spells out what newer compilers take for granted."""
    if not any(each.get("prefix") == "xs" for each in schema.iter(f"{SCH}ns")):
        uri = "http://www.w3.org/2001/XMLSchema"
        schema.insert(0, etree.Element(f"{SCH}ns", prefix="xs", uri=uri))
    for number, pattern in enumerate(schema.iter(f"{SCH}pattern")):
        pattern.set(
            "id", pattern.get("id", f"gatepost-{number}")
        )  # Its parameters are found by it.
        # Parameters are replaced as text and in order, so `$line` would spoil `$line_id`.
        given = pattern.findall(f"{SCH}param")
        pattern.extend(sorted(given, key=lambda each: -len(each.get("name", ""))))
    for rule in schema.iter(f"{SCH}rule"):
        for test in rule.iter(f"{SCH}assert", f"{SCH}report"):
            grades = (e.get(name) for e in (test, rule) for name in ("severity", "flag", "role"))
            if grade := next(filter(None, grades), None):
                test.set("flag", grade)


def _visit_text(root: etree._Element) -> None:
    """The compiler's walk leaves text nodes out, and has no path for them."""
    for walk in root.iter(f"{XSL}apply-templates"):
        if walk.get("mode", "").startswith("M") and walk.get("select", "/") != "/":
            walk.set("select", f"{walk.get('select')} | text()")
    place = etree.SubElement(root, f"{XSL}template", match="text()", mode=_PATH_MODE)
    etree.SubElement(place, f"{XSL}apply-templates", select="..", mode=_PATH_MODE)
