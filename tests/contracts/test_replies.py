"""One messy reply for each kind of fault in public bug reports. The labels are a model's."""

import json
from pathlib import Path

import pytest
from lxml import etree

from gatepost import Contract

LINES = Path(__file__).with_name("replies.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["id"])
def test_a_messy_reply_gets_its_verdict(case, tmp_path):
    source = case["schema"]
    if case["format"] == "xml":
        source = tmp_path / "schema.xsd"
        source.write_text(case["schema"], encoding="utf-8")
    contract = Contract.load(source)

    verdict = contract.check(case["reply"])

    assert verdict.ok == (case["verdict"] == "accept"), verdict.violations
    if not verdict.ok:
        assert (verdict.value, verdict.text) == (None, None)
        for word in case["mentions"]:
            assert word in "\n".join(map(str, verdict.violations))
        return
    assert contract.check(verdict.text, strict=True).value == verdict.value
    assert contract.check(case["reply"], strict=True).ok == (not verdict.fixes)
    if case["format"] == "json":
        assert verdict.value == json.loads(verdict.text) == case["value"]
    else:
        root = etree.fromstring(verdict.text)
        assert {path: root.xpath(path) for path in case["xpath"]} == case["xpath"]
