"""Why a text is not a value of its simple type."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gatepost.contracts import wording
from gatepost.contracts.shape import Leaf
from gatepost.contracts.xsd.builtins import EXPECTED
from gatepost.contracts.xsd.names import SPACE, Prefixes, local_of
from gatepost.contracts.xsd.simple import Simple, words

Complaint = tuple[str, str]
"""A rule and a message."""

_SIZES = {"minLength": "at least", "maxLength": "at most", "length": "exactly"}
_DIGITS = {"totalDigits": "digits", "fractionDigits": "digits after the point"}


def value_faults(simple: Simple, text: str, prefixes: Prefixes) -> list[Complaint]:
    if simple.accepts(text, prefixes):
        return []
    if item := simple.item:
        faults = [fault for word in words(text) for fault in value_faults(item, word, prefixes)]
    elif simple.members and not simple.member_for(text, prefixes):
        faults = _closest(simple, text, prefixes)
    elif not simple.is_well_spelt(text):
        faults = [_wrong_type(simple, text)]
    else:
        faults = []
    faults = faults or list(_facet_faults(simple, text, prefixes))
    return list(dict.fromkeys(faults)) or [_wrong_type(simple, text)]


def described(simple: Simple) -> str:
    """What a type takes, in a few words that follow "is not"."""
    if simple.item:
        return f"a list of values with spaces between, each {described(simple.item)}"
    if not isinstance(leaf := simple.node, Leaf):
        kinds = dict.fromkeys(described(member).partition(";")[0] for member in simple.members)
        return " or ".join(kinds)
    if leaf.values:
        return f"one of {wording.listing(map(wording.show, leaf.values))}"
    return "an integer" if leaf.kind == "integer" else EXPECTED.get(leaf.format or "", "text")


def _wrong_type(simple: Simple, text: str) -> Complaint:
    return "type", wording.wrong_type(text.strip(SPACE), described(simple))


def _closest(union: Simple, text: str, prefixes: Prefixes) -> list[Complaint]:
    """The faults under a member whose kind of value the text has, else all that is allowed."""
    for member in union.members:
        faults = value_faults(member, text, prefixes)
        if not any(rule in ("type", "enum") for rule, _ in faults):
            return faults
    allowed = [getattr(member.node, "values", None) for member in union.members]
    if all(allowed):
        return [("enum", wording.not_allowed(text, [v for vs in allowed for v in vs or ()]))]
    return [_wrong_type(union, text)]


def _facet_faults(simple: Simple, text: str, prefixes: Prefixes) -> Iterator[Complaint]:
    leaf = simple.node if isinstance(simple.node, Leaf) else None
    found: Any = simple.read(text, prefixes) if leaf else text.strip(SPACE)
    facets = {_facet_name(facet): facet for facet in simple.complaints(text, prefixes)}
    if leaf and leaf.kind == "integer":
        # A built-in integer's range is not always a facet, and a narrower one says more.
        outside = list(_range_faults(leaf, found))
        yield from outside
        facets = {k: f for k, f in facets.items() if k and not (outside and "clusive" in k)}
    if "enumeration" in facets:
        spelt = [element.get("value") for element in facets["enumeration"]]
        yield "enum", wording.not_allowed(found, leaf.values if leaf and leaf.values else spelt)
    elif "" in facets:
        yield _wrong_type(simple, text)
    else:
        yield from (_facet_fault(simple, name, facet, found) for name, facet in facets.items())


def _facet_name(validator: Any) -> str:
    """Empty for a built-in type's own rule, which is better said as that type's form."""
    if not type(validator).__name__.endswith(("Facet", "Facets")):
        return ""
    name = local_of(validator.elem.tag)
    return "" if name == "pattern" and validator.schema.meta_schema is None else name


def _range_faults(leaf: Leaf, found: int | Decimal) -> Iterator[Complaint]:
    if isinstance(low := leaf.minimum, int) and found < low + leaf.exclusive_minimum:
        yield _out_of_range(found, low, is_minimum=True, exclusive=leaf.exclusive_minimum)
    if isinstance(top := leaf.maximum, int) and found > top - leaf.exclusive_maximum:
        yield _out_of_range(found, top, is_minimum=False, exclusive=leaf.exclusive_maximum)


def _out_of_range(found: Any, limit: object, *, is_minimum: bool, exclusive: bool) -> Complaint:
    end, say = ("minimum", wording.too_small) if is_minimum else ("maximum", wording.too_large)
    return f"exclusive{end.title()}" if exclusive else end, say(found, limit, exclusive=exclusive)


def _facet_fault(simple: Simple, name: str, facet: Any, found: Any) -> Complaint:
    if name.endswith("clusive"):
        limit, is_minimum = facet.elem.get("value"), name.startswith("min")
        return _out_of_range(found, limit, is_minimum=is_minimum, exclusive="Ex" in name)
    if name in _SIZES:
        size, unit = _size(simple, found)
        rule = "minLength" if size < facet.value else "maxLength"
        rule = rule.replace("Length", "Items") if simple.item else rule
        return rule, wording.wrong_size(found, size, unit, _SIZES[name], facet.value)
    shown = wording.show(found)
    if name == "pattern":
        return name, wording.no_match(found, "|".join(facet.regexps))
    if name in _DIGITS:
        return name, f"{shown} has too many {_DIGITS[name]}; use at most {facet.value}"
    if name == "assertion":
        return "assert", f"{shown} fails the assertion {facet.path}"
    return name, f'{shown} is not allowed where {name} is "{facet.value}"'


def _size(simple: Simple, text: str) -> tuple[int, str]:
    if simple.item:
        return len(words(text)), "item"
    form = getattr(simple.node, "format", None)
    if form == "hexBinary":
        return len(text) // 2, "byte"
    if form == "base64Binary":
        return len(text.replace(" ", "").rstrip("=")) * 3 // 4, "byte"
    return len(text), "character"
