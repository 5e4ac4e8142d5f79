"""The `tools` key, tool files, and which backend gets what."""

import json

import pytest

import gatepost
from gatepost._errors import UsageError
from gatepost.models.adapters.scripted import ScriptedModel

GOOD = '{"price": 42}'


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"inclde": ["go"]}, 'did you mean "include"'),
        ({"include": ["getItm"]}, 'did you mean "getItem"'),
        ({"include": []}, "`include` is empty"),
        ({"exclude": ["DELETE *"]}, 'no operation "DELETE'),
        ({"exclude": "*"}, "no operation is left"),
        ({"operations": {"ordr": {}}}, 'did you mean "order"'),
        ({"operations": {"order": {"nme": "buy"}}}, 'did you mean "name"'),
        ({"operations": {"order": {"name": "go"}}}, '2 tools are called "go"'),
        ({"auth": {"type": "baerer", "env": "X"}}, "`type` must be 'bearer'"),
        ({"auth": {"type": "bearer", "token": "X"}}, 'unknown key "token"'),
        ({"auth": {"type": "header", "env": "X"}}, "`name` is missing"),
        ({"auth": {"type": "bearer", "env": "NO_SUCH_TOKEN"}}, "NO_SUCH_TOKEN is not set"),
        ({"base_url": None}, "set `base_url`"),
        ({"base_url": "http://ann:pw@127.0.0.1"}, "credentials go in `auth`"),
        ({"openapi": "shop.jsn"}, 'did you mean "shop.json"'),
        ({"openapi": "workflow.yml"}, "not OpenAPI 3.0 or 3.1"),
    ],
)
def test_a_wrong_setting_is_an_error_before_the_run_starts(step, settings, complaint):
    step.tool |= settings
    with pytest.raises(UsageError, match=complaint):
        step.run(GOOD)
    assert step.requests == []


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"cache": True}, "`cache` would skip"),
        ({"tools": ["Read"]}, "llamacpp:test cannot use the tools"),
        ({"tools": ["Read"], "max_tool_rounds": 2}, "would do nothing"),
        ({"tools": ["shop.json"]}, "name a spec as {openapi: shop.json}"),
        pytest.param({"model": "local:./weights"}, "it calls no tools", marks=pytest.mark.slow),
        ({"model": "command:cat", "tools": ["Read"]}, "it calls no tools"),
    ],
)
def test_tools_that_would_do_nothing_are_an_error(project, step, keys, complaint):
    project.write("weights/config.json", "{}")
    step.keys |= keys
    with pytest.raises(UsageError, match=complaint):
        step.run(GOOD)


def test_operations_are_chosen_renamed_and_described(step):
    step.tool |= {
        "include": ["GET /items/*", "review"],
        "exclude": ["getCost"],
        "operations": {"review": {"name": "praise", "description": "Say thanks."}},
    }
    step.keys["tools"].append("Read")
    step.run(GOOD)
    described = {name: tool["description"] for name, tool in step.offered.items()}
    assert described == {"getItem": "Look up an item", "praise": "Say thanks."}


def test_a_scripted_model_accepts_any_tools(project, step):
    step.keys["tools"].append("Read")
    assert step.run(GOOD, model=project.replies(ask=[GOOD])).output == {"price": 42}


def test_an_agent_gets_its_tool_names_folder_and_variables(project, step, monkeypatch):
    requests, complete = [], ScriptedModel.complete
    monkeypatch.setattr(ScriptedModel, "tool_kind", "agent")
    monkeypatch.setattr(
        ScriptedModel, "complete", lambda m, r: requests.append(r) or complete(m, r)
    )
    project.write("src/a.txt", "")
    step.keys["tools"].append("Read")
    step.keys |= {"cwd": "{{ inputs.folder }}", "env": {"WHERE": "in {{ inputs.folder }}"}}
    step.write()
    model = project.replies(ask=[GOOD])
    record = gatepost.run("workflow.yml", {"folder": "src"}, model=model)
    [request] = requests
    place = request.workplace
    assert (request.tools, place.tools, place.folder) == ((), ("Read",), project.folder / "src")
    assert (place.env["WHERE"], place.env["GATEPOST_RUN_ID"]) == ("in src", record.run_id)
    assert "correct `cwd`" in gatepost.run("workflow.yml", {"folder": "no"}, model=model).error


def test_a_generated_tool_file_can_be_named_in_tools(project, step, shop, monkeypatch):
    options = ["--include", "POST *", "--base-url", shop.url]
    assert project.cli("openapi", "generate", "shop.json", "tools/shop.yml", *options).status == 0
    monkeypatch.setenv("SHOP_TOKEN", "a-made-up-token")
    step.keys["tools"] = ["tools/shop.yml"]
    assert "ordered" in step.told("order", {"body": {"item": "tea", "count": 1}})
    assert list(step.offered) == ["order", "review"]
    project.edit("include", "includes", "tools/shop.yml")
    with pytest.raises(UsageError, match=r'shop\.yml:\d+: unknown key "includes"'):
        step.run(GOOD)


def test_an_operation_that_cannot_be_a_tool_is_listed_so_and_cannot_be_included(project, step):
    upload = {"requestBody": {"content": {"image/png": {}}}}
    spec = {"openapi": "3.1.0", "paths": {"/a/b": {"get": {}, "put": upload}}}
    project.write("shop.json", json.dumps(spec))
    listed = project.cli("openapi", "list", "shop.json", "--json").json["operations"]
    assert {each["id"]: each["obstacle"] for each in listed} == {
        "get_a_b": None,
        "put_a_b": "its body is image/png",
    }
    step.tool["include"] = ["put_a_b"]
    with pytest.raises(UsageError, match="put_a_b cannot be a tool"):
        step.run(GOOD)


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ({"$ref": "#/nowhere"}, "points at nothing"),
        ({"$ref": "#/paths/~1a/get/parameters/0"}, "leads back to itself"),
        ({"$ref": "https://example.invalid/a.json"}, "not a local file"),
        ({"name": "a"}, "GET /a is not valid OpenAPI: 'in' is missing"),
        ({"name": "a", "in": "query", "schema": {"type": "int"}}, "broken schema"),
    ],
)
def test_a_broken_spec_is_an_error_that_names_the_cause(project, step, parameter, complaint):
    spec = {"openapi": "3.1.0", "paths": {"/a": {"get": {"parameters": [parameter]}}}}
    project.write("shop.json", json.dumps(spec))
    with pytest.raises(UsageError, match=complaint):
        step.run(GOOD)
