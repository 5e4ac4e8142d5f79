"""One loaded XSD. Whatever needs xmlschema is made on first use."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lxml import etree

from gatepost._errors import SchemaError, did_you_mean
from gatepost.contracts.verdict import Keys, Span, Violation
from gatepost.contracts.wording import listing
from gatepost.contracts.xsd.names import local_of, namespace_of
from gatepost.contracts.xsd.sources import Sources
from gatepost.contracts.xsd.validator import Fault, Libxml2

if TYPE_CHECKING:
    from gatepost.contracts.shape import Shape
    from gatepost.contracts.xsd.components import Components
    from gatepost.contracts.xsd.model import Model
    from gatepost.contracts.xsd.reading import Reader

_OTHER_VERSION = {"1.0": "1.1", "1.1": "1.0"}


class Xsd:
    """Documents are given as lxml elements, parsed without comments or instructions."""

    def __init__(self, sources: Sources, root: str | None, version: str | None) -> None:
        self._sources = sources
        self._libxml2: Libxml2 | None = None
        self._last_read: tuple[etree._Element, Any] | None = None
        self._compile(version)
        self._uses_ids = sources.uses_ids
        self._has_hard_patterns = sources.has_hard_patterns
        self._roots = _roots(sources, root)
        self.root_names = frozenset(map(local_of, self._roots))
        self.element_names = frozenset(sources.declared("name"))
        is_marked = version is None and sources.uses_1_1
        self.fingerprint = sources.fingerprint(root, is_marked or self._libxml2 is None)
        if self._libxml2 is None or sources.uses_1_1:
            self._refuse_if_hidden()
        if sources.loops.are_counted:  # libxml2 would try every way of counting the rounds.
            self._libxml2 = None

    @classmethod
    def load(cls, path: Path, root: str | None = None, version: str | None = None) -> Xsd:
        if version not in (None, "1.0", "1.1"):
            raise SchemaError(f'xsd_version cannot be {version!r}; use "1.0" or "1.1"', file=path)
        return cls(Sources(path), root, version)

    def document_tags(self) -> list[str]:
        """The roots that are no mere parts. UBL declares some 1,600 beside its `Invoice`."""
        namespace = namespace_of(next(self._sources.global_tags()))
        own = [tag for tag in self._roots if namespace_of(tag) == namespace] or list(self._roots)
        referred = self._sources.declared("ref")
        return [tag for tag in own if local_of(tag) not in referred] or own

    def rooted(self, tags: Collection[str]) -> Xsd:
        """The same schema, under which only these of its roots may be one."""
        less = copy(self)
        less._roots = {tag: None for tag in self._roots if tag in tags}
        less.root_names = frozenset(map(local_of, less._roots))
        return less

    @property
    def source(self) -> str:
        return self._sources.main_text

    @property
    def shape(self) -> Shape:
        return self._model.shape

    def violations(self, root: etree._Element, text: str) -> list[Violation]:
        """Every fault of the document that was parsed from `text`; none if it is valid."""
        faults = self._faults(root)
        if not faults:
            # Both validators pass a few misspelt values, such as `1e` and `1_0`, and some children
            # that they have miscounted; reading does not.
            try:
                self._last_read = (root, self._reader.read(root))
            except (ValueError, ArithmeticError):
                faults = [Fault(root, "schema", "a value is not spelt as its type requires")]
            else:
                return []
        from gatepost.contracts.xsd.violations import explain

        return explain(self._model, self._roots, root, text, faults)

    def placed(self, root: etree._Element, text: str, faults: list[Fault]) -> list[Violation]:
        """A violation for each, in their order."""
        from gatepost.contracts.xsd.violations import place_faults

        return place_faults(self._model, root, text, faults) if faults else []

    def leaves(self, root: etree._Element, text: str) -> Iterator[tuple[Keys, Span]]:
        from gatepost.contracts.xsd.places import Places

        return Places(self._model, root, text).leaves()

    def to_data(self, root: etree._Element) -> Any:
        """The content of a valid document."""
        last, self._last_read = self._last_read, None
        return last[1] if last and last[0] is root else self._reader.read(root)

    def to_xml(self, data: Any) -> str | list[Violation]:
        """A document for the caller to gate, under the first root that the data fits."""
        from gatepost.contracts.xsd.writing import write

        documents, refusals = [], []
        for tag in self._roots:
            written = write(self._model, tag, data)
            if not isinstance(written, str):
                refusals.append(written)
            elif len(self._roots) == 1 or not self.violations(_parse(written), written):
                return written
            else:
                documents.append(written)
        return documents[0] if documents else min(refusals, key=len)

    def _compile(self, version: str | None) -> None:
        if version is None and self._sources.uses_1_1 and self._sources.is_only_for_1_0:
            version = "1.0"
            # libxml2 would take no notice of the conditions.
            if self._sources.has_conditional_parts:
                self._components = self._build("1.0", strict=True)
                return
        elif version == "1.1" or (version is None and self._sources.uses_1_1):
            self._components = self._build("1.1", strict=True)
            return
        try:
            self._libxml2 = Libxml2(self._sources)
        except SchemaError as error:
            if version == "1.0" and self._sources.uses_1_1 and not self._sources.is_only_for_1_0:
                message = 'this needs XSD 1.1; leave xsd_version out, or set it to "1.1"'
                raise SchemaError(message, file=error.file, line=error.line) from None
            # Much of XSD 1.1 only lifts a rule of 1.0, and libxml2 refuses a few sound schemas.
            try:
                self._components = self._build(version or "1.1", strict=True)
            except SchemaError:
                raise error from None

    def _refuse_if_hidden(self) -> None:
        """xmlschema skips whatever a `vc:` attribute rules out, be it the whole schema."""
        schema, sources = self._components.schema, self._sources
        version = schema.XSD_VERSION
        remedy = f"from XSD {version}; correct them, or choose another xsd_version"
        hidden = sources.hidden_from(version)
        # Two files may be a pair, of which each version is meant to read one.
        if hidden and not set(sources.hidden_from(_OTHER_VERSION[version])) - set(hidden):
            raise SchemaError(f"its vc: attributes hide this file {remedy}", file=hidden[0])
        if not any(tag in schema.maps.elements for tag in self._roots):
            raise SchemaError(f"vc: attributes hide every root element {remedy}", file=sources.path)

    def _faults(self, root: etree._Element) -> list[Fault]:
        if root.tag not in self._roots:
            return [Fault(root, "schema", "this element cannot be the root")]
        if self._libxml2 is None:
            return self._components.faults(root)
        faults = self._libxml2(root)
        if self._uses_ids:  # libxml2 never follows an IDREF, and sees only attributes as IDs.
            faults += [fault for fault in self._components.faults(root) if fault.rule == "id"]
        if self._has_hard_patterns:
            faults += self._components.pattern_faults(root)
        return faults

    def _build(self, version: str, *, strict: bool) -> Components:
        from gatepost.contracts.xsd.components import Components

        return Components(self._sources, version, strict=strict)

    @cached_property
    def _components(self) -> Components:
        return self._build("1.0", strict=False)

    @cached_property
    def _model(self) -> Model:
        from gatepost.contracts.xsd.translate import translate

        return translate(self._components.schema, list(self._roots))

    @cached_property
    def _reader(self) -> Reader:
        from gatepost.contracts.xsd.reading import Reader

        # xmlschema loses count of children in any group, and libxml2 in nested ones.
        recounts = self._libxml2 is None or self._sources.has_nested_repeats
        return Reader(self._model, recounts=recounts)


def _parse(document: str) -> etree._Element:
    return etree.fromstring(document, etree.XMLParser(huge_tree=True))


def _roots(sources: Sources, root: str | None) -> dict[str, None]:
    """The tags that may be the root, in order: first those that no other element refers to."""
    referred = sources.declared("ref")
    tags = sorted(sources.global_tags(), key=lambda tag: local_of(tag) in referred)
    if not tags:
        message = "no element can be the root; declare an xs:element directly under xs:schema"
        raise SchemaError(message, file=sources.path)
    chosen = dict.fromkeys(tag for tag in tags if root in (None, tag, local_of(tag)))
    if not chosen:
        names = list(dict.fromkeys(map(local_of, tags)))
        remedy = did_you_mean(str(root), names) or f"; use one of {listing(names)}"
        raise SchemaError(f'the root "{root}" is not a global element{remedy}', file=sources.path)
    return chosen
