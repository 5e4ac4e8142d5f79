"""After a failure, an edit, Ctrl-C or `kill -9`, a resume repeats no finished task."""

import os
import resource
import signal

import pytest
from support.model_server import HANG, ModelServer
from support.project import wait_until
from support.schemas import COUNT

import gatepost

STALLS_AT_ITEM_3 = """
    concurrency: 1
    steps:
      - {id: first, script: echo first >> log}
      - id: each
        predecessor: first
        for_each: range(5)
        env: {N: "{{ item }}"}
        script: |
          echo $N $GATEPOST_TASK_KEY >> log
          [ $N != 3 ] || [ -e go ] || sleep 600
          echo $N
"""


def stalled_run(project):
    project.workflow(STALLS_AT_ITEM_3)
    process = project.start("run", "--json", "--run-id", "r")
    wait_until(lambda: len(project.lines("log")) == 5)
    return process


def test_a_killed_run_has_lasted_until_its_last_event_or_heartbeat(project):
    process = stalled_run(project)
    process.kill()
    process.wait()
    [(claimed, alive)] = project.sql("SELECT claimed, alive FROM runs")
    [(last,)] = project.sql("SELECT max(at) FROM events")
    [listed] = project.cli("runs", "--json").json["runs"]
    assert 0 < listed["seconds"] == pytest.approx(max(last, alive or 0) - claimed, abs=0.001)
    project.sql("UPDATE runs SET alive = claimed + 140")
    assert project.cli("runs", "--json").json["runs"][0]["seconds"] == 140


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_only_the_interrupted_task_runs_again_and_with_the_same_key(project, number, status):
    process = stalled_run(project)
    process.send_signal(number)
    assert process.wait() == status
    assert project.cli("show", "r", "--json").json["status"] == "interrupted"
    project.write("go", "")
    assert gatepost.resume("r").output == ["0", "1", "2", "3", "4"]
    log = project.lines("log")
    assert [line.split()[0] for line in log] == ["first", "0", "1", "2", "3", "3", "4"]
    assert log[4] == log[5]
    assert len({line.split()[1] for line in log[1:]}) == 5


def test_a_run_has_one_owner(project):
    stalled_run(project)
    with pytest.raises(gatepost.UsageError, match="running in another process"):
        gatepost.resume("r")
    shown = project.cli("show", "r", "--json").json
    assert (shown["status"], shown["steps"]["each"]["status"]) == ("running", "running")


def test_a_call_that_a_kill_cut_short_is_on_record(project):
    project.workflow("steps: [{id: a, prompt: Say it, schema: text}]")
    with ModelServer(HANG, "said") as server:
        process = project.start("run", "--model", "openai:test", "--base-url", server.url)
        assert server.asked.wait(60)
        process.kill()
        process.wait()
        record = gatepost.resume("last")
    assert (record.output, record.usage.calls) == ("said", 2)
    assert project.sql("SELECT outcome FROM calls ORDER BY started") == [
        ("unfinished",),
        ("accepted",),
    ]


def test_a_failed_step_is_mended_by_editing_its_prompt(project, caplog):
    project.write("count.md", "Vague")
    text = f"""
        steps:
          - {{id: first, script: echo >> log}}
          - {{id: count, predecessor: first, prompt: count.md, schema: {COUNT}, max_retries: 1}}
    """
    with ModelServer(lambda asked: '{"n": 1}' if "Precise" in asked.prompt else "no") as server:
        assert project.run(text, model="openai:test", base_url=server.url).status == "failed"
        project.write("count.md", "Precise")
        record = gatepost.resume("last")
    assert (record.output, record.error, record.usage.calls) == ({"n": 1}, None, 3)
    assert len(project.lines("log")) == 1
    assert caplog.messages == []


def test_a_run_remembers_the_model_that_the_environment_named(project, monkeypatch):
    monkeypatch.setenv("GATEPOST_MODEL", project.replies(b=["said"]))
    project.run("""
        steps:
          - {id: a, script: test -e go}
          - {id: b, predecessor: a, prompt: Say it, schema: text}
    """)
    monkeypatch.delenv("GATEPOST_MODEL")
    project.write("go", "")
    monkeypatch.chdir(project.folder.parent)
    assert gatepost.resume("last", db=project.db).output == "said"


TWO_STEPS = """
    steps:
      - {id: a, script: echo 5, schema: {type: integer}}
      - {id: b, predecessor: a, script: test -e go && cat, schema: {type: object}}
"""


def test_a_changed_command_keeps_its_result_and_points_to_fork(project, caplog):
    project.run(TWO_STEPS, run_id="r")
    project.write("go", "")
    project.edit("echo 5", "echo 6")
    assert gatepost.resume("r").output["a"] == 5
    [warning] = caplog.messages
    assert "gatepost fork r --from a" in warning


def test_a_changed_contract_gates_finished_tasks_again(project):
    project.run(TWO_STEPS, run_id="r")
    project.write("go", "")
    project.edit("type: integer", "type: integer, maximum: 4")
    with pytest.raises(gatepost.UsageError, match=r"(?s)finished task a.*4.*fork r --from a"):
        gatepost.resume("r")
    project.edit("maximum: 4", "maximum: 5")
    assert gatepost.resume("r").output["a"] == 5


def test_text_that_gains_a_contract_is_handed_on_as_data(project):
    project.run(TWO_STEPS.replace(", schema: {type: integer}", ""))
    project.write("go", "")
    project.edit("echo 5", "echo 5, schema: {type: integer}")
    assert gatepost.resume("last").output["a"] == 5


def test_a_changed_input_contract_is_enforced_on_resume(project):
    project.run(TWO_STEPS)
    project.edit("steps:", "input: {required: [topic]}\nsteps:")
    with pytest.raises(gatepost.InputError, match="topic"):
        gatepost.resume("last")


def test_a_mended_list_is_used_if_no_item_has_finished(project):
    project.run("steps: [{id: a, for_each: '[0]', value: '{{ 4 / item }}'}]")
    project.edit("[0]", "[1, 2]")
    assert gatepost.resume("last").output == [4, 2]


def test_a_mended_list_is_used_only_if_the_finished_items_are_in_place(project):
    project.run("steps: [{id: a, for_each: '[1, 0]', value: '{{ 4 / item }}'}]", concurrency=1)
    project.edit("[1, 0]", "[2]")
    with pytest.raises(gatepost.UsageError, match="item 0 has run already"):
        gatepost.resume("last")
    project.edit("[2]", "[1, 2, 4]")
    assert gatepost.resume("last").output == [4, 2, 1]


def test_a_finished_steps_new_input_contract_is_enforced(project):
    project.run(TWO_STEPS)
    project.edit("echo 5", "echo 5, input: {required: [other]}")
    with pytest.raises(gatepost.UsageError, match="fails its `input`"):
        gatepost.resume("last")


def test_a_forked_child_does_not_keep_a_dead_owners_run(project):
    project.write(
        "steps.py",
        """
        import os, signal
        def f(seen):
            if not os.path.exists("child"):
                if (child := os.fork()) == 0:
                    signal.pause()
                print(child, file=open("child", "w"), flush=True)
                os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    project.workflow("steps: [{id: a, python: 'steps:f'}]")
    project.start("run").wait()
    try:
        assert gatepost.resume("last").status == "succeeded"
    finally:
        os.kill(int(project.read("child")), signal.SIGKILL)


def test_a_step_that_changes_form_midway_is_refused(project):
    project.run("steps: [{id: a, for_each: '[1, 0]', value: '{{ 4 / item }}'}]", concurrency=1)
    project.workflow("steps: [{id: a, value: 4}]")
    with pytest.raises(gatepost.UsageError, match="gained or lost `for_each`"):
        gatepost.resume("last")


def test_a_step_added_to_a_finished_run_is_the_only_one_to_run(project):
    project.run("steps:\n  - {id: a, script: echo a >> log}\n")
    project.edit("log}\n", "log}\n  - {id: b, script: echo b >> log, predecessor: a}\n")
    assert gatepost.resume("last").status == gatepost.resume("last").status == "succeeded"
    assert project.lines("log") == ["a", "b"]


def test_a_full_disk_gets_a_message_and_loses_no_finished_task(project):
    if project.is_on_postgres:
        pytest.skip("a limit on this process's files does not reach the server")
    project.workflow("""
        concurrency: 1
        steps:
          - id: a
            for_each: range(12)
            env: {N: "{{ item }}"}
            script: echo $N >> log; printf %30000s
    """)
    limit = (400_000, 400_000)
    ran = project.cli(
        "run", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert (ran.status, ran.json["status"]) == (2, "interrupted")
    assert "disk may be full" in ran.json["error"]
    assert 1 < len(project.lines("log")) < 12
    assert len(gatepost.resume("last").output) == 12
    assert len(project.lines("log")) == 13
