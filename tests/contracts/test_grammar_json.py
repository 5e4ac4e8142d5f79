"""JSON Schema under a grammar, which also shows how a schema becomes a shape."""

import json

import pytest
from support.grammars import Grammars, assert_language

from gatepost import Contract

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
INTEGER = {"type": "integer"}
TEXT = {"type": "string"}

CASES = {
    "optional keys": (
        {"properties": {"a": INTEGER, "ab": INTEGER, "c": INTEGER}, "required": ["ab"]},
        [{"ab": 1}, {"a": 1, "ab": 2, "c": 3}, {"ab": 1, "c": 10}],
        [{}, {"a": 1}, {"ab": 1, "invented": 1}],
    ),
    "escapes count once": (
        {**TEXT, "minLength": 2, "maxLength": 2},
        ['"\\', "\n\0", "é😀"],
        ["\n", "abc"],
    ),
    "searched pattern": ({**TEXT, "pattern": r"\d-|^x$"}, ["a1-b", "x"], ["xx", "-1"]),
    "pattern and length": (
        {"pattern": r"^\w+( \w+)*$", "maxLength": 5},
        ["a b c"],
        ["a  b", "a" * 6],
    ),
    "type list": ({"type": ["integer", "null"], "minimum": 3}, [3, None], [2, "3"]),
    "mixed enum": (
        {"enum": [1, "a", None, [1], {"k": True}]},
        [1, "a", None, [1], {"k": True}],
        [2],
    ),
    "step": ({**INTEGER, "multipleOf": 25}, [0, -75, 1025], [30]),
    "listed steps": ({**INTEGER, "multipleOf": 7, "minimum": 1, "maximum": 99}, [7, 98], [0, 8]),
    "half steps": ({"type": "number", "multipleOf": 0.5}, [1, 12.5], [1.2]),
    "draft 4 bound": ({"$schema": DRAFT_4, "minimum": 0, "exclusiveMinimum": True}, [1e-9], [0]),
    "tuple": (
        {"prefixItems": [INTEGER, TEXT], "items": False, "minItems": 1},
        [[1], [1, ""]],
        [[]],
    ),
    "old tuple": (
        {"$schema": DRAFT_7, "items": [TEXT], "additionalItems": INTEGER, "maxItems": 3},
        [[], ["a", 1, 2]],
        [[1], ["a", 1, 2, 3]],
    ),
    "allOf": (
        {"allOf": [{"properties": {"a": {"minimum": 2}}}, {"properties": {"a": INTEGER}}]},
        [{"a": 2}],
        [{"a": 1}, {"a": 2.5}],
    ),
    "a union beside properties": (
        {"properties": {"a": TEXT, "b": TEXT}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"a": ""}, {"b": ""}],
        [{}],
    ),
    "recursion": ({"type": "array", "items": {"$ref": "#"}, "maxItems": 2}, [[[], [[]]]], [[1]]),
    "anchors, pointers and embedded ids": (
        {
            "prefixItems": [{"$ref": "#one"}, {"$ref": "#/$defs/a~1b"}, {"$ref": "urn:x:inner"}],
            "items": False,
            "$defs": {
                "n": {"$anchor": "one", "const": 1},
                "a/b": {"const": 2},
                "inner": {"$id": "urn:x:inner", "$ref": "#/$defs/n", "$defs": {"n": {"const": 3}}},
            },
        },
        [[1, 2, 3]],
        [[1, 2, 1]],
    ),
    "draft 7 ignores what is beside a reference": (
        {
            "$schema": DRAFT_7,
            "$ref": "#/definitions/n",
            "maximum": 1,
            "definitions": {"n": INTEGER},
        },
        [5],
        ["5"],
    ),
}


@pytest.mark.parametrize(("schema", "accepted", "refused"), CASES.values(), ids=CASES)
def test_the_grammar_follows_the_schema_in_every_layout(schema, accepted, refused):
    layouts = [{}, {"indent": 2, "ensure_ascii": False}, {"separators": (",", ":")}]
    assert_language(
        Contract.load(schema),
        [json.dumps(value, **layout) for value in accepted for layout in layouts],
        map(json.dumps, refused),
    )


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("date-time", "2024-02-29T10:00:00.25+01:00"),
        ("time", "10:00:00Z"),
        ("duration", "P1DT2H"),
        ("email", "first.last+tag@mail.example.org"),
        ("hostname", "a-b.example.org"),
        ("ipv4", "10.0.0.255"),
        ("ipv6", "2001:db8::1"),
        ("uri", "https://example.org/a?b=c#d"),
        ("uri-reference", "../a"),
        ("iri", "https://example.org/é"),
        ("uri-template", "/users/{id}"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000"),
        ("json-pointer", "/a~1b/0"),
    ],
)
def test_a_format_is_sound_and_takes_an_ordinary_value(name, example):
    assert_language(Contract.load({**TEXT, "format": name}), [json.dumps(example)], ['"a b"'])


def test_further_keys_follow_their_own_schema_and_never_stand_in_for_a_declared_one():
    schema = {"properties": {"id": TEXT}, "additionalProperties": INTEGER}
    grammars = Grammars(Contract.load(schema).grammar)
    assert grammars.accepts('{"id": "a", "i": 1, "idx": 2}')
    assert not grammars.accepts('{"id": 1}')
    assert not grammars.accepts(r'{"\u0069d": 1}')


def test_keys_follow_their_pattern():
    schema = {"properties": {"work_dir": TEXT}, "patternProperties": {"work_(dir|n)": TEXT}}
    grammars = Grammars(Contract.load({**schema, "additionalProperties": False}).grammar)
    assert grammars.accepts('{"work_dir": "", "my_work_n": ""}')
    assert not grammars.accepts('{"work": ""}')


@pytest.mark.parametrize(
    ("schema", "rule"),
    [
        ({"type": "array", "items": TEXT, "uniqueItems": True}, "uniqueItems"),
        ({**TEXT, "pattern": "^(?!a)"}, "pattern ^(?!a)"),
        ({**TEXT, "not": {"const": "a"}}, "not"),
        ({**INTEGER, "multipleOf": 7}, "multipleOf 7"),
        ({"oneOf": [INTEGER, {"type": "number"}]}, "oneOf"),
    ],
)
def test_what_is_left_to_the_validator_is_listed_by_place(schema, rule):
    assert f"#   a: {rule}" in Contract.load({"properties": {"a": schema}}).grammar()


def test_a_tagged_union_leaves_nothing_to_the_validator():
    options = [{"properties": {"t": {"const": tag}}, "required": ["t"]} for tag in "ab"]
    assert "#" not in Contract.load({"type": "object", "oneOf": options}).grammar()


def test_a_schema_that_nothing_meets_gives_plain_json_and_says_so():
    contract = Contract.load({"allOf": [TEXT, INTEGER]})
    assert "the document: everything" in contract.grammar()
    assert Grammars(contract.grammar).accepts("[1]")


def test_unions_that_multiply_stay_small():
    unions = [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(30)]
    text = Contract.load({"allOf": unions}).grammar()
    assert "the document: anyOf" in text
    assert len(text) < 200_000
