"""A workflow file being read: its data, the lines of that data, and the faults found so far."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gatepost._errors import UsageError, WorkflowError, all_of
from gatepost._files import read_text
from gatepost._yaml import Keys, read_yaml
from gatepost.contracts import Contract, load_inline
from gatepost.models import ModelSpec, parse_model
from gatepost.workflows.model import Place
from gatepost.workflows.templates import JinjaExpression, JinjaTemplate, TemplatedValue


class Source:
    """Compiles the file's values. Each method raises `UsageError`, with the value's line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent.absolute()
        self._yaml = read_yaml(path)
        self.data = self._yaml.data
        self._faults: list[UsageError] = []
        self._contracts: dict[tuple[str, str | None], Contract] = {}

    def place(self, keys: Keys) -> Place:
        return Place(self.path, self._yaml.line(keys))

    def fault(self, keys: Keys, message: str) -> WorkflowError:
        return WorkflowError(message, file=self.path, line=self._yaml.line(keys))

    def report(self, keys: Keys, message: str) -> None:
        self._faults.append(self.fault(keys, message))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Note a fault and go on, so that one reading finds as many as it can."""
        try:
            yield
        except UsageError as error:
            self._faults.append(error)

    def raise_faults(self) -> None:
        if self._faults:
            raise all_of(self._faults)

    @contextmanager
    def placing(self, keys: Keys) -> Iterator[None]:
        """Give a fault that has no line of its own the line that led to it."""
        try:
            yield
        except UsageError as error:
            if error.line is not None:
                raise
            raise self.fault(keys, str(error)) from None

    def template(self, keys: Keys, text: str) -> JinjaTemplate:
        place = self.place(keys)
        if keys in self._yaml.blocks:
            return JinjaTemplate(text, Place(place.file, place.line + 1), spans_lines=True)
        return JinjaTemplate(text, place)

    def prompt(self, keys: Keys, text: str) -> JinjaTemplate:
        """A file; inline text if it holds white space and names no file."""
        path = self.path.parent / text
        # Path.is_file raises on a name that is too long, as an inline prompt may well be.
        if any(map(str.isspace, text)) and not os.path.isfile(path):  # noqa: PTH113
            return self.template(keys, text)
        with self.placing(keys):
            return JinjaTemplate(read_text(path), Place(path, 1), spans_lines=True)

    def expression(self, keys: Keys, text: str | None) -> JinjaExpression | None:
        return None if text is None else JinjaExpression(text, self.place(keys))

    def value(self, keys: Keys, data: Any) -> TemplatedValue:
        return TemplatedValue(
            data, self.place(keys), lambda inner, text: self.template((*keys, *inner), text)
        )

    def contract(
        self, keys: Keys, schema: str | dict[str, Any] | None, root: str | None = None
    ) -> Contract | None:
        if root is not None and not (isinstance(schema, str) and schema.lower().endswith(".xsd")):
            raise self.fault((*keys[:-1], "root"), "`root` needs a `schema` that is an .xsd file")
        if schema is None:
            return None
        with self.placing(keys):
            if schema == "text":
                return Contract.load({"type": "string"})
            if isinstance(schema, dict):
                return load_inline(schema, self.folder)
            if (schema, root) not in self._contracts:
                self._contracts[schema, root] = Contract.load(self.path.parent / schema, root)
            return self._contracts[schema, root]

    def models(self, keys: Keys, chain: list[Any] | None) -> tuple[ModelSpec, ...]:
        with self.placing(keys):
            return tuple(parse_model(model, self.folder) for model in chain or ())
