"""The counted repeats that libxml2 misjudges, so that they can be judged another way."""

import re

from lxml import etree

from gatepost.contracts.xsd.names import XS, tag_of

_PATTERN = tag_of(XS, "pattern")
_ESCAPE = re.compile(r"\\[pP]\{.*?\}|\\.")
_REPEATED = "*[self::xs:sequence or self::xs:choice or self::xs:group][@maxOccurs != '1']"
NESTED_REPEATS = f"//xs:group[@name]//{_REPEATED} | //{_REPEATED}//{_REPEATED}"
"""A repeated group that is, or may be, inside another: libxml2 can lose count of the outer one."""


def hard_patterns(tree: etree._Element) -> list[etree._Element]:
    """Those with a count beside a group or an alternative: libxml2 takes "aa" for `a{2}b|a`."""
    return [each for each in tree.iter(_PATTERN) if _is_hard(each.get("value", ""))]


def without_hard_patterns(content: bytes) -> bytes:
    tree = etree.fromstring(content)
    for pattern in hard_patterns(tree):
        pattern.set("value", r"[\s\S]*")
    return etree.tostring(tree)


def _is_hard(pattern: str) -> bool:
    bare = _ESCAPE.sub("", pattern)
    return "{" in bare and ("(" in bare or "|" in bare)
