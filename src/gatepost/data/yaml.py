"""YAML 1.2 as JSON-like data, with the line of every value."""

import re
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from gatepost._errors import UsageError
from gatepost.data.json import dumps
from gatepost.data.limits import DEPTH, WORKFLOW_BYTES, Limit
from gatepost.data.text import read_text

Keys = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"
_COMMENT = re.compile(r":?([ \t]+#.*)")
_TEMPLATE_REMEDY = 'a value that starts with {{ must be in quotes: "{{ ... }}"'


@dataclass
class YamlFile:
    """A YAML file's data and lines. Keys are text, dates stay text, and fractions are `Decimal`."""

    path: Path
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)
    blocks: set[Keys] = field(default_factory=set)
    """Places of `|` and `>` scalars, whose text starts on the line after their key."""
    comments: dict[Keys, tuple[str, str]] = field(default_factory=dict)
    """Each unquoted text or blank that a comment ends, and the comment with its leading space."""
    respelt: dict[Keys, tuple[str, str]] = field(default_factory=dict)
    """Each number or boolean that prints otherwise than it was written: as written, as printed."""

    def line(self, keys: Keys) -> int:
        """The line of the value at `keys`, or else of the nearest value that would hold it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)


def read_yaml(path: Path, limit: Limit = WORKFLOW_BYTES) -> YamlFile:
    """Raises `UsageError`. The limit applies with aliases expanded."""
    text = read_text(path, limit)
    parser = YAML(typ="safe", pure=True)
    try:
        root = parser.compose(text)
    except MarkedYAMLError as error:
        raise _syntax_error(error, path, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"broken YAML: remove the control character U+{error.character:04X}"
        raise UsageError(message, file=path, line=line) from None
    except RecursionError:
        raise UsageError(DEPTH.refusal("the file"), file=path) from None
    builder = _Builder(YamlFile(path), text, parser, limit)
    if root is not None:
        builder.measure(root)
        builder.file.data = builder.build(root, ())
    return builder.file


def _syntax_error(error: MarkedYAMLError, path: Path, text: str) -> UsageError:
    # An unclosed quote or bracket shows only further down; the context is where it opened.
    unclosed = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
    mark = error.context_mark if unclosed else error.problem_mark
    source = text.split("\n")[mark.line]
    if "\t" in source[: mark.column + 1]:
        remedy = "indent with spaces, not tabs"
    elif ": {{" in source or "- {{" in source:
        remedy = _TEMPLATE_REMEDY
    elif unclosed:
        remedy = "look for a missing quote, bracket or colon"
    else:
        remedy = 'check the indentation, and put quotes around text that holds ": "'
    return UsageError(f"broken YAML: {error.problem}; {remedy}", file=path, line=mark.line + 1)


class _Builder:
    def __init__(self, file: YamlFile, text: str, parser: YAML, limit: Limit) -> None:
        self.file = file
        self._text = text
        self._parser = parser
        self._limit = limit
        self._max_bytes = limit.value
        self._max_depth = DEPTH.value
        self._sizes: dict[int, int] = {}

    def measure(self, node: Node, depth: int = 0) -> int:
        """The size with aliases expanded, found without expanding them."""
        if isinstance(node, ScalarNode):
            return len(node.value) + 1
        if depth >= self._max_depth:
            raise self._error(node, DEPTH.refusal("the file"))
        if id(node) not in self._sizes:
            is_map = isinstance(node, MappingNode)
            parts = [part for pair in node.value for part in pair] if is_map else node.value
            self._sizes[id(node)] = 1 + sum(self.measure(part, depth + 1) for part in parts)
        if self._sizes[id(node)] > self._max_bytes:
            raise self._error(node, self._limit.refusal("the file, with its aliases expanded,"))
        return self._sizes[id(node)]

    def build(self, node: Node, keys: Keys) -> Any:
        self.file.lines.setdefault(keys, node.start_mark.line + 1)
        if not str(node.tag).startswith(_TAG) or str(node.tag).startswith(f"{_TAG}python"):
            raise self._error(node, f"the tag {node.tag} has no meaning here; put text in quotes")
        if isinstance(node, ScalarNode):
            if node.style in ("|", ">"):
                self.file.blocks.add(keys)
            value = self._scalar(node)
            if isinstance(value, int | Decimal):
                self._note_spelling(keys, node.value, value)
            elif node.value and not node.style:
                self._note_comment(keys, node.value, after=node)
            return value
        if len(keys) >= self._max_depth:
            raise self._error(node, DEPTH.refusal("the file"))
        if isinstance(node, MappingNode):
            return self._mapping(node, keys)
        return [self.build(item, (*keys, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: MappingNode, keys: Keys) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._error(key, _TEMPLATE_REMEDY)
            if key.tag == f"{_TAG}merge":
                for source in [value] if isinstance(value, MappingNode) else value.value:
                    if not isinstance(source, MappingNode):
                        raise self._error(key, "<< takes a map or a list of maps")
                    merged = self._mapping(source, keys) | merged
            elif key.value in own:
                raise self._error(key, f'the key "{key.value}" is given twice; remove one')
            else:
                self.file.lines[*keys, key.value] = key.start_mark.line + 1
                own[key.value] = self.build(value, (*keys, key.value))
                if value.value == "" and not value.style:
                    self._note_comment((*keys, key.value), "", after=key)
        return merged | own

    def _note_comment(self, keys: Keys, kept: str, after: Node) -> None:
        if comment := _COMMENT.match(self._text, after.end_mark.index):
            self.file.comments[keys] = kept, comment[1]

    def _note_spelling(self, keys: Keys, written: str, value: int | Decimal) -> None:
        printed = dumps(value) if isinstance(value, bool) else str(Decimal(value))
        if printed != written:
            self.file.respelt[keys] = written, printed

    def _scalar(self, node: ScalarNode) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        try:
            if kind == "float":
                return Decimal(node.value)
            if kind in ("null", "bool", "int"):
                return self._parser.constructor.construct_object(node)
            # JSON writes a character outside the basic plane as two escapes.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except (InvalidOperation, KeyError, ValueError):
            raise self._error(node, f"{node.value!r:.60} is not a value that JSON has") from None

    def _error(self, node: Node, message: str) -> UsageError:
        return UsageError(message, file=self.file.path, line=node.start_mark.line + 1)
