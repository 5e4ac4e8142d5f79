"""What XML samples show about each of their elements."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from lxml import etree

from gatepost._errors import UsageError
from gatepost.contracts.xsd.names import (
    SPACE,
    XSI,
    XSI_ATTRIBUTES,
    XSI_NIL,
    XSI_TYPE,
    local_of,
    namespace_of,
    tag_of,
)

WILDCARD = "*"
"""The local name that stands for every name in another namespace."""

# Leading zeros, a plus sign or very many digits mark an identifier, which is text.
_WHOLE = r"(?:0|[1-9][0-9]{0,17})"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
_ZONE = r"(?:Z|[+-](?:(?:0[0-9]|1[0-3]):[0-5][0-9]|14:00))?"
_VALUE = re.compile(
    rf"(?P<boolean>true|false)|(?P<integer>-?{_WHOLE})|(?P<decimal>-?{_WHOLE}\.[0-9]{{1,18}})"
    rf"|(?P<date>{_DAY})|(?P<dateTime>{_DAY}T{_CLOCK}{_ZONE})|(?P<time>{_CLOCK}{_ZONE})"
)


@dataclass
class Values:
    count: int = 0
    _types: set[str] = field(default_factory=set)

    def add(self, text: str) -> None:
        self.count += 1
        self._types.add(_type_of(text.strip(SPACE)))

    @property
    def type(self) -> str:
        """The built-in type that holds them all."""
        if self._types == {"integer", "decimal"}:
            return "decimal"
        return next(iter(self._types)) if len(self._types) == 1 else "string"


@dataclass(eq=False)
class Profile:
    """Every element of one name under one parent, and those of that name nested in them."""

    tag: str
    count: int = 0
    nillable: bool = False
    has_words: bool = False
    has_characters: bool = False
    text: Values = field(default_factory=Values)
    """One value for each element that is not nil."""
    attributes: dict[str, Values] = field(default_factory=lambda: defaultdict(Values))
    children: dict[str, Profile] = field(default_factory=dict)
    holders: Counter[str] = field(default_factory=Counter)
    """For each child, how many of the elements have it."""
    repeated: set[str] = field(default_factory=set)
    neighbours: dict[tuple[str, str], None] = field(default_factory=dict)
    """The pairs of children seen one after the other, as an ordered set."""


class Survey:
    def __init__(self) -> None:
        self.roots: dict[str, Profile] = {}
        self.namespace = ""

    def add(self, root: etree._Element, path: Path) -> None:
        tag = str(root.tag)
        if self.roots and namespace_of(tag) != self.namespace:
            message = (
                f'the root is in the namespace "{namespace_of(tag)}", but an earlier one is in '
                f'"{self.namespace}"; one XSD has one namespace, so infer them apart'
            )
            raise UsageError(message, file=path, line=root.sourceline)
        self.namespace = namespace_of(tag)
        self._visit(root, self.roots.setdefault(tag, Profile(tag)), {}, path)

    def _visit(
        self, element: etree._Element, profile: Profile, above: dict[str, Profile], path: Path
    ) -> None:
        if fault := _instance_fault(element):
            raise UsageError(fault, file=path, line=element.sourceline)
        profile.count += 1
        profile.nillable |= XSI_NIL in element.attrib
        for name, value in element.items():
            if name not in XSI_ATTRIBUTES:
                profile.attributes[self._declarable(name)].add(value)
        if _is_nil(element):
            return
        text = "".join([element.text or "", *(child.tail or "" for child in element)])
        profile.text.add(text)
        profile.has_characters |= bool(text)
        profile.has_words |= bool(text.strip(SPACE))

        tags = [self._declarable(str(child.tag)) for child in element]
        counts = Counter(tags)
        profile.holders.update(counts.keys())
        profile.repeated.update(tag for tag, count in counts.items() if count > 1)
        profile.neighbours.update(dict.fromkeys(pairwise(tags)))
        if tags and (profile.tag not in above):
            above = {**above, profile.tag: profile}
        for tag, child in zip(tags, element, strict=True):
            if tag not in profile.children:
                profile.children[tag] = above.get(tag) or Profile(tag)
            if local_of(tag) != WILDCARD:
                self._visit(child, profile.children[tag], above, path)

    def _declarable(self, name: str) -> str:
        namespace = namespace_of(name)
        return name if namespace in ("", self.namespace) else tag_of(namespace, WILDCARD)


def _is_nil(element: etree._Element) -> bool:
    return element.get(XSI_NIL, "").strip(SPACE) in ("true", "1")


def _instance_fault(element: etree._Element) -> str | None:
    """Why no inferred schema could accept this element."""
    for name in element.attrib:
        if name == XSI_TYPE or (namespace_of(name) == XSI and name not in XSI_ATTRIBUTES):
            return f"no schema can be inferred for xsi:{local_of(name)}; remove it from the sample"
    if _is_nil(element):
        return "a nil element has content; empty it" if element.text or len(element) else None
    if element.get(XSI_NIL, "0").strip(SPACE) not in ("false", "0"):
        return "xsi:nil is not a boolean; use true or false"
    return None


def _type_of(text: str) -> str:
    found = _VALUE.fullmatch(text)
    name = (found and found.lastgroup) or "string"
    if name in ("date", "dateTime"):
        try:
            datetime.fromisoformat(text[:10])
        except ValueError:
            return "string"
    return name
