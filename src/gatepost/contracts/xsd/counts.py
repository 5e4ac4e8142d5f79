"""The repeats that libxml2 misjudges or backtracks over, so that they can be judged another way."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml import etree

from gatepost.contracts.xsd.names import XS, tag_of

_PATTERN, _SEQUENCE, _CHOICE, _GROUP, _ELEMENT, _ANY = (
    tag_of(XS, name) for name in ("pattern", "sequence", "choice", "group", "element", "any")
)
_ESCAPE = re.compile(r"\\[pP]\{.*?\}|\\.")
_SET = re.compile(r"\[.*?\]+")
_SEPARATED = re.compile(
    r"(?<!\\)\((?:{0}{1}|{1}{0})\)".format(
        r"(?:[-,;:/ ]|\\[.-])", r"(?:\\[dw]|\[(?:\w-\w|\w)+\])[*+]"
    ),
    re.ASCII,
)
"""A word and its separator, such as `(-[a-z]+)`. However often it repeats, it has one reading."""
_LOOSE_LOOP = re.compile(r"\(.*[|*+?].*\)[*+]")
_MOST_LOOPS = 3
"""With n loops, backtracking can take the text's length to the power of n."""
_REPEATED = "*[self::xs:sequence or self::xs:choice or self::xs:group][@maxOccurs != '1']"
NESTED_REPEATS = f"//xs:group[@name]//{_REPEATED} | //{_REPEATED}//{_REPEATED}"
"""A repeated group that is, or may be, inside another: libxml2 can lose count of the outer one."""


def hard_patterns(tree: etree._Element) -> list[etree._Element]:
    """libxml2 takes "aa" for `a{2}b|a`, and tries every way to divide a text under `(a+ ?)+`."""
    return [each for each in tree.iter(_PATTERN) if _is_hard(each.get("value", ""))]


def _is_hard(pattern: str) -> bool:
    bare = _ESCAPE.sub("", pattern)
    if "{" in bare and ("(" in bare or "|" in bare):
        return True
    bare = _SET.sub("x", _ESCAPE.sub("x", _SEPARATED.sub("x", pattern)))
    loops = bare.count("*") + bare.count("+") + bare.count(",")
    return loops > _MOST_LOOPS or bool(_LOOSE_LOOP.search(bare))


def eased(content: bytes, *, loops: bool) -> bytes:
    """A copy for libxml2, in which hard patterns take any text.

    With `loops`, an endless choice becomes an endless sequence of one choice. That means the same,
    and libxml2 walks it without a counter, and so without backtracking.
    """
    tree = etree.fromstring(content)
    for pattern in hard_patterns(tree):
        pattern.set("value", r"[\s\S]*")
    for group in list(tree.iter(_CHOICE, _GROUP)) if loops else ():
        if _occurs(group)[1] == "unbounded" and (parent := group.getparent()) is not None:
            loop = etree.SubElement(parent, _SEQUENCE)
            for name in ("minOccurs", "maxOccurs"):
                loop.set(name, group.attrib.pop(name, "1"))
            group.addprevious(loop)
            loop.append(group)
    return etree.tostring(tree)


class Loops:
    """What the repeated groups of a schema hold.

    They are ambiguous if children can be divided into rounds in several ways, and counted if such
    a group has a count, or any repeated group has one inside it.
    """

    def __init__(self, trees: Iterable[etree._Element]) -> None:
        groups = [group for tree in trees for group in tree.iter(_SEQUENCE, _CHOICE, _GROUP)]
        self._named: dict[str, list[etree._Element]] = defaultdict(list)
        for group in groups:
            if name := group.get("name"):
                self._named[name.strip()].append(group)
        self.are_ambiguous = self.are_counted = False
        for group in groups:
            if _occurs(group)[1] not in ("0", "1"):
                alone = self._inside(group, alone=True)
                is_ambiguous = any(_occurs(part) != ("1", "1") for part in alone)
                self.are_ambiguous |= is_ambiguous
                self.are_counted |= is_ambiguous and _is_counted(group)
                self.are_counted |= any(map(_is_counted, self._inside(group, alone=False)))

    def _inside(self, group: etree._Element, *, alone: bool) -> Iterator[etree._Element]:
        """Its particles at any depth. With `alone`, those that may be the whole of a round."""
        waiting, seen = [group], {group}
        for outer in waiting:  # Grows as it is read.
            parts = list(outer.iterchildren(_SEQUENCE, _CHOICE, _GROUP, _ELEMENT, _ANY))
            if outer.tag == _GROUP:
                parts += self._named[outer.get("ref", "").strip().rpartition(":")[2]]
            due = [p for p in parts if p.tag in (_ELEMENT, _ANY) and _occurs(p)[0] != "0"]
            if alone and outer.tag == _SEQUENCE and due:
                parts = due if len(due) == 1 else []
            waiting += [part for part in parts if part not in seen]
            seen.update(parts)
            yield from parts


def _is_counted(particle: etree._Element) -> bool:
    return not set(_occurs(particle)) <= {"0", "1", "unbounded"}


def _occurs(particle: etree._Element) -> tuple[str, str]:
    return particle.get("minOccurs", "1").strip(), particle.get("maxOccurs", "1").strip()
