"""Places in a schema."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from gatepost._errors import did_you_mean
from gatepost.contracts.verdict import Keys

_DATA = frozenset({"const", "default", "enum", "example", "examples"})
_MAPS = frozenset(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
    | {"responses", "schemas"}  # of an OpenAPI file
)


def subschemas(node: Any, keys: Keys = ()) -> Iterator[tuple[Keys, dict[str, Any]]]:
    """Every object that may be a schema, parents first. A `$ref` can lead under unknown keys."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from subschemas(item, (*keys, index))
    elif isinstance(node, dict):
        yield keys, node
        for key, value in node.items():
            if key in _MAPS and isinstance(value, dict):
                for name, item in value.items():
                    yield from subschemas(item, (*keys, key, name))
            elif key not in _DATA and isinstance(value, dict | list):
                yield from subschemas(value, (*keys, key))


def pointer_to(keys: Iterable[str | int]) -> str:
    """A JSON pointer, escaped for a URI's fragment."""
    steps = (str(key).replace("~", "~0").replace("/", "~1") for key in keys)
    return "".join(f"/{quote(step, safe='$~')}" for step in steps)


def look_up(data: Any, pointer: str) -> tuple[Keys, Any]:
    """Follow a JSON pointer from a URI's fragment. Raises `LookupError` with a hint."""
    keys: list[str | int] = []
    for step in unquote(pointer).split("/")[1:]:
        name = step.replace("~1", "/").replace("~0", "~")
        if isinstance(data, list) and name.isdecimal() and int(name) < len(data):
            keys.append(int(name))
        elif isinstance(data, dict) and name in data:
            keys.append(name)
        else:
            raise LookupError(did_you_mean(name, data) if isinstance(data, dict) else "")
        data = data[keys[-1]]
    return tuple(keys), data
