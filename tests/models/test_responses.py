"""OpenAI's Responses API, and when an `openai:` model is asked by it."""

from pathlib import Path

import pytest
from support.backends import Turn
from support.backends.openai_responses import answer, response, said
from support.model_server import ModelServer, failure
from support.models import asking, assert_fits, complete

from gatepost import ModelError
from gatepost.models import Message, ModelPool, ToolDescription, parse_model
from gatepost.models.adapters.openai import OpenAIModel

MODEL = {"name": "openai:m", "api": "responses"}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = (ToolDescription("look", "Look it up", SCHEMA),)
THOUGHT = {"id": "rs_1", "type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]}
SEALED = THOUGHT | {"encrypted_content": "sealed"}
CALL = {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": '{"n": 1}'}
ELSEWHERE = failure(
    400,
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


def paths(server):
    return [request.path.rpartition("/")[2] for request in server.requests]


def tool_round(*output):
    """The bodies of the requests before and after the tool ran."""
    extra = {"reasoning_effort": "low", "reasoning": {"summary": "auto"}, "verbosity": "low"}
    model = MODEL | {"max_tokens": 99, "extra_body": extra}
    opening = (Message("system", "Be brief"), *asking("Hello"))
    options = {"tools": TOOLS, "json_schema": SCHEMA}
    forcing = {"tool_choice": {"type": "function", "function": {"name": "look"}}}
    with ModelServer(response(*output), response("ok")) as server:
        reply = complete(model, server.url, messages=opening, chat_fields=forcing, **options)
        asked = Message("assistant", reply.text, reply.tool_calls, native=reply.native)
        messages = (*opening, asked, Message("tool", "found", answers=reply.tool_calls[0]))
        complete(model, server.url, messages=messages, may_call_tools=False, **options)
    return [request.body for request in server.requests]


def test_requests_and_fixtures_fit_openais_types():
    from openai.types.responses import Response, response_create_params

    bodies = [*tool_round(SEALED, CALL), *tool_round("Looking.", CALL)]
    assert_fits(response_create_params.ResponseCreateParamsNonStreaming, *bodies)
    fixtures = [answer(Turn(kind, "text")) for kind in ("reply", "cut_off", "refusal")]
    for fixture in (*fixtures, response(SEALED, CALL)):
        Response.model_validate(fixture.body)


def test_settings_keep_their_meaning_and_nothing_is_stored():
    first, last = tool_round(CALL)
    assert (first["store"], first["max_output_tokens"]) == (False, 99)
    assert first["reasoning"] == {"summary": "auto", "effort": "low"}
    assert first["tools"][0]["strict"] is False
    assert (last["text"]["format"]["schema"], last["text"]["verbosity"]) == (SCHEMA, "low")
    assert last["tool_choice"] == "none"


@pytest.mark.parametrize(("thought", "kept"), [(SEALED, [SEALED]), (THOUGHT, [])])
def test_reasoning_goes_back_with_its_calls_if_it_can(thought, kept):
    result = {"type": "function_call_output", "call_id": "call_1", "output": "found"}
    assert tool_round(thought, CALL)[1]["input"][2:] == [*kept, CALL, result]


def test_reasoning_and_commentary_are_no_part_of_the_answer():
    with ModelServer(response(THOUGHT, said("One moment.", phase="commentary"), "ok")) as server:
        reply = complete(MODEL, server.url)
    assert (reply.text, reply.reasoning) == ("ok", "hm")


def test_a_failed_response_is_sent_again_unless_the_prompt_is_at_fault(waits):
    down, bad = (
        response("ha", status="failed", error={"code": code, "message": code})
        for code in ("server_error", "invalid_prompt")
    )
    with (
        ModelServer(down, response("ha", status="cancelled"), bad) as server,
        pytest.raises(ModelError, match="change the prompt"),
    ):
        complete(MODEL, server.url)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("settings", "tools", "path"),
    [
        ({}, TOOLS, "responses"),
        ({}, (), "completions"),
        ({"extra_body": {"seed": 1}}, TOOLS, "completions"),
        ({"api": "chat"}, TOOLS, "completions"),
    ],
)
def test_openais_own_host_gets_tools_by_responses(monkeypatch, settings, tools, path):
    with ModelServer(response("ok") if path == "responses" else "ok") as server:
        monkeypatch.setattr(OpenAIModel, "default_url", server.url)
        assert complete({"name": "openai:m", **settings}, tools=tools).text == "ok"
    assert paths(server) == [path]


def test_a_regional_host_is_openais_own(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    spec = parse_model("openai:m", Path())
    hosts = ["eu.api.openai.com", "notapi.openai.com"]
    models = [ModelPool(f"https://{host}/v1").get(spec) for host in hosts]
    assert [model.constrains_beside_tools for model in models] == [True, False]


@pytest.mark.parametrize(
    ("refusal", "tools"),
    [(ELSEWHERE, TOOLS), (failure(404, "This model is only supported in v1/responses"), ())],
)
def test_a_server_that_points_to_responses_is_asked_there(refusal, tools):
    with ModelServer(refusal, failure(400, "No 'temperature'"), response("ok")) as server:
        assert complete("openai:m", server.url, tools=tools).text == "ok"
    assert paths(server) == ["completions", "responses", "responses"]


def test_a_gateway_without_responses_is_asked_with_reasoning_off(caplog):
    with ModelServer(ELSEWHERE, failure(404), "ok") as server:
        assert complete("openai:m", server.url, tools=TOOLS).text == "ok"
    assert server.requests[-1].body["reasoning_effort"] == "none"
    assert "with reasoning off" in caplog.text


@pytest.mark.parametrize(
    ("settings", "requests"),
    [({}, 3), ({"extra_body": {"reasoning_effort": "high"}}, 3), ({"api": "chat"}, 1)],
)
def test_being_sent_elsewhere_comes_to_an_end(settings, requests):
    with ModelServer(ELSEWHERE) as server, pytest.raises(ModelError, match="Function tools"):
        complete({"name": "openai:m", **settings}, server.url, tools=TOOLS)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("output", "text", "finish"),
    [
        ([said("One moment.", phase="commentary")], "", "complete"),
        ([said("One moment.", phase="commentary"), CALL], "One moment.", "complete"),
        ([said("It is call") | {"status": "incomplete"}], "It is call", "cut_off"),
        ([CALL | {"status": "in_progress"}], "", "cut_off"),
        (["One.", "Two."], "One.\n\nTwo.", "complete"),
    ],
)
def test_each_item_of_a_completed_response_is_read_for_what_it_is(output, text, finish):
    with ModelServer(response(*output)) as server:
        reply = complete(MODEL, server.url)
    assert (reply.text, reply.finish) == (text, finish)
