"""The gate for JSON."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gatepost.contracts.gates.base import Gate
from gatepost.contracts.replies.json_fixes import fix_json
from gatepost.contracts.replies.json_search import JsonSearch
from gatepost.contracts.replies.json_text import json_leaves, placed, read_json
from gatepost.contracts.replies.passage import Passage, Unreadable, open_reply
from gatepost.contracts.verdict import Keys, Span, Verdict
from gatepost.data.json import dumps

if TYPE_CHECKING:
    from gatepost.contracts.jsonschema.schema import JsonSchema
    from gatepost.contracts.shape import Shape


class JsonGate(Gate):
    language = "json"

    def __init__(self, schema: JsonSchema) -> None:
        self.schema = schema

    @cached_property
    def shape(self) -> Shape:
        from gatepost.contracts.jsonschema.shape import shape_from_json_schema

        return shape_from_json_schema(self.schema.bundled)

    @cached_property
    def fingerprint(self) -> str:
        return self.schema.fingerprint

    @property
    def source(self) -> dict[str, Any]:
        return self.schema.bundled

    def _judge(self, document: Passage, fixes: list[str]) -> Verdict:
        value, text = read_json(document, fixes)
        if faults := self.schema.faults(value):
            return Verdict(violations=placed(faults, document), fixes=fixes)
        return Verdict(value, text, fixes=fixes)

    def _leaves(self, document: Passage) -> Iterable[tuple[Keys, Span]]:
        read_json(document, [])
        return json_leaves(document.text)

    def _find(self, reply: Passage, fixes: list[str]) -> Passage:
        search = JsonSearch(reply, self.schema.root_types, self.schema.root_keys)
        return search.answer(fixes)

    def _fix(self, document: Passage, fixes: list[str]) -> Passage:
        return fix_json(document, fixes)

    def _write(self, data: Any) -> str:
        return dumps(data)


def parse_json(text: str) -> Verdict:
    """Strict JSON within the limits, under no schema."""
    fixes: list[str] = []
    try:
        value, text = read_json(open_reply(text), fixes)
    except Unreadable as fault:
        return Verdict(violations=fault.violations())
    return Verdict(value, text, fixes=fixes)
