"""The real Claude Code and Codex, in a clean environment, against a loopback API."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from support import agents
from support.agents import Fail, MockApi, Say, Use

import gatepost
from gatepost._errors import ModelError
from gatepost.models import Message, ModelPool, Request, Workplace, parse_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 5}},
    "required": ["n"],
}
both = pytest.mark.parametrize("agent", ["claude", "codex"])


@pytest.fixture
def api(agent, project, tmp_path, monkeypatch):
    env = agents.clean_environment(tmp_path, {agent: agents.installed(agent)})
    with MockApi() as api:
        if agent == "claude":
            env |= agents.claude_variables(api)
        else:
            env |= agents.configure_codex(env["HOME"], api)
        agents.enter(monkeypatch, env)
        yield api


def answers(agent, *numbers):
    return [
        Use("StructuredOutput", {"n": n}) if agent == "claude" else json.dumps({"n": n})
        for n in numbers
    ]


@both
def test_a_repair_resumes_with_the_same_flags_and_is_counted_alone(agent, api, project):
    api.turns = answers(agent, 1, 2.5, 7)
    step = {"id": "a", "prompt": "Pick a number.", "schema": SCHEMA}
    assert project.output(f"steps: [{json.dumps(step)}]", model=agent) == {"n": 7}
    first, _, last = api.requests
    assert json.dumps(last).count("Pick a number.") == 1
    assert "[assistant]" not in json.dumps(last)
    assert (last["tools"], last.get("text")) == (first["tools"], first.get("text"))
    assert '"minimum": 5' in json.dumps([last["tools"], last.get("text")])
    assert project.sql("SELECT input_tokens, output_tokens FROM tries") == [(110, 20)] * 3


@both
def test_a_lost_conversation_is_sent_again_in_full(agent, api, project):
    api.turns = answers(agent, 6, 7)
    history = Path.home() / {"claude": ".claude/projects", "codex": ".codex/sessions"}[agent]
    project.write("forget.py", f"import shutil; shutil.rmtree({str(history)!r})")
    check = f"test -f once || {{ : > once; '{sys.executable}' forget.py; echo Again; exit 1; }}"
    step = {"id": "a", "prompt": "Pick a number.", "schema": SCHEMA, "checks": [{"script": check}]}
    assert project.output(f"steps: [{json.dumps(step)}]", model=agent) == {"n": 7}
    assert len(api.requests) == 2
    assert all(part in json.dumps(api.requests[1]) for part in ("Pick a number.", "[assistant]"))


@both
def test_data_stays_data_and_no_tool_is_offered(agent, api, project):
    project.write("note.txt", "the private words")
    api.turns = ["hello"]
    step = {"id": "a", "prompt": "/cost of @note.txt", "schema": "text"}
    assert project.output(f"steps: [{json.dumps(step)}]", model=agent) == "hello"
    (request,) = api.requests
    assert "/cost of @note.txt" in json.dumps(request)
    assert "the private words" not in json.dumps(request)
    assert {tool.get("name") for tool in request.get("tools", [])} <= {"message_user"}


@both
def test_the_settings_choose_the_server_and_the_key(agent, api, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "another-made-up-key")
    with MockApi(*answers(agent, 7)) as other:
        model = {"name": agent, "api_key_env": "OTHER_KEY"}
        assert gatepost.ask("Pick.", SCHEMA, model=model, base_url=f"{other.url}/v1").ok
    assert not api.requests
    assert "another-made-up-key" in str(other.headers[0])


@both
def test_a_refused_key_says_to_log_in(agent, api):
    api.turns = [Fail(401)]
    with pytest.raises(ModelError, match="is not logged in"):
        gatepost.ask("Pick.", SCHEMA, model=agent)


@pytest.mark.parametrize("agent", ["claude"])
def test_a_reply_that_was_continued_is_whole(agent, api):
    api.turns = [Say('{"n": 1', "max_tokens"), "2}"]
    assert gatepost.ask("Pick.", SCHEMA, model=agent, decoding="free").value == {"n": 12}


@pytest.mark.parametrize("agent", ["claude"])
def test_a_long_number_keeps_its_digits(agent, api):
    number = 12345678901234567891
    api.turns = [*answers(agent, number), json.dumps({"n": number})]
    assert gatepost.ask("Pick.", SCHEMA, model=agent).value == {"n": number}


@both
def test_the_program_waits_out_a_rate_limit(agent, api, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES", raising=False)
    api.turns = [Fail(429), *answers(agent, 7)]
    assert gatepost.ask("Pick.", SCHEMA, model=agent, base_url=f"{api.url}/v1", max_retries=0).ok


@both
@pytest.mark.parametrize("grant", ["Read", "Bash"])
def test_only_a_grant_lets_it_write(agent, api, project, grant):
    command = "echo hi > made.txt"
    use = {
        "claude": Use("Bash", {"command": command}),
        "codex": Use("exec_command", {"cmd": command}),
    }
    api.turns = [use[agent], "done"]
    model = ModelPool().get(parse_model(agent, project.folder))
    request = Request(messages=(Message("user", "Go."),), workplace=Workplace(tools=(grant,)))
    assert asyncio.run(model.complete(request)).text == "done"
    assert project.lines("made.txt") == (["hi"] if grant == "Bash" else [])
