"""Over HTTP, a review follows what was read, just as it does at the command line."""

import json
from pathlib import Path

import pytest
from support.inbox import BILL, BILLS, READING, Inbox, editing
from support.project import wait_until
from support.server import Server

import gatepost

ASKING = "  - {id: pay, predecessor: record, human: 'Pay {{ record.total }}?'}\n"
BOOKED = """
  - id: book
    predecessor: record
    script: 'echo "$TOTAL" >> booked; echo "$TOTAL"'
    env: {TOTAL: "{{ record.total }}"}
    schema: {type: number}
"""


@pytest.fixture
def inbox(project):
    return Inbox(project)


@pytest.fixture
def served(inbox, project):
    with Server(project.folder, "-m", inbox.model()) as server:
        yield server


def table(served, batch_id, **view):
    def ended():
        page = served.get(f"/api/viewer/batches/{batch_id}", params=view).json()
        return not page["is_running"] and page

    return wait_until(ended)


def upload(served, name="a.txt"):
    """Send the first bill under that name, and return its row."""
    folder = served.post("/api/viewer/uploads").json()["upload"]
    content = Path("inbox/a.txt").read_bytes()
    served.post(f"/api/viewer/uploads/{folder}", params={"name": name}, content=content)
    begun = served.post("/api/viewer/batches", json={"workflow": "test", "upload": folder})
    [line] = table(served, begun.json()["batch_id"])["lines"]
    return line


def form(served, run_id, path="record"):
    return served.get(f"/api/viewer/runs/{run_id}/form", params={"path": path}).json()


def review(served, run_id, value):
    body = {"value": value, "version": form(served, run_id)["version"]}
    sent = served.post(f"/api/viewer/runs/{run_id}/form?path=record", json=body)
    assert sent.status_code == 200, sent.text


def undo(served, run_id):
    body = {"version": form(served, run_id)["version"]}
    sent = served.post(f"/api/viewer/runs/{run_id}/form/undo?path=record", json=body)
    assert sent.status_code == 200, sent.text


def queued(served):
    return [task["run_id"] for task in served.get("/api/viewer/queue").json()["tasks"]]


def test_a_file_that_is_uploaded_again_has_its_review_and_costs_no_call(served, inbox):
    review(served, upload(served)["run_id"], BILLS["a.txt"] | {"total": 11})
    line = upload(served, "scan.txt")
    assert (line["cells"]["file"], line["cells"]["total"]) == ("scan.txt", "11")
    assert (line["is_reviewed"], inbox.calls) == (True, 1)
    assert (inbox.column("total"), inbox.calls) == ([11, 20, 30.25], 3)


def test_an_upload_has_a_review_that_was_made_at_the_command_line(served, inbox):
    inbox.correct("a.txt", total=11)
    assert (upload(served)["cells"]["total"], inbox.calls) == ("11", 3)


@pytest.mark.parametrize("is_uploaded", [True, False])
def test_an_approval_asks_about_the_corrected_value(served, inbox, project, is_uploaded):
    project.workflow(READING + ASKING + BOOKED.replace("r: record", "r: [record, pay]"))
    if is_uploaded:
        run_id = upload(served)["run_id"]
    else:
        run_id = served.settled(served.start("test", {"file": "inbox/a.txt"}))["run_id"]
    review(served, run_id, BILLS["a.txt"] | {"total": 11})
    assert served.record(run_id)["waiting"][0]["question"] == "Pay 11?"
    url = f"/api/runs/{run_id}/steps/pay/answer"
    assert served.post(url, json={"approve": True, "question": "Pay 10.5?"}).status_code == 409
    assert served.post(url, json={"approve": True, "question": "Pay 11?"}).status_code == 202
    assert (served.settled(run_id)["output"], project.lines("booked")) == (11, ["11"])
    if is_uploaded:
        assert form(served, upload(served)["run_id"], "pay")["question"] == "Pay 11?"
    assert inbox.calls == 1


def test_redoing_stale_rows_keeps_the_model_that_the_batch_had(inbox, project):
    project.workflow(READING + BOOKED)
    inbox.correct("a.txt", total=11)
    batch_id = inbox.batch("--json").json["batch_id"]
    with Server(project.folder, "-m", inbox.model("another")) as served:
        assert table(served, batch_id)["counts"] == {"succeeded": 2, "stale": 1}
        assert served.post(f"/api/viewer/batches/{batch_id}/resume?redo=stale").status_code == 202
        assert table(served, batch_id)["counts"] == {"succeeded": 3}
    assert (project.lines("booked")[3:], inbox.calls) == (["11"], 3)


def test_the_counts_of_a_killed_batch_agree_with_its_rows(served, project):
    project.workflow("""
        concurrency: 1
        steps: [{id: a, script: 'touch began; until [ -e open ]; do sleep 0.05; done'}]
    """)
    process = project.start("batch", "--over", "inbox")
    wait_until(Path("began").exists)
    process.kill()
    project.write("open", "")
    [batch] = served.get("/api/viewer/batches").json()["batches"]
    assert table(served, batch["batch_id"])["counts"] == {"pending": 2, "interrupted": 1}
    for status, files in {"pending": ["b.txt", "c.txt"], "interrupted": ["a.txt"]}.items():
        lines = table(served, batch["batch_id"], status=status)["lines"]
        assert [(each["cells"]["file"], each["status"]) for each in lines] == [
            (file, status) for file in files
        ]
    page = table(served, batch["batch_id"], sort="status", descending=True, offset=1)
    assert [line["number"] for line in page["lines"]] == [3, 1]


@pytest.mark.parametrize("changed", ["prompt", "field"])
def test_a_contested_record_is_queued_until_it_is_reviewed_again(served, inbox, project, changed):
    theirs = {"seller": "Acme", "total": 11}
    inbox.add("a.txt", theirs | {"total": 10}, second=theirs | {"total": 8, "paid": True})
    review(served, inbox.rows()["a.txt"]["_run"], theirs)
    if changed == "prompt":
        project.edit("Fill in the bill.", "Give the total before tax.")
    else:
        reworded = {k: BILL["properties"][k] | {"description": "Net"} for k in ("total", "paid")}
        inbox.schema(BILL | {"properties": BILL["properties"] | reworded})
    run_id = inbox.rows(model="second")["a.txt"]["_run"]
    shown = form(served, run_id)
    assert (queued(served), json.loads(shown["value"])["total"]) == ([run_id], 8)
    assert shown["contested"] == [
        {"keys": ["total"], "reviewed": "11", "answer": "8"},
        {"keys": ["paid"], "reviewed": None, "answer": "true"},
    ]
    review(served, run_id, theirs)
    assert (queued(served), form(served, run_id)["contested"]) == ([], [])
    undo(served, run_id)
    assert queued(served) == [run_id]


def test_a_contested_upload_is_queued_also_when_it_is_sent_again(served, inbox, project):
    run_id = upload(served)["run_id"]
    review(served, run_id, BILLS["a.txt"] | {"total": 11})
    project.edit('{{ document.text }}"', '{{ document.text | replace(10.5, 8) }}"')
    lines = [upload(served), upload(served)]
    assert [line["doubtful"] for line in lines] == [["total"]] * 2
    assert (set(queued(served)), inbox.calls) == ({line["run_id"] for line in lines}, 2)
    review(served, lines[0]["run_id"], BILLS["a.txt"] | {"total": 11})
    assert queued(served) == []


def test_a_late_review_that_a_newer_answer_contests_puts_that_in_the_queue(served, inbox, project):
    first = upload(served)["run_id"]
    project.edit("{{ document.text }}", "{{ document.text | replace('10.5', '8') }}")
    second = upload(served)["run_id"]
    review(served, first, BILLS["a.txt"] | {"total": 11})
    assert queued(served) == [second]
    review(served, second, BILLS["a.txt"] | {"total": 9})
    assert second not in queued(served)


@pytest.mark.parametrize("key", ["source: document", "audit: 1"])
def test_an_undone_review_puts_its_row_and_its_duplicate_back_in_the_queue(
    served, inbox, project, key
):
    project.edit("    prompt:", f"    {key}\n    prompt:")
    project.write("model.sh", """echo '{"seller": "Nobody Ltd", "total": 10.5}'""")
    project.write("inbox/twin.txt", project.read("inbox/a.txt"))
    files = [{"file": "inbox/a.txt"}, {"file": "inbox/twin.txt"}]
    first, _ = gatepost.batch("workflow.yml", files, model="command:sh model.sh").results
    before = set(queued(served))
    assert first["_run"] in before
    for _ in range(2):
        review(served, first["_run"], {"seller": "Acme", "total": 10.5})
        assert queued(served) == []
        undo(served, first["_run"])
        assert set(queued(served)) == before


def test_the_fields_for_which_a_draft_was_rejected_are_doubted(served, inbox, project):
    project.edit("    prompt:", "    source: document\n    prompt:")
    project.write("model.sh", """echo '{"seller": "Nobody Ltd", "number": "007", "total": 777}'""")
    files = [{"file": "inbox/a.txt"}]
    [row] = gatepost.batch("workflow.yml", files, model="command:sh model.sh").results
    assert row["_status"] == "failed"
    assert form(served, row["_run"])["doubts"] == {"total": 0, "seller": 0}


def split_votes(project, *keys):
    """Return a model whose two votes disagree about the total and the number."""
    project.edit("    prompt:", "".join(f"    {k}\n" for k in ("votes: 2", *keys)) + "    prompt:")
    votes = [json.dumps({"seller": "Acme", "total": n, "number": str(n)}) for n in (1, 2)]
    return project.replies(record=votes * 3)


def correct_total_without_seeing_number(inbox):
    with editing("out.csv") as sheets:
        sheets["results"] = [{**sheets["results"][0], "total": "10.5"}]
        del sheets["results"][0]["number"]
    assert inbox.take("out.csv").json["cells"] == 1


def test_a_row_stays_in_the_queue_for_a_field_that_its_review_did_not_show(served, inbox, project):
    model = split_votes(project)
    project.cli("batch", "--over", "inbox/a.txt", "-m", model, "--out", "out.csv")
    [run_id] = queued(served)
    correct_total_without_seeing_number(inbox)
    assert (queued(served), list(form(served, run_id)["doubts"])) == ([run_id], ["number"])
    review(served, run_id, BILLS["a.txt"])
    assert queued(served) == []


def test_a_rejected_value_that_no_review_covers_is_left_out_with_a_note(served, inbox, project):
    project.edit("    prompt:", "    source: document\n    prompt:")
    project.write("model.sh", """echo '{"seller": "Acme", "number": "999", "total": 777}'""")
    command = ["batch", "--over", "inbox/a.txt", "-m", "command:sh model.sh"]
    project.cli(*command, "--out", "out.csv")
    correct_total_without_seeing_number(inbox)
    [(batch_id, run_id)] = project.sql("SELECT batch_id, id FROM runs")
    [line] = table(served, batch_id)["lines"]
    assert (line["cells"].get("number"), line["doubtful"]) == (None, ["number"])
    assert "number: the model's value was not accepted" in line["note"]
    assert form(served, run_id)["doubts"] == {"number": 0}


def test_the_answer_to_a_draft_takes_its_duplicate_out_of_the_queue(served, inbox, project):
    model = split_votes(project, "max_error: 0.1")
    project.write("inbox/twin.txt", project.read("inbox/a.txt"))
    files = [{"file": "inbox/a.txt"}, {"file": "inbox/twin.txt"}]
    first, twin = gatepost.batch("workflow.yml", files, model=model, concurrency=1).results
    assert len(queued(served)) == 2
    review(served, first["_run"], BILLS["a.txt"])
    assert queued(served) == []
    served.settled(first["_run"])
    undo(served, first["_run"])
    assert set(queued(served)) == {first["_run"], twin["_run"]}


def test_an_undone_review_puts_a_fork_that_relied_on_it_in_the_queue(served, inbox, project):
    run_id = project.run(inputs={"file": "inbox/a.txt"}, model=split_votes(project)).run_id
    review(served, run_id, BILLS["a.txt"])
    fork = gatepost.fork(run_id, "record").run_id
    assert queued(served) == []
    undo(served, run_id)
    assert set(queued(served)) == {run_id, fork}
