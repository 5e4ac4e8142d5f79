"""An element on its way to text. lxml cannot undeclare a default namespace, so this writes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from lxml import etree

from gatepost.contracts.xsd.names import XML, XSI, local_of, namespace_of

_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


@lru_cache(maxsize=1024)
def is_tag(name: str) -> bool:
    try:
        return etree.QName(name).text == name and not name.startswith("{}")
    except ValueError:
        return False


@dataclass
class Markup:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    text: str = ""
    children: list[Markup] = field(default_factory=list)
    may_indent: bool = False
    prefixes: dict[str, str] = field(default_factory=dict)
    """The prefixes that this element declares, and the empty one if a name in it needs that."""

    def qualified(self, tag: str) -> str:
        """A name as this element's text or attributes must spell it."""
        namespace, local = namespace_of(tag), local_of(tag)
        if namespace == XML:
            return f"xml:{local}"
        prefix = next((p for p, uri in self.prefixes.items() if uri == namespace), None)
        if prefix is None:
            prefix = {"": "", XSI: "xsi"}.get(namespace, f"ns{len(self.prefixes) + 1}")
            self.prefixes[prefix] = namespace
        return f"{prefix}:{local}" if prefix else local

    def document(self) -> str:
        pieces: list[str] = []
        self._write(pieces, "", "\n")
        return "".join(pieces)

    def _write(self, pieces: list[str], inherited: str, line_start: str) -> None:
        if "" in self.prefixes:
            name, default = self.qualified(self.tag), ""
        else:
            name, default = local_of(self.tag), namespace_of(self.tag)
        pieces.append(f"<{name}")
        for attribute, value in self._all_attributes(default, inherited):
            pieces.append(f' {attribute}="{value.translate(_IN_ATTRIBUTE)}"')
        if not (self.text or self.children):
            pieces.append("/>")
            return
        pieces.append(f">{self.text.translate(_IN_TEXT)}")
        indented = self.may_indent and self.children
        for child in self.children:
            pieces.append(f"{line_start}  " if indented else "")
            child._write(pieces, default, f"{line_start}  ")
        pieces.append(f"{line_start if indented else ''}</{name}>")

    def _all_attributes(self, default: str, inherited: str) -> Iterator[tuple[str, str]]:
        named = [
            (self.qualified(tag) if namespace_of(tag) else tag, value)
            for tag, value in self.attributes.items()
        ]
        if default != inherited:
            yield "xmlns", default
        yield from ((f"xmlns:{prefix}", uri) for prefix, uri in self.prefixes.items() if prefix)
        yield from named
