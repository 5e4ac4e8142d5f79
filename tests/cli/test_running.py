import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from support.model_server import HANG, ModelServer, failure
from support.project import COMMAND
from support.schemas import COUNT, INVOICE, INVOICE_XSD

RECORD = {"run_id", "status", "output", "error", "usage", "steps", "waiting"}


def test_a_new_project_runs_and_shows_its_repair(project):
    assert project.cli("init").status == 0
    ran = project.cli("run", "--model", "scripted:replies.yml")
    assert (ran.status, ran.out) == (0, "[billing] Wants a double charge refunded.\n")
    assert 'ticket/topic: "refunds" is not allowed' in ran.err
    assert "2 calls, 1 repair" in ran.err
    assert "\x1b" not in ran.err

    assert re.search(r"triage +succeeded", project.cli("runs").out)
    assert '"refunds" is not allowed' in project.cli("show", "last").out
    shown = project.cli("show", "last", "ticket").out
    assert "charged twice" in shown
    assert "<topic>refunds</topic>" in shown
    tries = project.cli("show", "last", "ticket", "--json").json["task"]["tries"]
    assert [one["outcome"] for one in tries] == ["rejected", "accepted"]


def test_init_overwrites_nothing(project):
    project.write("ticket.md", "mine")
    assert project.cli("init").status == 2
    assert [path.name for path in project.folder.iterdir()] == ["ticket.md"]


def test_xml_output_prints_as_xml_and_keeps_its_digits_in_json(project):
    project.write("invoice.xsd", INVOICE_XSD)
    project.workflow(f"steps: [{{id: a, script: \"echo '{INVOICE}'\", schema: invoice.xsd}}]")
    assert project.cli("run").out == f"{INVOICE}\n"
    assert '"total": 19.90' in project.cli("show", "last", "--json").out


def test_inputs_take_the_type_that_the_schema_gives_them(project):
    project.write("tags.yml", "[a, b]")
    project.write("inputs.json", '{"n": 1, "kept": null}')
    project.workflow("""
        input:
          properties:
            n: {type: integer}
            zip: {type: string}
            flag: {$ref: "#/$defs/flag"}
            tags: {type: array}
            kept: {}
          $defs: {flag: {type: [boolean, "null"]}}
        steps: [{id: a, value: "{{ inputs }}"}]
    """)
    pairs = ["n=3", "zip=01234", "flag=true", "tags=@tags.yml", "other=@@a=1"]
    ran = project.cli("run", "--input", "inputs.json", *(a for pair in pairs for a in ("-i", pair)))
    expected = {"n": 3, "kept": None, "zip": "01234", "flag": True, "tags": ["a", "b"]}
    assert ran.json == expected | {"other": "@a=1"}


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["run", "-i", "n=1"], 1, "exited with status 9"),
        (["run"], 2, "the inputs were rejected"),
        (["run", "-i", "n=three"], 2, '"three"'),
        (["run", "-i", "n=@gone.json"], 2, "gone.json: no such file"),
        (["run", "workflow.yaml"], 2, 'did you mean "workflow.yml"'),
        (["run", "--modle", "x"], 2, "--model"),
        (["resume", "last"], 2, "no journal"),
    ],
)
def test_json_is_one_record_on_failure_too(project, arguments, status, cause):
    project.workflow(f"input: {COUNT}\nsteps: [{{id: a, script: exit 9}}]")
    ran = project.cli(*arguments, "--json")
    assert (ran.status, ran.json["status"]) == (status, "failed")
    assert ran.json.keys() >= RECORD
    assert cause in ran.json["error"]
    assert cause in ran.err


def test_what_a_function_prints_stays_out_of_the_result(project):
    project.write("steps.py", "import os\nprint('one')\ndef f(seen): return os.system('echo two')")
    project.workflow("steps: [{id: a, python: 'steps:f'}]")
    ran = project.cli("run", "--json")
    assert ran.json["output"] == 0
    assert {"one", "two"} <= set(ran.err.splitlines())


def test_a_result_that_cannot_be_written_is_an_error(project):
    project.workflow("steps: [{id: a, value: 1}]")
    done = subprocess.run(["sh", "-c", '"$@" run >/dev/full', "sh", *COMMAND], capture_output=True)
    assert done.returncode == 2
    assert done.stderr.endswith(b"cannot write the result: No space left on device\n")


def test_a_terminal_gets_a_live_table_and_no_escape_code_from_a_model(project):
    project.workflow("steps: [{id: say, for_each: range(2), prompt: Say it, schema: {enum: [1]}}]")
    model = project.replies(say=['"\\u001b]0;title\\u0007"', "1", "1"])
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    command = [*COMMAND, "run", "--model", model]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert re.search(r"✓.*say.*2/2 items, 3 calls, 1 repair", screen.decode())
    assert b"\x1b]0;" not in screen


def test_git_is_told_to_pass_over_the_journal(project):
    project.run("steps: [{id: a, value: 1}]")
    subprocess.run(["git", "init", "--quiet"], check=True)
    listed = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert listed == "?? workflow.yml\n"


def test_a_nested_task_can_be_shown_while_it_runs(project):
    project.workflow("steps: [{id: say, prompt: Say it, schema: text}]", "inner.yml")
    project.workflow("steps: [{id: work, for_each: '[1]', uses: inner.yml, until: 'true'}]")
    with ModelServer(HANG) as server:
        project.start("run", "--model", "openai:test", "--base-url", server.url)
        assert server.asked.wait(60)
        task = project.cli("show", "last", "work[0]@1/say", "--json").json["task"]
    assert (task["status"], task["tries"][0]["outcome"]) == ("running", "unfinished")


@pytest.mark.parametrize("command", [["run"], ["ask", "Say it", "--schema", "any.json"]])
def test_a_long_wait_for_a_model_is_told_with_its_cause_and_its_end(project, command):
    project.write("any.json", "{}")
    project.workflow("steps: [{id: say, prompt: Say it, schema: text}]")
    with ModelServer(failure(429, "Slow down", headers={"Retry-After": 100})) as server:
        process = project.start(*command, "--model", "openai:test", "--base-url", server.url)
        told = next(line for line in process.stderr if "waiting" in line)
    assert re.search(r"until \d\d:\d\d:\d\d to call openai:test again, after .*Slow down", told)
