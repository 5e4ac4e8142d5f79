"""A Pydantic model as a contract."""

import json
import subprocess
import sys
from collections.abc import Callable
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, ConfigDict, Field, field_validator

from gatepost import Contract, SchemaError, ask


class Stay(BaseModel):
    model_config = ConfigDict(strict=True)
    start: date
    nights: int = Field(alias="Nights")

    @field_validator("nights")
    @classmethod
    def fits_the_week(cls, nights):
        if 7 % nights:
            raise ValueError("book one night or a week")
        return nights


class Trip(BaseModel):
    stays: list[Stay | int]
    guests: int = 1
    price: Decimal = Decimal(0)


def reply(nights):
    return f'Sure:\n{{"stays": [{{"start": "2025-01-31",\n"Nights": {nights}}}]}}'


def test_the_value_is_an_instance():
    trip = Trip(stays=[Stay(start=date(2025, 1, 31), Nights=7)])
    assert Contract.load(Trip).check(reply(7)).value == trip


def test_a_validators_failure_is_a_violation_with_a_place():
    verdict = Contract.load(Trip).check(reply(2))
    assert (verdict.value, verdict.text) == (None, None)
    found = {(str(violation), violation.line) for violation in verdict.violations}
    assert ("stays[0].Nights: book one night or a week", 3) in found


def test_a_validator_that_crashes_rejects_the_reply():
    assert "ZeroDivisionError" in str(Contract.load(Trip).check(reply(0)).violations[0])


def test_ask_repairs_what_a_validator_refuses_and_gives_an_instance(tmp_path):
    replies = tmp_path / "replies.yml"
    replies.write_text(json.dumps({"ask": [reply(2), reply(7)]}))
    assert ask("Plan a trip", Trip, model=f"scripted:{replies}").value.stays[0].nights == 7


def test_nothing_is_coerced():
    assert Contract.load(Trip).check('{"stays": [], "guests": "3"}').violations[0].rule == "type"


def test_a_decimal_keeps_its_digits():
    verdict = Contract.load(Trip).check(reply(7)[:-1] + ', "price": 0.1234567890123456789}')
    assert verdict.value.price == Decimal("0.1234567890123456789")


def test_what_has_no_schema_is_refused():
    class Hook(BaseModel):
        call: Callable[[], None]

    for source in (Hook, BaseModel, dict, Trip(stays=[])):
        with pytest.raises(SchemaError):
            Contract.load(source)


def test_other_contracts_do_not_import_pydantic():
    code = "import sys, gatepost; gatepost.Contract.load({}); sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_keys_that_the_instance_lacks_are_among_the_fixes():
    stay = {"start": "2025-01-31", "Nights": 7, "nights": 1}
    verdict = Contract.load(Trip).check(json.dumps({"stays": [1, stay], "pets": 2}))
    assert verdict.fixes == ["left undeclared keys out of the instance: stays[1].nights, pets"]


def test_keys_that_the_instance_keeps_are_no_fix():
    class Open(BaseModel, extra="allow", populate_by_name=True):
        rooms: dict[int, str] = Field({}, alias="Rooms")

    verdict = Contract.load(Open).check('{"rooms": {"1": "a"}, "pets": 2}')
    assert (verdict.value.rooms, verdict.fixes) == ({1: "a"}, [])
