"""Rounds of tool calls in each protocol, and across a fallback chain."""

import pytest
from support.backends import Turn, _program, anthropic, ollama
from support.model_server import failure, tool_calls

GOOD, BAD = '{"price": 42}', '{"price": "cheap"}'
THOUGHT = {"type": "thinking", "thinking": "Look first.", "signature": "signed"}


def use(**arguments):
    return {"type": "tool_use", "id": "toolu_1", "name": "getItem", "input": arguments}


def test_anthropic_gets_its_thinking_back_and_no_blank_text(step, shop):
    look = anthropic.message(THOUGHT, "\n\n", use(name="tea"), stop_reason="tool_use")
    record = step.run(look, anthropic.message(BAD), anthropic.message(GOOD), model="anthropic:m")
    assert (record.output, shop.targets) == ({"price": 42}, ["GET /items/tea"])
    *_, asked, told = step.requests[1].body["messages"]
    assert asked["content"] == [THOUGHT, use(name="tea")]
    assert told["content"][0]["tool_use_id"] == "toolu_1"
    assert step.requests[2].body["tool_choice"] == {"type": "none"}


def test_ollama_calls_tools_freely_and_is_constrained_for_the_repair(step, shop):
    call = {"function": {"name": "getItem", "arguments": {"name": "tea"}}}
    answers = ollama.chat("", tool_calls=[call]), ollama.chat(BAD), ollama.chat(GOOD)
    record = step.run(*answers, model="ollama:m")
    assert (record.output, shop.targets) == ({"price": 42}, ["GET /items/tea"])
    fields = [request.body.keys() & {"tools", "format"} for request in step.requests]
    assert fields == [{"tools"}, {"tools"}, {"format"}]
    assert "HTTP 200" in step.requests[2].prompt


def test_an_ollama_model_without_tools_stops_the_run_at_once(step):
    step.top["concurrency"] = 1
    step.keys |= {"for_each": "[1, 2]", "on_error": "continue"}
    record = step.run(ollama.error(400, "m does not support tools"), model="ollama:m")
    assert "choose a model that does" in record.error
    assert len(step.requests) == 1


@pytest.mark.parametrize("arguments", ['{"name": "tea', "", "[]"])
def test_broken_arguments_are_not_sent_back_for_the_server_to_parse(step, arguments):
    assert "was not made" in step.told("getItem", arguments)
    (call,) = step.requests[1].body["messages"][-2]["tool_calls"]
    assert call["function"]["arguments"] == "{}"


def test_anthropic_takes_over_calls_whatever_their_ids(step):
    look = tool_calls(("getItem", {"name": "tea"}))
    look.body["choices"][0]["message"]["tool_calls"][0]["id"] = "functions.getItem:0"
    step.run(look, failure(400), anthropic.message(GOOD), model=["vllm:m", "anthropic:m"])
    (asked,), (told,) = (turn["content"] for turn in step.requests[2].body["messages"][-2:])
    assert asked["id"] == told["tool_use_id"] == "functions_getItem_0"


def test_an_agent_that_takes_over_is_told_what_was_done(step, monkeypatch, tmp_path):
    step.keys["tools"].append("Read")
    look = tool_calls(("getItem", {"name": "tea"}))
    with _program.playing("claude", [Turn("reply", GOOD)], monkeypatch, tmp_path):
        assert step.run(look, failure(400), model=["vllm:m", "claude"]).output == {"price": 42}
    assert 'getItem {"name": "tea"}\nHTTP 200' in _program.calls(tmp_path)[0]["prompt"]
