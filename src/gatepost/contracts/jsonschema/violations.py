"""The validator's errors as faults that say what was found and what is allowed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from gatepost.contracts import wording
from gatepost.contracts.data import Keys
from gatepost.contracts.jsonschema.bundle import look_up
from gatepost.contracts.replies.json_text import Fault
from gatepost.contracts.wording import show

_MAX_FAULTS = 1000
_TYPES = {"object": "an object", "array": "an array", "integer": "an integer", "null": "null"}
_SIZES = {"Length": "character", "Items": "item", "Properties": "key"}
_EXAMPLES = {
    "date": "2025-01-31",
    "date-time": "2025-01-31T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1DT2H",
    "email": "name@example.org",
    "hostname": "example.org",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.org/page",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}
_Branch = list[ValidationError]


def explain(errors: Iterable[ValidationError], document: Any, schema: Any) -> list[Fault]:
    explainer = _Explainer(document, schema)
    faults = list(islice(explainer.faults(errors), _MAX_FAULTS + 1))
    if len(faults) > _MAX_FAULTS:
        faults[-1] = Fault((), "limit", f"only the first {_MAX_FAULTS:,} faults are listed")
    return list(dict.fromkeys(faults))


class _Explainer:
    def __init__(self, document: Any, schema: Any) -> None:
        self._document = document
        self._schema = schema

    def faults(self, errors: Iterable[ValidationError]) -> Iterator[Fault]:
        for error in errors:
            keys, found = self._locate(error)
            rule, details = error.kind.name, error.kind.as_dict()
            if rule in ("anyOf", "oneOf"):
                yield from self._union(error, keys, found, details["context"])
            elif rule in ("additionalProperties", "unevaluatedProperties"):
                known = self._unused_keys(error, found)
                for name in details["unexpected"]:
                    yield Fault((*keys, name), rule, wording.unknown("key", name, known))
            elif rule == "falseSchema" and error.schema_path[-1:] == ["additionalProperties"]:
                yield Fault(keys, "additionalProperties", f"{show(found)} may have no keys")
            elif rule == "propertyNames":
                inner = details["error"]
                reason = _message(inner, inner.instance)
                yield Fault((*keys, inner.instance), rule, f"as a key, {reason}")
            else:
                yield Fault(keys, rule, _message(error, found))

    def _locate(self, error: ValidationError) -> tuple[Keys, Any]:
        """The value is taken from the document, where it has all of its digits."""
        keys: list[str | int] = []
        value = self._document
        try:
            for step in error.instance_path:
                keys.append(str(step) if isinstance(value, dict) else int(step))
                value = value[keys[-1]]
        except (LookupError, TypeError, ValueError):
            return tuple(error.instance_path), error.instance
        return tuple(keys), value

    def _unused_keys(self, error: ValidationError, found: dict[str, Any]) -> list[str]:
        steps = (str(step).replace("~", "~0").replace("/", "~1") for step in error.schema_path[:-1])
        with suppress(LookupError):
            owner = look_up(self._schema, "".join(f"/{step}" for step in steps))[1]
            return [key for key in owner.get("properties", ()) if key not in found]
        return []

    def _union(
        self, error: ValidationError, keys: Keys, found: Any, branches: list[_Branch]
    ) -> Iterator[Fault]:
        if not all(branches):
            message = f"{show(found)} fits more than one of the alternatives; it must fit just one"
            yield Fault(keys, "oneOf", message)
            return
        depth = len(error.instance_path)
        branches = _flattened(branches, depth)
        fitting = [b for b in branches if not any(_is_misfit(e, depth) for e in b)]
        if not fitting:
            yield _no_branch_fits(keys, found, branches, depth)
            return
        tags = [_tags(branch, depth) for branch in fitting]
        for tag in tags[0] if len(fitting) > 1 else ():
            if all(tag in others for others in tags):
                allowed = _distinct(v for others in tags for v in _allowed(others[tag]))
                tag_keys, value = self._locate(tags[0][tag])
                yield Fault(tag_keys, "enum", wording.not_allowed(value, allowed))
                return
        if needs := _one_key_of(fitting, depth):
            yield Fault(keys, "required", f"a key is missing; add one of {wording.listing(needs)}")
            return
        yield from self.faults(min(fitting, key=lambda branch: _distance(branch, depth)))


def _flattened(branches: list[_Branch], depth: int) -> list[_Branch]:
    """A union of unions is one union."""
    flat = []
    for branch in branches:
        first = branch[0]
        is_union = first.kind.name in ("anyOf", "oneOf") and len(first.instance_path) == depth
        inner = first.kind.as_dict()["context"] if is_union and len(branch) == 1 else [[]]
        flat += _flattened(inner, depth) if all(inner) else [branch]
    return flat


def _is_misfit(error: ValidationError, depth: int) -> bool:
    """The branch is for another kind of value altogether."""
    kinds = ("type", "enum", "const", "falseSchema")
    return error.kind.name in kinds and len(error.instance_path) == depth


def _no_branch_fits(keys: Keys, found: Any, branches: list[_Branch], depth: int) -> Fault:
    values, types = [], []
    for branch in branches:
        misfits = [error for error in branch if _is_misfit(error, depth)]
        listed = [value for error in misfits for value in _allowed(error)]
        values += listed
        if not listed:
            types += [t for error in misfits for t in error.kind.as_dict().get("types", ())]
    if values:
        also = f", or {_type_names(types)}" if types else ""
        return Fault(keys, "enum", wording.not_allowed(found, _distinct(values)) + also)
    return Fault(keys, "type", wording.wrong_type(found, _type_names(types) or "allowed here"))


def _tags(branch: _Branch, depth: int) -> dict[str | int, ValidationError]:
    """The keys whose values rule this branch out, as a discriminator does."""
    return {
        error.instance_path[-1]: error
        for error in branch
        if len(error.instance_path) == depth + 1 and error.kind.name in ("const", "enum")
    }


def _distance(branch: _Branch, depth: int) -> tuple[int, int, int]:
    """A wrong discriminator counts most, then faults in the value's own keys, then the rest."""
    wrong_tags = sum(len(_allowed(error)) == 1 for error in _tags(branch, depth).values())
    own = sum(
        len(error.kind.as_dict().get("unexpected", "."))
        for error in branch
        if len(error.instance_path) == depth
    )
    return wrong_tags, own, len(branch)


def _one_key_of(branches: list[_Branch], depth: int) -> list[str]:
    """The keys of which any one would be enough, if that is all that is wrong."""
    if all(
        len(b) == 1 and b[0].kind.name == "required" and len(b[0].instance_path) == depth
        for b in branches
    ):
        names = _distinct(branch[0].kind.as_dict()["property"] for branch in branches)
        return names if len(names) > 1 else []
    return []


def _allowed(error: ValidationError) -> list[Any]:
    details = error.kind.as_dict()
    return (
        [details["expected_value"]] if "expected_value" in details else details.get("options", [])
    )


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _type_names(types: Iterable[str]) -> str:
    names = sorted(dict.fromkeys(types), key=lambda name: name == "null")
    return " or ".join(_TYPES.get(name, f"a {name}") for name in names)


def _message(error: ValidationError, found: Any) -> str:
    rule, details = error.kind.name, error.kind.as_dict()
    if size := re.fullmatch(r"(min|max)(Length|Items|Properties)", rule):
        bound = "at least" if size[1] == "min" else "at most"
        return wording.wrong_size(found, len(found), _SIZES[size[2]], bound, details["limit"])
    if rule.lower().endswith(("minimum", "maximum")):
        sentence = wording.too_small if rule.lower().endswith("minimum") else wording.too_large
        return sentence(found, show(details["limit"]), exclusive=rule.startswith("exclusive"))
    match rule:
        case "type":
            expected = _type_names(details["types"])
            return wording.wrong_type(found, expected) + _unquote_hint(found, details["types"])
        case "enum" | "const" if _allowed(error):
            return wording.not_allowed(found, _allowed(error))
        case "required":
            return wording.missing("key", details["property"])
        case "pattern" if "pattern" in details:
            return wording.no_match(found, details["pattern"])
        case "format":
            example = _EXAMPLES.get(details["format"])
            such_as = f", such as {example}" if example else ""
            return wording.wrong_type(found, f"a valid {details['format']}{such_as}")
        case _:
            return f"{show(found)} {_other_fault(rule, details, found, error)}"


def _other_fault(rule: str, details: dict[str, Any], found: Any, error: ValidationError) -> str:
    match rule:
        case "multipleOf":
            return f"is not a multiple of {show(details['multiple_of'])}"
        case "uniqueItems":
            return "repeats an item; give each once"
        case "additionalItems":
            return f"has {wording.counted(len(found), 'item')}; use at most {details['limit']}"
        case "unevaluatedItems":
            return f"has {wording.counted(len(details['unexpected']), 'item')} too many"
        case "contains":
            return "has no item of the kind that it must contain"
        case "minContains" | "maxContains":
            bound = "at least" if rule == "minContains" else "at most"
            return f"must have {bound} {details['limit']} of the items that it must contain"
        case "not":
            return f"is not allowed; it must not match {show(details['schema'])}"
        case "falseSchema":
            return "is not allowed here; remove it"
        case _:
            return f"fails {rule}: {wording.shorten(error.message, 120)}"


def _unquote_hint(found: Any, types: list[str]) -> str:
    """Small models read `"3" is not an integer` and see nothing wrong with it."""
    if not isinstance(found, str):
        is_scalar = isinstance(found, int | float | Decimal)
        return "; put it in quotes" if is_scalar and "string" in types else ""
    number = "number" in types and re.fullmatch(r"-?\d+(\.\d+)?", found)
    integer = "integer" in types and re.fullmatch(r"-?\d+", found)
    boolean = "boolean" in types and found in ("true", "false")
    return "; write it without quotes" if number or integer or boolean else ""
