"""An OpenAPI document, and the local files that it refers to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from gatepost._errors import UsageError
from gatepost.contracts import look_up, read_source


class Node(NamedTuple):
    """A part of a spec, with the file that it came from."""

    data: Any
    file: Path
    """Where its references start from."""


class Spec:
    """An OpenAPI 3.0 or 3.1 document. It follows references into local files."""

    def __init__(self, path: Path) -> None:
        """Raises `UsageError`."""
        self.path = path
        self._files: dict[Path, Any] = {}
        self.root = Node(self._read(path), path)
        stated = self.root.data.get("openapi") if isinstance(self.root.data, dict) else None
        if not re.match(r"3\.[01]\b", str(stated)):
            message = "this is not OpenAPI 3.0 or 3.1; convert it, or correct its `openapi` key"
            raise UsageError(message, file=path)
        self.is_3_0 = str(stated).startswith("3.0")

    @property
    def server(self) -> str | None:
        """The first server's address, with the defaults of its variables."""
        with self.reading("servers"):
            for server in self.root.data.get("servers") or []:
                variables = server.get("variables", {})
                defaults = {name: str(each["default"]) for name, each in variables.items()}
                return str(server["url"].format_map(defaults))
        return None

    def target(self, node: Node) -> Node:
        """What the node's `$ref` points at."""
        reference = node.data["$ref"]
        address = urlsplit(reference)
        if address.scheme or address.netloc:
            remedy = "save a copy beside the spec and refer to it by its name"
            raise UsageError(f'"{reference}" is not a local file; {remedy}', file=node.file)
        file = node.file.parent / unquote(address.path) if address.path else node.file
        try:
            if address.fragment[:1] not in ("", "/"):
                raise LookupError("; use a JSON pointer")
            return Node(look_up(self._read(file), address.fragment)[1], file)
        except LookupError as hint:
            raise UsageError(f'"{reference}" points at nothing{hint}', file=node.file) from None

    def resolved(self, data: Any, file: Path) -> Node:
        """The end of a chain of references. Keys beside a reference win."""
        node, seen = Node(data, file), set()
        beside: dict[str, Any] = {}
        while isinstance(node.data, dict) and "$ref" in node.data:
            if id(node.data) in seen:
                raise UsageError(f'"{node.data["$ref"]}" leads back to itself', file=node.file)
            seen.add(id(node.data))
            beside = {key: value for key, value in node.data.items() if key != "$ref"} | beside
            node = self.target(node)
        return Node(node.data | beside, node.file) if beside else node

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """A spec is not validated whole, so a malformed part shows when it is used."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise UsageError(f"{part} is not valid OpenAPI: {cause}", file=self.path) from None

    def _read(self, path: Path) -> Any:
        real = path.resolve()
        if real not in self._files:
            self._files[real] = read_source(path).data
        return self._files[real]
