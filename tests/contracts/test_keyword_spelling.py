"""A misspelt keyword in a workflow's own schema is an error, not a gate that checks nothing."""

import json

import pytest

import gatepost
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
