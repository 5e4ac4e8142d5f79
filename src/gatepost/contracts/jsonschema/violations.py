"""The validator's errors as faults, with each failed union narrowed to its closest branch."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from gatepost.contracts import wording
from gatepost.contracts.jsonschema.pointers import look_up, pointer_to
from gatepost.contracts.jsonschema.sentences import allowed_values, sentence, type_names
from gatepost.contracts.jsonschema.validators import Parts, is_vast
from gatepost.contracts.replies.json_text import Fault
from gatepost.contracts.verdict import Keys
from gatepost.contracts.wording import show

_MAX_FAULTS = 1000
_Branch = list[ValidationError]


def explain(parts: Parts, document: Any) -> list[Fault]:
    """Why an invalid document is so. Never empty: no faults would mean that it passes."""
    found = _faults(parts, parts.errors("", document), (), document, frozenset())
    faults = list(islice(found, _MAX_FAULTS))
    if len(faults) == _MAX_FAULTS or is_vast(document):
        faults.append(Fault((), "limit", "there may be more faults than are listed"))
    return list(dict.fromkeys(faults)) or [Fault((), "schema", "this does not meet the schema")]


def explain_schema_fault(error: ValidationError) -> Fault:
    """An error from a meta-schema, whose unions come with their branches already open."""
    keys = tuple(error.instance_path)
    branches = error.kind.as_dict().get("context")
    if not branches or not all(branches):
        return Fault(keys, error.kind.name, sentence(error, {}))
    for branch in branches:
        if not any(_is_misfit(each, len(keys)) for each in branch):
            return explain_schema_fault(branch[0])
    return _no_branch_fits(keys, error.instance, branches, len(keys))


def _faults(
    parts: Parts, errors: _Branch, above: Keys, value: Any, opened: frozenset[str]
) -> Iterator[Fault]:
    """`opened` holds the branches already entered for this same value, as unions can loop."""
    for error in errors:
        inner, found = _locate(error, value)
        keys, rule = (*above, *inner), error.kind.name
        if parts.branches(error):
            yield from _union(parts, error, keys, found, frozenset() if inner else opened)
        elif rule in ("additionalProperties", "unevaluatedProperties"):
            known = [key for key in _owner(parts, error).get("properties", ()) if key not in found]
            for name in error.kind.as_dict()["unexpected"]:
                yield Fault((*keys, name), rule, wording.unknown("key", name, known))
        elif rule == "propertyNames":
            reason = error.kind.as_dict()["error"]
            fault = _union_or_sentence(parts, reason)
            yield Fault((*keys, reason.instance), rule, f"as a key, {fault}")
        else:
            rule = "false" if rule == "falseSchema" else rule
            missing = (error.kind.as_dict()["property"],) if rule == "required" else ()
            yield Fault(keys, rule, sentence(error, _owner(parts, error)), missing)


def _union_or_sentence(parts: Parts, error: ValidationError) -> str:
    faults = _faults(parts, [error], (), error.instance, frozenset())
    return "; ".join(fault.message for fault in faults)


def _locate(error: ValidationError, value: Any) -> tuple[Keys, Any]:
    """The validator's paths give the key "007" as 7, and leave out the key ""."""
    keys: list[str | int] = []
    with suppress(LookupError, TypeError):
        for step in error.instance_path:
            while isinstance(value, dict) and (key := _key_for(step, value)) is None:
                keys.append("")
                value = value[""]
            keys.append(str(key) if isinstance(value, dict) else step)
            value = value[keys[-1]]
        while isinstance(value, dict) and "" in value and value != error.instance:
            keys.append("")
            value = value[""]
        return tuple(keys), value
    return tuple(error.instance_path), error.instance


def _key_for(step: str | int, value: dict[str, Any]) -> str | None:
    if str(step) in value:
        return str(step)
    digits = str(step).lstrip("0")
    return next((key for key in value if key and key.lstrip("+0") == digits), None)


def _owner(parts: Parts, error: ValidationError) -> dict[str, Any]:
    with suppress(LookupError):
        owner = look_up(parts.schema, pointer_to(error.schema_path[:-1]))[1]
        return owner if isinstance(owner, dict) else {}
    return {}


def _union(
    parts: Parts, error: ValidationError, keys: Keys, found: Any, opened: frozenset[str]
) -> Iterator[Fault]:
    entered = set(opened)
    branches = _open(parts, error, found, entered)
    fitting = [branch for branch in branches if not any(_is_misfit(e, 0) for e in branch)]
    if not all(branches):
        message = f"{show(found)} fits more than one of the alternatives; it must fit just one"
        yield Fault(keys, "oneOf", message)
    elif not fitting:
        yield _no_branch_fits(keys, found, branches, 0)
    elif fault := _unknown_tag(keys, found, fitting) or _one_key_missing(keys, fitting):
        yield fault
    else:
        yield from _faults(parts, min(fitting, key=_distance), keys, found, frozenset(entered))


def _open(parts: Parts, union: ValidationError, value: Any, entered: set[str]) -> list[_Branch]:
    """The errors of each branch. A union of unions is one union."""
    branches = []
    for pointer in parts.branches(union):
        if pointer not in entered:
            entered.add(pointer)
            errors = parts.errors(pointer, value)
            is_union = (
                len(errors) == 1 and parts.branches(errors[0]) and not errors[0].instance_path
            )
            branches += _open(parts, errors[0], value, entered) if is_union else [errors]
    return branches


def _is_misfit(error: ValidationError, depth: int) -> bool:
    """The branch is for another kind of value altogether."""
    kinds = ("type", "enum", "const", "falseSchema")
    return error.kind.name in kinds and len(error.instance_path) == depth


def _no_branch_fits(keys: Keys, found: Any, branches: list[_Branch], depth: int) -> Fault:
    values, types = [], []
    for branch in branches:
        misfits = [error for error in branch if _is_misfit(error, depth)]
        listed = [value for error in misfits for value in allowed_values(error)]
        values += listed
        if not listed:
            types += [name for error in misfits for name in error.kind.as_dict().get("types", ())]
    if values:
        also = f", or {type_names(types)}" if types else ""
        return Fault(keys, "enum", wording.not_allowed(found, _distinct(values)) + also)
    return Fault(keys, "type", wording.wrong_type(found, type_names(types) or "allowed here"))


def _tags(branch: _Branch) -> dict[str | int, ValidationError]:
    """The keys whose values rule this branch out, as a discriminator does."""
    return {
        error.instance_path[0]: error
        for error in branch
        if len(error.instance_path) == 1 and error.kind.name in ("const", "enum")
    }


def _unknown_tag(keys: Keys, found: Any, branches: list[_Branch]) -> Fault | None:
    """A discriminator that picks no branch at all."""
    tags = [_tags(branch) for branch in branches]
    for name, error in tags[0].items():
        options = [allowed_values(others[name]) for others in tags if name in others]
        if len(options) == len(tags) and len(_distinct(options)) > 1:
            allowed = _distinct(value for values in options for value in values)
            inner, value = _locate(error, found)
            return Fault((*keys, *inner), "enum", wording.not_allowed(value, allowed))
    return None


def _one_key_missing(keys: Keys, branches: list[_Branch]) -> Fault | None:
    """Any one of several keys would be enough."""
    errors = [error for branch in branches for error in branch]
    if len(errors) > len(branches) or any(
        error.kind.name != "required" or error.instance_path for error in errors
    ):
        return None
    names = _distinct(error.kind.as_dict()["property"] for error in errors)
    message = f"a key is missing; add one of {wording.listing(names)}"
    return Fault(keys, "required", message) if len(names) > 1 else None


def _distance(branch: _Branch) -> tuple[int, int, int]:
    """A wrong discriminator counts most, then faults in the value's own keys, then the rest."""
    wrong_tags = sum(len(allowed_values(error)) == 1 for error in _tags(branch).values())
    own = [error.kind.as_dict() for error in branch if not error.instance_path]
    return wrong_tags, sum(len(details.get("unexpected", [None])) for details in own), len(branch)


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
