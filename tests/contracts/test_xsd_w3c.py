"""Cases from the W3C XML Schema test suite, kept outside the repository."""

import json
from pathlib import Path

import pytest

from gatepost import Contract, SchemaError

CASES = Path(__file__).parents[3] / "shared" / "cases" / "w3c-xsd.jsonl"


@pytest.mark.skipif(not CASES.exists(), reason="the W3C cases are not beside the checkout")
def test_verdicts_are_right_and_data_round_trips(tmp_path):
    right, round_trips = [], []
    path = tmp_path / "case.xsd"
    with CASES.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    for case in cases:
        path.write_text(case["schema"], encoding="utf-8")
        try:
            contract = Contract.load(path, xsd_version=case["xsd"])
        except SchemaError:
            right += [False] * len(case["tests"])
            continue
        for test in case["tests"]:
            verdict = contract.check(test["document"])
            right.append(verdict.ok == test["valid"])
            if verdict.ok:
                again = contract.check_value(verdict.value)
                round_trips.append(again.ok and again.value == verdict.value)
    print(f"right: {sum(right)}/{len(right)}, round trips: {sum(round_trips)}/{len(round_trips)}")
    assert sum(right) >= 0.99 * len(right)
    assert sum(round_trips) >= 0.99 * len(round_trips)
