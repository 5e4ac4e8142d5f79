"""Hosted models are told where the part that a step's tasks share ends."""

import json
import threading

import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from support.backends import anthropic
from support.model_server import ModelServer, failure
from support.models import assert_fits

from gatepost.models.adapters.openai import OpenAIModel

RULES = "Be exact.\nBe brief.\n"
STEP = {"id": "a", "for_each": "[1, 2]", "prompt": RULES + "Item {{ item }}", "schema": "text"}
OK = anthropic.message("ok")


def run(project, *answers, model="anthropic:m", **keys):
    with ModelServer(*answers or [OK]) as server:
        text = f"steps: {json.dumps([{k: v for k, v in (STEP | keys).items() if v}])}"
        record = project.run(text, {"text": "A long report."}, model=model, base_url=server.url)
    assert record.error is None
    return [each.body for each in server.requests]


def cached(body):
    """The texts up to the mark."""
    system = body.get("system", [])
    blocks = [{"text": system}] if isinstance(system, str) else list(system)
    blocks += [block for turn in body["messages"] for block in turn["content"]]
    ends = [place + 1 for place, block in enumerate(blocks) if "cache_control" in block]
    return [block["text"] for block in blocks[: max(ends, default=0)]]


@pytest.mark.parametrize(
    ("keys", "shared"),
    [
        ({}, [RULES]),
        ({"prompt": "{{ inputs.text }}\nItem {{ item }}"}, ["A long report.\n"]),
        ({"prompt": RULES + "{{ inputs.text }}\nAnd?", "for_each": None}, [RULES]),
        ({"prompt": "{{ item }}", "system": "You count."}, ["You count."]),
        ({"examples": [{"input": "0", "output": "ok"}]}, ["0", "ok", RULES]),
        ({"prompt": "{{ item }}", "examples": [{"input": "0", "output": "ok"}]}, ["0", "ok"]),
        ({"prompt": "{{ item | default(0) }}\n{{ item }}"}, []),
        ({"prompt": RULES + "{% if item %}One\n{% else %}None\n{% endif %}{{ item }}"}, [RULES]),
        ({"prompt": "\n{{ item }}", "system": "You count."}, ["You count."]),
        ({"prompt": RULES + "{{ inputs.text }}\n{{ item }}", "for_each": "[1]"}, [RULES]),
        ({"system": "You are number {{ item }}."}, []),
    ],
)
def test_anthropic_is_asked_to_cache_just_what_the_tasks_share(project, keys, shared):
    bodies = run(project, **keys)
    assert [cached(body) for body in bodies] == [shared] * (1 if "for_each" in keys else 2)
    assert_fits(MessageCreateParamsNonStreaming, *bodies)


def test_the_outline_is_cached_and_a_repair_keeps_the_mark(project):
    replies = map(anthropic.message, ["no", '{"n": 1}'])
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    first, repair = run(project, *replies, schema=schema, for_each="[1]")
    [shared] = cached(first)
    assert '"n"' in shared
    assert cached(repair) == [shared]
    assert "".join(b["text"] for b in first["messages"][0]["content"]).endswith(f"{RULES}Item 1")


def test_the_nearest_examples_are_no_part_of_it(project):
    cases = [{"input": {"text": text}, "expected": "ok"} for text in ("A report.", "A poem.")]
    project.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    keys = {"prompt": RULES + "{{ inputs.text }}", "for_each": None}
    [body] = run(project, examples={"from": "cases.jsonl", "nearest": 2}, **keys)
    assert cached(body) == [RULES]
    assert body["messages"][-1]["content"][0]["text"] == f"{RULES}A long report."


def test_the_first_call_with_a_long_shared_part_goes_ahead(project):
    other = threading.Event()
    was_alone = []

    def first(_):
        was_alone.append(not other.wait(0.3))
        return OK

    bodies = run(project, first, lambda _: other.set() or OK, prompt=RULES * 200 + "{{ item }}")
    assert (was_alone, len(bodies)) == ([True], 2)


@pytest.mark.parametrize(
    "complaint",
    ["system.0.cache_control: Extra inputs are not permitted", "body.system: should be a string"],
)
def test_a_gateway_that_knows_no_marks_is_asked_without(project, complaint):
    keys = {"for_each": "[1]", "prompt": "{{ item }}", "system": "You count."}
    refused, taken = run(project, failure(422, complaint), OK, **keys)
    assert (cached(refused), cached(taken), taken["system"]) == (["You count."], [], "You count.")


@pytest.mark.parametrize(
    "settings",
    [{"prompt_cache": False}, {"extra_body": {"cache_control": {"type": "ephemeral"}}}],
)
def test_the_user_can_turn_the_marks_off_or_set_their_own(project, settings):
    [body] = run(project, model={"name": "anthropic:m", **settings}, for_each="[1]")
    assert body["messages"][0]["content"] == [{"type": "text", "text": f"{RULES}Item 1"}]


def test_openai_gets_one_key_for_each_shared_part(project, monkeypatch):
    def keys(model="openai:m", *, is_vendor=True, **changes):
        with ModelServer("ok") as server, monkeypatch.context() as patch:
            if is_vendor:
                patch.setattr(OpenAIModel, "default_url", server.url)
            project.run(f"steps: {json.dumps([STEP | changes])}", model=model, base_url=server.url)
        return {each.body.get("prompt_cache_key") for each in server.requests}

    [key], [other] = keys(), keys(system="You count.")
    assert None is not key != other
    assert keys() == {key}
    assert keys(is_vendor=False) == {None}
    assert keys({"name": "openai:m", "extra_body": {"prompt_cache_key": "mine"}}) == {"mine"}
