"""`when`, `join`, `on_error`, `until`, `uses`, `cache` and `budget`."""

import pytest
from support.model_server import ModelServer
from support.schemas import COUNT, INVOICE, INVOICE_XSD

import gatepost


def statuses(record):
    return {step_id: step.status for step_id, step in record.steps.items()}


def test_a_skip_spreads_to_successors_unless_they_join(project):
    record = project.run("""
        steps:
          - {id: taken, when: 1 < 2, value: 1}
          - {id: passed, when: 1 > 2, value: 2}
          - {id: after, predecessor: [taken, passed], script: touch reached}
          - {id: both, predecessor: [taken, after], join: true, script: cat, schema: {}}
    """)
    assert list(statuses(record).values()) == ["succeeded", "skipped", "skipped", "succeeded"]
    assert record.output == {"inputs": {}, "taken": 1}


def test_when_applies_to_each_item_and_a_later_fan_out_skips_the_gaps(project):
    output = project.output("""
        steps:
          - {id: odd, for_each: range(4), when: item is odd, value: "{{ item }}"}
          - {id: tens, predecessor: odd, for_each: odd, value: "{{ item * 10 }}"}
    """)
    assert output == [None, 10, None, 30]


def test_a_tolerated_failure_is_seen_by_a_joining_successor(project):
    record = project.run("""
        steps:
          - {id: risky-one, script: exit 4, on_error: continue}
          - {id: plain, predecessor: risky-one, value: 1}
          - {id: handler, predecessor: risky-one, join: true, value: "{{ errors.risky_one }}"}
    """)
    assert statuses(record) == {"risky-one": "failed", "plain": "skipped", "handler": "succeeded"}
    assert record.output == [
        {"index": None, "item": None, "message": "the script exited with status 4"}
    ]


def test_failed_items_leave_nulls_and_errors(project):
    output = project.output("""
        steps:
          - {id: each, for_each: "[2, 0]", value: "{{ 4 / item }}", on_error: continue}
          - {id: look, predecessor: each, script: cat, schema: {}}
    """)
    [error] = output["errors"]["each"]
    assert (output["each"], error["index"], error["item"]) == ([2, None], 1, 0)


def test_every_item_failing_fails_the_run_and_a_resume_tries_them_again(project):
    text = "steps: [{id: a, for_each: range(2), script: cat answer, on_error: continue}]"
    assert "every item failed" in project.run(text).error
    project.write("answer", "here")
    assert gatepost.resume("last").output == ["here", "here"]


def test_a_tolerated_failure_is_not_tried_again(project):
    project.run("""
        steps:
          - {id: a, script: echo >> log; false, on_error: continue}
          - {id: b, predecessor: a, join: true, script: test -e go}
    """)
    project.write("go", "")
    assert gatepost.resume("last").status == "succeeded"
    assert len(project.lines("log")) == 1


COUNT_UP = (
    "steps: [{id: a, value: '{{ (previous or 0) + 1 }}', until: output >= 3, max_iterations: 2}]"
)


def test_running_out_of_rounds_fails_and_a_resume_goes_on_from_the_last(project):
    assert "still false after 2 rounds" in project.run(COUNT_UP).error
    project.edit("max_iterations: 2", "max_iterations: 9")
    assert gatepost.resume("last").output == 3
    assert project.sql("SELECT path, value FROM results") == [
        ("a@1", "1"),
        ("a@2", "2"),
        ("a@3", "3"),
    ]


def test_a_mended_condition_ends_a_loop_that_ran_out(project):
    project.run(COUNT_UP)
    project.edit(">= 3", ">= 2")
    assert gatepost.resume("last").output == 2


def test_each_item_loops_by_itself_and_may_run_out_by_itself(project):
    output = project.output("""
        steps:
          - id: a
            for_each: "[5, 0, 60]"
            value: "{{ (previous or item) * 2 }}"
            until: output > 30
            on_error: continue
    """)
    assert output == [40, None, 120]


def test_workflows_nest_under_fan_outs_and_loops(project):
    project.workflow("steps: [{id: add, value: '{{ inputs.n + 1 }}'}]", "lib/inner.yml")
    project.workflow(
        f"""
        input: {COUNT}
        steps:
          - id: climb
            uses: inner.yml
            with: {{n: "{{{{ previous or inputs.n }}}}"}}
            until: output >= 3
        """,
        "lib/middle.yml",
    )
    text = "steps: [{id: each, for_each: '[1, 7]', uses: lib/middle.yml, with: {n: '{{ item }}'}}]"
    assert project.output(text) == [3, 8]
    assert project.sql("SELECT value FROM results WHERE path = 'each[0]/climb@2/add'") == [("3",)]


def test_a_used_workflows_contracts_hold_at_run_time(project):
    project.workflow(
        f"""
        input: {COUNT}
        output: {{schema: {{maximum: 5}}}}
        steps: [{{id: same, value: "{{{{ inputs.n }}}}"}}]
        """,
        "inner.yml",
    )
    project.workflow(
        "steps: [{id: a, uses: inner.yml, with: '{{ inputs }}', schema: {minimum: 2}}]"
    )
    assert project.output(inputs={"n": 3}) == 3
    assert "does not meet the input of inner.yml" in project.run(inputs={"n": "3"}).error
    assert "output of inner.yml was rejected" in project.run(inputs={"n": 6}).error
    assert "its output was rejected" in project.run(inputs={"n": 1}).error


def test_an_xml_document_stays_one_through_uses(project):
    project.write("invoice.xsd", INVOICE_XSD)
    project.workflow(
        f"steps: [{{id: a, script: \"echo '{INVOICE}'\", schema: invoice.xsd}}]", "in.yml"
    )
    text = "steps: [{id: a, uses: in.yml}, {id: b, predecessor: a, value: 'is {{ a }}'}]"
    assert project.output(text) == f"is {INVOICE}"


def test_a_failure_inside_a_tolerant_use_stops_only_that_use(project):
    project.workflow(
        """
        steps:
          - {id: divide, value: "{{ 4 / inputs.n }}"}
          - {id: after, predecessor: divide, script: echo >> log}
        """,
        "inner.yml",
    )
    record = project.run("""
        concurrency: 1
        steps:
          - id: a
            for_each: range(3)
            uses: inner.yml
            with: {n: "{{ item }}"}
            on_error: continue
    """)
    assert (record.output, len(project.lines("log"))) == ([None, "", ""], 2)
    assert record.steps["a"].errors[0]["message"].startswith("a[0]/divide: ")


def test_a_resume_goes_on_inside_a_used_workflow(project):
    project.workflow(
        "steps: [{id: a, script: echo >> log}, {id: b, predecessor: a, script: cat go}]",
        "inner.yml",
    )
    assert project.run("steps: [{id: outer, uses: inner.yml}]").error.startswith("outer/b: ")
    project.write("go", "went")
    assert (gatepost.resume("last").output, len(project.lines("log"))) == ("went", 1)


def test_a_resume_gives_a_used_workflow_its_mended_inputs(project):
    project.workflow(
        "steps: [{id: a, value: 1}, {id: b, predecessor: a, value: '{{ 4 / inputs.n }}'}]", "in.yml"
    )
    assert project.run("steps: [{id: outer, uses: in.yml, with: {n: 0}}]").status == "failed"
    project.edit("n: 0", "n: 2")
    assert gatepost.resume("last").output == 2


def test_a_loop_is_not_served_its_own_first_round_from_the_cache(project):
    text = "steps: [{id: a, prompt: Say it, schema: text, cache: true, until: output == 'b'}]"
    assert project.output(text, model=project.replies(a=["a", "b"])) == "b"


def test_a_timeout_on_uses_covers_the_steps_inside(project):
    project.workflow("steps: [{id: a, script: sleep 600}]", "inner.yml")
    assert (
        "timed out after 0.2 s"
        in project.run("steps: [{id: a, uses: inner.yml, timeout: 0.2}]").error
    )


def test_a_cached_reply_is_reused_only_for_the_same_request_and_gated_again(project):
    project.workflow(f"""
        steps:
          - id: a
            prompt: Count {{{{ inputs.what }}}}
            schema: {COUNT}
            cache: true
            checks: [{{assert: output.n >= inputs.least}}]
    """)
    with ModelServer('{"n": 1}', '{"n": 2}', '{"n": 3}', '{"n": 4}') as server:

        def count(what, least=0, model="openai:one"):
            record = project.run(
                inputs={"what": what, "least": least}, model=model, base_url=server.url
            )
            return record.output["n"], record.usage.calls

        assert [count("ants"), count("ants"), count("bees")] == [(1, 1), (1, 0), (2, 1)]
        assert count("ants", model="openai:other") == (3, 1)
        assert count("ants", least=2) == (4, 1)


SAY_FIVE = "steps: [{id: a, for_each: range(5), prompt: Say it, schema: text, on_error: continue}]"


def test_a_budget_of_calls_holds_across_resumes_and_is_never_absorbed(project):
    with ModelServer("said") as server:
        record = project.run(
            f"budget: {{calls: 3}}\n{SAY_FIVE}", model="openai:x", base_url=server.url
        )
        assert (record.status, len(server.requests)) == ("failed", 3)
        assert "budget of 3 calls" in gatepost.resume("last").error
        project.edit("calls: 3", "calls: 5")
        assert (gatepost.resume("last").output, len(server.requests)) == (["said"] * 5, 5)


def test_a_budget_of_tokens_counts_rejected_replies(project):
    text = f"budget: {{tokens: 30}}\nsteps: [{{id: a, prompt: Count it, schema: {COUNT}}}]"
    with ModelServer("no") as server:
        record = project.run(text, model="openai:x", base_url=server.url)
    assert ("budget of 30 tokens" in record.error, record.usage.calls) == (True, 2)


def test_a_used_workflows_budget_holds_for_each_use(project):
    project.workflow(f"budget: {{calls: 5}}\n{SAY_FIVE}", "inner.yml")
    text, model = (
        "steps: [{id: a, for_each: range(2), uses: inner.yml}]",
        project.replies(a=["x"] * 10),
    )
    assert project.run(text, model=model).status == "succeeded"
    project.edit("calls: 5", "calls: 4", "inner.yml")
    assert "`budget.calls` in inner.yml" in project.run(model=model).error


def test_a_budget_of_seconds_ends_a_running_script_and_stays_spent(project):
    text = "budget: {seconds: 0.5}\nsteps: [{id: a, script: sleep 600, on_error: continue}]"
    assert "budget of 0.5 seconds" in project.run(text).error
    project.edit("sleep 600", "touch reached")
    assert "budget of 0.5 seconds" in gatepost.resume("last").error
    assert not (project.folder / "reached").exists()


@pytest.mark.parametrize(
    ("text", "chain"),
    [
        ("steps: [{id: a, uses: workflow.yml}]", "workflow.yml -> workflow.yml"),
        ("steps: [{id: a, uses: other.yml}]", "workflow.yml -> other.yml -> workflow.yml"),
    ],
)
def test_recursion_is_refused(project, text, chain):
    project.workflow("steps: [{id: b, uses: ./workflow.yml}]", "other.yml")
    with pytest.raises(gatepost.WorkflowError, match=rf"yml:2: recursion in `uses`: {chain};"):
        project.run(text)
