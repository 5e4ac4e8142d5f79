"""The one door to xmlschema, which is slow to import: its component model and its verdict."""

from __future__ import annotations

import io
import re
import threading
import warnings
from email.message import Message
from typing import Any
from urllib.request import BaseHandler, OpenerDirector, Request
from urllib.response import addinfourl

import xmlschema
from elementpath import ElementPathError
from elementpath.regex import translate_pattern
from lxml import etree
from xmlschema.validators import (
    XsdAssert,
    XsdAtomicRestriction,
    XsdIdentity,
    XsdPatternFacets,
    XsdUnion,
)

from gatepost.contracts.xsd.simple import WHITE_SPACE
from gatepost.contracts.xsd.sources import Sources
from gatepost.contracts.xsd.validator import Fault, invalid_schema

_ABOUT_IDS = re.compile(r"IDREF '(.*)' not found|duplicated xs:ID value '(.*)'")


class _Copies(BaseHandler):
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def file_open(self, request: Request) -> addinfourl:
        url = request.full_url
        return addinfourl(io.BytesIO(self._sources.content(url)), Message(), url)


class Components:
    def __init__(self, sources: Sources, version: str, *, strict: bool) -> None:
        """Without `strict` the schema is taken as sound, because libxml2 has compiled it."""
        opener = OpenerDirector()
        opener.add_handler(_Copies(sources))
        build = xmlschema.XMLSchema11 if version == "1.1" else xmlschema.XMLSchema10
        try:
            with warnings.catch_warnings(action="ignore"):
                self.schema: Any = build(
                    sources.main,
                    validation="strict" if strict else "lax",
                    opener=opener,
                    use_fallback=False,
                )
        except (xmlschema.XMLSchemaException, ElementPathError) as error:
            reason = getattr(error, "message", None) or str(error)
            raise invalid_schema(sources, reason, *_place(error)) from None
        _mend_character_sets(self.schema)
        # Validation keeps some of its state on the schema.
        self._lock = threading.Lock()

    def pattern_faults(self, root: etree._Element) -> list[Fault]:
        # A union speaks for its members' patterns.
        return self.faults(root, (XsdPatternFacets, XsdUnion))

    def faults(self, root: etree._Element, found_by: tuple[type, ...] = (object,)) -> list[Fault]:
        try:
            with self._lock:
                errors = self.schema.iter_errors(root)
                return [_fault(e, root) for e in errors if isinstance(e.validator, found_by)]
        except (xmlschema.XMLSchemaException, ElementPathError, ArithmeticError) as error:
            return [Fault(root, "schema", getattr(error, "message", None) or str(error))]


def _mend_character_sets(schema: Any) -> None:
    """xmlschema leaves white space, `\\s` and `\\w` to Python, whose sets are not XSD's."""
    for kind in schema.maps.iter_components(XsdAtomicRestriction):
        if kind.schema.meta_schema is None:
            continue  # A built-in type, which every schema in the process shares.
        if kind.white_space in WHITE_SPACE:
            kind.normalize = WHITE_SPACE[kind.white_space]
        if kind.patterns:
            mended = (re.sub(r"\\.", _as_in_xsd, each.pattern) for each in kind.patterns.patterns)
            kind.patterns.patterns = list(map(re.compile, mended))


def _as_in_xsd(escape: re.Match[str]) -> str:
    return translate_pattern(f"[{escape[0]}]") if escape[0][1] in "wWsS" else escape[0]


def _place(error: Exception) -> tuple[str | None, int | None]:
    source, element = getattr(error, "source", None), getattr(error, "elem", None)
    if source is None:
        return None, None
    positions = (n for n, other in enumerate(source.root.iter()) if other is element)
    return source.url, next(positions, None)


def _fault(error: Any, root: etree._Element) -> Fault:
    element = error.elem if isinstance(error.elem, etree._Element) else root
    reason = error.reason or error.message
    if isinstance(error.validator, XsdAssert):
        return Fault(element, "assert", f"the assertion {error.validator.path} does not hold")
    if about := _ABOUT_IDS.search(reason):
        if about[1] is not None:
            return Fault(element, "id", f'no element has the ID "{about[1]}"; refer to one given')
        return Fault(element, "id", f'the ID "{about[2]}" is used twice; use each ID once')
    is_key = isinstance(error.validator, XsdIdentity) or re.search("Xsd(11)?(Key|Unique)", reason)
    return Fault(element, "key" if is_key else "schema", reason)
