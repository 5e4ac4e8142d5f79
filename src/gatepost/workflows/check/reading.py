"""Reading a field or an item of a value whose type is known, and comparing with one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from gatepost._errors import did_you_mean
from gatepost.data.json import dumps
from gatepost.workflows.check.guards import Path, spelled
from gatepost.workflows.check.types import (
    NULL,
    UNKNOWN,
    Fields,
    Items,
    Scalar,
    Type,
    describe,
    either,
    is_known,
    of_constant,
    without_null,
)
from gatepost.workflows.sandbox import MAP_METHODS, NO_METHODS

Severity = Literal["error", "warning"]
Gravity = Severity | Literal["surprise"]
"""A surprise is a warning of something that would go wrong in silence, so a run prints it too."""
Complain = Callable[[Gravity, str], None]
_KEYS_LISTED = 12


@dataclass(frozen=True)
class Doubt:
    """Why a value may be undefined, unless a guard has shown `path` to be present."""

    path: Path | None
    reason: str


@dataclass(frozen=True)
class Typed:
    type: Type = UNKNOWN
    doubts: tuple[Doubt, ...] = ()


def read_field(owner: Typed, path: Path | None, key: str, complain: Complain) -> Typed:
    forms = without_null(owner.type)
    if not is_known(forms):
        return Typed(UNKNOWN, owner.doubts)
    maps = [form for form in forms if isinstance(form, Fields)]
    found = [read() for form in maps if (read := form.members.get(key, form.rest))]
    if not found:
        complain(*_no_such_field(forms, spelled(path), key))
        return Typed()
    doubts, whole = list(owner.doubts), path and (*path, key)
    if NULL[0] in owner.type:
        doubts.append(Doubt(path, f"{spelled(path)} may be null"))
    if len(found) < len(forms) or any(key in form.optional for form in maps):
        doubts.append(Doubt(whole, f"{spelled(whole) if whole else key} is optional"))
    return Typed(either(found), tuple(doubts))


def _no_such_field(forms: Type, owner: str, key: str) -> tuple[Severity, str]:
    maps = [form for form in forms if isinstance(form, Fields)]
    if not maps:
        if any(isinstance(form, Items) for form in forms):
            remedy = "loop over it, take one with [0], or count with `| length`"
        else:
            remedy = "use it as it is" if "." in owner else "use it as it is, or give it a `schema`"
        return "error", f'{owner} is {describe(forms)}, so it has no field "{key}"; {remedy}'
    keys = list(dict.fromkeys(name for form in maps for name in form.members))
    listed = ", ".join(keys[:_KEYS_LISTED]) + (", ..." if keys[_KEYS_LISTED:] else "")
    hint = did_you_mean(key, keys)
    if not hint and not all(form.closed for form in maps):
        return "warning", f'the contract of {owner} does not declare "{key}"; declare it there'
    if key in MAP_METHODS:
        hint = NO_METHODS
    return "error", f'{owner} has no field "{key}"' + (hint or f"; it has {listed or 'none'}")


def check_comparison(type_: Type, owner: str, constant: Any, complain: Complain) -> None:
    """A comparison with a value outside the enumeration has the same result on every run."""
    allowed: list[Any] = []
    kinds, kind = (
        describe(without_null(type_)) if is_known(type_) else "",
        describe(of_constant(constant)),
    )
    if {kinds, kind} == {"text", "a number"}:
        complain(
            "surprise", f"{owner} is {kinds}, and never equals {dumps(constant)}, which is {kind}"
        )
    for form in without_null(type_):
        if isinstance(form, Scalar) and form.enumerated:
            allowed += form.values or ()
        elif isinstance(form, Scalar) and form.kind == "true or false":
            allowed += [True, False]
        else:
            return
    [given] = of_constant(constant)
    if not isinstance(given, Scalar) or not given.values or given.values[0] in allowed:
        return
    words = [value for value in allowed if isinstance(value, str)]
    hint = did_you_mean(constant, words) if isinstance(constant, str) else ""
    options = ", ".join(dict.fromkeys(map(dumps, allowed)))
    complain("error", f"{owner} is never {dumps(constant)}; it is one of {options}{hint}")
