"""Tool calls within the repair loop, the budget and the journal."""

import pytest
from support.model_server import completion, failure, tool_calls

GOOD, BAD = '{"price": 42}', '{"price": "cheap"}'
LOOK = tool_calls(("getItem", {"name": "tea"}))
ORDER = tool_calls(("order", {"body": {"item": "tea", "count": 2}}))


@pytest.fixture(autouse=True)
def signed_in(step, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-made-up-token")
    step.tool["auth"] = {"type": "bearer", "env": "SHOP_TOKEN"}


def outcomes(project):
    return [outcome for (outcome,) in project.sql("SELECT outcome FROM tries ORDER BY id")]


def test_every_model_call_and_tool_call_is_on_record_and_shown(project, step):
    record = step.run(tool_calls(("getItem", {"nam": "tea"})), LOOK, GOOD)
    assert (record.output, record.usage.calls) == ({"price": 42}, 3)
    assert outcomes(project) == [
        *("called_tools", "tool_blocked", "called_tools", "tool_answered", "accepted")
    ]
    shown = project.cli("show", "last", "ask").out
    for text in ("tool blocked (tool getItem", 'arguments:\n  {"nam": "tea"}', "faults:"):
        assert text in shown
    for text in ("output:\n  HTTP 200", "/items/tea", "assistant calls getItem"):
        assert text in shown


def test_a_repair_keeps_the_results_and_repeats_no_side_effect(step, shop):
    step.keys |= {"attempts": 2, "max_retries": 1}
    assert step.run(ORDER, BAD, ORDER, ORDER, GOOD).output == {"price": 42}
    assert shop.targets == ["POST /orders"]
    for request in step.requests[2:]:
        assert '{"ordered":{"item":"tea","count":2}}' in request.prompt
        assert request.body["tool_choice"] == "none"
    assert "response_format" in step.requests[2].body


def test_the_words_beside_a_late_call_are_not_the_answer(step):
    step.keys |= {"schema": "text", "max_tool_rounds": 1}
    late = tool_calls(("getItem", {"name": "tea"}), content="Let me look again.")
    assert step.run(LOOK, late, "42").output == "42"


def test_a_fallback_model_goes_on_from_the_results(step, shop):
    record = step.run(ORDER, failure(400), LOOK, GOOD, model=["openai:one", "openai:two"])
    assert record.output == {"price": 42}
    assert shop.targets == ["POST /orders", "GET /items/tea"]
    assert step.requests[2].body["model"] == "two"
    assert "ordered" in step.requests[2].prompt


def test_when_the_rounds_are_used_up_the_model_is_asked_for_its_answer(step, shop):
    step.keys["max_tool_rounds"] = 2
    assert step.run(LOOK, LOOK, GOOD).output == {"price": 42}
    assert step.requests[2].body["tool_choice"] == "none"


def test_a_model_that_never_stops_calling_makes_the_calls_that_check_foretold(project, step, shop):
    step.keys |= {"max_tool_rounds": 3, "max_retries": 1}
    record = step.run(LOOK)
    assert (record.status, len(shop.targets)) == ("failed", 3)
    assert record.usage.calls == project.cli("check", "--json").json["max_calls"] == 5


def test_rounds_count_against_the_budget(step):
    step.top["budget"] = {"calls": 2}
    assert "budget of 2 calls" in step.run(LOOK).error
    assert len(step.requests) == 2


def test_a_call_in_a_reply_that_was_cut_off_is_not_made(step, shop):
    calls = ORDER.body["choices"][0]["message"]["tool_calls"]
    step.run(completion(None, finish="length", tool_calls=calls), LOOK, GOOD)
    assert shop.targets == ["GET /items/tea"]


@pytest.mark.parametrize(("decoding", "thoughts"), [("constrained", 1), ("think", 2)])
def test_a_decoding_mode_still_holds_for_the_answer(project, step, decoding, thoughts):
    step.keys["decoding"] = decoding
    assert step.run(LOOK, GOOD).output == {"price": 42}
    assert outcomes(project)[2:] == ["reasoned"] * thoughts + ["accepted"]
    assert "response_format" in step.requests[-1].body
    assert "HTTP 200" in step.requests[-1].prompt
