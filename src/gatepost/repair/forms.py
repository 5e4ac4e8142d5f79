"""The form in which one model is asked for a document, and the way back from its reply."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import count
from typing import Any

from gatepost._json import dumps, loads_exact
from gatepost.contracts import Contract, Verdict, Violation, load_detached, parse_json, shape_of
from gatepost.contracts.documents import write_document
from gatepost.contracts.shape import Field, Record, Shape
from gatepost.models import Model, SchemaRules
from gatepost.repair import absent_json, absent_xml
from gatepost.repair.blanks import with_blanks
from gatepost.repair.job import Job
from gatepost.repair.native_schema import InexpressibleError, native_schema
from gatepost.repair.quotes import Quote
from gatepost.repair.steering import with_quote

_LONGEST_SOURCE = 5000
"""Characters. A longer source is left to the check, since its grammar takes seconds to make."""
_WRAPPER = "value"
_KEPT_FORMS = 32
_UNDER_A_GRAMMAR = SchemaRules(keywords=frozenset(), absence="omit_or_null")

Reading = tuple[str | list[Violation], list[str]]
"""The text for the gate, or why there is none; and what was tidied on the way."""


@dataclass(frozen=True)
class Constraint:
    grammar: str | None = None
    json_schema: dict[str, Any] | None = None


Constrain = Callable[[Shape], Constraint]


class Form:
    """The contract as it is."""

    marker: str | None = None
    """What the model may write for an optional value that is absent."""
    shows_blanks = False
    wrapper: tuple[str, ...] = ()
    """The keys that lead to the contract's own root."""

    def __init__(self, contract: Contract, constrain: Constrain = lambda _: Constraint()) -> None:
        self.contract = contract
        self.constrain = constrain
        self.shape = shape_of(contract)
        """What the model is asked for."""

    @cached_property
    def outline(self) -> str:
        from gatepost.contracts.outline import outline

        return outline(with_blanks(self.shape, self.marker) if self.shows_blanks else self.shape)

    @cached_property
    def constraint(self) -> Constraint:
        return self.constrain(self.shape)

    def write(self, example: Verdict) -> str:
        """An accepted document, as the model should have written it."""
        assert example.text is not None
        return example.text

    def read(self, reply: str) -> Reading:
        return reply, []


class _XmlForm(Form):
    shows_blanks = True

    def __init__(
        self, contract: Contract, constrain: Constrain, quotes: Sequence[Quote], marker: str
    ) -> None:
        super().__init__(contract, constrain)
        self.shape = reduce(with_quote, quotes, self.shape)
        if offered := absent_xml.offer(self.shape, marker):
            self.shape, self.marker = offered, marker

    def write(self, example: Verdict) -> str:
        text, shape = super().write(example), shape_of(self.contract)
        return absent_xml.insert(shape, text, self.marker) if self.marker else text

    def read(self, reply: str) -> Reading:
        return absent_xml.remove(reply, self.marker) if self.marker else reply, []


class _JsonForm(Form):
    """JSON, for a contract in either language."""

    def __init__(
        self, contract: Contract, constrain: Constrain, quotes: Sequence[Quote], rules: SchemaRules
    ) -> None:
        super().__init__(contract, constrain)
        shape = replace(reduce(with_quote, quotes, self.shape), language="json", elements=())
        strict = rules.absence == "null"
        if rules.absence != "omit" and (offered := absent_json.offer(shape, strict=strict)):
            shape, self.marker = offered, "null"
        if rules.object_root and not isinstance(shape.resolve(shape.root), Record):
            wrapped = Record(fields={_WRAPPER: Field(node=shape.root, required=True)})
            shape, self.wrapper = replace(shape, root=wrapped), (_WRAPPER,)
        self.shape, self.shows_blanks = shape, rules.absence == "omit_or_null"

    def write(self, example: Verdict) -> str:
        data = {_WRAPPER: example.value} if self.wrapper else example.value
        return dumps(absent_json.insert(self.shape, data))

    def read(self, reply: str) -> Reading:
        """A server may ignore the schema. What is not in this form goes to the gate as it is."""
        is_own_language = self.contract.language == "json"
        if (is_own_language and not (self.marker or self.wrapper)) or self._is_xml(reply):
            return reply, []
        found = find_json(self.shape, reply)
        if found.text is None:
            return reply, []
        given = loads_exact(found.text)
        if not self.wrapper:
            data = absent_json.remove(self.shape, given)
        elif isinstance(given, dict) and given.keys() == {_WRAPPER}:
            data = absent_json.remove(self.shape, given)[_WRAPPER]
        else:
            return reply, []
        if is_own_language and data == given:
            return reply, []
        return write_document(self.contract, data), found.fixes

    def _is_xml(self, reply: str) -> bool:
        names = "|".join(re.escape(root.name) for root in shape_of(self.contract).elements)
        has_root = names and re.search(rf"<(?:[\w.-]+:)?(?:{names})[\s/>]", reply)
        return bool(has_root) and not parse_json(reply).ok


def find_json(shape: Shape, reply: str) -> Verdict:
    """The answer in a reply, found as the gate would find it, and judged only by its type."""
    if found := parse_json(reply):
        return found
    root = shape.resolve(shape.root)
    if isinstance(root, Record):
        loose = {"type": "object", "properties": dict.fromkeys(root.fields, True)}
        return load_detached(loose).check(reply)
    return load_detached({"type": ["object", "array"]}).check(reply)


@lru_cache(_KEPT_FORMS)
def plain_form(contract: Contract) -> Form:
    return Form(contract)


def constrained_form(job: Job, contract: Contract, model: Model) -> Form:
    """Raises `InexpressibleError`, with the reason, where the backend cannot hold the model."""
    dialect, rules = model.grammar_dialect, model.schema_rules
    quotes = tuple(quote for quote in job.quotes if len(quote.source) <= _LONGEST_SOURCE)
    if dialect and contract.language == "xml":
        return _grammar_form(contract, dialect, quotes, _unused_marker(job, contract))
    if dialect and (quotes or rules is None):
        return _grammar_form(contract, dialect, quotes, None)
    if rules is None:
        raise InexpressibleError("its backend takes neither a grammar nor a JSON Schema")
    return _schema_form(contract, rules)


@lru_cache(_KEPT_FORMS)
def _grammar_form(
    contract: Contract, dialect: str, quotes: tuple[Quote, ...], xml_marker: str | None
) -> Form:
    from gatepost.contracts.grammar import grammar

    def constrain(shape: Shape) -> Constraint:
        return Constraint(grammar=grammar(shape, dialect))

    if xml_marker:
        return _XmlForm(contract, constrain, quotes, xml_marker)
    return _JsonForm(contract, constrain, quotes, _UNDER_A_GRAMMAR)


@lru_cache(_KEPT_FORMS)
def _schema_form(contract: Contract, rules: SchemaRules) -> Form:
    def constrain(shape: Shape) -> Constraint:
        from_xsd = contract.language == "xml"
        return Constraint(json_schema=native_schema(shape, rules, from_xsd=from_xsd))

    form = _JsonForm(contract, constrain, (), rules)
    form.constraint = constrain(form.shape)  # Now, while another form can still be chosen.
    return form


def _unused_marker(job: Job, contract: Contract) -> str:
    """A real value could be these words only if the request held them."""
    texts = [job.prompt, job.system or "", plain_form(contract).outline]
    texts += [quote.source for quote in job.quotes]
    texts += [f"{example.input} {example.output.text}" for example in job.examples]
    request = " ".join(" ".join(texts).split())
    markers = (f"(not stated {n})" if n > 1 else "(not stated)" for n in count(1))
    return next(marker for marker in markers if marker not in request)
