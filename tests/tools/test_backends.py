"""Rounds of tool calls in each protocol, and across a fallback chain."""

import json

import pytest
from support.backends import Turn, _program, anthropic, ollama
from support.backends.openai_responses import response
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


@pytest.mark.parametrize(
    "stops",
    [
        ["tool_use", "max_tokens"],
        ["tool_use", "refusal"],
        ["max_tokens", "tool_use", "end_turn"],
        ["tool_use", "max_tokens", "tool_use", "end_turn"],
    ],
)
def test_anthropic_gets_no_thinking_behind_a_prompt_that_a_repair_changed(step, stops):
    def answer(request):
        turns = request.body["messages"]
        for index, turn in enumerate(turns):
            signatures = {block.get("signature") for block in turn["content"]}
            if signatures - {None, json.dumps(turns[:index])}:
                return anthropic.error(400, "invalid_request_error", "a different conversation")
        if len(step.requests) > len(stops):
            return anthropic.message(GOOD)
        stop = stops[len(step.requests) - 1]
        said = use(name="tea") if stop == "tool_use" else BAD
        return anthropic.message(THOUGHT | {"signature": json.dumps(turns)}, said, stop_reason=stop)

    record = step.run(answer, model="anthropic:m")
    assert (record.error, record.output) == (None, {"price": 42})
    assert "HTTP 200" in step.requests[-1].prompt


def test_signatures_of_gemini_and_openrouter_go_back_with_their_calls(step):
    look = tool_calls(("getItem", {"name": "tea"}), ("getItem", {"name": "tea"}))
    message = look.body["choices"][0]["message"]
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "signed"}}
    message["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "sealed"}]
    assert step.run(look, BAD, GOOD, model="openai:m").output == {"price": 42}
    sent_back = [request.body["messages"][1] for request in step.requests[1:]]
    assert sent_back == [message | {"content": ""}] * 2


def test_a_step_is_sent_to_the_responses_api_once_and_stays_there(step, shop):
    call = {"type": "function_call", "call_id": "c", "name": "getItem"}
    look = response(call | {"arguments": '{"name": "tea"}'})
    answers = failure(400, "Use /v1/responses"), look, response(BAD), response(GOOD)
    record = step.run(*answers, model="openai:m")
    assert (record.output, shop.targets) == ({"price": 42}, ["GET /items/tea"])
    assert [request.path for request in step.requests[1:]] == ["/v1/responses"] * 3
    assert "HTTP 200" in step.requests[-1].prompt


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
