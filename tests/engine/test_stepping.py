import asyncio
from pathlib import Path

from gatepost.journal.location import open_journal
from gatepost.runs import RunOptions, own_new_run, own_run, run_to_end
from gatepost.workflows import load_workflow


def step_through(project, text, times):
    """The run's status and its finished steps, after each go."""
    project.workflow(text)

    async def go(journal, is_first):
        workflow, options = load_workflow(Path("workflow.yml")), RunOptions(one_step=True)
        new = own_new_run(journal, workflow, None, options, "r")
        record = await run_to_end(new if is_first else own_run(journal, "r", options))
        return record.status, "".join(i for i, s in record.steps.items() if s.status == "succeeded")

    with open_journal(None, create=True) as journal:
        return [asyncio.run(go(journal, n == 0)) for n in range(times)]


def test_each_go_runs_the_first_ready_step_with_all_its_parts(project):
    text = """
        steps:
          - {id: a, predecessor: b, for_each: b, value: "{{ item }}"}
          - {id: b, value: [1, 2, 3]}
          - {id: c, value: "{{ (previous or 0) + 1 }}", until: output == 3}
    """
    assert step_through(project, text, 3) == [
        ("interrupted", "b"),
        ("interrupted", "ab"),
        ("succeeded", "abc"),
    ]


def test_a_step_that_is_skipped_or_waits_does_not_count(project):
    text = """
        steps:
          - {id: a, when: false, value: 1}
          - {id: b, predecessor: a, value: 1}
          - {id: c, human: Go on}
          - {id: d, for_each: "[1, 2]", human: Go on}
          - {id: e, value: 1}
          - {id: f, value: 1}
    """
    assert step_through(project, text, 2) == [("interrupted", "e"), ("waiting", "ef")]


def test_a_failure_fails_the_run_unless_it_is_tolerated(project):
    text = """
        steps:
          - {id: a, script: exit 1, on_error: continue}
          - {id: b, script: exit 1}
          - {id: c, value: 1}
    """
    assert step_through(project, text, 2) == [("interrupted", ""), ("failed", "")]


def test_the_flag_stops_with_status_0_and_resume_goes_on(project):
    project.workflow("steps: [{id: a, value: 1}, {id: b, value: 2}, {id: c, value: 3}]")
    first = project.cli("run", "--step", "--json")
    assert (first.status, first.json["status"]) == (0, "interrupted")
    second = project.cli("resume", "last", "--step", "--json")
    assert (second.status, [s["value"] for s in second.json["steps"].values()]) == (0, [1, 2, None])
    assert project.cli("resume", "last").out == "3\n"
