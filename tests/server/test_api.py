import asyncio
import json
import os
import signal
import threading
from itertools import islice
from types import SimpleNamespace

import pytest
from support.project import PATIENCE, Project, wait_until
from support.schemas import COUNT, INVOICE, INVOICE_XSD
from support.server import Server

import gatepost
from gatepost.server.api import Validation, validate

FILES = {
    "invoice.xsd": INVOICE_XSD,
    "replies.yml": "say: [hello]",
    "mkdocs.yml": "site_name: !ENV NAME",
    "broken.yml": "workflow: broken\nsteps: [",
    "double.yml": f"""
        workflow: double
        input: {COUNT}
        steps: [{{id: twice, value: {{total: "{{{{ inputs.n * 2.50 }}}}"}}, schema: invoice.xsd}}]
    """,
    "asks/workflow.yml": f"""
        workflow: asks
        steps:
          - {{id: each, for_each: range(1), human: How many?, schema: {COUNT}}}
          - {{id: ok, predecessor: each, human: Go?}}
    """,
    "stalls.yml": """
        workflow: stalls
        steps:
          - {id: first, script: echo >> $GATEPOST_RUN_ID.log}
          - {id: second, predecessor: first, script: cat "$PIPE", env: {PIPE: "{{ inputs.pipe }}"}}
    """,
}


def fill(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project.folder


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outer") / "served café")
    with Server(fill(project)) as server:
        server.project = project
        yield server


def stall(server, folder, name):
    os.mkfifo(folder / name)
    run_id = server.start("stalls", {"pipe": name})
    wait_until(lambda: server.record(run_id)["steps"]["second"]["status"] == "running")
    return run_id


def test_a_broken_file_is_listed_with_its_fault_and_troubles_no_other(served):
    listed = {w["name"]: w["error"] for w in served.get("/api/workflows").json()["workflows"]}
    assert "broken YAML" in listed.pop("broken")
    assert listed == {"asks": None, "double": None, "stalls": None}
    assert served.post("/api/workflows/broken/runs").status_code == 422


def test_a_definition_shows_the_contracts(served):
    definition = served.get("/api/workflows/double").json()
    assert definition["input"]["source"]["required"] == ["n"]
    assert '<xs:element name="invoice">' in definition["steps"][0]["schema"]["source"]


def test_a_run_is_started_listed_and_forked(served):
    run_id = served.start("double", {"n": 3})
    assert served.settled(run_id)["status"] == "succeeded"
    assert '"total": 7.5' in served.get(f"/api/runs/{run_id}").text
    fork = served.post(f"/api/runs/{run_id}/fork", json={"from": "twice", "inputs": {"n": 4}})
    assert served.settled(fork.json()["run_id"])["output"]["total"] == 10
    newest = served.get("/api/runs", params={"limit": 1}).json()["runs"]
    assert [run["forked_from"] for run in newest] == [run_id]


def test_bad_input_is_refused_at_the_door(served):
    before = served.get("/api/runs").json()
    response = served.post("/api/workflows/double/runs", json={"inputs": {"n": "3"}})
    assert (response.status_code, response.json()["violations"][0]["path"]) == (422, "n")
    assert served.get("/api/runs").json() == before


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/workflows/doubel/runs", b"{}", 404),
        ("/api/workflows/double/runs", b'{"input": {"n": 1}}', 422),
        ("/api/workflows/double/runs", b'{"inputs": {"n": NaN}}', 400),
        ("/api/workflows/double/runs", b'{"inputs": "\xff"}', 400),
        ("/api/workflows/double/runs", b"[" * 100_000, 400),
        ("/api/workflows/double/runs", b" " * (16 * 1024 * 1024 + 1), 413),
        ("/api/runs/nothing/resume", b"", 404),
        ("/api/validate", b'{"schema": {"type": 3}, "text": ""}', 422),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_its_status(served, path, body, status):
    response = served.post(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status


def test_an_answer_passes_the_gate_and_the_run_goes_on(served):
    run_id = served.start("asks")
    assert served.settled(run_id)["waiting"] == [{"path": "each[0]", "question": "How many?"}]

    def answer(step, **body):
        return served.post(f"/api/runs/{run_id}/steps/{step}/answer", json=body).status_code

    assert [answer("each[0]", value={"n": "2"}), answer("ok", approve=True)] == [422, 409]
    assert answer("each[0]", text="{n: 2}") == 202
    assert served.settled(run_id)["steps"]["each"]["value"] == [{"n": 2}]
    assert answer("ok", reject=True, reason="no") == 202
    assert served.settled(run_id)["error"] == "ok: a person refused: no"


def test_a_client_that_reconnects_misses_no_event(served):
    run_id = stall(served, served.project.folder, "events")
    early = list(islice(served.events(run_id), 3))
    served.project.write("events", "done")
    late = list(served.events(run_id, **{"Last-Event-ID": str(early[-1]["seq"])}))
    assert [event["seq"] for event in early + late] == [1, 2, 3, 4, 5, 6]
    assert [(event["path"], event["status"]) for event in late] == [
        ("second", "running"),
        ("second", "accepted"),
        (None, "succeeded"),
    ]


def test_a_run_is_cancelled_and_resumed(served):
    run_id = stall(served, served.project.folder, "cancelled")
    assert served.post(f"/api/runs/{run_id}/resume").status_code == 409
    assert served.post(f"/api/runs/{run_id}/cancel").json()["status"] == "cancelled"
    assert served.post(f"/api/runs/{run_id}/resume").status_code == 202
    served.project.write("cancelled", "done")
    assert served.settled(run_id)["output"] == "done"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_runs_in_flight_go_on_after_a_restart(project, number):
    with Server(fill(project)) as server:
        run_id = stall(server, project.folder, "pipe")
        server.stop(number)
    (project.folder / "pipe").unlink()
    project.write("pipe", "done")
    with Server(project.folder) as server:
        assert server.settled(run_id)["output"] == "done"
    assert len(project.lines(f"{run_id}.log")) == 1


def test_validate_takes_a_served_file_or_an_inline_schema(served):
    def validate(schema, text):
        return served.post("/api/validate", json={"schema": schema, "text": text}).json()

    assert validate("invoice.xsd", f"Here: {INVOICE}")["text"] == INVOICE
    assert validate({"type": "integer"}, '"3"')["violations"][0]["rule"] == "type"


def test_nothing_outside_the_folder_can_be_named(served, monkeypatch):
    outer = Project(served.project.folder.parent)
    secret = outer.write("secret.json", '{"const": "hidden"}')
    outer.workflow("steps: [{id: a, script: exit 1}]", "outside.yml")
    for name in ("secret.json", "outside.yml"):
        (served.project.folder / name).symlink_to(outer.folder / name)
    references = [{"$ref": to} for to in (secret.as_uri(), "../secret.json", f"{served.url}/x")]
    for schema in ("../secret.json", str(secret), "secret.json", *references):
        response = served.post("/api/validate", json={"schema": schema, "text": "1"})
        assert (response.status_code in (404, 422), "hidden" in response.text) == (True, False)
    assert served.post("/api/workflows/outside/runs").status_code == 404
    record = gatepost.run(
        outer.folder / "outside.yml", db=served.project.folder / ".gatepost/runs.db"
    )
    assert served.post(f"/api/runs/{record.run_id}/resume").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_web_page_cannot_start_a_run(served, headers):
    assert served.post("/api/workflows/asks/runs", headers=headers).status_code == 403


def test_a_token_guards_the_api_and_is_kept_from_scripts(project, monkeypatch):
    project.workflow("steps: [{id: a, script: echo $GATEPOST_TOKEN}]")
    monkeypatch.setenv("GATEPOST_TOKEN", "open sesame")
    with Server(project.folder) as server:
        for header in (b"", b"Bearer open", b"Basic open sesame", "Bearer é".encode()):
            assert server.get("/api/runs", headers={"Authorization": header}).status_code == 401
        server.client.headers.update({"Authorization": "Bearer open sesame", "Origin": server.url})
        assert server.settled(server.start("test"))["output"] == ""


def test_an_address_beyond_loopback_needs_a_token(project):
    ran = project.cli("serve", "--host", "0.0.0.0")
    assert (ran.status, "--token" in ran.err) == (2, True)


def test_a_name_with_a_slash_can_be_read_and_started(project):
    project.write("a.yml", "{workflow: team/a, steps: [{id: a, value: 1}]}")
    with Server(project.folder) as server:
        assert server.get("/api/workflows/team%2Fa").json()["name"] == "team/a"
        assert server.settled(server.start("team%2Fa"))["output"] == 1


def test_a_reason_that_would_be_lost_is_refused(served):
    run_id = served.start("asks")
    served.settled(run_id)
    body = {"value": {"n": 1}, "reason": "I counted"}
    response = served.post(f"/api/runs/{run_id}/steps/each[0]/answer", json=body)
    assert (response.status_code, served.record(run_id)["status"]) == (422, "waiting")


def test_a_slow_validation_holds_up_nothing_else():
    began, others_went_on = threading.Event(), threading.Event()

    def contract(schema, root):
        began.set()
        assert others_went_on.wait(PATIENCE)
        return gatepost.Contract.load(schema)

    async def meanwhile():
        await asyncio.to_thread(began.wait)
        others_went_on.set()

    async def both():
        site = SimpleNamespace(catalog=SimpleNamespace(contract=contract))
        return await asyncio.gather(validate(site, Validation(schema={}, text="1")), meanwhile())

    assert json.loads(asyncio.run(both())[0].body)["ok"]


def test_a_body_over_the_limit_names_the_limit(served):
    body = b" " * (16 * 1024 * 1024 + 1)
    assert "GATEPOST_MAX_REPLY_BYTES" in served.post("/api/validate", content=body).json()["error"]
