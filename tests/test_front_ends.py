"""The command line, Python, HTTP and MCP do the same with the same run, and say the same of it."""

import os
from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from support.model_server import HANG, ModelServer
from support.pipelines import node, write
from support.project import COMMAND, wait_until
from support.schemas import COUNT
from support.server import Server

import gatepost

WORKFLOWS = {
    "repairs": f"""
        model: scripted:replies.yml
        steps:
          - {{id: each, for_each: range(2), prompt: Say n, schema: {COUNT}, max_retries: 1}}
          - {{id: loop, value: "{{{{ (previous or 0) + 1 }}}}", until: output == 2}}
          - {{id: never, when: 1 == 2, value: 1}}""",
    "fails": f"""
        model: scripted:replies.yml
        steps: [{{id: count, prompt: Say n, schema: {COUNT}, max_retries: 1}}]""",
    "waits": "steps: [{id: ok, human: Go?}, {id: then, predecessor: ok, value: 1}]",
}
REPLIES = {"each[0]": ["no", {"n": 0}], "each[1]": [{"n": 1}], "count": ["no", "nor this"]}


@contextmanager
def mcp_tools(project):
    arguments = {"args": [*COMMAND[1:], "mcp"], "cwd": project.folder, "env": dict(os.environ)}
    client = Client(StdioServerParameters(command=COMMAND[0], **arguments))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as session:
        yield lambda tool, **given: portal.call(partial(session.call_tool, tool, given))


def test_the_same_runs_give_the_same_records(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.folder))
    project.write(".ripline/config.json", '{"defaultProfile": "mine"}')
    project.write(".ripline/profiles/mine.yaml", "inputs: {a: 1}")
    files = {"p": write(node("i", "input"), node("o", "output", source="i"))}
    for name, text in WORKFLOWS.items():
        files[name] = project.write(
            f"{name}.yml", f"        workflow: {name}\n        {text.strip()}"
        )
    project.replies(**REPLIES)
    ended = {}
    with Server(project.folder) as server, mcp_tools(project) as call:
        for name, file in files.items():
            by_mcp = call(name).meta["gatepost/run_id"]
            records = [
                project.cli("run", file, "--json").json,
                gatepost.run(file),
                server.settled(server.start(name)),
                call("get_run", run_id=by_mcp).structured_content,
            ]
            assert len({record.pop("run_id") for record in records}) == 4
            assert records == [records[0]] * 4
            ended[name] = records[0]["status"], records[0]["output"]
    assert ended == {
        "p": ("succeeded", {"o": {"a": 1}}),
        "repairs": ("succeeded", None),
        "fails": ("failed", None),
        "waits": ("waiting", None),
    }


def test_python_and_the_stream_get_the_same_events_which_say_what_began(project):
    told = []
    text = WORKFLOWS["repairs"]
    project.replies(**REPLIES)
    project.run(text, concurrency=1, run_id="r", on_event=told.append)
    with Server(project.folder) as server:
        assert list(server.events("r")) == [vars(event) for event in told]
    assert [(e.kind, e.status, e.repair) for e in told if e.path == "each[0]"] == [
        ("task", "running", False),
        ("try", "unfinished", False),
        ("try", "rejected", False),
        ("try", "unfinished", True),
        ("try", "accepted", True),
        ("task", "accepted", False),
    ]
    assert [e.status for e in told if e.path == "loop@2"] == ["running", "accepted"]
    later = []
    gatepost.resume("r", on_event=later.append)
    assert [(e.seq - len(told), e.status) for e in later] == [(1, "running"), (2, "succeeded")]


def test_a_listener_that_raises_interrupts_the_run(project):
    with pytest.raises(ZeroDivisionError):
        project.run("steps: [{id: a, script: sleep 600}]", on_event=lambda event: 1 / 0)
    assert project.sql("SELECT status FROM runs") == [("interrupted",)]


def test_a_listener_that_would_never_be_awaited_is_refused(project):
    async def listen(event): ...

    with pytest.raises(gatepost.UsageError, match="plain function"):
        project.run("steps: [{id: a, value: 1}]", on_event=listen)


def test_the_terminal_tells_of_a_step_before_the_step_prints(project):
    project.write("steps.py", "def f(seen): print('from the step', flush=True)")
    project.workflow("steps: [{id: a, python: 'steps:f'}]")
    assert "a: running\nfrom the step\n" in project.cli("run").err


def test_the_terminal_and_the_viewer_count_the_same_repairs(project):
    project.workflow(WORKFLOWS["fails"])
    project.replies(**REPLIES)
    assert "count: failed (2 calls, 1 repair, " in project.cli("run").err
    with Server(project.folder) as server:
        assert server.get("/api/viewer/runs/last").json()["steps"][0]["repairs"] == 1
        [field] = server.get("/api/viewer/repairs").json()["fields"]
    assert field["replies"] == 2
    assert "count: failed (2 calls, 2 repairs, " in project.cli("resume", "last").err


def test_a_killed_run_is_interrupted_wherever_it_is_shown(project):
    project.workflow("""
        steps:
          - {id: say, prompt: Say it, schema: text}
          - {id: each, for_each: range(1), script: sleep 600}
    """)
    with ModelServer(HANG) as model:
        process = project.start("run", "--model", "openai:test", "--base-url", model.url)
        assert model.asked.wait(60)
        wait_until(lambda: project.cli("show", "last", "each[0]").out == "each[0]: running\n")
        process.kill()
        process.wait()
    with Server(project.folder) as server:
        for path in ("say", "each", "each[0]"):
            shown = project.cli("show", "last", path, "--json").json
            page = server.get("/api/viewer/runs/last/task", params={"path": path}).json()
            assert shown["task"]["status"] == page["status"] == "interrupted"
    assert shown["status"] == shown["steps"]["say"]["status"] == "interrupted"
