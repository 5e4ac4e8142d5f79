"""Reading XML with no DTD, entity or network, and the fixes that cannot alter its meaning."""

import re
from functools import cache
from html.entities import html5

from lxml import etree

from gatepost.contracts.data import HALF_CHARACTER
from gatepost.contracts.replies.passage import Passage, Unreadable, note, refusal
from gatepost.contracts.replies.xml_tags import CDATA, COMMENT, INSTRUCTION, wrong_end_tag
from gatepost.contracts.verdict import Violation
from gatepost.contracts.wording import shorten, show
from gatepost.data.limits import DEPTH

NO_DOCTYPE = "a DOCTYPE is not allowed; remove it, and write out any entity that it declares"

_PROLOG = re.compile(rf"(?:\s++|{COMMENT}|{INSTRUCTION})*+", re.DOTALL)
_DECLARATION = re.compile(r"\A<\?xml\s[^>]*+>\s*+")
_AMPERSAND = re.compile(
    rf"{COMMENT}|{INSTRUCTION}|{CDATA}|&(?:(?P<name>[A-Za-z]\w*+);|#\w++;)?", re.DOTALL
)
_XML_ENTITIES = frozenset({"amp", "lt", "gt", "quot", "apos"})
_ESCAPE_MARKUP = "in text, write < as &lt;"
_REMEDIES = {
    "ERR_TAG_NAME_MISMATCH": f"close each element with its own name, and {_ESCAPE_MARKUP}",
    "ERR_NAME_REQUIRED": f"{_ESCAPE_MARKUP} and & as &amp;",
    "ERR_ENTITYREF_SEMICOL_MISSING": "write & as &amp;",
    "ERR_UNDECLARED_ENTITY": "write the character itself, or & as &amp;",
    "ERR_ATTRIBUTE_NOT_STARTED": "put the attribute's value in quotes",
    "ERR_ATTRIBUTE_WITHOUT_VALUE": f"give the attribute a value, or {_ESCAPE_MARKUP}",
    "ERR_ATTRIBUTE_REDEFINED": "give each attribute once",
    "ERR_LT_IN_ATTRIBUTE": "close the quotes, or write < as &lt;",
    "ERR_DOCUMENT_END": "give one root element and nothing after it",
    "ERR_DOCUMENT_EMPTY": "give one root element and nothing before it",
    "NS_ERR_UNDEFINED_NAMESPACE": "declare the prefix with xmlns, or leave it out",
}


def read_xml(document: Passage) -> tuple[etree._Element, str]:
    """The root and the document's text. Raises `Unreadable`.

    The text leaves out the declaration, whose `encoding` is untrue of text that is decoded.
    """
    text = document.text
    prolog = _PROLOG.match(text)
    if prolog and text.startswith("<!DOCTYPE", prolog.end()):
        raise document.fault(prolog.end(), "doctype", NO_DOCTYPE)
    if not text.strip():
        raise refusal("no-document", "the text is empty; give one XML document")
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        root = etree.fromstring(text.encode(), parser)
    except UnicodeEncodeError as error:
        raise document.fault(error.start, "syntax", HALF_CHARACTER) from None
    except etree.XMLSyntaxError:
        first = parser.error_log.filter_from_errors()[0]
        raise Unreadable(lambda: [_syntax_violation(first, document)]) from None
    limit = DEPTH.value
    # A level takes seven characters at the least, as in <a></a>.
    if len(text) > 7 * limit and _has_level(limit + 1)(root):
        raise document.fault(0, "limit", DEPTH.refusal("the document"))
    return root, _DECLARATION.sub("", text, count=1).strip()


@cache
def _has_level(level: int) -> etree.XPath:
    return etree.XPath(f"boolean({'/*' * min(level, 2100)})")  # libxml2 stops at 2,048 levels


def _syntax_violation(error: etree._LogEntry, document: Passage) -> Violation:
    text = document.text
    lines = text.split("\n", max(error.line - 1, 0))
    offset = min(len(text) - len(lines[-1]) + max(error.column - 1, 0), len(text))
    if "depth" in error.message and error.type_name.startswith(("ERR_RESOURCE", "ERR_INTERNAL")):
        return document.violation(offset, "limit", DEPTH.refusal("the document"))
    unfinished = error.type_name.endswith("NOT_FINISHED") or not text.rstrip().endswith(">")
    if unfinished and not text[offset:].strip():
        tag = re.search(r"in tag (\S+)", error.message)
        inside = f"inside <{shorten(tag[1])}>" if tag else "before its end"
        message = f"the XML is cut off {inside}; give the whole document"
        return document.violation(offset, "truncated", message)
    near = show(text[max(0, offset - 30) : offset + 10].strip())
    remedy = _REMEDIES.get(error.type_name, "give well-formed XML")
    message = f"broken XML near {near}: {_reason(error)}; {remedy}"
    # libxml2 has passed the tag by the time that it complains.
    span = wrong_end_tag(text) if error.type_name == "ERR_TAG_NAME_MISMATCH" else None
    return document.violation(offset, "syntax", message, span)


def _reason(error: etree._LogEntry) -> str:
    """libxml2's sentence, without its function names and its own count of lines."""
    if tags := re.search(r"mismatch: (\S+) line \d+ and (\S+)", error.message):
        return f"<{shorten(tags[1])}> is closed by </{shorten(tags[2])}>"
    reason = re.sub(r"^(?:xml\w+|StartTag|EntityRef) ?: | line \d+", "", error.message)
    return shorten(reason.strip().partition("\n")[0], 120)


def fix_xml(document: Passage, fixes: list[str]) -> Passage:
    """An entity that HTML does not know either is left for the parser to report."""

    def change(match: re.Match[str]) -> str:
        if match[0] == "&":
            note(fixes, "escaped a bare &")
            return "&amp;"
        name = match["name"]
        if name and name not in _XML_ENTITIES and f"{name};" in html5:
            note(fixes, "replaced HTML entities with their characters")
            return "".join(f"&#{ord(character)};" for character in html5[f"{name};"])
        return match[0]

    return document.rewrite(_AMPERSAND, change) if "&" in document.text else document
