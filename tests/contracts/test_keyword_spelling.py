"""A misspelt keyword in a workflow's own schema is an error, not a gate that checks nothing."""

import json

import pytest

import gatepost
from gatepost.contracts import warnings_of
from gatepost.workflows import load_workflow


def load(tmp_path, schema):
    path = tmp_path / "flow.yml"
    path.write_text(
        f"workflow: w\nsteps:\n  - id: a\n    value: 1\n    schema: {json.dumps(schema)}\n"
    )
    return load_workflow(path)


@pytest.mark.parametrize(
    ("word", "keyword"),
    [
        ("requierd", "required"),
        ("additionalproperties", "additionalProperties"),
        ("additonalProperites", "additionalProperties"),
        ("minlength", "minLength"),
        ("max_items", "maxItems"),
        ("tpye", "type"),
        ("max", "maximum"),
        ("ref", r"\$ref"),
    ],
)
def test_a_misspelt_keyword_is_named_with_its_line(tmp_path, word, keyword):
    with pytest.raises(gatepost.GatepostError, match=rf':5: .*a\.{word}: .*mean "{keyword}"'):
        load(tmp_path, {"properties": {"a": {word: 1}}})


def test_names_data_and_extensions_are_not_keywords(tmp_path):
    schema = {
        "properties": {"requierd": {"default": {"tpye": 1}, "note": "x", "_format": "date"}},
        "x-ui": {"minlength": 1},
        "propertyOrder": [],
    }
    assert load(tmp_path, schema)


def test_a_published_schema_keeps_its_slips():
    assert gatepost.Contract.load({"formate": "date"}).check('"soon"').ok


def test_slips_in_files_are_warnings_with_their_file_and_line(tmp_path):
    (tmp_path / "api.yaml").write_text("components:\n  Name:\n    minlength: 1\n")
    main = tmp_path / "main.json"
    main.write_text(
        '{"properties": {"a": {"$ref": "api.yaml#/components/Name"}, "b": {"$ref": "#"}},\n'
        '"x-ui": {"tpye": 1}, "requierd": ["a"]}'
    )
    contract = gatepost.Contract.load(main)
    assert contract.check("{}").ok
    assert [(w.file, w.line, w.message.split()[-1]) for w in warnings_of(contract)] == [
        (str(main), 2, '"required"?'),
        (str(tmp_path / "api.yaml"), 3, '"minLength"?'),
    ]
