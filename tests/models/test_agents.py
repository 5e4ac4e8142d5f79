"""Agents and commands, played by a stand-in program."""

import asyncio
import json
import re
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support.backends import Turn, _program
from support.project import is_alive

from gatepost import UsageError
from gatepost.models import (
    Message,
    ModelPool,
    ModelSetupError,
    ModelTimeoutError,
    Request,
    Workplace,
    parse_model,
)

TASK = (Message("user", "/do @this"),)
REPAIR = (*TASK, Message("assistant", "one"), Message("user", "Fix it."))
ONE = Turn("reply", "one")
STEP = "{id: ask, prompt: Say hello, schema: text}"
both = pytest.mark.parametrize("program", ["claude", "codex"])


@pytest.fixture
def play(program, monkeypatch, tmp_path):
    """Asks one model each request in turn, and gives the replies and the program's calls."""

    def play(turns, *requests, **settings):
        name = stack.enter_context(_program.playing(program, turns, monkeypatch, tmp_path)).model
        model = ModelPool().get(parse_model({"name": name, **settings}, tmp_path))

        async def ask():
            return [await model.complete(request) for request in requests]

        return asyncio.run(ask()), _program.calls(tmp_path)

    with ExitStack() as stack:
        yield play


@both
def test_a_repair_sends_only_what_is_new_and_is_counted_alone(play, program):
    replies, (first, second) = play([ONE], Request(messages=TASK), Request(messages=REPAIR))
    assert second["session"] == first["session"]
    assert not first["prompt"].startswith("/")
    assert second["prompt"].endswith("Fix it.")
    assert "@this" not in second["prompt"] + str(first["flags"])
    cost = 0.25 if program == "claude" else None
    assert [(each.input_tokens, each.usd) for each in replies] == [(100, cost)] * 2


@both
@pytest.mark.parametrize(("loss", "tokens"), [("gone", 100), ("forgot", 200)])
def test_a_lost_conversation_is_sent_in_full(play, loss, tokens):
    turns = [ONE, Turn(loss, "what task?"), Turn("reply", "two")]
    replies, calls = play(turns, Request(messages=TASK), Request(messages=REPAIR))
    assert (replies[1].text, replies[1].input_tokens) == ("two", tokens)
    assert "@this" in calls[2]["prompt"]


@pytest.mark.parametrize("program", ["claude"])
@pytest.mark.parametrize(
    ("second", "resumes"),
    [
        (Request(messages=REPAIR, task="other"), False),
        (Request(messages=(*TASK, Message("assistant", "else"), REPAIR[-1])), False),
        (Request(messages=TASK), False),
        (Request(messages=(Message("user", "/do @this\n\nStart over."),), temperature=0.4), False),
        (Request(messages=(Message("user", "/do @this\n\nFix one part."),)), True),
    ],
)
def test_only_a_continuation_resumes(play, second, resumes):
    _, calls = play([ONE], Request(messages=TASK), second)
    assert ("--resume" in calls[1]["flags"]) is resumes


@pytest.mark.parametrize("program", ["claude"])
def test_the_oldest_conversations_are_forgotten(play, monkeypatch):
    monkeypatch.setattr("gatepost.models.agents.conversations._MOST_CONVERSATIONS", 1)
    other = Request(messages=TASK, task="other")
    _, calls = play([ONE], Request(messages=TASK), other, Request(messages=REPAIR))
    assert "@this" in calls[2]["prompt"]


@pytest.mark.parametrize(
    ("program", "grant"),
    [
        ("claude", "default"),
        ("claude", "Bash(ls),Write(x)"),
        ("codex", "Bash(git diff:*)"),
        ("codex", "WebFetch"),
        ("command", "Read"),
    ],
)
def test_a_grant_is_never_widened(play, grant):
    with pytest.raises(UsageError, match="grant"):
        play([ONE], Request(messages=TASK, workplace=Workplace(tools=(grant,))))


@pytest.mark.parametrize("program", ["claude", "codex", "command"])
def test_it_runs_in_the_workplace(play, tmp_path):
    workplace = Workplace(folder=tmp_path, env={"TOPIC": "$(café)"})
    _, (call,) = play([ONE], Request(messages=TASK, workplace=workplace))
    assert (Path(call["cwd"]), call["env"]["TOPIC"]) == (tmp_path.resolve(), "$(café)")


@both
def test_a_missing_program_says_how_to_install_it(play):
    with pytest.raises(ModelSetupError, match=r"not installed.*npm install"):
        play([ONE], Request(messages=TASK), executable="./nowhere")


@pytest.mark.parametrize("program", ["codex"])
def test_a_timeout_ends_the_launchers_child(play, tmp_path):
    with pytest.raises(ModelTimeoutError):
        play([Turn("hang")], Request(messages=TASK, timeout=2))
    assert not is_alive(_program.calls(tmp_path)[0]["pid"])


@pytest.mark.parametrize("program", ["claude", "codex", "command"])
def test_a_reply_that_holds_a_key_is_discarded(program, project, monkeypatch, tmp_path):
    key = "made-up-key-0123456789"
    with _program.playing(program, [Turn("reply", f"It is {key}")], monkeypatch, tmp_path) as it:
        monkeypatch.setenv("MY_KEY", key)
        record = project.run(f"steps: [{STEP}]", model={"name": it.model, "api_key_env": "MY_KEY"})
    assert "holds an API key" in record.error
    assert key not in str([record, project.sql("SELECT * FROM tries")])


@both
def test_a_stated_price_is_charged_for_each_call(play):
    requests = Request(messages=TASK), Request(messages=REPAIR)
    replies, _ = play([ONE], *requests, price={"input": 2, "output": 10})
    assert [each.usd for each in replies] == pytest.approx([400e-6] * 2)


@both
@pytest.mark.parametrize("count", [10**30, -1, None, "many"])
def test_an_absurd_count_does_not_fail_the_run(program, project, count):
    used = {"modelUsage": count and {"m": {"inputTokens": count}}, "total_cost_usd": count}
    events = [
        {"type": "result", "result": "ok", **used},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "ok"}},
        {"type": "turn.completed", "usage": {"input_tokens": count}},
    ]
    project.write("agent", f"#!/bin/sh\necho '{json.dumps(events)}'\n").chmod(0o755)
    record = project.run(f"steps: [{STEP}]", model={"name": program, "executable": "./agent"})
    assert record.output == "ok"
    assert 0 <= record.usage.input_tokens < 2**31


@pytest.mark.parametrize(
    "command", ["./agent.sh", "sh agent.sh", "A=1 'my tools/agent' < note", "cat note | ./agent.sh"]
)
def test_a_command_is_found_from_a_step_with_a_folder_of_its_own(project, command):
    for script in ("agent.sh", "my tools/agent"):
        project.write(script, "#!/bin/sh\ncat note\n").chmod(0o755)
    project.write("note", "outer")
    project.write("inner/note", "inner")
    steps = f"steps: [{{cwd: inner, {STEP[1:]}]"
    assert project.output(steps, model=f"command:{command}") == "inner"


def test_a_script_in_the_steps_own_folder_comes_first(project):
    for folder in (".", "inner"):
        project.write(f"{folder}/agent.sh", f"#!/bin/sh\necho {folder}\n").chmod(0o755)
    steps = f"steps: [{{cwd: inner, {STEP[1:]}]"
    assert project.output(steps, model="command:./agent.sh") == "inner"


def test_a_command_cannot_be_constrained_and_is_not_run(project):
    steps = "steps: [{id: a, prompt: Count them., schema: {type: integer}, decoding: constrained}]"
    record = project.run(steps, model="command:echo 1")
    assert (record.status, record.usage.calls) == ("failed", 0)
    assert "cannot be constrained" in record.error


def test_concurrency_bounds_the_copies_of_a_program(project):
    model = {"name": "command:mkdir busy && cat && rmdir busy", "concurrency": 1}
    steps = f"steps: [{{for_each: '{list(range(16))}', {STEP[1:]}]"
    assert len(project.output(steps, model=model)) == 16


@pytest.mark.parametrize(
    ("model", "grant", "complaint"),
    [("claude", "Raed", 'did you mean "Read"'), ("codex", "WebFetch", "without granting more")],
)
def test_a_bad_grant_stops_before_the_first_step(project, model, grant, complaint):
    project.workflow(f"""
        steps:
          - {{id: first, script: touch ran}}
          - {{predecessor: first, tools: [{grant}], {STEP[1:]}
    """)
    with pytest.raises(UsageError, match=complaint):
        project.run(model={"name": model, "executable": "./nowhere"})
    assert not (project.folder / "ran").exists()


@both
def test_only_the_reply_is_limited_and_not_the_events(play, monkeypatch):
    [reply], _ = play([Turn("flood", "one")], Request(messages=TASK))
    assert reply.text == "one"


@both
def test_a_reply_past_the_limit_is_refused(program, project, monkeypatch, tmp_path):
    with _program.playing(program, [Turn("reply", "x" * 2000)], monkeypatch, tmp_path):
        monkeypatch.setenv("GATEPOST_MAX_REPLY_BYTES", "1000")
        assert "GATEPOST_MAX_REPLY_BYTES" in project.run(f"steps: [{STEP}]", model=program).error


def at_limit(words, *earlier):
    result = {"type": "result", "is_error": True, "session_id": "s", "result": words}
    return Turn("limit", json.dumps([*earlier, result]))


def in_tokyo(form, **ahead):
    return (datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(**ahead)).strftime(form)


@pytest.mark.parametrize(
    ("limit", "hours"),
    [
        (lambda: at_limit(f"Claude AI usage limit reached|{time.time() + 7200:.0f}"), 2),
        (lambda: at_limit(in_tokyo("Limit hit · resets %-I:%M%p (Asia/Tokyo)", hours=23)), 23),
        (lambda: at_limit(in_tokyo("Limit · resets %b %-d, %-I:%M%p (Asia/Tokyo)", days=5)), 120),
    ],
)
def test_the_end_of_a_usage_limit_is_read_from_its_words(
    project, monkeypatch, tmp_path, limit, hours
):
    with _program.playing("claude", [limit()], monkeypatch, tmp_path):
        error = project.run(f"steps: [{STEP}]", model="claude").error
    seconds = int(re.search(r"for ([\d,]+) s more", error)[1].replace(",", ""))
    assert seconds == pytest.approx(hours * 3600, abs=120)


def test_a_usage_limit_is_shown_and_waited_out_unless_a_model_can_take_over(
    project, monkeypatch, tmp_path
):
    limit = {"status": "rejected", "resetsAt": int(time.time()) + 1000}
    turn = at_limit("Limit hit", {"type": "rate_limit_event", "rate_limit_info": limit})
    with _program.playing("claude", [turn], monkeypatch, tmp_path):
        chain = ["claude", project.replies(ask=["Hello"])]
        assert project.output(f"steps: [{STEP}]", model=chain) == "Hello"
        stderr = project.start("run", "-m", "claude").stderr
        assert any("to call claude again, after its usage limit" in line for line in stderr)
