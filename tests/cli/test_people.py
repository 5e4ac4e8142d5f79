"""`human` steps and `answer`."""

import os
import pty
import subprocess

import pytest
from support.project import COMMAND, wait_until
from support.schemas import COUNT

APPROVAL = """
    steps:
      - {id: sum, value: 12}
      - {id: ok, predecessor: sum, human: "Pay {{ sum }}?"}
      - {id: other, script: echo other >> log}
      - {id: pay, predecessor: ok, script: echo paid >> log}
"""
QUESTION = f"""
    steps:
      - id: guests
        human: How many?
        schema: {COUNT}
        checks: [{{assert: output.n < 10, message: The room holds nine.}}]
"""


def test_an_approval_waits_while_other_branches_go_on(project):
    project.workflow(APPROVAL)
    ran = project.cli("run", "--json")
    assert (ran.status, ran.json["waiting"]) == (3, [{"path": "ok", "question": "Pay 12?"}])
    assert [s["status"] for s in ran.json["steps"].values()] == [
        "succeeded",
        "waiting",
        "succeeded",
        "pending",
    ]
    assert project.cli("resume", "last").status == 3
    assert project.cli("answer", "last", "ok", "--approve").status == 0
    assert project.lines("log") == ["other", "paid"]
    assert "not waiting" in project.cli("answer", "last", "ok", "--reject").err


def test_a_refusal_fails_the_step_and_a_resume_asks_again(project):
    project.run(APPROVAL)
    ran = project.cli("answer", "last", "ok", "--reject", "--reason", "too dear", "--json")
    assert (ran.status, ran.json["error"]) == (1, "ok: a person refused: too dear")
    assert project.cli("resume", "last").status == 3
    assert project.lines("log") == ["other"]


def test_nothing_slips_past_a_tolerated_refusal(project):
    project.run(APPROVAL.replace('?"}', '?", on_error: continue}'))
    ran = project.cli("answer", "last", "ok", "--reject", "--json")
    assert (ran.status, ran.json["steps"]["pay"]["status"]) == (0, "skipped")


def test_an_answer_passes_the_same_gate_as_a_reply(project):
    project.run(QUESTION)
    for text, fault in (('{"n": "3"}', '"3"'), ('{"n": 12}', "The room holds nine.")):
        ran = project.cli("answer", "last", "guests", "--json", stdin=text)
        assert (ran.status, ran.json["status"]) == (1, "waiting")
        assert fault in ran.json["violations"][0]["message"]
    project.write("my answer.txt", "I make it {n: 3}")
    assert project.cli("answer", "last", "guests", "my answer.txt").json == {"n": 3}


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (QUESTION, ["guests", "--approve"], "not an approval"),
        (APPROVAL, ["ok"], "--approve or --reject"),
        (APPROVAL, ["ok", "--approve", "--reject"], "give one of"),
        (APPROVAL, ["pay", "--approve"], "name one of ok"),
    ],
)
def test_the_wrong_kind_of_answer_is_a_bad_call(project, text, arguments, cause):
    project.run(text)
    ran = project.cli("answer", "last", *arguments)
    assert (ran.status, cause in ran.err) == (2, True)


def test_nested_questions_are_answered_by_path(project):
    project.workflow(
        "steps: [{id: name, human: 'Name {{ inputs.n }}?', schema: text}]", "inner.yml"
    )
    text = "steps: [{id: each, for_each: range(2), uses: inner.yml, with: {n: '{{ item }}'}}]"
    assert project.run(text, concurrency=1).steps["each"].status == "waiting"
    assert "each[0]/name, each[1]/name" in project.cli("answer", "last", "name", stdin="x").err
    assert project.cli("answer", "last", "each[1]/name", stdin="two\n").status == 3
    assert project.cli("answer", "last", "name", stdin="one\n").json == ["one", "two"]


def test_an_answer_is_taken_while_the_owner_is_busy_with_another_branch(project):
    project.workflow(APPROVAL.replace("echo other >> log", "cat pipe"))
    os.mkfifo("pipe")
    owner = project.start("run")
    wait_until(lambda: project.cli("show", "last", "--json").json["waiting"])
    answerer = project.start("answer", "last", "ok", "--approve")
    wait_until(lambda: project.sql("SELECT * FROM results WHERE path = 'ok'"))
    project.write("pipe", "done")
    assert owner.wait() == 3, owner.stderr.read()
    assert (answerer.wait(), project.lines("log")) == (0, ["paid"])


@pytest.mark.parametrize(
    ("text", "typed", "status", "out"),
    [
        (APPROVAL, "what\nyes\n", 0, "\n"),
        (APPROVAL, "n\n", 1, ""),
        (APPROVAL, "\n", 3, ""),
        (QUESTION, '{"n": 12}\n\n{"n":\n2}\n\n', 0, '{\n  "n": 2\n}\n'),
    ],
)
def test_a_terminal_is_asked_on_the_spot(project, text, typed, status, out):
    project.workflow(text)
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    done = subprocess.run(
        [*COMMAND, "run"], env=os.environ | {"TERM": "dumb"}, timeout=60, **streams
    )
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, done.stdout.decode()) == (status, out)


def test_no_answer_stores_an_api_key(project, monkeypatch):
    monkeypatch.setenv("OUR_KEY", key := "made-up-key-" + "0123456789" * 10)
    project.run("""
        model: {name: "openai:m", api_key_env: OUR_KEY, base_url: "http://127.0.0.1:9/v1"}
        steps:
          - {id: name, human: Which?, schema: {type: array}}
          - {id: say, predecessor: name, prompt: Say it, schema: text}
    """)
    taken = project.cli("answer", "last", "name", stdin=f'["{key}"]')
    assert (taken.status, "holds an API key" in taken.err) == (2, True)
    assert project.cli("answer", "last", "name", stdin=f'"{key}"').status == 1
    assert project.cli("answer", "last", "name", "--reject", "--reason", key).status == 1
    assert key[:30] not in project.stored()
