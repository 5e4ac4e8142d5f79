"""A violation names the place, the value found and what is allowed."""

import json

import pytest

from gatepost import Contract


def lines(schema, value):
    return [
        str(violation) for violation in Contract.load(schema).check(json.dumps(value)).violations
    ]


def shape(kind, key):
    properties = {"kind": {"const": kind}, key: {"type": "number"}}
    return {"type": "object", "properties": properties, "required": ["kind", key]}


@pytest.mark.parametrize(
    ("schema", "value", "line"),
    [
        ({"enum": ["claim", "tool"]}, "idea", '"idea" is not allowed; use one of claim, tool'),
        ({"enum": ["1", 2]}, 1, '1 is not allowed; use one of "1", 2'),
        ({"const": "v1"}, "v2", '"v2" is not allowed; use "v1"'),
        ({"type": "integer"}, "3", '"3" is not an integer; write it without quotes'),
        ({"type": ["null", "string"]}, 3, "3 is not a string or null; put it in quotes"),
        ({"maximum": 5}, 7, "7 is too large; use at most 5"),
        ({"exclusiveMinimum": 0.5}, 0, "0 is too small; use more than 0.5"),
        ({"multipleOf": 0.01}, 1.005, "1.005 is not a multiple of 0.01"),
        ({"maxLength": 2}, "abc", '"abc" has 3 characters; use at most 2'),
        ({"minItems": 2}, [1], "[1] has 1 item; use at least 2"),
        ({"uniqueItems": True}, [1, 2, 1], "[1, 2, 1] holds 1 more than once; give each item once"),
        ({"pattern": "^a+$"}, "b", '"b" does not match the pattern ^a+$'),
        ({"format": "date"}, "3/4", '"3/4" is not a valid date, such as 2025-01-31'),
        ({"required": ["a"]}, {}, 'the required key "a" is missing'),
        ({"additionalProperties": False}, {"a": 1}, 'a: the key "a" is not allowed; remove it'),
        ({"properties": {"a b": False}}, {"a b": 1}, '["a b"]: 1 is not allowed here; remove it'),
        ({"properties": {"7": {"const": 1}}}, {"7": 2}, "7: 2 is not allowed; use 1"),
        ({"properties": {"007": {"const": 1}}}, {"007": 2}, "007: 2 is not allowed; use 1"),
        ({"properties": {"": {"const": 1}}}, {"": 2}, '[""]: 2 is not allowed; use 1'),
        (
            {"contains": {"const": "x"}},
            [1],
            '[1] must have at least 1 item matching {"const": "x"}',
        ),
        (
            {"propertyNames": {"maxLength": 1}},
            {"ab": 1},
            'ab: as a key, "ab" has 2 characters; use at most 1',
        ),
    ],
)
def test_each_rule_has_its_sentence(schema, value, line):
    assert lines(schema, value) == [line]


@pytest.mark.parametrize("keyword", ["additionalProperties", "unevaluatedProperties"])
def test_an_unknown_key_gets_a_suggestion(keyword):
    item = {"properties": {"title": {}, "year": {}}, keyword: False}
    schema = {"items": {"$ref": "#/$defs/a%20book"}, "$defs": {"a book": item}}
    assert lines(schema, [{"titel": 1}, {"zzz": 1}]) == [
        '[0].titel: the key "titel" is not allowed; did you mean "title"?',
        '[1].zzz: the key "zzz" is not allowed; remove it or use title, year',
    ]


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
@pytest.mark.parametrize(
    ("value", "line"),
    [
        ({"kind": "square", "radius": 1}, 'the required key "side" is missing'),
        ({"kind": "circle", "radius": "big"}, 'radius: "big" is not a number'),
        ({"kind": "blob"}, 'kind: "blob" is not allowed; use one of circle, square'),
        ({"side": 1}, 'the required key "kind" is missing'),
        (7, "7 is not an object or null"),
    ],
)
def test_a_union_reports_its_closest_branch(union, value, line):
    branches = [shape("circle", "radius"), shape("square", "side"), {"type": "null"}]
    assert lines({union: branches}, value) == [line]
    assert lines({union: [{union: branches[:2]}, branches[2]]}, value) == [line]


def test_a_union_of_values_or_keys_names_them_all():
    assert lines({"anyOf": [{"const": "a"}, {"enum": ["b"]}, {"type": "null"}]}, "c") == [
        '"c" is not allowed; use one of a, b, or null'
    ]
    assert lines({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, {}) == [
        "a key is missing; add one of a, b"
    ]
    assert "more than one" in lines({"oneOf": [{"minimum": 1}, {"maximum": 3}]}, 2)[0]


def test_all_faults_come_at_once_with_their_place_in_the_original_reply():
    contract = Contract.load({"additionalProperties": {"items": {"type": "integer"}}})
    reply = "Sure!\n```json\n{ /* two\nlines */ b: ['x\ny', \x1b[1mTrue],\n  'a': [1, None,]}\n```"
    places = [(v.path, v.rule, v.line, v.column) for v in contract.check(reply).violations]
    assert places == [("b[0]", "type", 4, 14), ("b[1]", "type", 5, 9), ("a[1]", "type", 6, 12)]


@pytest.mark.parametrize(
    ("reply", "rule", "column", "words"),
    [
        ("So: {a: 1 b: 2}", "syntax", 11, "expected a comma"),
        ('So: {"a": NaN}', "syntax", 11, "a: NaN is not allowed"),
        ('So: {"a": "x', "truncated", 11, "cut off"),
        ('So: {"a": tr', "truncated", 11, "cut off"),
        ('So: {"a": 1, "a": 2}', "duplicate-key", 19, "as 1 and as 2"),
        ("<think>{}</think>", "no-document", None, "outside its reasoning; give one JSON object"),
    ],
)
def test_a_reply_that_cannot_be_read_says_why(reply, rule, column, words):
    (violation,) = Contract.load({"type": "object"}).check(reply).violations
    assert (violation.rule, violation.column) == (rule, column)
    assert words in str(violation)


@pytest.mark.parametrize("value", ["line\n" * 9000, list(range(9000)), {"k" * 9000: 1}])
def test_a_long_value_is_shortened_to_one_line(value):
    (line,) = lines({"type": "null"}, value)
    assert len(line) < 100
    assert "\n" not in line


def test_a_fault_deep_in_a_recursive_union_is_found():
    def operator(name):
        return {"type": "object", "properties": {"of": {"$ref": "#"}, "op": {"const": name}}}

    value = {"op": "b", "of": "x"}
    for _ in range(60):
        value = {"op": "b", "of": value}
    schema = {"anyOf": [*map(operator, "abc"), {"type": "number"}]}
    assert lines(schema, value) == [".".join(["of"] * 61) + ': "x" is not an object or a number']


def test_a_vast_document_gets_its_first_fault_and_is_told_so():
    first, notice = lines({"items": {"type": "null"}}, [0] * 200_000)
    assert first == "[0]: 0 is not null"
    assert "more faults" in notice


def test_a_flood_of_faults_is_cut_and_says_so():
    found = lines({"items": {"type": "null"}}, [0] * 5000)
    assert (len(found), found[-1]) == (1001, "there may be more faults than are listed")


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "^([a-z]{1,10} ?)+$"},
        {"pattern": r"^(?=a)(a+)+\1$"},
        {"not": {"pattern": r"^(?!b)(a|aa)+\1c|a!"}},
    ],
)
def test_an_ambiguous_pattern_ends_and_never_passes_for_want_of_an_answer(schema):
    assert not Contract.load(schema).check_value("a" * 200 + "!").ok
