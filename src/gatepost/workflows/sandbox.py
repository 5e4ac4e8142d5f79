"""Jinja, set up for JSON-like data: fields before methods, exact decimals, a strict undefined."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, InvalidOperation
from typing import Any

from jinja2 import (
    StrictUndefined,
    Undefined,
    nodes,
    pass_context,
    pass_environment,
    pass_eval_context,
)
from jinja2.environment import Environment
from jinja2.filters import do_format, do_urlencode, do_xmlattr, make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from gatepost._errors import did_you_mean
from gatepost.data.json import dumps
from gatepost.data.limits import ITEMS
from gatepost.data.xml_document import XmlDocument

_LAZY_FILTERS = (
    *("batch", "items", "map", "reject", "rejectattr"),
    *("reverse", "select", "selectattr", "slice", "unique"),
)
_TEXT_FILTERS = (
    *("capitalize", "center", "e", "escape", "forceescape", "indent", "lower", "safe"),
    *("striptags", "title", "trim", "truncate", "upper", "urlize", "wordcount", "wordwrap"),
)
WATCH = "the watch"
"""The key, among a template's globals, of what the filter `watched` shows its value to."""
MAP_METHODS = ("items", "keys", "values", "get")
NO_METHODS = "; a map has no methods here, but there are `| items`, `| list` and `| default`"
_LONE_LINE_BREAK = re.compile(r"(?<![\r\n])\r?\n(?![ \t]*\r?\n)")
_ROUNDINGS = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}


class Absent(StrictUndefined):
    """False in a condition, whatever is read from it or compared with it. An error to print."""

    __slots__ = ()

    def _false(self, *_: Any) -> bool:
        return False

    def _true(self, *_: Any) -> bool:
        return True

    __bool__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = _false  # type: ignore[assignment]
    __ne__ = _true  # type: ignore[assignment]
    __hash__ = object.__hash__  # type: ignore[assignment]

    @property
    def _undefined_message(self) -> str:
        owner, name = self._undefined_obj, self._undefined_name
        if self._undefined_hint or not isinstance(name, str):
            return super()._undefined_message
        close = did_you_mean(name, owner) if isinstance(owner, dict) else ""
        if isinstance(owner, dict) and name in MAP_METHODS:
            close = NO_METHODS
        return f'"{name}" is undefined' + (
            close or "; give it a value, or guard it with `if` or `| default(...)`"
        )


def as_data(value: Any) -> Any:
    """An expression's result as JSON-like data. Raises if any part is undefined or not data."""
    if value is None or isinstance(value, int | Decimal | XmlDocument):
        return value
    if isinstance(value, str | Undefined):
        return str(value)
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, dict):
        return {as_text(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | Iterator):
        return [as_data(item) for item in value]
    raise TypeError(f"a {type(value).__name__} is not data")


def as_text(value: Any) -> str:
    """How a value prints: text as it is, a whole XML document as XML, all else as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, XmlDocument):
        return value.xml
    # Jinja's own undefined is what `{{ a if b }}` gives when b is false.
    return str(value) if isinstance(value, Undefined) else dumps(as_data(value))


class _Printed:
    """Null, a boolean or data in a format, which would otherwise spell it as Python does."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __repr__(self) -> str:
        return as_text(self._value)

    def __format__(self, spec: str) -> str:
        return format(self._value if spec[-1:] in tuple("dfg%") else repr(self), spec)

    def __index__(self) -> int:
        return int(self._value)

    def __getitem__(self, key: Any) -> Any:
        return _printed(self._value[key])


def _printed(value: Any) -> Any:
    is_data = value is None or isinstance(value, bool | dict | list | tuple)
    return _Printed(value) if is_data else value


def _formatting(format_: Callable[..., str]) -> Callable[..., str]:
    return lambda *args, **kwargs: format_(
        *map(_printed, args), **{key: _printed(value) for key, value in kwargs.items()}
    )


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["+", "-", "*", "/", "//", "%", "**"])

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict | list | Undefined):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Undefined):
            return obj
        if not isinstance(obj, dict | list):
            return super().getitem(obj, argument)
        try:
            return obj[argument]
        except (LookupError, TypeError):
            return self.undefined(obj=obj, name=argument)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        format_ = super().wrap_str_format(value)
        return format_ and _formatting(format_)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for operand in (left, right):
            if isinstance(operand, Absent):
                return operand
        if operator == "%" and isinstance(left, str):
            right = tuple(map(_printed, right)) if isinstance(right, tuple) else _printed(right)
        if operator == "/" and isinstance(left, int):
            left = Decimal(left)
        return self.binop_table[operator](_exact(left), _exact(right))


class ExactTree(NodeTransformer):
    """Rewrites what Jinja would do in Python's way: `19.99` as a float, `~` through `str`."""

    def visit_Const(self, node: nodes.Const) -> nodes.Expr:
        if isinstance(node.value, float):
            return _filtered(nodes.Const(repr(node.value), lineno=node.lineno), "float")
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Concat:
        node.nodes = [_filtered(self.visit(part), "string") for part in node.nodes]
        return node


def _filtered(node: nodes.Expr, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _exact(value: Any) -> Any:
    return Decimal(repr(value)) if isinstance(value, float) else value


def _decimal(value: Any, default: Any = None) -> Any:
    try:
        return Decimal(str(value))
    except InvalidOperation:
        if default is None:
            raise ValueError(f"{as_text(value)[:60]!r} is not a number") from None
        return default


def _round(value: Any, precision: int = 0, method: str = "common") -> Any:
    return _decimal(value).quantize(Decimal(1).scaleb(-precision), _ROUNDINGS[method])


def _length(value: Any) -> Any:
    return value if isinstance(value, Absent) else len(value)


def _to_json(value: Any, indent: int | None = None) -> str:
    return dumps(as_data(value), indent=indent)


@pass_environment
def _join(
    environment: Environment, value: Iterable[Any], d: str = "", attribute: str | None = None
) -> str:
    return as_text(d).join(map(as_text, map(make_attrgetter(environment, attribute), value)))


def _on_text(filter_: Callable[..., Any]) -> Callable[..., Any]:
    at = int(hasattr(filter_, "jinja_pass_arg"))

    @functools.wraps(filter_)
    def on_text(*args: Any, **kwargs: Any) -> Any:
        return filter_(*args[:at], as_text(args[at]), *args[at + 1 :], **kwargs)

    return on_text


def _replace(value: Any, old: Any, new: Any, count: int | None = None) -> str:
    return as_text(value).replace(as_text(old), as_text(new), -1 if count is None else count)


def _urlencode(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        pairs = value.items() if isinstance(value, dict) else value
        return do_urlencode([(as_text(key), as_text(item)) for key, item in pairs])
    return do_urlencode(as_text(value))


@pass_eval_context
def _xmlattr(context: nodes.EvalContext, d: dict[str, Any], autospace: bool = True) -> str:
    given = {key: v for key, v in d.items() if not (v is None or isinstance(v, Undefined))}
    return do_xmlattr(context, {key: as_text(v) for key, v in given.items()}, autospace)


@pass_context
def _watched(context: Context, value: Any, line: int) -> Any:
    return context[WATCH](value, line)


def _listed(lazy: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(lazy)
    def eager(*args: Any, **kwargs: Any) -> Any:
        result = lazy(*args, **kwargs)
        return result if isinstance(result, str) else list(result)

    return eager


def _chunks(text: Any, size: int, overlap: int = 0) -> list[str]:
    from semantic_text_splitter import TextSplitter

    if not isinstance(text, str | Undefined):
        raise TypeError("`chunks` takes text; of a document, give it the `text`")
    if not (type(size) is type(overlap) is int and 0 <= overlap < size):
        raise ValueError("`chunks` takes a size of 1 or more, and an overlap that is less")
    # To the splitter any line break outranks a sentence's end, but a PDF breaks every line.
    text = str(text)
    unwrapped = _LONE_LINE_BREAK.sub(lambda found: " " * len(found[0]), text)
    found = TextSplitter(size, overlap).chunk_indices(unwrapped)
    return [text[start : start + len(chunk)] for start, chunk in found]


def _range(*bounds: int) -> range:
    """Jinja's own has a limit that cannot be adjusted."""
    numbers = range(*bounds)
    if numbers[ITEMS.value :]:
        raise OverflowError(ITEMS.refusal("the range"))
    return numbers


def _environment() -> _Sandbox:
    sandbox = _Sandbox(
        undefined=Absent,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = sandbox.filters
    filters.update({name: _listed(filters[name]) for name in _LAZY_FILTERS})
    filters.update({name: _on_text(filters[name]) for name in _TEXT_FILTERS})
    filters.update(format=_formatting(do_format), replace=_replace, pprint=_to_json)
    filters.update(urlencode=_urlencode, xmlattr=_xmlattr, watched=_watched)
    filters.update(float=_decimal, round=_round, length=_length, count=_length)
    filters.update(string=as_text, tojson=_to_json, join=_join, chunks=_chunks)
    sandbox.tests["float"] = lambda value: isinstance(value, float | Decimal)
    sandbox.globals["range"] = _range
    # A resumed run must compute what the first one would have.
    del filters["random"], sandbox.globals["lipsum"]
    return sandbox


SANDBOX = _environment()
