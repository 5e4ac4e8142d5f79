"""The form in which one model is asked for a document, and the way back from its reply."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from itertools import count
from typing import Any

from gatepost._json import dumps, loads_exact
from gatepost.contracts import Contract, Verdict, Violation, load_detached, parse_json, shape_of
from gatepost.contracts.documents import write_document
from gatepost.contracts.grammar import grammar
from gatepost.contracts.outline import outline
from gatepost.contracts.shape import Field, Record, Shape
from gatepost.models import Model, SchemaRules
from gatepost.repair import absent_json
from gatepost.repair.job import Job
from gatepost.repair.native_schema import InexpressibleError, native_schema
from gatepost.repair.quotes import Quote
from gatepost.repair.steering import with_quote

_LONGEST_SOURCE = 10_000
"""Characters. The grammar of a longer source's passages slows decoding more than a repair does."""
_WRAPPER = "value"
_KEPT_FORMS = 32


class Form:
    """The contract as it is, in the prompt alone."""

    marker: str | None = None
    """What the model may write for an optional value that is absent."""
    grammar: str | None = None
    json_schema: dict[str, Any] | None = None

    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.shape = shape_of(contract)
        """What the model is asked for."""

    @cached_property
    def outline(self) -> str:
        return outline(self.shape)

    def write(self, example: Verdict) -> str:
        """An accepted document, as the model should have written it."""
        assert example.text is not None
        return example.text

    def read(self, reply: str) -> tuple[str | list[Violation], list[str]]:
        """The text for the gate, or why there is none; and what was tidied on the way."""
        return reply, []


class _XmlForm(Form):
    def __init__(
        self, contract: Contract, dialect: str, quotes: Sequence[Quote], marker: str
    ) -> None:
        from gatepost.repair import absent_xml

        super().__init__(contract)
        self.shape = reduce(with_quote, quotes, self.shape)
        if offered := absent_xml.offer(self.shape, marker):
            self.shape, self.marker = offered, marker
        self.grammar = grammar(self.shape, dialect)

    def write(self, example: Verdict) -> str:
        from gatepost.repair import absent_xml

        text = super().write(example)
        return (
            absent_xml.insert(shape_of(self.contract), text, self.marker) if self.marker else text
        )

    def read(self, reply: str) -> tuple[str | list[Violation], list[str]]:
        from gatepost.repair import absent_xml

        return absent_xml.remove(reply, self.marker) if self.marker else reply, []


class _JsonForm(Form):
    """JSON, for a contract in either language."""

    def __init__(
        self, contract: Contract, rules: SchemaRules, quotes: Sequence[Quote] = ()
    ) -> None:
        super().__init__(contract)
        shape = replace(reduce(with_quote, quotes, self.shape), language="json", elements=())
        required = rules.absence == "null"
        if rules.absence != "omit" and (offered := absent_json.offer(shape, required=required)):
            shape, self.marker = offered, "null"
        self._is_wrapped = rules.object_root and not isinstance(shape.resolve(shape.root), Record)
        self.shape = _wrapped(shape) if self._is_wrapped else shape

    def write(self, example: Verdict) -> str:
        data = loads_exact(dumps(example.value))
        return dumps(absent_json.insert(self.shape, {_WRAPPER: data} if self._is_wrapped else data))

    def read(self, reply: str) -> tuple[str | list[Violation], list[str]]:
        """A server may ignore the schema. What is not in this form goes to the gate as it is."""
        is_own_language = self.contract.language == "json"
        if is_own_language and not (self.marker or self._is_wrapped):
            return reply, []
        found = self._find(reply)
        if found.text is None:
            return reply, []
        given = loads_exact(found.text)
        if not self._is_wrapped:
            data = absent_json.remove(self.shape, given)
        elif isinstance(given, dict) and given.keys() == {_WRAPPER}:
            data = absent_json.remove(self.shape, given)[_WRAPPER]
        else:
            return reply, []
        if is_own_language and data == given:
            return reply, []
        return write_document(self.contract, data), found.fixes

    def _find(self, reply: str) -> Verdict:
        if found := parse_json(reply):
            return found
        names = "|".join(re.escape(root.name) for root in shape_of(self.contract).elements)
        if names and re.search(rf"<(?:[\w.-]+:)?(?:{names})[\s/>]", reply):
            return found
        return self._finder.check(reply)

    @cached_property
    def _finder(self) -> Contract:
        """Finds the answer in a reply as the gate would, and judges only its type."""
        root = self.shape.resolve(self.shape.root)
        if isinstance(root, Record):
            return load_detached({"type": "object", "properties": dict.fromkeys(root.fields, True)})
        return load_detached({"type": ["object", "array"]})


@lru_cache(_KEPT_FORMS)
def plain_form(contract: Contract) -> Form:
    return Form(contract)


def constrained_form(job: Job, contract: Contract, model: Model) -> Form:
    """Raises `InexpressibleError`, with the reason, where the backend cannot hold the model."""
    dialect, rules = model.grammar_dialect, model.schema_rules
    quotes = tuple(quote for quote in job.quotes if len(quote.source) <= _LONGEST_SOURCE)
    if dialect and contract.language == "xml":
        return _xml_form(contract, dialect, quotes, _unused_marker(job, contract))
    if dialect and (quotes or rules is None):
        return _json_grammar_form(contract, dialect, quotes)
    if rules is None:
        raise InexpressibleError("its backend takes neither a grammar nor a JSON Schema")
    return _json_schema_form(contract, rules)


_xml_form = lru_cache(_KEPT_FORMS)(_XmlForm)


@lru_cache(_KEPT_FORMS)
def _json_grammar_form(contract: Contract, dialect: str, quotes: tuple[Quote, ...]) -> Form:
    form = _JsonForm(contract, SchemaRules(keywords=frozenset(), absence="omit_or_null"), quotes)
    form.grammar = grammar(form.shape, dialect)
    return form


@lru_cache(_KEPT_FORMS)
def _json_schema_form(contract: Contract, rules: SchemaRules) -> Form:
    form = _JsonForm(contract, rules)
    form.json_schema = native_schema(form.shape, rules, from_xsd=contract.language == "xml")
    return form


def _wrapped(shape: Shape) -> Shape:
    return replace(shape, root=Record(fields={_WRAPPER: Field(node=shape.root, required=True)}))


def _unused_marker(job: Job, contract: Contract) -> str:
    """A real value could be these words only if the request held them."""
    texts = [job.prompt, job.system or "", plain_form(contract).outline]
    texts += [quote.source for quote in job.quotes]
    texts += [f"{example.input} {example.output.text}" for example in job.examples]
    request = " ".join(" ".join(texts).split())
    markers = (f"(not stated {n})" if n > 1 else "(not stated)" for n in count(1))
    return next(marker for marker in markers if marker not in request)
