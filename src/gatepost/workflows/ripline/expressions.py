"""Expressions and templates. A plain path is read here, and all else goes to the engine."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from gatepost.workflows.compiled import EvaluationError, Names, Place
from gatepost.workflows.ripline.javascript import Form, JavaScript
from gatepost.workflows.ripline.values import (
    UNDEFINED,
    as_data,
    as_printed,
    as_string,
    follow,
    is_truthy,
    member,
)

Scope = Mapping[str, Any]
"""The names that an expression sees."""

PLACEHOLDER = re.compile(r"\{\{(.+?)\}\}")
_NAME = r"[^\W\d][\w$]*"
_KEY = re.compile(rf"""\??\.({_NAME})|\[(\d+)\]|\["([^"\\]*)"\]|\['([^'\\]*)'\]""")
_PATH = re.compile(rf"({_NAME})((?:{_KEY.pattern})*)")
_BLOCK = re.compile(r"[#^]|/\w+$|else\b")
_LITERALS = {"true": True, "false": False, "null": None, "undefined": UNDEFINED}
_BUILT_IN = ("Math", "Number", "Infinity", "NaN")
_QUOTED = re.compile(r"""(["'])(?:(?!\1)[^\\]|\\.)*\1""")
_NEEDS_A_PARSER = re.compile(r"=>|[{/`;]|\btypeof\b")
# Not a member, a call or, like the built-in objects, capitalised.
_VARIABLE = re.compile(r"(?<![\w$.])[a-z_][\w$]*+(?!\s*\()")
_WORDS = {*_LITERALS, "new", "in", "instanceof", "void", "this", "globalThis"}
_FORMS: dict[Form, Callable[[Any], Any]] = {
    "data": as_data,
    "truth": is_truthy,
    "string": as_string,
    "printed": as_printed,
}


class Code:
    """One expression."""

    def __init__(self, source: str, place: Place) -> None:
        """Raises `UsageError` if it needs the engine, and that is not installed."""
        self.source = source = source.strip()
        self._place = place
        path = _PATH.fullmatch(source)
        self._path = None if path and path[1] in _BUILT_IN else path
        self._script: JavaScript | None = None
        self.fault: str | None = None
        """Why it can never be evaluated."""
        self.names: list[str] = []
        """Names that it is sure to look for in its scope."""
        self.reads: frozenset[str] = frozenset(re.findall(r"[\w$-]+", source))
        if _BLOCK.match(source):
            self.fault = "Handlebars blocks are not supported; write a JavaScript conditional"
        elif source.startswith("$"):
            self.names = self._dotted()[:1]
        elif self._path:
            self.names = [] if self._path[1] in _LITERALS else [self._path[1]]
        else:
            self._script = JavaScript(source)
            self.fault = self._script.fault
            self.names = [] if self.fault else _variables(source)

    def __str__(self) -> str:
        return f"`{shorten(self.source, 60, placeholder=' ...')}`"

    def evaluate(self, scope: Scope, form: Form = "data") -> Any:
        try:
            if self.fault:
                raise EvaluationError(self.fault)
            if self._script:
                return self._script.evaluate(scope, form)
            value = _walk(self._path, scope) if self._path else follow(scope, self._dotted())
            return _FORMS[form](value)
        except EvaluationError as error:
            raise type(error)(f"{self._place}: {self}: {error}") from None

    def _dotted(self) -> list[str]:
        return [key for key in self.source[1:].split(".") if key]


def _variables(source: str) -> list[str]:
    """None for code that may declare names of its own, or test for one."""
    code = _QUOTED.sub("0", source)
    found = [] if _NEEDS_A_PARSER.search(code) else _VARIABLE.findall(code)
    return [name for name in dict.fromkeys(found) if name not in _WORDS]


def _walk(path: re.Match[str], scope: Scope) -> Any:
    name = path[1]
    if name not in _LITERALS and name not in scope:
        raise EvaluationError(f"{name} is not defined")
    value = _LITERALS[name] if name in _LITERALS else scope[name]
    for step in _KEY.finditer(path[2]):
        key = "".join(step.groups(""))
        if value is None or value is UNDEFINED:
            if step[0].startswith("?"):
                return UNDEFINED
            raise EvaluationError(f"cannot read property '{key}' of {as_string(value)}")
        value = member(value, key)
    return value


@dataclass(frozen=True)
class Text:
    """A template: literal text and placeholders in turn."""

    parts: tuple[str | Code, ...]

    def render(self, scope: Scope) -> str:
        return "".join(
            part if isinstance(part, str) else part.evaluate(scope, "printed")
            for part in self.parts
        )

    @property
    def reads(self) -> set[str]:
        return {name for part in self.parts if isinstance(part, Code) for name in part.reads}


@dataclass(frozen=True)
class Computed:
    """A function of the names, as the engine's `Expression`, `Template` and `Computation`."""

    function: Callable[[Names], Any]
    source: str = ""

    def evaluate(self, names: Names) -> Any:
        return self.function(names)

    def holds(self, names: Names) -> bool:
        return bool(self.function(names))

    def render(self, names: Names) -> str:
        return str(self.function(names))
