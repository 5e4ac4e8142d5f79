"""A schema's files, read once. The validators see only these copies: no disk, no network."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lxml import etree

from gatepost._errors import SchemaError, did_you_mean
from gatepost.contracts.xsd.counts import NESTED_REPEATS, Loops, hard_patterns
from gatepost.contracts.xsd.names import XML, XS, local_of, tag_of
from gatepost.data.digest import digest
from gatepost.data.limits import DEPTH, REPLY_BYTES

_IMPORT, _INCLUDE, _ELEMENT = (tag_of(XS, name) for name in ("import", "include", "element"))
_LINKS = (_IMPORT, _INCLUDE, tag_of(XS, "redefine"), tag_of(XS, "override"))
_VERSIONING = {"vc": "http://www.w3.org/2007/XMLSchema-versioning", "xs": XS}
_NEEDS_1_1 = (
    "//@vc:*[not(contains(local-name(), 'Version'))] | //@vc:minVersion[. > 1] | //xs:assert"
    " | //xs:assertion | //xs:alternative | //xs:openContent | //xs:defaultOpenContent"
    " | //xs:override | //xs:explicitTimezone"
)
_MARKS_OF_1_1 = f"{_NEEDS_1_1} | //@vc:maxVersion"
_PARSER_DEPTH = 256


@dataclass(frozen=True)
class _File:
    path: Path
    tree: etree._Element


class Sources:
    """The files of one XSD: the main one, and all that it includes or imports from disk.

    Each goes by a made-up URL, so neither libxml2 nor xmlschema meets a space, an accent or a host.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, _File] = {}
        self._urls: dict[Path, str] = {}
        self.main = self._add(path)
        self.main_text = etree.tostring(self._files[self.main].tree, encoding="unicode")
        self._namespaces = self._follow_links()
        self._merge_imports()
        self._contents = {url: etree.tostring(file.tree) for url, file in self._files.items()}

    def content(self, url: str) -> bytes:
        return self._contents[url]

    def fingerprint(self, *settings: object) -> str:
        return digest([content.decode() for content in self._contents.values()], *settings)

    @property
    def uses_ids(self) -> bool:
        """Whether anything is an IDREF, or anything but an attribute is an ID."""
        types = "(@type | @base | @itemType | @memberTypes)"
        names = f"//xs:*[{types}[contains(., 'IDREF')]]"
        ids = (
            f"//xs:*[not(self::xs:attribute)][{types}[. = 'ID' or substring-after(., ':') = 'ID']]"
        )
        return self._matches(f"{names} | {ids}")

    @cached_property
    def has_hard_patterns(self) -> bool:
        return any(hard_patterns(file.tree) for file in self._files.values())

    @property
    def has_nested_repeats(self) -> bool:
        return self._matches(NESTED_REPEATS)

    @cached_property
    def loops(self) -> Loops:
        return Loops(file.tree for file in self._files.values())

    @cached_property
    def can_be_recounted(self) -> bool:
        """Whether reading finds every content model as xmlschema does."""
        return not self._matches("//xs:openContent | //xs:defaultOpenContent | //@inheritable")

    def _matches(self, xpath: str) -> bool:
        return any(file.tree.xpath(xpath, namespaces=_VERSIONING) for file in self._files.values())

    @cached_property
    def uses_1_1(self) -> bool:
        return self._matches(_MARKS_OF_1_1)

    @property
    def is_only_for_1_0(self) -> bool:
        """Whether the main file hides from XSD 1.1, or another does and nothing needs 1.1."""
        hidden = self.hidden_from("1.1")
        return self.path in hidden or bool(hidden and not self._matches(_NEEDS_1_1))

    def hidden_from(self, version: str) -> list[Path]:
        """The files that a validator of this version skips whole. The upper bound is exclusive."""
        hides = f"/*[@vc:minVersion > {version} or @vc:maxVersion <= {version}]"
        return [f.path for f in self._files.values() if f.tree.xpath(hides, namespaces=_VERSIONING)]

    @property
    def has_conditional_parts(self) -> bool:
        return self._matches("/*//*/@vc:*")

    def declared(self, attribute: str) -> set[str]:
        """The local names that any `xs:element` gives as its `name` or `ref`."""
        elements = (e for file in self._files.values() for e in file.tree.iter(_ELEMENT))
        return {e.get(attribute, "").strip().rpartition(":")[2] for e in elements} - {""}

    def global_tags(self) -> Iterator[str]:
        """The global elements that a document may use, in the order of the files."""
        for url, namespace in self._namespaces:
            tree = self._files[url].tree
            for element in tree.findall(_ELEMENT) + tree.findall(f"{{{XS}}}override/{_ELEMENT}"):
                if element.get("abstract", "").strip() not in ("true", "1"):
                    yield tag_of(namespace, element.get("name", "").strip())

    def error(self, message: str, url: str | None, position: int | None) -> SchemaError:
        """An error at the element that has this position in its file's document order."""
        file = self._files.get(url or "")
        if file is None or position is None:
            return SchemaError(message, file=self.path)
        line = list(file.tree.iter(etree.Element))[position].sourceline
        return SchemaError(message, file=file.path, line=line)

    def position(self, url: str, line: int) -> int | None:
        """The position of the element on this line of the copy, whose lines are not the file's."""
        if url not in self._contents:
            return None
        elements = etree.fromstring(self._contents[url]).iter(etree.Element)
        return next((n for n, element in enumerate(elements) if element.sourceline == line), None)

    def _add(self, path: Path) -> str:
        real = path.resolve()
        if real not in self._urls:
            self._urls[real] = self._store(_File(path, _parse(path)))
        return self._urls[real]

    def _store(self, file: _File) -> str:
        url = f"file:///{len(self._files)}.xsd"
        self._files[url] = file
        return url

    def _target(self, url: str) -> str:
        return self._files[url].tree.get("targetNamespace", "")

    def _follow_links(self) -> list[tuple[str, str]]:
        """Every file with its namespace. An included file without one takes its includer's."""
        found = [(self.main, self._target(self.main))]
        links: dict[str, list[tuple[str, str]]] = {}
        for url, namespace in found:
            if url not in links:
                links[url] = list(self._relink(self._files[url]))
            for kind, other in links[url]:
                entry = (other, self._target(other) or ("" if kind == _IMPORT else namespace))
                if entry not in found:
                    found.append(entry)
        return found

    def _relink(self, file: _File) -> Iterator[tuple[str, str]]:
        for link in file.tree.iterchildren(*_LINKS):
            if path := _linked_path(link, file.path):
                url = self._add(path)
                wanted, found = link.get("namespace", ""), self._target(url)
                if link.tag == _IMPORT and wanted != found:
                    message = f'{path.name} has the targetNamespace "{found}", not "{wanted}"'
                    remedy = "correct the import's namespace"
                    raise SchemaError(f"{message}; {remedy}", file=file.path, line=link.sourceline)
                link.set("schemaLocation", url)
                yield str(link.tag), url

    def _merge_imports(self) -> None:
        """Both libraries skip a namespace's second import, so one new file includes them all."""
        links = [link for file in self._files.values() for link in file.tree.iterchildren(*_LINKS)]
        imports = [link for link in links if link.tag == _IMPORT and link.get("schemaLocation")]
        included = {link.get("schemaLocation") for link in links if link.tag != _IMPORT}
        parts: dict[str, list[str]] = defaultdict(list)
        for url in dict.fromkeys([self.main, *(i.attrib["schemaLocation"] for i in imports)]):
            parts[self._target(url)].append(url)
        whole = {}
        for namespace, urls in parts.items():
            if len(urls) > 1:
                tree = etree.Element(tag_of(XS, "schema"))
                if namespace:
                    tree.set("targetNamespace", namespace)
                for url in urls:
                    if url == urls[0] or url not in included:
                        etree.SubElement(tree, _INCLUDE, schemaLocation=url)
                whole[namespace] = self._store(_File(self.path, tree))
        for link in imports:
            if merged := whole.get(link.get("namespace", "")):
                link.set("schemaLocation", merged)
        self.main = whole.get(self._target(self.main), self.main)


def _linked_path(link: etree._Element, source: Path) -> Path | None:
    location = link.get("schemaLocation", "").strip()
    url = urlsplit(location) if "://" in location else None
    if url is None or url.scheme == "file":
        for name in (unquote(url.path if url else location), location):
            if (source.parent / name).is_file():
                return source.parent / name
    if link.get("namespace") == XML:
        return _standard_xml_schema()
    if not location:
        return None
    remedy = "correct the schemaLocation, which is relative to this file"
    if url and url.scheme != "file":
        remedy = "schemas are never downloaded, so save it beside this one and give its path"
    message = f'cannot {local_of(str(link.tag))} "{location}": no such file; {remedy}'
    raise SchemaError(message, file=source, line=link.sourceline)


def _standard_xml_schema() -> Path:
    """The declarations of `xml:lang` and its kin, found without importing xmlschema."""
    package = find_spec("xmlschema")
    assert package is not None
    return Path(str(package.origin)).parent / "schemas" / "XML" / "xml.xsd"


def _parse(path: Path) -> etree._Element:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, resolve_entities="internal")
    try:
        tree = etree.fromstring(_read(path), parser)
    except etree.XMLSyntaxError as error:
        message = f"this is not well-formed XML: {error.msg}; correct the markup"
        if "Excessive depth" in error.msg:
            fixed = f"the schema is over the fixed limit of {_PARSER_DEPTH} levels of nesting"
            refusal = DEPTH.refusal("the schema") if DEPTH.value <= _PARSER_DEPTH else fixed
            message = f"{refusal}; name its inner types, and declare them side by side"
        raise SchemaError(message, file=path, line=error.lineno) from None
    if tree.tag != tag_of(XS, "schema"):
        message = f'this is not an XSD; its root must be <xs:schema xmlns:xs="{XS}">'
        raise SchemaError(message, file=path, line=tree.sourceline)
    return tree


def _read(path: Path) -> bytes:
    """Bytes, since an XML file states its own encoding."""
    try:
        with path.open("rb") as stream:
            content = stream.read(REPLY_BYTES.value + 1)
    except FileNotFoundError:
        siblings = (entry.name for entry in path.parent.glob("*"))
        remedy = did_you_mean(path.name, siblings) or "; check the path"
        raise SchemaError(f"no such file{remedy}", file=path) from None
    except OSError as error:
        raise SchemaError(f"cannot be read: {error.strerror}", file=path) from None
    if len(content) > REPLY_BYTES.value:
        raise SchemaError(REPLY_BYTES.refusal("the schema"), file=path)
    return content
