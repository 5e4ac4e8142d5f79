"""Nothing that a script starts outlives it."""

import asyncio
import signal
import sys
import time

import pytest
from support.project import is_alive, wait_until

import gatepost

TREE = f"""
(sleep 600 & echo $! >> pids)
'{sys.executable}' -c '
import os, time
os.setsid()
print(os.getpid(), file=open("pids", "a"), flush=True)
time.sleep(600)' &
trap '' TERM INT HUP
echo $$ >> pids
sleep 600
"""
"""An orphan, a child in a session of its own, and a shell that ignores polite signals."""


def all_end(pids):
    return wait_until(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_owners_end_is_the_end_of_the_whole_tree(project, number):
    project.write("tree.sh", TREE)
    project.workflow("steps: [{id: a, script: sh tree.sh}]")
    process = project.start("run")
    wait_until(lambda: len(project.lines("pids")) == 3)
    assert all(map(is_alive, project.lines("pids")))
    process.send_signal(number)
    assert all_end(project.lines("pids"))


def test_a_timeout_ends_the_whole_tree(project):
    project.write("tree.sh", TREE)
    record = project.run("steps: [{id: a, script: sh tree.sh, timeout: 1}]")
    assert "timed out after 1 s" in record.error
    assert project.lines("pids")
    assert all_end(project.lines("pids"))


def test_a_child_left_in_the_background_neither_holds_up_the_step_nor_survives_it(project):
    assert all_end([project.output("steps: [{id: a, script: 'sleep 600 & echo $!'}]")])


def test_a_run_can_be_cancelled_at_any_moment_of_a_scripts_start(project):
    project.workflow("steps: [{id: a, script: 'echo $$ >> pids; sleep 600'}]")

    async def cancel_after(turns):
        run = asyncio.create_task(gatepost.arun("workflow.yml"))
        for _ in range(turns):
            await asyncio.sleep(0)
            time.sleep(0.003)  # The script gets ahead of the event loop, as on a busy machine.
        run.cancel()
        return (await asyncio.wait([run], timeout=30))[0] == {run}

    assert all(asyncio.run(cancel_after(turns)) for turns in range(1, 16))
    assert project.lines("pids")
    assert all_end(project.lines("pids"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [("word " * 40_000, "has 200,000 bytes"), ("a\0b", "holds a NUL")],
    ids=["long", "nul"],
)
def test_a_variable_that_cannot_be_handed_on_is_named(project, text, fault):
    steps = "steps: [{id: a, script: 'true', env: {TITLE: short, REPORT: '{{ inputs.text }}'}}]"
    error = project.run(steps, {"text": text}).error
    assert f"the variable REPORT {fault}" in error
    assert "GATEPOST_INPUT_DIR" in error
