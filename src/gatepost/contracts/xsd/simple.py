"""Simple types: their nodes in the shape, and how their text reads as data."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from gatepost.contracts.data import MAX_DIGITS
from gatepost.contracts.shape import Choice, Leaf, ListOf, Node
from gatepost.contracts.xsd.builtins import BUILTINS, LEXICAL_FORMS
from gatepost.contracts.xsd.names import SPACE, XS, Prefixes, expand, local_of, tag_of

_SPACES = re.compile(f"[{SPACE}]+")
_TO_SPACE = str.maketrans("\t\r\n", "   ")


@dataclass(frozen=True, kw_only=True, eq=False)
class Simple:
    """An atomic type, a list of `item`, or a union of `members`."""

    node: Node
    source: Any = None
    """The xmlschema type; None for text that no type governs."""
    item: Simple | None = None
    members: tuple[Simple, ...] = ()

    @cached_property
    def convert(self) -> Callable[[str], Any] | None:
        """Valid text to data, for the types whose text alone decides that."""
        if isinstance(leaf := self.node, Leaf):
            return None if leaf.format in ("QName", "NOTATION") else _converter(leaf)
        if self.item and (convert := self.item.convert):
            return lambda text: [convert(word) for word in words(text)]
        converters = {member.convert for member in self.members}
        return converters.pop() if len(converters) == 1 else None

    def read(self, text: str, prefixes: Prefixes) -> Any:
        if self.convert:
            return self.convert(text)
        if self.item:
            return [self.item.read(word, prefixes) for word in words(text)]
        if self.members:
            return (self.member_for(text, prefixes) or TEXT).read(text, prefixes)
        return expand(text, prefixes)

    def member_for(self, text: str, prefixes: Prefixes) -> Simple | None:
        return next((member for member in self.members if member.accepts(text, prefixes)), None)

    def accepts(self, text: str, prefixes: Prefixes) -> bool:
        return self.is_well_spelt(text) and not self.complaints(text, prefixes)

    def is_well_spelt(self, text: str) -> bool:
        """xmlschema reads numbers with Python's own functions, which also take `1_000`."""
        if self.item:
            return all(self.item.is_well_spelt(word) for word in words(text))
        if not isinstance(leaf := self.node, Leaf):
            return any(member.is_well_spelt(text) for member in self.members)
        form = LEXICAL_FORMS.get("integer" if leaf.kind == "integer" else leaf.format or "")
        return form is None or form.fullmatch(text.strip(SPACE)) is not None

    def complaints(self, text: str, prefixes: Prefixes) -> list[Any]:
        """The xmlschema facets and types that refuse the text."""
        if self.source is None:
            return []
        namespaces = {prefix or "": uri for prefix, uri in prefixes.items()}
        try:
            errors = self.source.decode(text, validation="lax", namespaces=namespaces)[1]
        except (ArithmeticError, ValueError):
            return [self.source]
        return [error.validator for error in errors]


TEXT = Simple(node=BUILTINS["string"])


def collapse(text: str) -> str:
    # `split` also splits at Unicode spaces, which XML counts as content.
    return " ".join(text.split()) if text.isascii() else _SPACES.sub(" ", text).strip(" ")


def words(text: str) -> list[str]:
    return [word for word in _SPACES.split(text) if word]


def _converter(leaf: Leaf) -> Callable[[str], Any]:
    """Each raises on a misspelling that one of the validators lets through."""
    if leaf.format == "base64Binary":
        return _base64
    if leaf.kind == "string":
        return WHITE_SPACE[leaf.white_space]
    if leaf.kind == "number":
        return Decimal if leaf.format == "decimal" else _float
    return _integer if leaf.kind == "integer" else _boolean


def _base64(text: str) -> str:
    if not LEXICAL_FORMS["base64Binary"].fullmatch(text):
        raise ValueError("a value is not Base64")
    return collapse(text)


def _integer(text: str) -> int | Decimal:
    if "_" in text or not text.isascii():
        raise ValueError("a value is not an integer")
    return int(text) if len(text) <= MAX_DIGITS else Decimal(text)


def _float(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text.strip()


def _boolean(text: str) -> bool:
    return text.strip() in ("true", "1")


WHITE_SPACE: dict[str, Callable[[str], str]] = {
    "preserve": str,
    "replace": lambda text: text.translate(_TO_SPACE),
    "collapse": collapse,
}


def documentation(component: Any) -> str:
    """The text of a component's own `xs:documentation`."""
    element = getattr(component, "elem", None)
    if element is None or not len(element) or component.schema.meta_schema is None:
        return ""
    notes = element.findall(f"{tag_of(XS, 'annotation')}/{tag_of(XS, 'documentation')}")
    # UBL and its kin wrap a definition in a page of dictionary entries.
    notes = [each for note in notes for each in note.findall(".//{*}Definition") or [note]]
    return collapse(" ".join("".join(note.itertext()) for note in notes))


class SimpleTypes:
    """Translates each xmlschema simple type once."""

    def __init__(self) -> None:
        self._done: dict[Any, Simple] = {}

    def of(self, source: Any) -> Simple:
        if source is None or source.is_complex():
            content = getattr(source, "content", None)
            return self.of(content) if hasattr(content, "facets") else TEXT
        if source not in self._done:
            simple = self._translate(source)
            text = documentation(source) or simple.node.description
            node = replace(simple.node, description=text)
            self._done[source] = replace(simple, node=node, source=source)
        return self._done[source]

    def _translate(self, source: Any) -> Simple:
        name = local_of(source.name or "")
        if source.name == tag_of(XS, name) and name in BUILTINS:
            return Simple(node=BUILTINS[name])
        variety = type(source).__name__
        if variety.endswith("List"):
            item = self.of(source.item_type)
            return Simple(node=ListOf(item=item.node), item=item)
        if variety.endswith("Union"):
            members = tuple(self.of(member) for member in source.member_types)
            return Simple(node=Choice(options=tuple(m.node for m in members)), members=members)
        simple = self.of(source.base_type)
        facets = {local_of(tag): facet for tag, facet in source.facets.items() if tag}
        enumeration = facets.pop("enumeration", None)
        for facet_name, facet in facets.items():
            simple = replace(simple, node=_restricted(simple.node, facet_name, facet))
        if enumeration is None:
            return simple
        texts = [element.get("value", "") for element in enumeration]
        return replace(simple, node=only(simple, texts, source.namespaces))


def only(simple: Simple, texts: list[str], prefixes: Prefixes) -> Node:
    """The type's node, narrowed to these values."""
    node = simple.node
    if isinstance(node, Leaf):
        valid = [text for text in texts if simple.is_well_spelt(text)]
        return replace(node, values=tuple(dict.fromkeys(simple.read(t, prefixes) for t in valid)))
    options: list[Node] = []
    if item := simple.item:
        for text in texts:
            leading = tuple(only(item, [word], prefixes) for word in words(text))
            size = len(leading)
            options.append(ListOf(item=item.node, leading=leading, min_items=size, max_items=size))
    else:
        owners = [simple.member_for(text, prefixes) for text in texts]
        for member in simple.members:
            if own := [text for text, owner in zip(texts, owners, strict=True) if owner is member]:
                options.append(only(member, own, prefixes))
    return Choice(options=tuple(options), description=node.description)


def _restricted(node: Node, name: str, facet: Any) -> Node:
    if isinstance(node, Choice):
        return replace(node, options=tuple(_restricted(o, name, facet) for o in node.options))
    changes = _changes(node, name, facet)
    if changes is None:
        return replace(node, unexpressed=(*node.unexpressed, f"xs:{name}"))
    return replace(node, **changes)


def _changes(node: Node, name: str, facet: Any) -> dict[str, Any] | None:
    """What a facet sets on a node; None when the node has no way to say it."""
    if name in ("length", "minLength", "maxLength"):
        unit = "items" if isinstance(node, ListOf) else "length"
        ends = ("min", "max") if name == "length" else (name[:3],)
        return {f"{end}_{unit}": facet.value for end in ends}
    if name == "pattern" and isinstance(node, Leaf | ListOf):
        return {"patterns": (*node.patterns, "|".join(facet.regexps))}
    if not isinstance(node, Leaf):
        return {} if name == "whiteSpace" else None
    if name.endswith("clusive"):
        return _bound(node, name, facet.elem.get("value", "").strip(SPACE))
    setting = _SETTINGS.get(name)
    return {setting: facet.value} if setting else None


_SETTINGS = {
    "totalDigits": "total_digits",
    "fractionDigits": "fraction_digits",
    "whiteSpace": "white_space",
}


def _bound(leaf: Leaf, name: str, text: str) -> dict[str, Any] | None:
    if text.endswith(("INF", "NaN")):
        return None
    end = "minimum" if name.startswith("min") else "maximum"
    limit = text if leaf.kind == "string" else Decimal(text)
    return {
        end: int(limit) if leaf.kind == "integer" else limit,
        f"exclusive_{end}": name.endswith("Exclusive"),
    }
