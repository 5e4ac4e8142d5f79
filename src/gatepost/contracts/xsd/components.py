"""The one door to xmlschema, which is slow to import: its component model and its verdict."""

from __future__ import annotations

import io
import re
import threading
import warnings
from collections.abc import Iterator
from email.message import Message
from functools import cache
from typing import Any
from urllib.request import BaseHandler, OpenerDirector, Request
from urllib.response import addinfourl

import xmlschema
from elementpath import ElementPathError
from lxml import etree
from xmlschema.validators import (
    XsdAssert,
    XsdAtomicRestriction,
    XsdElement,
    XsdGroup,
    XsdIdentity,
    XsdPatternFacets,
    XsdUnion,
)

from gatepost.contracts.xsd.names import XSI_TYPE
from gatepost.contracts.xsd.patterns import Pattern
from gatepost.contracts.xsd.simple import WHITE_SPACE
from gatepost.contracts.xsd.sources import Sources
from gatepost.contracts.xsd.validator import Fault, invalid_schema

_ABOUT_IDS = re.compile(r"IDREF '(.*)' not found|duplicated xs:ID value '(.*)'")
_ABOUT_FILES = re.compile(r"\w+ schema failed|Import of namespace .*file:///\d+\.xsd")


class _Copies(BaseHandler):
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def file_open(self, request: Request) -> addinfourl:
        url = request.full_url
        return addinfourl(io.BytesIO(self._sources.content(url)), Message(), url)


class Components:
    def __init__(self, sources: Sources, version: str, *, strict: bool) -> None:
        """Without `strict` the schema is taken as sound, because libxml2 has compiled it.

        Checking its files again would take most of the time, seconds for a large schema.
        """
        opener = OpenerDirector()
        opener.add_handler(_Copies(sources))
        build = xmlschema.XMLSchema11 if version == "1.1" else xmlschema.XMLSchema10
        try:
            with warnings.catch_warnings(action="ignore"):
                self.schema: Any = build(
                    sources.main,
                    validation="strict" if strict else "skip",
                    opener=opener,
                    use_fallback=False,
                )
        except (xmlschema.XMLSchemaException, ElementPathError) as error:
            reason = getattr(error, "message", None) or str(error)
            raise invalid_schema(sources, reason, *_place(error)) from None
        _refuse_skipped_files(self.schema, sources)
        _mend_texts(self.schema)
        self._sources = sources
        # Validation keeps some of its state on the schema.
        self._lock = threading.Lock()

    def pattern_faults(self, root: etree._Element) -> list[Fault]:
        # A union speaks for its members' patterns.
        return self.faults(root, (XsdPatternFacets, XsdUnion))

    def faults(self, root: etree._Element, found_by: tuple[type, ...] = (object,)) -> list[Fault]:
        try:
            with self._lock:
                errors = [
                    e for e in self.schema.iter_errors(root) if isinstance(e.validator, found_by)
                ]
                return [_fault(error, root) for error in self._without_miscounts(errors)]
        except (xmlschema.XMLSchemaException, ElementPathError, ArithmeticError) as error:
            return [Fault(root, "schema", getattr(error, "message", None) or str(error))]

    def _without_miscounts(self, errors: list[Any]) -> Iterator[Any]:
        """Under a repeated group, xmlschema refuses valid children. Reading counts them again."""
        is_excused = cache(_is_only_miscounted)
        for error in errors:
            is_about_children = isinstance(error, xmlschema.XMLSchemaChildrenValidationError)
            is_counted_again = is_about_children and self._sources.can_be_recounted
            if not (is_counted_again and is_excused(error.validator, error.elem)):
                yield error


def _is_only_miscounted(group: Any, parent: etree._Element) -> bool:
    """Whether each child's name leads to one declaration, so that it was checked all the same."""
    if not _repeats(group):
        return False
    particles = list(group.iter_elements())
    # Children that agree in these are alike to the checks below.
    for child in {(each.tag, each.get(XSI_TYPE)): each for each in parent}.values():
        takers = [particle for particle in particles if particle.is_matching(child.tag)]
        if len(set(map(_demands, takers))) != 1:
            return False
        namespaces = {prefix or "": uri for prefix, uri in child.nsmap.items()}
        try:
            group.check_dynamic_context(
                child, group.match_element(child.tag), takers[0], namespaces
            )
        except (xmlschema.XMLSchemaException, TypeError):
            return False
    return True


def _repeats(particle: Any) -> bool:
    is_group = isinstance(particle, XsdGroup)
    return is_group and (particle.max_occurs != 1 or any(map(_repeats, particle)))


def _demands(particle: Any) -> object:
    if not isinstance(particle, XsdElement):
        return particle
    rules = (*particle.identities, *getattr(particle, "alternatives", ()))
    values = (particle.fixed, particle.default, particle.nillable, particle.block)
    return particle.name, particle.type, values, tuple(map(id, rules))


def _refuse_skipped_files(schema: Any, sources: Sources) -> None:
    """Where it cannot read a file, xmlschema warns and goes on with the rest."""
    for part in schema.maps.iter_schemas():
        for warning in part.warnings:
            if _ABOUT_FILES.match(warning):
                raise sources.error(f"a part of the schema did not load: {warning}", None, None)


def _mend_texts(schema: Any) -> None:
    """xmlschema leaves white space and patterns to Python, whose rules are not XSD's."""
    for kind in schema.maps.iter_components(XsdAtomicRestriction):
        if kind.schema.meta_schema is None:
            continue  # A built-in type, which every schema in the process shares.
        if kind.white_space in WHITE_SPACE:
            kind.normalize = WHITE_SPACE[kind.white_space]
        if kind.patterns:
            facet = kind.patterns
            facet.patterns = list(map(Pattern, facet.regexps, facet.patterns))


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
