"""What each kind of step is given, and what it may hand on."""

import asyncio
import json
from decimal import Decimal

import pytest
from support.model_server import ModelServer, failure
from support.schemas import COUNT, INVOICE, INVOICE_XSD

import gatepost


def test_a_script_gets_the_inputs_and_its_predecessors_only(project):
    output = project.output(
        """
        steps:
          - {id: hidden, value: 0}
          - {id: first-one, value: [1], predecessor: hidden}
          - {id: echo, script: cat, predecessor: first-one, schema: {type: object}}
        """,
        {"topic": "é"},
    )
    assert output == {"inputs": {"topic": "é"}, "first-one": [1]}


def test_a_script_without_a_schema_gives_text_less_one_newline(project):
    assert project.output(r"steps: [{id: a, script: printf ' 1\n\n'}]") == " 1\n"


@pytest.mark.parametrize("stdout", ['{"n": 1} {"n": 2}', 'ok {"n": 1}', '{"n": "1"}', '{"n": 1,}'])
def test_a_scripts_output_is_checked_strictly(project, stdout):
    project.write("out.txt", stdout)
    record = project.run(f"""
        steps:
          - {{id: a, script: cat out.txt, schema: {COUNT}}}
          - {{id: b, script: touch reached, predecessor: a}}
    """)
    assert [step.status for step in record.steps.values()] == ["failed", "pending"]
    assert record.steps["a"].value is None
    assert project.sql("SELECT * FROM results") == []


def test_a_failing_script_is_reported_with_all_that_it_printed(project):
    record = project.run("steps: [{id: a, script: 'echo partial; echo no route >&2; exit 7'}]")
    assert record.error == "a: the script exited with status 7\n  partial\n  no route"
    assert record.steps["a"].errors == [{"index": None, "item": None, "message": record.error[3:]}]


def test_a_scripts_output_must_be_utf8(project):
    assert "not UTF-8" in project.run(r"steps: [{id: a, script: printf 'a\377'}]").error


def test_a_script_need_not_read_a_large_stdin(project):
    assert project.output("steps: [{id: a, script: echo hi}]", {"x": "y" * 500_000}) == "hi"


def test_endless_output_is_refused_at_the_limit(project, monkeypatch):
    monkeypatch.setenv("GATEPOST_MAX_REPLY_BYTES", "100000")
    assert "GATEPOST_MAX_REPLY_BYTES" in project.run("steps: [{id: a, script: yes}]").error


def test_data_stays_data_in_commands_and_variables(project):
    hostile = "$(touch pwned); `touch pwned` {{ 1 }}"
    output = project.output(
        """
        steps:
          - id: a
            env: {TEXT: "{{ inputs.text }}", PORT: 80}
            script: echo "$TEXT" $PORT '{{ inputs.text }}'
        """,
        {"text": hostile},
    )
    assert output == hostile + " 80 {{ inputs.text }}"
    assert not (project.folder / "pwned").exists()


def test_scripts_run_beside_the_workflow_unless_cwd_says_otherwise(project):
    project.write("flow/sub/x", "")
    project.workflow(
        """
        steps:
          - {id: here, script: 'echo "$GATEPOST_RUN_ID $GATEPOST_STEP_ID ${PWD##*/}"'}
          - {id: there, script: 'echo "${PWD##*/}"', cwd: "{{ inputs.folder }}"}
        """,
        "flow/workflow.yml",
    )
    record = gatepost.run("flow", {"folder": "sub"}, run_id="r1")
    assert [step.value for step in record.steps.values()] == ["r1 here flow", "sub"]


def test_the_input_dir_holds_the_predecessors_documents_while_the_step_runs(project):
    project.write("invoice.xsd", INVOICE_XSD)
    output = project.output(f"""
        steps:
          - {{id: one, value: {{n: 1}}}}
          - {{id: many, for_each: "[1, none, 3]", script: "echo '{INVOICE}'", schema: invoice.xsd}}
          - id: look
            predecessor: [one, many]
            script: cd "$GATEPOST_INPUT_DIR"; pwd; find . -type f | sort; cat many/2.xml
    """)
    folder, *lines = output.splitlines()
    assert lines == ["./many/0.xml", "./many/2.xml", "./one.json", INVOICE]
    assert not (project.folder / folder).exists()


def test_attempts_give_a_script_fresh_starts(project):
    text = "steps: [{id: a, attempts: 3, script: 'echo x >> log; test $(wc -l < log) = 3'}]"
    assert project.run(text).status == "succeeded"
    assert project.run().status == "failed"
    assert len(project.lines("log")) == 6


def test_a_function_gets_what_a_script_would(project):
    project.write("steps.py", "def echo(seen): return seen\nasync def later(seen): return seen")
    record = project.run("""
        steps:
          - {id: a, value: {rate: 0.1, exact: 0.12345678901234567890123}}
          - {id: blocking, python: "steps:echo", predecessor: a}
          - {id: waiting, python: "steps:later", predecessor: a}
    """)
    seen = {"inputs": {}, "a": {"rate": 0.1, "exact": Decimal("0.12345678901234567890123")}}
    assert record.steps["blocking"].value == record.steps["waiting"].value == seen


def test_a_function_cannot_change_what_other_tasks_see(project):
    project.write("steps.py", "def take(seen): return seen['a'].pop()")
    output = project.output("""
        steps:
          - {id: a, value: [1, 2]}
          - {id: b, python: "steps:take", predecessor: a, for_each: range(3)}
    """)
    assert output == [2, 2, 2]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero (steps.py, line 1)"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("raise TimeoutError('its own')", "TimeoutError: its own"),
        ("return next(iter(()))", "StopIteration"),
        ("raise __import__('asyncio').CancelledError", "CancelledError"),
        ("return {1, 2}", "set"),
        ("return float('nan')", "rejected"),
        ("return '\\ud800'", "rejected"),
        ("__import__('threading').Event().wait()", "timed out after 0.5 s"),
    ],
)
def test_a_function_that_goes_wrong_fails_its_step(project, body, cause):
    project.write("steps.py", f"def f(seen): {body}")
    record = project.run("steps: [{id: a, python: 'steps:f', timeout: 0.5}]")
    assert record.status == "failed"
    assert cause in record.error


@pytest.mark.parametrize("size", [3, 9000])
def test_each_call_of_a_function_may_change_its_own_plain_copy(project, size):
    project.write(
        "steps.py",
        """
        def f(seen):
            return [seen["inputs"]["rows"].pop(), str(type(seen["inputs"]))]
        """,
    )
    text = "steps: [{id: a, python: 'steps:f', for_each: range(2)}]"
    assert project.output(text, {"rows": list(range(size))}) == [[size - 1, str(dict)]] * 2


def test_a_function_that_cancels_itself_fails_its_step(project):
    project.write("steps.py", "import asyncio\nasync def f(seen): raise asyncio.CancelledError")
    record = project.run("steps: [{id: a, python: 'steps:f'}, {id: b, value: 1, predecessor: a}]")
    assert record.error.startswith("a: CancelledError")


def test_a_function_can_use_a_process_pool(project):
    project.write(
        "steps.py",
        """
        import multiprocessing
        def double(n): return 2 * n
        def f(seen):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.map(double, [1, 2])
        """,
    )
    project.workflow("steps: [{id: a, python: 'steps:f'}]")
    assert project.start("run").communicate()[0].split() == ["[", "2,", "4", "]"]


def test_two_workflows_each_get_their_own_module(project):
    for name in ("one", "two"):
        project.write(f"{name}/steps.py", f"def f(seen): return '{name}'")
        project.workflow("steps: [{id: a, python: 'steps:f'}]", f"{name}/workflow.yml")
    assert [gatepost.run(name).output for name in ("one", "two")] == ["one", "two"]


@pytest.mark.parametrize(
    ("helper", "imports"),
    [
        ("util.py", "import util"),
        ("shared/util.py", "from shared import util"),
        ("shared/util/__init__.py", "import shared.util as util"),
    ],
)
@pytest.mark.parametrize("where", ["{}\ndef f(seen): ", "def f(seen): {}; "])
def test_two_workflows_each_get_their_own_neighbours(project, helper, imports, where):
    for name in ("one", "two"):
        project.write(f"{name}/{helper}", f"calls = ['{name}']")
        body = "util.calls.append(0); return util.calls"
        project.write(f"{name}/steps.py", where.format(imports) + body)
        project.workflow("steps: [{id: a, python: 'steps:f'}]", f"{name}/workflow.yml")

    outputs = [gatepost.run(name).output for name in ("one", "two", "one")]

    assert outputs == [["one", 0], ["two", 0], ["one", 0, 0]]


def test_a_value_meets_an_xsd_as_data(project):
    project.write("invoice.xsd", INVOICE_XSD)
    text = "steps: [{id: a, value: {total: 19.90, line: [a & b]}, schema: invoice.xsd}]"
    assert project.output(text) == {"total": 19.9, "line": ["a & b"]}
    [(document,)] = project.sql("SELECT document FROM results")
    assert "<total>19.90</total>" in document
    assert "total" in project.run(text.replace("19.90", "'19.90'")).error


def test_every_try_of_a_model_step_is_on_record(project):
    with ModelServer('{"n": "one"}', 'Sure: {"n": 1}') as server:
        text = f"steps: [{{id: a, prompt: Count them, schema: {COUNT}}}]"
        record = project.run(text, model="openai:test", base_url=server.url)
    assert record.output == {"n": 1}
    tokens = {"input_tokens": 22, "output_tokens": 14, "cached_tokens": 0}
    assert record.usage == {"calls": 2, **tokens, "usd": None}
    rows = project.sql("SELECT outcome, reply, violations, messages FROM calls ORDER BY started")
    assert [row[:2] for row in rows] == [
        ("rejected", '{"n": "one"}'),
        ("accepted", 'Sure: {"n": 1}'),
    ]
    assert json.loads(rows[0][2])[0]["path"] == "n"
    assert [json.loads(row[3]) for row in rows] == [r.body["messages"] for r in server.requests]


def test_a_model_step_makes_no_more_calls_than_its_bounds(project):
    text = f"max_retries: 2\nsteps: [{{id: a, prompt: Count them, schema: {COUNT}, attempts: 2}}]"
    record = project.run(text, model=project.replies(a=["no"] * 9))
    assert (record.status, record.steps["a"].calls) == ("failed", 6)


def test_an_empty_reply_is_not_text(project):
    text = "steps: [{id: a, prompt: Say it, schema: text}]"
    assert project.output(text, model=project.replies(a=[" ", "said"])) == "said"


def test_a_bad_key_stops_the_run_at_once_whatever_on_error_says(project):
    text = """
        steps:
          - {id: a, prompt: Say it, schema: text, for_each: range(9), on_error: continue}
    """
    with ModelServer(failure(401)) as server:
        record = project.run(text, model="openai:test", base_url=server.url, concurrency=1)
    assert (record.status, len(server.requests)) == ("failed", 1)
    assert "OPENAI_API_KEY" in record.error


def test_models_are_chosen_by_step_then_call_then_workflow_then_environment(project, monkeypatch):
    for name in ("step", "call", "workflow", "environment"):
        project.write(f"by-{name}.yml", f"{{own: [{name}], other: [{name}]}}")
    monkeypatch.setenv("GATEPOST_MODEL", "scripted:by-environment.yml")
    text = """
        model: scripted:by-workflow.yml
        output: {from: "[own, other]"}
        steps:
          - {id: own, prompt: Say it, schema: text, model: "scripted:by-step.yml"}
          - {id: other, prompt: Say it, schema: text}
    """
    assert project.output(text, model="scripted:by-call.yml") == ["step", "call"]
    assert project.output() == ["step", "workflow"]
    project.edit("model: scripted:by-workflow.yml", "")
    assert project.output() == ["step", "environment"]


def test_the_workflows_input_is_enforced_before_anything_starts(project):
    with pytest.raises(gatepost.InputError) as raised:
        project.run(f"input: {COUNT}\nsteps: [{{id: a, script: touch reached}}]", {"n": "1"})
    assert [violation.path for violation in raised.value.violations] == ["n"]
    assert not (project.folder / "reached").exists()


def test_the_workflows_output_is_enforced(project):
    text = (
        f"output: {{from: a.inner, schema: {COUNT}}}\nsteps: [{{id: a, value: '{{{{ inputs }}}}'}}]"
    )
    assert project.output(text, {"inner": {"n": 1}}) == {"n": 1}
    record = project.run(text, {"inner": {"n": 1.5}})
    assert (record.status, record.output) == ("failed", None)
    assert "the output of workflow.yml was rejected" in record.error


def test_a_steps_input_is_enforced_on_what_it_sees(project):
    text = """
        steps:
          - {id: a, value: "{{ inputs.n }}"}
          - {id: b, predecessor: a, script: echo >> ran, input: {properties: {a: {minimum: 5}}}}
    """
    assert project.run(text, {"n": 5}).status == "succeeded"
    assert "fails its `input`" in project.run(text, {"n": 4}).error
    assert len(project.lines("ran")) == 1


def test_independent_steps_run_side_by_side(project):
    output = project.output("""
        timeout: 60
        steps:
          - {id: pipe, script: mkfifo pipe}
          - {id: writer, script: echo met > pipe, predecessor: pipe}
          - {id: reader, script: cat pipe, predecessor: pipe}
    """)
    assert output == "met"


def test_runs_work_inside_an_event_loop(project):
    project.workflow("steps: [{id: a, script: echo hi}]")

    async def three_runs():
        both = await asyncio.gather(gatepost.arun("workflow.yml"), gatepost.arun("workflow.yml"))
        return [*both, gatepost.run("workflow.yml")]

    assert [record["output"] for record in asyncio.run(three_runs())] == ["hi"] * 3
