"""No text makes the gate raise, and the limits hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatepost import Contract
from gatepost.contracts import parse_json

ANYTHING = Contract.load({})
PIECES = [
    *"{}[]\"'\\,:\n <>&/#`-1e.a\x00\ud800\ufeff",
    *["//", "/*", "*/", "```", "```json\n", "```xml\n", "```py\n", "\n```\n", "\x1b[0m", "\\ud800"],
    *["<think>", "</think>", "[THINK]", "[thınk]", "<a>", "</a>", "<a/>", "<a ", "the ", "NaN"],  # noqa: RUF001
    *["<!--", "-->", "<![CDATA[", "]]>", "<?", "?>", "<!DOCTYPE", '"k":', "{}", "[1]", "1e99999"],
]
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("\"'\\/*#{}[]<>,:` \nak"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("\"'{]k"), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def xml(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "a.xsd"
    path.write_text('<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="a"/></schema>')
    return Contract.load(path)


def rules(verdict):
    return [violation.rule for violation in verdict.violations]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gets_a_verdict_that_can_be_stored(xml, reply):
    for contract in (ANYTHING, xml):
        verdict = contract.check(reply)
        assert all(str(violation).encode() for violation in verdict.violations)
        assert not verdict.ok or contract.check(verdict.text, strict=True).value == verdict.value


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(DATA, st.sampled_from([json.dumps, repr]), st.data())
def test_a_document_is_read_whole_and_never_when_cut_short(inner, write, data):
    text = write({"k": inner})
    assert ANYTHING.check(f"Here's [1]: {text} That's {{it}}.").value == {"k": inner}
    cut = data.draw(st.integers(1, len(text) - 1))
    assert not ANYTHING.check(f'{{"draft": 1}}\nFinal:\n{text[:cut]}').ok


@pytest.mark.parametrize(
    "number", ["9" * 5000, "1e999999999", "1e-999999999", "1e" + "9" * 30, "0." + "1" * 5000]
)
def test_a_number_too_long_to_compute_with_is_refused(number):
    (violation,) = ANYTHING.check(f'{{"a": [0, {number}]}}').violations
    assert (violation.path, violation.rule) == ("a[1]", "limit")


@pytest.mark.parametrize("text", ['["\ud800"]', '["\\ud800"]', '{"\\uDC00": 1}', '["\x00"]'])
def test_what_is_not_a_character_is_refused(text):
    assert rules(ANYTHING.check(text)) == ["syntax"]


def test_escapes_that_only_look_like_half_a_character_pass():
    assert ANYTHING.check('["\\\\ud800", "\\uD83D\\uDCE6"]').value == ["\\ud800", "📦"]


@pytest.mark.parametrize("check", [ANYTHING.check, parse_json])
def test_nesting_is_limited_and_brackets_in_strings_do_not_count(check):
    assert check("[" * 200 + '"\\\\", "\\"' + "[" * 300 + '"' + "]" * 200).ok
    assert rules(check('[[], {"a":' * 101 + "1" + "}]" * 101)) == ["limit"]
    assert "GATEPOST_MAX_DEPTH" in str(check("[" * 100_000).violations[0])


def test_size_is_limited_in_bytes(monkeypatch, xml):
    monkeypatch.setenv("GATEPOST_MAX_REPLY_BYTES", "12")
    assert ANYTHING.check('"ééééé"').ok
    for verdict in (ANYTHING.check('"éééééé"'), xml.check("<a>ééé</a>"), parse_json("1" * 13)):
        assert "GATEPOST_MAX_REPLY_BYTES" in str(verdict.violations[0])


def test_parse_json_is_strict():
    assert parse_json('\ufeff{"a": 1.5}\r\n').value == {"a": 1.5}
    assert not any(parse_json(text).ok for text in ("", "[1,]", "{} {}", "NaN", "```\n1\n```"))
