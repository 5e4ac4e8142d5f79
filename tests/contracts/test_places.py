import json
from dataclasses import asdict

import pytest
from pydantic import BaseModel, PositiveInt, field_validator
from support.xsd import MANY, XSI, element, load, record

from gatepost import Contract, Violation
from gatepost.contracts import leaf_spans

LINE = {"required": ["n"], "properties": {"n": {"type": "integer"}}}
LINES = Contract.load({"type": "object", "properties": {"line": {"items": LINE}}})
PRICE = """<xs:complexType><xs:simpleContent><xs:extension base="xs:int">
<xs:attribute name="unit" type="xs:language"/></xs:extension></xs:simpleContent></xs:complexType>"""
SIZES = '<xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType>'
OPTIONAL = 'minOccurs="0" nillable="true"'


@pytest.fixture
def bill(tmp_path):
    line = record(
        element("n", "xs:int"),
        element("price", PRICE, OPTIONAL),
        element("sizes", SIZES, OPTIONAL),
        element("note", "xs:anyType", OPTIONAL),
    )
    return load(tmp_path, element("bill", record(element("line", line, MANY))))


def places(contract, reply):
    return [(v.keys, v.span and reply[slice(*v.span)]) for v in contract.check(reply).violations]


def leaves(contract, reply):
    return {keys: reply[slice(*span)] for keys, span in leaf_spans(contract, reply).items()}


@pytest.mark.parametrize(
    ("reply", "keys", "text"),
    [
        ('{"line": [{"n": 1}, {"n": "x"}]}', ("line", 1, "n"), '"x"'),
        ('{"line": [{"m": [1]}]}', ("line", 0, "n"), '{"m": [1]}'),
        ('\ufeff{"😀": 1, "line": [{"n": 1.5}]}', ("line", 0, "n"), "1.5"),
        ("Here 😀:\n{line: [{n: 'it\\'s',},]}", ("line", 0, "n"), "'it\\'s'"),
        ('{"line": [{"n": \x1b[1m1.5\x1b[0m}]}', ("line", 0, "n"), "1.5"),
        ('{"line": [{"n": NaN}]}', ("line", 0, "n"), "NaN"),
        ('{"line": oops, "a": 1}', (), "oops"),
        ("No.", (), None),
    ],
)
def test_a_json_violation_has_its_keys_and_span(reply, keys, text):
    assert places(LINES, reply) == [(keys, text)]


@pytest.mark.parametrize(
    ("line", "keys", "text"),
    [
        ("<n>x</n>", ("line", 0, "n"), "<n>x</n>"),
        ("<!-- <n>1</n> --><n>R & D</n>", ("line", 0, "n"), "<n>R & D</n>"),
        ("", ("line", 0, "n"), "<line></line>"),
        ("<n>1</n><odd/>", ("line", 0, "odd"), "<odd/>"),
        ('<n xmlns="urn:x">1</n>', ("line", 0, "n"), '<n xmlns="urn:x">1</n>'),
        ("<n>1</n><price>x</price>", ("line", 0, "price", "text"), "<price>x</price>"),
        ("<n>1</n><price xmlns:a='u' unit='>'>1</price>", ("line", 0, "price", "unit"), "unit='>'"),
        ("<n>1</nx><price>1</price>", (), "</nx>"),
    ],
)
def test_an_xml_violation_has_its_keys_and_span(bill, line, keys, text):
    assert places(bill, f"Sure 😀:\n<bill><line>{line}</line></bill>") == [(keys, text)]


@pytest.mark.parametrize("line", [{}, {"n": "x"}, {"n": float("nan")}])
def test_data_has_the_same_keys_in_both_languages_and_no_span(bill, line):
    for contract in (bill, LINES):
        [violation] = contract.check_value({"line": [{"n": 1}, line]}).violations
        assert (violation.keys, violation.span) == (("line", 1, "n"), None)


def test_a_validator_of_a_model_gives_keys():
    class Line(BaseModel):
        n: PositiveInt

        @field_validator("n")
        @classmethod
        def refuse(cls, n):
            raise ValueError("no")

    assert places(Contract.load(Line), '{"n": 3}') == [(("n",), "3")]


def test_a_violation_survives_json_and_equals_one_that_was_stored_without_places():
    [violation] = LINES.check('{"line": [{}]}').violations
    data = json.loads(json.dumps(asdict(violation)))
    assert vars(Violation(**data)) == vars(violation)
    del data["keys"], data["span"]
    assert {Violation(**data)} == {violation}


def test_a_vast_key_is_not_repeated_in_each_violation():
    contract = Contract.load({"additionalProperties": {"items": False}})
    assert contract.check(json.dumps({"k" * 9999: [1]})).violations[0].keys == ()


def test_half_a_character_stays_out_of_the_keys():
    assert places(LINES, '{"a": {"\\ud800": NaN}}') == [(("a",), "NaN")]


def test_every_leaf_of_json_has_a_span():
    reply = 'So:\n{"line": [{"n": 1, "a\\"b": "]"}, {}], ok: True,}'
    assert leaves(LINES, reply) == {
        ("line", 0, "n"): "1",
        ("line", 0, 'a"b'): '"]"',
        ("ok",): "True",
    }
    assert leaves(LINES, '{"line": [') == {}


def test_every_leaf_of_xml_has_a_span(bill):
    reply = f"""<?xml version="1.0"?><bill {XSI}>
    <line><n>1</n><price unit="en">2</price><sizes>3 44</sizes><note>a &amp; b</note></line>
    <line><n>5</n><price xsi:nil="true"/><note by="me"><b/></note></line></bill>"""
    assert bill.check(reply).ok
    assert leaves(bill, reply) == {
        ("line", 0, "n"): "1",
        ("line", 0, "price", "unit"): "en",
        ("line", 0, "price", "text"): "2",
        ("line", 0, "sizes", 0): "3",
        ("line", 0, "sizes", 1): "44",
        ("line", 0, "note"): "a &amp; b",
        ("line", 1, "n"): "5",
        ("line", 1, "price"): "true",
        ("line", 1, "note", "@by"): "me",
        ("line", 1, "note", "b", 0): "<b/>",
    }
