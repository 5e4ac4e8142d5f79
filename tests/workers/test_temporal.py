"""Runs whose tasks real workers perform, through a real Temporal server."""

import shutil
import signal
import subprocess
import sys

import pytest
from support.programs import free_port
from support.project import is_alive, wait_until
from support.repository import Repository
from support.temporal import Temporal, Workers, require_temporal

import gatepost

pytestmark = pytest.mark.servers

HELD = """
    steps:
      - {id: first, script: "echo first >> log; echo one"}
      - id: held
        predecessor: first
        script: |
          echo $$ > pid; echo "held on $WORKER" >> log
          until [ -e "go-$WORKER" ]; do sleep 0.02; done
          echo "two from $WORKER"
      - {id: last, predecessor: held, script: "echo last >> log; echo three"}
    """


@pytest.fixture(scope="module")
def server():
    with Temporal() as server:
        yield server


@pytest.fixture
def temporal(request):
    """Only a slow test may install it."""
    if not request.node.get_closest_marker("slow"):
        require_temporal()
    return request.getfixturevalue("server")


@pytest.fixture(autouse=True)
def journal(project, postgres, monkeypatch):
    project.use_journal(postgres.new_journal(), monkeypatch)


@pytest.fixture
def workers(temporal, journal, tmp_path):
    with Workers(temporal.address, tmp_path) as workers:
        yield workers


def start_held(project, temporal):
    owner = project.start("run", "--temporal", temporal.address, "--run-id", "r")
    wait_until(lambda: "held on a" in project.lines("log") or owner.poll() is not None)
    assert owner.poll() is None, owner.stderr.read()
    return owner


def read_until(process, words):
    told = ""
    while words not in told:
        line = process.stderr.readline()
        assert line, told
        told += line
    return told


def output_of(owner):
    out, err = owner.communicate()
    assert owner.returncode == 0, err
    return out.strip()


def outcomes(project, path):
    found = project.sql("SELECT outcome FROM tries WHERE path = ? ORDER BY id", path)
    return [outcome for (outcome,) in found]


def test_workers_give_what_a_local_run_gives_and_temporal_sees_only_keys(
    project, temporal, workers
):
    project.write("steps.py", "def shout(seen):\n    return seen['item'].upper()\n")
    project.workflow("steps:\n  - {id: echo, script: cat}", "inner.yml")
    project.workflow("""
        steps:
          - {id: each, for_each: inputs.words, python: "steps:shout"}
          - {id: loop, script: echo x, until: previous == "x"}
          - {id: inner, predecessor: each, uses: inner.yml, with: {words: "{{ each }}"}}
          - {id: bad, script: "cat >&2; exit 1", on_error: continue}
          - {id: ask, prompt: "Count {{ inputs.words }}", schema: {type: integer}}
        """)
    inputs, model = {"words": ["secret-a", "secret-b"]}, project.replies(ask=['"secret"', "2"])
    workers.start()

    local = project.run(inputs=inputs, model=model)
    remote = project.run(inputs=inputs, model=model, temporal=temporal.address, run_id="keys")

    assert (remote.status, remote.steps, remote.usage) == ("succeeded", local.steps, local.usage)
    assert "secret" in remote.steps["bad"].errors[0]["message"]

    async def read(client):
        return [history async for history in client.list_workflows().map_histories()]

    def ours():
        texts = (b"".join(e.SerializeToString() for e in h.events) for h in temporal.ask(read))
        found = [text for text in texts if b'"keys"' in text]
        return len(found) == 7 and found

    assert not [text for text in wait_until(ours) if b"secret" in text.lower()]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_worker_performs_a_step_that_is_declared_in_python(project, temporal, workers):
    project.write(
        "flow.py",
        """
        import os
        import gatepost

        def where() -> str:
            return os.environ["WORKER"]

        flow = gatepost.Workflow("placed")
        flow.python(where)()
        """,
    )
    workers.start("flow.py:flow")
    assert gatepost.run("flow.py:flow", temporal=temporal.address).output == "worker"


@pytest.mark.slow
@pytest.mark.exhaustive
def test_workers_commit_in_worktrees_and_their_logs_and_notices_arrive(
    project, temporal, workers, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    edit = "{id: edit, script: sh edit.sh, checks: [changes: edit.sh]}"
    project.workflow(f"steps: [{edit}, {{id: ask, predecessor: edit, human: Well}}]", "job.yml")
    project.workflow("""
        notify: echo told >> notices
        schemas: {count: {type: integer}}
        steps:
          - {id: job, worktree: ., uses: job.yml}
          - id: merge
            predecessor: job
            env: {COMMIT: "{{ worktrees.job.commit }}"}
            script: git merge $COMMIT
          - {id: count, predecessor: merge, script: grep -c . *.sh, schema: count}
        """)
    Repository(project.folder, {"edit.sh": "echo at work >&2; echo : >> edit.sh\n"})
    workers.start()

    assert project.run(temporal=temporal.address).status == "waiting"
    ran = project.cli("answer", "last", "ask", "--approve")

    assert ran.out.strip() == "2", ran.err
    assert "job/edit stderr: at work" in project.cli("logs", "last").out
    assert project.lines("notices") == ["told", "told"]


@pytest.mark.slow
def test_progress_answer_and_fork_go_through_the_remembered_server(project, temporal, workers):
    project.workflow("""
        steps:
          - {id: ask, prompt: Count them, schema: {type: integer}}
          - {id: approve, predecessor: ask, human: Well?}
          - {id: where, predecessor: approve, script: "echo $WORKER | tee -a log"}
        """)
    workers.start(name="a")
    model = project.replies(ask=['"two"', "2"])

    ran = project.cli("run", "--temporal", temporal.address, "--model", model, "--run-id", "r")

    assert ran.status == 3
    assert "ask: reply rejected" in ran.err
    assert "ask: done (2 calls, 1 repair" in ran.err
    assert project.cli("answer", "r", "approve", "--approve").out.strip() == "a"
    assert project.cli("fork", "r", "--from", "where").out.strip() == "a"
    assert project.cli("fork", "r", "--from", "where", "--temporal", "off").status == 0
    assert project.lines("log") == ["a", "a", ""]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_step_waits_aloud_for_a_worker_of_its_queue(project, temporal, workers):
    project.workflow("steps:\n  - {id: where, script: echo $WORKER}", "inner.yml")
    project.workflow("""
        steps:
          - {id: plain, script: echo $WORKER}
          - {id: special, uses: inner.yml, queue: gpu}
          - {id: both, predecessor: [plain, special], value: "{{ plain }} {{ special }}"}
        """)
    workers.start(name="a")
    owner = project.start("run", "--temporal", temporal.address)

    read_until(owner, 'no worker serves the queue "gpu"')
    workers.start("--queue", "gpu", name="b")

    assert output_of(owner) == "a b"


@pytest.mark.slow
def test_a_worker_refuses_until_its_copy_is_the_same(project, temporal, workers, tmp_path):
    project.write("flows/say.sh", "echo $(pwd)")
    project.workflow("steps:\n  - {id: say, script: sh say.sh}", "flows/say.yml")
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    (copy / "flows/say.sh").write_text("echo other")
    workers.start(copy)

    refused = gatepost.run("flows/say.yml", temporal=temporal.address)

    assert refused.status == "failed"
    for told in (refused.error, workers.log()):
        assert "its files differ from those that the run was started or last resumed with" in told
        assert "in say.sh;" in told
    assert "Traceback" not in workers.log()
    project.write("flows/say.sh", "echo other")
    assert gatepost.resume("last").output == "other"


@pytest.mark.slow
def test_a_budget_holds_across_workers(project, temporal, workers):
    project.workflow("""
        budget: {calls: 5}
        steps:
          - id: each
            for_each: inputs.items
            prompt: "Say {{ item }}"
            schema: text
            checks: [{script: "echo $WORKER >> log; until grep -q a log && grep -q b log; do sleep 0.02; done"}]
        """)  # noqa: E501
    for name in "ab":
        workers.start("--concurrency", 1, name=name)
    model = project.replies(each=["x"] * 12)

    record = project.run(inputs={"items": [*range(12)]}, model=model, temporal=temporal.address)

    assert "the budget of 5 calls is spent" in record.error
    assert (record.usage.calls, set(project.lines("log"))) == (5, {"a", "b"})


@pytest.mark.parametrize("how", ["cancel", "Ctrl-C", "cancel after the owner's death"])
@pytest.mark.slow
def test_stopping_a_run_stops_its_tasks_on_workers(project, temporal, workers, how):
    project.workflow(HELD)
    workers.start(name="a")
    owner = start_held(project, temporal)

    if how == "Ctrl-C":
        owner.send_signal(signal.SIGINT)
    else:
        if how != "cancel":
            owner.kill()
            owner.wait()
        assert project.cli("cancel", "r").status == 0
    owner.wait()

    assert not is_alive(project.read("pid"))
    project.write("go-a", "")
    assert gatepost.resume("r").output == "three"
    assert project.lines("log") == ["first", "held on a", "held on a", "last"]


@pytest.mark.slow
def test_a_resume_waits_for_the_task_that_a_killed_owner_left(project, temporal, workers):
    project.workflow(HELD)
    workers.start(name="a")
    owner = start_held(project, temporal)
    owner.kill()
    owner.wait()

    heir = project.start("resume", "r")
    read_until(heir, "workers may still be at this run's tasks")
    project.write("go-a", "")

    assert output_of(heir) == "three"
    assert project.lines("log") == ["first", "held on a", "last"]


@pytest.mark.slow
@pytest.mark.parametrize(("end", "patience"), [(signal.SIGKILL, "4"), (signal.SIGTERM, "3600")])
@pytest.mark.exhaustive
def test_an_ended_workers_task_goes_to_another(
    project, temporal, workers, monkeypatch, end, patience
):
    monkeypatch.setenv("GATEPOST_HEARTBEAT_SECONDS", patience)
    project.workflow(HELD)
    project.write("go-b", "")
    first = workers.start(name="a")
    owner = start_held(project, temporal)

    first.send_signal(end)
    assert first.wait() == (0 if end == signal.SIGTERM else -end)
    workers.start(name="b")

    assert output_of(owner) == "three"
    assert project.lines("log") == ["first", "held on a", "held on b", "last"]


@pytest.mark.parametrize(
    "late", ["return 'a'", pytest.param("raise TimeoutError", marks=pytest.mark.exhaustive)]
)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_worker_presumed_dead_changes_nothing(project, temporal, workers, monkeypatch, late):
    monkeypatch.setenv("GATEPOST_HEARTBEAT_SECONDS", "4")
    # It stops its own worker, so that it ends before the worker can hear of its fate.
    project.write(
        "steps.py",
        f"""
        import asyncio, os, pathlib, signal

        async def held(seen):
            pathlib.Path("began-" + os.environ["WORKER"]).touch()
            if os.environ["WORKER"] == "a":
                os.kill(os.getpid(), signal.SIGSTOP)
                {late}
            while not os.path.exists("go"):
                await asyncio.sleep(0.02)
            return "b"
        """,
    )
    project.workflow('steps:\n  - {id: held, python: "steps:held", on_error: continue}')
    stalled = workers.start(name="a")
    owner = project.start("run", "--temporal", temporal.address)
    wait_until((project.folder / "began-a").exists)
    workers.start(name="b")
    wait_until((project.folder / "began-b").exists)

    # A late result comes after the other's is stored; a late failure, before.
    if late.startswith("return"):
        project.write("go", "")
        owner.wait()
    stalled.send_signal(signal.SIGCONT)
    wait_until(lambda: ", held: " in workers.log("a"))
    project.write("go", "")

    assert output_of(owner) == "b"
    assert project.sql("SELECT value FROM tasks WHERE path = 'held'") == [('"b"',)]
    wanted = ["accepted", "superseded"] if late.startswith("return") else ["error", "accepted"]
    assert outcomes(project, "held") == wanted


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_run_outlasts_a_restart_of_temporal(project, temporal, workers):
    project.workflow(HELD)
    workers.start(name="a")
    owner = start_held(project, temporal)

    temporal.kill()
    try:
        project.write("go-a", "")
        told = read_until(owner, "does not answer; waiting for it")
    finally:
        temporal.start()

    assert "gRPC" not in told + owner.stderr.read()
    assert output_of(owner) == "three"
    assert project.lines("log") == ["first", "held on a", "last"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_worker_out_of_reach_cannot_finish_a_task_that_a_resume_starts_again(
    project, temporal, workers
):
    checked = HELD.replace('echo one"', 'echo one", checks: [{script: "CHECK"}]')
    project.workflow(checked.replace("CHECK", "true"))
    workers.start(name="a")
    owner = start_held(project, temporal)
    owner.kill()
    owner.wait()
    # The changed check holds the resume between its reading of the rows and its writing.
    held_up = "touch go-a; until [ -e go- ]; do sleep 0.02; done"
    project.workflow(checked.replace("CHECK", held_up))

    temporal.kill()
    try:
        heir = project.start("resume", "r", "--temporal", "off")
        wait_until(lambda: ", held: " in workers.log("a"))
        project.write("go-", "")
        assert output_of(heir) == "three"
    finally:
        temporal.start()

    assert outcomes(project, "held") == ["accepted"]


@pytest.mark.parametrize(
    ("top", "beside", "told"),
    [
        ("", "script: exit 3", "bad: the script exited with status 3"),
        ("budget: {seconds: 1}", "value: 1", "queued: the budget of 1 seconds is spent"),
    ],
)
@pytest.mark.slow
def test_a_run_that_has_failed_does_not_wait_for_a_queued_task(
    project, temporal, workers, top, beside, told
):
    project.workflow(f"""
        {top}
        steps:
          - {{id: bad, {beside}}}
          - {{id: queued, script: echo late, queue: unserved}}
        """)
    workers.start()

    record = project.run(temporal=temporal.address)

    assert record.status == "failed"
    assert told in record.error
    assert outcomes(project, "queued") == []


@pytest.mark.slow
def test_a_queued_task_that_runs_out_of_time_can_be_tolerated(project, temporal):
    project.workflow("steps:\n  - {id: queued, script: echo late, queue: unserved}", "inner.yml")
    project.workflow("""
        steps:
          - {id: inner, uses: inner.yml, timeout: 1, on_error: continue}
          - {id: why, predecessor: inner, join: true, value: "{{ errors.inner[0].message }}"}
        """)

    assert "inner.yml timed out after 1 s" in project.run(temporal=temporal.address).output


def test_a_worker_names_the_setting_that_is_wrong(project, temporal, monkeypatch):
    def refusal(address, *arguments):
        ended = project.cli("worker", "--temporal", address, *arguments)
        assert ended.status == 2
        return ended.err

    assert "--queue needs a name" in refusal(temporal.address, "--queue", "")
    assert "takes HOST:PORT" in refusal(f"http://{temporal.address}")
    assert "used: Connection refused; start it" in refusal(f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "nope")
    assert "correct TEMPORAL_NAMESPACE" in refusal(temporal.address)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_worker_whose_polls_are_refused_for_good_ends_and_says_why(project, temporal):
    """The failure is a stand-in, since the SDK retries a real one for a minute."""
    program = """if True:
        import asyncio
        from temporalio.bridge.worker import Worker
        from gatepost.cli import main

        async def refused(worker):
            raise RuntimeError('Poll failure: Status { message: "the queue is closed" }')

        Worker.poll_activity_task = refused
        Worker.poll_workflow_activation = lambda worker: asyncio.Future()
        main()
    """
    command = [sys.executable, "-c", program, "worker", "--temporal", temporal.address]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2
    assert ended.stderr.endswith("stopped this worker: the queue is closed\n")
    assert "Traceback" not in ended.stderr
