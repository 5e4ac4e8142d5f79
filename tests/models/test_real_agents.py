"""The real Claude Code and Codex, in a clean environment, against a loopback API."""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

import pytest
from support import agents
from support.agents import Fail, MockApi, Say, Use, shell
from support.project import wait_until
from support.repository import Repository
from support.shop import make_shop, serving

import gatepost
from gatepost._errors import ModelError
from gatepost.models import Message, ModelPool, Request, Workplace, parse_model

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 5}},
    "required": ["n"],
}
both = pytest.mark.parametrize(
    "agent", ["claude", pytest.param("codex", marks=pytest.mark.exhaustive)]
)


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
@pytest.mark.exhaustive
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
@pytest.mark.exhaustive
def test_the_settings_choose_the_server_and_the_key(agent, api, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "another-made-up-key")
    with MockApi(*answers(agent, 7)) as other:
        model = {"name": agent, "api_key_env": "OTHER_KEY"}
        assert gatepost.ask("Pick.", SCHEMA, model=model, base_url=f"{other.url}/v1").ok
    assert not api.requests
    assert "another-made-up-key" in str(other.headers[0])


@both
@pytest.mark.exhaustive
def test_a_refused_key_says_to_log_in(agent, api):
    api.turns = [Fail(401)]
    with pytest.raises(ModelError, match="is not logged in"):
        gatepost.ask("Pick.", SCHEMA, model=agent)


@pytest.mark.parametrize("agent", ["claude"])
@pytest.mark.exhaustive
def test_a_reply_that_was_continued_is_whole(agent, api):
    api.turns = [Say('{"n": 1', "max_tokens"), "2}"]
    assert gatepost.ask("Pick.", SCHEMA, model=agent, decoding="free").value == {"n": 12}


@pytest.mark.parametrize("agent", ["claude"])
@pytest.mark.exhaustive
def test_a_long_number_keeps_its_digits(agent, api):
    number = 12345678901234567891
    api.turns = [*answers(agent, number), json.dumps({"n": number})]
    assert gatepost.ask("Pick.", SCHEMA, model=agent).value == {"n": number}


@both
@pytest.mark.exhaustive
def test_the_program_waits_out_a_rate_limit(agent, api, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES", raising=False)
    api.turns = [Fail(429), *answers(agent, 7)]
    assert gatepost.ask("Pick.", SCHEMA, model=agent, base_url=f"{api.url}/v1", max_retries=0).ok


@both
@pytest.mark.parametrize("grant", ["Read", "Bash"])
def test_only_a_grant_lets_it_write(agent, api, project, grant):
    api.turns = [shell(agent, "echo hi > made.txt"), "done"]
    model = ModelPool().get(parse_model(agent, project.folder))
    request = Request(messages=(Message("user", "Go."),), workplace=Workplace(tools=(grant,)))
    assert asyncio.run(model.complete(request)).text == "done"
    assert project.lines("made.txt") == (["hi"] if grant == "Bash" else [])


def work(project, agent, top="", **keys):
    step = {
        "id": "a",
        "prompt": "Fix the bug.",
        "schema": "text",
        "tools": ["Bash"],
        "model": agent,
    }
    project.workflow(f"{top}\nsteps: [{json.dumps(step | keys)}]")


@pytest.mark.parametrize(
    ("agent", "grant"), [("claude", "Bash(git diff:*)"), ("claude", "Read"), ("codex", "Read")]
)
@pytest.mark.exhaustive
def test_denials_are_warned_of_and_a_fault_is_to_be_mended(agent, grant, api, project):
    Repository(project.folder / "shop", {"a": "a"})
    api.turns = [
        shell(agent, "echo fixed > a"),
        shell(agent, "git diff"),
        "Fixed it, and all tests pass.",
    ]
    work(project, agent, tools=[grant], worktree="shop", checks=[{"changes": "a"}], max_retries=1)
    ran = project.cli("run", env=os.environ | {"OTEL_TRACES_EXPORTER": "console"})
    assert (ran.status, "no file was changed" in ran.err) == (1, True)
    assert f"warning: a: {agent} was denied" in ran.err
    assert all(f'"name": "{span}' in ran.err for span in (f"invoke_agent {agent}", "execute_tool"))
    assert "use your tools to mend it" in json.dumps(api.requests[-1])
    events = project.cli("logs", "last", "a", "--json").json["events"]
    told = [(e["status"], e["message"]) for e in events if e["status"] in ("denied", "said")]
    assert told[0] == ("denied", "echo fixed > a")
    assert told[-1] == ("said", "Fixed it, and all tests pass.")


@both
@pytest.mark.parametrize("budget", ["usd: 0.0012", "tokens: 200"])
@pytest.mark.exhaustive
def test_an_agent_is_stopped_when_the_budget_is_gone(agent, api, project, budget):
    api.turns = [shell(agent, "sleep 2")]
    price = {"price": {"input": 5, "output": 5}} if agent == "codex" else {}
    work(project, {"name": agent, **price}, f"budget: {{{budget}}}", attempts=3)
    record = project.run()
    assert "is spent" in record.error
    assert (record.usage.calls, record.usage.input_tokens) == (1, 220)
    assert len(api.requests) <= 3


@pytest.mark.parametrize("agent", ["claude"])
@pytest.mark.parametrize("schema", ["text", SCHEMA])
@pytest.mark.exhaustive
def test_the_answer_that_takes_the_last_of_the_budget_is_kept(agent, api, project, schema):
    api.turns = ["Done."] if schema == "text" else answers(agent, 7)
    work(project, agent, "budget: {usd: 0.0001}", schema=schema)
    assert project.output() == ("Done." if schema == "text" else {"n": 7})


@both
@pytest.mark.parametrize("ending", ["kill", "timeout"])
@pytest.mark.exhaustive
def test_an_interrupted_agent_is_counted_and_goes_on_in_its_conversation(
    agent, api, project, ending
):
    api.turns = [shell(agent, "echo > begun; sleep 60"), "Done."]
    if ending == "timeout":
        work(project, agent, timeout=6, attempts=2)
        record = project.run()
    else:
        work(project, agent)
        process = project.start("run")
        wait_until(
            lambda: (
                project.lines("begun")
                and project.sql("SELECT 1 FROM calls WHERE output_tokens = 20")
            )
        )
        process.kill()
        process.wait()
        record = gatepost.resume("last")
    assert record.output == "Done."
    assert all(part in json.dumps(api.requests[-1]) for part in ("echo > begun", "interrupted"))
    assert project.sql("SELECT input_tokens, output_tokens FROM calls") == [(110, 20)] * 2


@pytest.mark.parametrize("agent", ["codex"])
@pytest.mark.exhaustive
def test_a_usage_limit_is_waited_out_within_the_timeout(agent, api, project):
    def limit(seconds):
        return Fail(
            429, details={"type": "usage_limit_reached", "resets_at": int(time.time() + seconds)}
        )

    work(project, agent, timeout=600)
    api.turns = [shell(agent, "echo begun"), limit(0), "Done."]
    assert project.output() == "Done."
    assert "echo begun" in json.dumps(api.requests[-1])
    api.turns = [limit(3 * 86400)]
    assert "raise `timeout` to wait" in project.run().error


@both
def test_openapi_tools_reach_it_through_the_gate(agent, api, project):
    def get(arguments):
        if agent == "claude":
            return Use("mcp__gatepost__getItem", arguments)
        return Use("getItem", arguments, namespace="mcp__gatepost")

    project.write("CLAUDE.md", "The house rules.")
    with serving(make_shop()) as shop:
        project.write("shop.json", json.dumps(shop.app.openapi()))
        api.turns = [get({"name": ".."}), get({"name": "tea"}), get({"name": "more"}), "Done."]
        tools = [{"openapi": "shop.json", "base_url": shop.url}]
        work(project, agent, tools=tools, max_tool_rounds=2)
        assert project.output() == "Done."
    assert shop.targets == ["GET /items/tea"]
    told = json.dumps(api.requests[-1])
    assert all(part in told for part in ("another path", "price", "only 2 calls"))
    assert "house rules" not in told
    assert len(project.sql("SELECT 1 FROM tries WHERE kind = 'tool'")) == 2


@both
@pytest.mark.parametrize("uses_project", [False, True])
@pytest.mark.exhaustive
def test_the_repository_is_heeded_on_request(agent, api, project, uses_project):
    skill = "---\nname: pricing\ndescription: How we price.\n---\nIn cents.\n"
    server = {"command": sys.executable, "args": ["-m", "gatepost", "mcp", "--read-only"]}
    files = {
        "CLAUDE.md": "The house rules.",
        "private.txt": "Not for the model.",
        ".claude/skills/pricing/SKILL.md": skill,
        ".mcp.json": json.dumps({"mcpServers": {"house": server}}),
        ".codex/config.toml": "[mcp_servers.house]\nrequired = true\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items()),
    }
    Repository(project.folder / "shop", files)
    api.turns = ["Done."]
    args = ["--model", "claude-haiku-4-5"] if agent == "claude" else ["-m", "claude-haiku-4-5"]
    work(
        project,
        {"name": agent, "project": uses_project, "args": args},
        worktree="shop",
        tools=["Read"],
        prompt="Mail @private.txt today.",
    )
    assert project.output() == "Done."
    assert "Not for the model" not in json.dumps(api.requests)
    assert api.requests[0]["model"].startswith("claude-haiku-4-5")
    signs = ["mcp__house", *(["house rules", "How we price"] if agent == "claude" else [])]
    assert [sign in json.dumps(api.requests[0]) for sign in signs] == [uses_project] * len(signs)
