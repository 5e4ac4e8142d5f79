"""Accepted arguments as the parts of a request, in which every value stays data."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from gatepost.contracts import Violation
from gatepost.data.json import dumps
from gatepost.tools.operations import FORM, Body, Parameter, is_json
from gatepost.tools.service import BODY, Tool

_PLACEHOLDER = re.compile(r"\{(.*?)\}")
_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}


@dataclass
class Encoded:
    """The parts of an HTTP request, made from a tool call's arguments."""

    path: str = ""
    query: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)
    content: bytes | None = None
    violations: list[Violation] = field(default_factory=list)
    """Values that the schema allows but that a request cannot carry as data."""


def encode(tool: Tool, arguments: Mapping[str, Any]) -> Encoded:
    request = Encoded()
    in_path: dict[str, tuple[str, str]] = {}
    for argument, parameter in tool.parameters.items():
        value = arguments.get(argument)
        if parameter.is_json and argument in arguments:
            value = dumps(value)
        if parameter.location == "path":
            in_path[parameter.name] = argument, _for_path(parameter, "" if value is None else value)
        elif value is None:
            continue
        elif parameter.location == "header":
            _add_header(request, argument, parameter, value)
        else:
            pairs = request.query if parameter.location == "query" else request.cookies
            pairs += _pairs(parameter.name, value, parameter.style, parameter.explode)
    _fill_path(request, tool, in_path)
    if (body := tool.operation.body) and BODY in arguments:
        request.headers["Content-Type"] = body.media_type
        request.content = _content(body, arguments[BODY]).encode()
    return request


def _fill_path(request: Encoded, tool: Tool, values: Mapping[str, tuple[str, str]]) -> None:
    """`values` has each parameter's argument and its encoded value."""
    segments = []
    for template in tool.operation.path.split("/"):
        pieces = _PLACEHOLDER.split(template)
        pieces[::2] = [quote(piece, safe="!$&'()*+,;=:@%") for piece in pieces[::2]]
        names, pieces[1::2] = pieces[1::2], [values[name][1] for name in pieces[1::2]]
        segments.append("".join(pieces))
        # Encoding does not help: %2E is the same as a dot to every server that follows the RFC.
        if names and segments[-1] in ("", ".", ".."):
            message = f'"{segments[-1]}" would lead to another path; give a real value'
            request.violations.append(Violation(values[names[0]][0], "path", message))
    request.path = "/".join(segments)
    # Some servers, FastAPI among them, decode %2F before they choose the operation.
    slashed = [argument for argument, text in values.values() if "%2F" in text]
    others = tool.service.paths - {tool.operation.path}
    if slashed and any(_fits(other, unquote(request.path).rstrip("/")) for other in others):
        message = 'with this "/" it would be the path of another operation; leave it out'
        request.violations.append(Violation(slashed[0], "path", message))


def _fits(template: str, path: str) -> bool:
    literals = _PLACEHOLDER.split(template.rstrip("/"))[::2]
    return re.fullmatch("[^/]+".join(map(re.escape, literals)), path) is not None


def _add_header(request: Encoded, argument: str, parameter: Parameter, value: Any) -> None:
    text = ",".join(_parts(value, parameter.explode, _text))
    if text.isascii() and text.isprintable() and text == text.strip():
        request.headers[parameter.name] = text
    else:
        message = "a header takes one line of printable ASCII, with no space at either end"
        request.violations.append(Violation(argument, "header", message))


def _for_path(parameter: Parameter, value: Any) -> str:
    if parameter.style == "matrix":
        return "".join(f";{p}" for p in _pairs(parameter.name, value, "form", parameter.explode))
    parts = _parts(value, parameter.explode, _escaped)
    if parameter.style == "label":
        return "." + ("." if parameter.explode else ",").join(parts)
    return ",".join(parts)


def _pairs(name: str, value: Any, style: str, explode: bool) -> list[str]:
    if style == "deepObject" and isinstance(value, dict):
        members = ((f"{name}[{key}]", each) for key, each in value.items())
        return [pair for key, each in members for pair in _pairs(key, each, style, explode=True)]
    if value is None or value in ([], {}):
        return []
    if explode and isinstance(value, dict):
        members = ((key, _text(v) if isinstance(v, dict) else v) for key, v in value.items())
        return [pair for key, each in members for pair in _pairs(key, each, style, explode)]
    parts = _parts(value, explode, _escaped)
    joined = parts if explode else [_DELIMITERS.get(style, ",").join(parts)]
    return [f"{_escaped(name)}={part}" for part in joined]


def _parts(value: Any, explode: bool, write: Callable[[Any], str]) -> list[str]:
    if isinstance(value, dict):
        pairs = [(write(key), write(each)) for key, each in value.items()]
        return ["=".join(p) for p in pairs] if explode else [part for p in pairs for part in p]
    return [write(each) for each in (value if isinstance(value, list) else [value])]


def _content(body: Body, value: Any) -> str:
    if not body.media_type.startswith(FORM):
        return dumps(value) if is_json(body.media_type) else str(value)
    pairs = []
    for name, each in value.items():
        encoding = body.encoding.get(name, {})
        style = encoding.get("style", "form")
        # Unless it is given a style, an object in a form is JSON.
        is_styled = not isinstance(each, dict) or "style" in encoding or "explode" in encoding
        explode = encoding.get("explode", style == "form")
        pairs += _pairs(name, each if is_styled else dumps(each), style, explode)
    return "&".join(pairs)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _escaped(value: Any) -> str:
    return quote(_text(value), safe="")
