"""Plain data meets a contract as it is, or not at all."""

import datetime
from decimal import Decimal

import pytest

from gatepost import Contract

ANYTHING = Contract.load({})


def test_a_decimal_keeps_its_digits_in_the_text():
    verdict = Contract.load({"items": {"multipleOf": 0.01}}).check_value([Decimal("19.90")])
    assert (verdict.value, verdict.text) == ([19.9], "[19.90]")


def test_nothing_is_coerced_and_text_is_not_searched():
    (violation,) = Contract.load({"type": "object"}).check_value("{}").violations
    assert (violation.rule, violation.line) == ("type", None)


@pytest.mark.parametrize(
    "value",
    [float("nan"), Decimal("Infinity"), {1: 2}, {2}, b"x", datetime.date(2025, 1, 31), "\ud800"],
    ids=ascii,
)
def test_what_json_cannot_hold_is_a_violation_at_its_place(value):
    assert [v.path for v in ANYTHING.check_value({"a": [0, value]}).violations] == ["a[1]"]


def test_data_that_holds_itself_is_over_the_depth_limit():
    loop = []
    loop += [loop, loop]
    assert "GATEPOST_MAX_DEPTH" in str(ANYTHING.check_value(loop).violations[0])


def test_under_an_xsd_data_is_written_as_xml_and_gated(tmp_path):
    path = tmp_path / "order.xsd"
    path.write_text(
        """<schema xmlns="http://www.w3.org/2001/XMLSchema">
          <element name="order"><complexType>
            <attribute name="count" type="positiveInteger" use="required"/>
          </complexType></element>
        </schema>"""
    )
    contract = Contract.load(path)
    assert contract.check(contract.check_value({"count": 2}).text).value == {"count": 2}
    assert not contract.check_value({"count": 0}).ok
    assert not contract.check_value({"count": "2"}).ok
