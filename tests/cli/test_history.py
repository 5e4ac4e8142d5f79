"""`fork`, `replay`, `diff`, `cancel`, `prune` and `show --export`."""

from support.project import is_alive, wait_until
from support.schemas import INVOICE, INVOICE_XSD

import gatepost

DIAMOND = """
    steps:
      - {id: top, script: echo top >> log}
      - {id: left, predecessor: top, script: echo left >> log; echo $N, env: {N: "{{ inputs.n }}"}}
      - {id: right, predecessor: top, script: echo right >> log}
      - {id: bottom, predecessor: [left, right], value: "{{ left }} {{ inputs.kept }}"}
"""


def test_a_fork_runs_what_is_downstream_and_nothing_else(project):
    project.run(DIAMOND, {"n": "1", "kept": "k"}, run_id="old")
    ran = project.cli("fork", "old", "--from", "left", "-i", "n=2", "--run-id", "new")
    assert (ran.out, project.lines("log")[3:]) == ("2 k\n", ["left"])
    assert project.cli("show", "old", "--json").json["output"] == "1 k"
    assert project.cli("diff", "old", "new", "--json").json["differences"] == [
        {"path": "inputs.n", "left": "1", "right": "2"},
        {"path": "steps.left.value", "left": "1", "right": "2"},
        {"path": "steps.bottom.value", "left": "1 k", "right": "2 k"},
        {"path": "output", "left": "1 k", "right": "2 k"},
    ]
    assert 'output\n  - "1 k"\n  + "2 k"' in project.cli("diff", "old", "new").out


def test_a_fork_takes_another_model_and_pays_only_for_its_own_calls(project):
    project.write("other.yml", "b: [second]")
    text = """
        steps:
          - {id: a, prompt: Say a, schema: text}
          - {id: b, predecessor: a, prompt: Say b, schema: text}
    """
    project.run(text, model=project.replies(a=["kept"], b=["first"]))
    record = project.cli("fork", "last", "--from", "b", "-m", "scripted:other.yml", "--json").json
    assert (record["output"], record["usage"]["calls"]) == ("second", 1)
    assert project.cli("replay", "last", "--json").json["replayed"] == 2


def test_a_fork_from_a_task_redoes_later_rounds_of_that_item_alone(project):
    project.workflow(
        """
        steps:
          - {id: a, script: echo $T a >> log, env: &env {T: "{{ inputs.item }}.{{ inputs.round }}"}}
          - {id: b, predecessor: a, script: echo $T b >> log, env: *env}
        output: {from: inputs.round}
        """,
        "inner.yml",
    )
    project.run("""
        steps:
          - id: each
            for_each: range(2)
            uses: inner.yml
            with: {item: "{{ item }}", round: "{{ (previous or 0) + 1 }}"}
            until: output == 3
          - {id: end, predecessor: each, script: echo end >> log}
    """)
    project.write("log", "")
    assert project.cli("fork", "last", "--from", "each[1]@2/b").status == 0
    assert project.lines("log") == ["1.2 b", "1.3 a", "1.3 b", "end"]


def test_a_fork_from_an_item_takes_its_new_value(project):
    project.run("steps: [{id: e, for_each: inputs.s.split(), value: '{{ item }}'}]", {"s": "a b"})
    assert project.cli("fork", "last", "--from", "e[1]", "-i", "s=a X").json == ["a", "X"]


def test_a_fork_asks_the_model_again_for_a_cached_step(project):
    text = "steps: [{id: a, prompt: Say it, schema: text, cache: true}]"
    project.run(text, model=project.replies(a=["first"]))
    project.replies(a=["second"])
    assert project.cli("fork", "last", "--from", "a").out == "second\n"


def test_replay_covers_input_contracts_and_names_the_steps_that_are_gone(project):
    project.run("steps: [{id: a, value: 1}, {id: b, value: 2}]")
    project.workflow("steps: [{id: a, value: 1, input: {required: [more]}}]")
    report = project.cli("replay", "last", "--json").json
    assert (report["ok"], report["changes"][0]["path"], report["gone"]) == (False, "a", ["b"])


def test_a_fork_that_would_keep_an_invalid_result_is_refused_and_leaves_no_run(project):
    project.run(DIAMOND, {"n": "1", "kept": "k"}, run_id="old")
    project.edit("id: top,", "id: top, schema: {type: object},")
    ran = project.cli("fork", "old", "--from", "left")
    assert (ran.status, "gatepost fork old --from top" in ran.err) == (2, True)
    assert len(project.cli("runs", "--json").json["runs"]) == 1
    assert 'did you mean "left"' in project.cli("fork", "old", "--from", "lefft").err


def test_replay_tells_which_verdicts_todays_contracts_change(project):
    text = """
        steps:
          - {id: code, script: echo >> log; echo 5, schema: {maximum: 5}}
          - {id: say, prompt: A number, schema: {maximum: 5}, checks: [{script: echo >> log}]}
    """
    project.run(text, model=project.replies(say=["9", "3"]))
    (project.folder / "replies.yml").unlink()
    assert project.cli("replay", "last").out == "replayed 3 documents; 0 verdicts changed\n"
    project.edit("maximum: 5", "minimum: 6")
    ran = project.cli("replay", "last", "--json")
    changes = [(change["path"], change["now"]) for change in ran.json["changes"]]
    assert (ran.status, changes) == (
        1,
        [("code", "rejected"), ("say", "accepted"), ("say", "rejected")],
    )
    project.edit("minimum: 6", "minimum: 0")
    assert project.cli("replay", "last").status == 0
    assert len(project.lines("log")) == 2


def test_cancel_stops_a_live_run_which_can_be_resumed(project):
    project.workflow("steps: [{id: a, script: 'test -e pid || { echo $$ > pid; sleep 600; }'}]")
    owner = project.start("run")
    [pid] = wait_until(lambda: project.lines("pid"))
    record = project.cli("cancel", "last", "--json").json
    assert (record["status"], record["steps"]["a"]["status"]) == ("cancelled", "cancelled")
    assert (owner.wait(), is_alive(pid)) == (130, False)
    assert gatepost.resume("last").status == "succeeded"
    assert project.cli("cancel", "last").status == 2


def test_a_cancelled_run_takes_no_answer(project):
    project.run("steps: [{id: ok, human: Go?}]")
    assert project.cli("cancel", "last", "--json").json["waiting"] == []
    assert "cancelled" in project.cli("answer", "last", "ok", "--approve").err


def test_prune_frees_space_but_spares_the_new_and_the_waiting(project):
    project.run("steps: [{id: ok, human: Go?}]", run_id="waiting")
    for run_id in ("older", "newer"):
        project.run("steps: [{id: a, script: printf %900000s}]", run_id=run_id)
    size = None if project.is_on_postgres else project.db.stat().st_size
    assert project.cli("prune").out == ""
    assert project.cli("prune", "--older-than", 0, "--dry-run").out == "newer\nolder\n"
    assert project.cli("prune", "--older-than", 0, "--keep", 1).out == "older\n"
    assert project.sql("SELECT id FROM runs ORDER BY id") == [("newer",), ("waiting",)]
    if size:
        assert project.db.stat().st_size < size * 0.6


def test_a_runs_documents_are_exported_as_files(project):
    project.write("invoice.xsd", INVOICE_XSD)
    project.run(f"""
        steps:
          - {{id: each, for_each: range(2), script: "echo '{INVOICE}'", schema: invoice.xsd}}
          - {{id: loop, value: 1, until: true}}
    """)
    assert project.cli("show", "last", "--export", "my out").status == 0
    folder = project.folder / "my out"
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.*"))
    assert files == [
        "each/0.xml",
        "each/1.xml",
        "inputs.json",
        "loop.json",
        "loop@1.json",
        "output.json",
    ]
    assert project.read("my out/each/1.xml") == f"{INVOICE}\n"
    assert project.cli("show", "last", "--export", "my out").status == 2
