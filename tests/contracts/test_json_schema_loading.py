"""Loading a JSON Schema: drafts, files, references, and errors that say what to mend."""

import json
import socket

import pytest

from gatepost import Contract, SchemaError
from gatepost.contracts import fingerprint_of, json_schema_of, load_detached

DRAFT4 = "http://json-schema.org/draft-04/schema#"
DRAFT7 = "http://json-schema.org/draft-07/schema#"


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder / next(iter(files))


def test_the_public_attributes_are_few():
    public = {name for name in dir(Contract.load({})) if not name.startswith("_")}
    assert public == {"check", "check_value", "grammar", "language", "load", "outline"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$schema": DRAFT4, "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"items": [{"type": "string"}]}, ["a", 1], [1]),
        ({"prefixItems": [{"type": "string"}]}, ["a", 1], [1]),
        ({"dependencies": {"a": ["b"]}}, {"b": 1}, {"a": 1}),
        ({"$schema": DRAFT4, "format": "date"}, "2025-01-31", "2025-02-31"),
        ({"$schema": DRAFT7, "format": "uuid"}, "123e4567-e89b-12d3-a456-426614174000", "1"),
        ({"$ref": DRAFT7}, {"type": "string"}, {"type": "text"}),
    ],
)
def test_drafts_and_formats_are_enforced(schema, good, bad):
    contract = Contract.load(schema)
    assert (contract.check_value(good).ok, contract.check_value(bad).ok) == (True, False)


def test_a_contract_is_not_changed_through_its_dict():
    schema = {"enum": [1]}
    contract = Contract.load(schema)
    schema["enum"].append(2)
    assert json_schema_of(contract) == {"enum": [1]}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": {"items": {"$ref": "my types/é.yaml"}}, "my types/é.yaml": "type: integer"},
        {
            "a.json": {
                "items": {"$ref": "sub/b.json#/$defs/n"},
                "$defs": {"b": {"type": "integer"}},
            },
            "sub/b.json": {
                "$defs": {"n": {"$ref": "#/$defs/m"}, "m": {"$ref": "../a.json#/$defs/b"}}
            },
        },
        {
            "a.json": {"$id": "https://example.org/s/a.json", "items": {"$ref": "b.json#n"}},
            "b.json": {"$defs": {"n": {"$anchor": "n", "type": "integer"}}},
        },
        {
            "a.json": {"items": {"$ref": "b.json"}},
            "b.json": {"$schema": DRAFT4, "maximum": 1.5, "exclusiveMaximum": True},
        },
        {
            "a.json": {"$schema": DRAFT7, "$ref": "b.json"},
            "b.json": {
                "$schema": "https://json-schema.org/draft/2020-12/schema",
                "prefixItems": [{"const": 1}],
            },
        },
    ],
)
def test_local_files_are_bundled_into_a_schema_that_stands_alone(tmp_path, files):
    contract = Contract.load(save(tmp_path, files))
    bundled = json_schema_of(contract)
    assert tmp_path.name not in json.dumps(bundled)
    for each in (contract, load_detached(bundled)):
        assert (each.check("[1]").ok, each.check("[1.5]").ok) == (True, False)


def test_a_dict_refers_to_files_under_base_unless_it_is_detached(tmp_path):
    path = save(tmp_path, {"n.json": {"type": "integer"}})
    assert not Contract.load({"$ref": "n.json"}, base=tmp_path).check("1.5").ok
    for reference in ("n.json", str(path), path.as_uri()):
        with pytest.raises(SchemaError, match="outside the schema"):
            load_detached({"$ref": reference})


@pytest.mark.parametrize("keyword", ["$ref", "$schema", "$dynamicRef"])
def test_nothing_is_fetched(keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(SchemaError):
            Contract.load({keyword: f"http://127.0.0.1:{server.getsockname()[1]}/a.json"})
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_fingerprint_follows_every_file_but_not_how_it_was_saved(tmp_path):
    def fingerprint(folder, part):
        files = {"a.json": {"$ref": "b.json"}, "b.json": part}
        return fingerprint_of(Contract.load(save(tmp_path / folder, files)))

    plain = fingerprint("one", '{\n"maximum": 1}')
    assert plain == fingerprint("two", '\ufeff{\r\n"maximum": 1}')
    assert plain != fingerprint("one", '{\n"maximum": 2}')


@pytest.mark.parametrize(
    ("files", "file", "line", "words"),
    [
        ({"a.json": '{\n"type": "object"\n"x": 1}'}, "a.json", 3, "expected a comma"),
        ({"a.json": '{"items":\n{"type": "text"}}'}, "a.json", 2, 'use one of "array", "boolean"'),
        ({"a.yml": "items:\n  minimum: low"}, "a.yml", 2, '"low" is not a number'),
        ({"a.yaml": "a: [1\nb: 2"}, "a.yaml", 1, "broken YAML"),
        ({"a.json": '{\n"pattern": "("}'}, "a.json", 2, "not a valid regex"),
        ({"a.json": "[]"}, "a.json", 1, "is an object"),
        ({"a.json": '{\n"$schema": "draft-99"}'}, "a.json", 2, "use a draft from 4"),
        ({"a.yml": "$defs: {book: {}}\n$ref: '#/$defs/bok'"}, "a.yml", 2, 'mean "book"'),
        ({"a.yml": "\n$ref: boks.yml", "books.yml": "{}"}, "a.yml", 2, 'mean "books.yml"'),
        ({"a.yml": "$ref: b.yml", "b.yml": "\n\nrequired: true"}, "b.yml", 3, "not an array"),
        ({"a.txt": "{}"}, "a.txt", None, ".xsd, .json"),
    ],
)
def test_a_broken_schema_names_file_line_and_remedy(tmp_path, files, file, line, words):
    with pytest.raises(SchemaError) as caught:
        Contract.load(save(tmp_path, files))
    assert (caught.value.file, caught.value.line) == (str(tmp_path / file), line)
    assert words in caught.value.message


def test_a_wrong_call_says_what_to_give(tmp_path):
    with pytest.raises(SchemaError, match="no such file"):
        Contract.load(tmp_path / "absent.json")
    with pytest.raises(SchemaError, match="schema's text"):
        Contract.load('{"type": "object"}')
    with pytest.raises(SchemaError, match="only to an XSD"):
        Contract.load({}, root="note")
    with pytest.raises(SchemaError, match="not JSON"):
        Contract.load({"type": str})
