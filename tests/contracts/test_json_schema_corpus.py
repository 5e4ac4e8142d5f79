"""Verdicts on a sample of real schemas from JSONSchemaBench (guidance-ai/jsonschemabench)."""

import json
from pathlib import Path

import pytest

from gatepost import Contract, SchemaError

CORPUS = Path(__file__).parents[3] / "shared" / "cases" / "json-schemas.jsonl"


@pytest.mark.skipif(not CORPUS.exists(), reason="the public sample is not beside the checkout")
def test_at_least_99_percent_of_verdicts_are_right_bare_or_wrapped():
    right = total = 0
    for line in CORPUS.read_bytes().splitlines():
        case = json.loads(line)
        total += len(case["tests"])
        try:
            contract = Contract.load(case["schema"])
        except SchemaError:
            continue
        for test in case["tests"]:
            text = json.dumps(test["document"])
            bare, wrapped = contract.check(text), contract.check(f"So:\n```json\n{text}\n```")
            assert (bare.ok, bare.value) == (wrapped.ok, wrapped.value), case["name"]
            right += bare.ok == test["valid"]
    assert right / total >= 0.99
