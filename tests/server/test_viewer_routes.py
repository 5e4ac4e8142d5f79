import json
from urllib.parse import quote

import pypdfium2 as pdfium
import pytest
from support.desk import INVOICES
from support.project import Project, wait_until
from support.schemas import COUNT
from support.server import Server
from support.viewer import fill, settled


@pytest.fixture(scope="module")
def served(tmp_path_factory, new_journal):
    db = ["--db", url] if (url := new_journal()) else []
    with Server(fill(Project(tmp_path_factory.mktemp("viewer"))), *db) as server:
        server.notes = [settled(server, "reading-notes") for _ in range(2)][-1]
        server.odd = settled(server, "odd")
        yield server


def view(server, run_id, route="", **query):
    response = server.get(f"/api/viewer/runs/{run_id}{route}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def test_the_overview_has_progress_and_no_value(served):
    overview = view(served, served.notes)
    steps = {step["id"]: step for step in overview["steps"]}
    assert overview["waiting"] == {"count": 1, "paths": ["approve"]}
    assert (steps["concepts"]["counts"], steps["concepts"]["repairs"]) == ({"accepted": 3}, 2)
    assert (steps["save"]["status"], steps["save"]["after"]) == ("pending", ["concepts", "approve"])
    assert "Write-ahead" not in str(overview)


def test_no_page_may_be_sniffed_into_another_type(served):
    assert served.get("/").headers["x-content-type-options"] == "nosniff"


def test_parts_are_paged_and_filtered(served):
    def paths(**query):
        page = view(served, served.notes, "/parts", path="concepts", **query)
        return [part["path"] for part in page["parts"]]

    assert paths(limit=1, offset=1) == ["concepts[1]"]
    assert paths(only="repaired") == ["concepts[1]", "concepts[2]"]
    assert paths(only="failed") == []


def test_a_part_counts_the_repairs_deep_inside_it(served):
    [part] = view(served, served.odd, "/parts", path="each")["parts"]
    assert (part["path"], part["repairs"]) == ("each[0]", 1)


def test_a_nested_task_has_its_own_tries_and_the_way_back(served):
    task = view(served, served.odd, "/task", path="each[0]/review@1")
    assert task["ancestors"] == ["", "each", "each[0]", "each[0]/review"]
    assert [one["outcome"] for one in task["tries"]] == ["rejected", "accepted"]


def test_fields_are_ranked_by_their_repairs_across_runs(served):
    found = served.get("/api/viewer/repairs").json()
    ranked = [(f["step"], f["field"], f["repairs"], f["runs"]) for f in found["fields"]]
    assert ranked[:2] == [
        ("concepts", "concepts[].kind", 4, 2),
        ("concepts", "concepts[].confidence", 2, 2),
    ]
    assert {("each/review", "n", 1, 1), ("bill", "invoice/total", 1, 1)} <= set(ranked)
    assert served.get("/api/viewer/repairs?runs=1").json()["rejected"] == 4


@pytest.mark.parametrize(
    "text",
    ["\0", "..", "../app.py", "[", "é" * 3000, f"concepts[{'9' * 5000}]", "a@1@2/", "-1"],
    ids=lambda text: repr(text[:12]),
)
def test_odd_input_is_refused_and_breaks_nothing(served, text):
    text, base = quote(text, safe="").replace(".", "%2E"), f"/api/viewer/runs/{served.notes}"
    refused = [f"/static/{text}", f"/api/viewer/runs/{text}", f"/api/viewer/repairs?runs={text}"]
    refused += [f"{base}/{route}={text}" for route in ("task?path", "form?path", "parts?only")]
    for url in refused:
        assert 400 <= served.get(url).status_code < 500, url
    assert served.get(f"{base}/parts?path={text}").json()["parts"] == []


def upload(served, *files):
    name = served.post("/api/viewer/uploads").json()["upload"]
    url = f"/api/viewer/uploads/{name}"
    return name, [served.post(url, params={"name": file}, content=text) for file, text in files]


def test_an_upload_lands_in_its_own_folder_whatever_its_name_and_within_limits(
    project, monkeypatch
):
    monkeypatch.setenv("GATEPOST_MAX_DOCUMENT_BYTES", "10")
    monkeypatch.setenv("GATEPOST_MAX_UPLOAD_FILES", "7")
    names = ["../../a.yml", "/etc/a.yml", "C:\\x\\é.pdf", "..", ".env\0", "x" * 999 + ".pdf"]
    with Server(project.folder) as server:
        files = [*((name, "1") for name in names), ("big", "x" * 11), ("7", "1"), ("8", "1")]
        folder, sent = upload(server, *files)
        assert server.post("/api/viewer/uploads/..?name=a", content="1").status_code == 404
    assert [each.status_code for each in sent] == [201] * 6 + [413, 201, 413]
    assert "GATEPOST_MAX_DOCUMENT_BYTES" in sent[6].text
    landed = sorted(file.name for file in (project.folder / ".gatepost/uploads" / folder).iterdir())
    assert landed == ["7", "a (2).yml", "a.yml", "env", "file", "x" * 180 + ".pdf", "é.pdf"]
    assert [file.name for file in project.folder.iterdir()] == [".gatepost"]


def test_an_uploaded_table_is_a_batch_whose_bad_rows_are_named_and_exported(project):
    text = (
        "input: {properties: {n: {type: integer}}}\nsteps: [{id: a, value: '{{ inputs.n * 2 }}'}]"
    )
    project.workflow(text)
    with Server(project.folder) as server:
        name, _ = upload(server, ("rows.csv", "n\r\n1\r\nmany\r\n3\r\n"))
        begun = server.post("/api/viewer/batches", json={"workflow": "test", "upload": name})
        url = f"/api/viewer/batches/{begun.json()['batch_id']}"
        wait_until(lambda: not server.get(url).json()["is_running"])
        page, exported = server.get(url).json(), server.get(f"{url}/results.jsonl").text
    assert page["counts"] == {"succeeded": 2, "refused": 1}
    assert [(line["number"], line["cells"]["output"]) for line in page["lines"]] == [
        (1, "2"),
        (3, "6"),
    ]
    assert (page["refused"][0][0], "many" in page["refused"][0][1]) == (2, True)
    assert [json.loads(line)["output"] for line in exported.splitlines()] == [2, None, 6]


@pytest.mark.parametrize("language", ["json", "xml"])
def test_a_missing_field_counts_with_that_fields_other_faults(project, language):
    fields = "".join(f'<xs:element name="{name}" type="xs:int"/>' for name in "ab")
    element = f'<xs:element name="r"><xs:complexType><xs:sequence>{fields}</xs:sequence>'
    schema = '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">'
    project.write("s.xsd", f"{schema}{element}</xs:complexType></xs:element></xs:schema>")
    numbers = {name: {"type": "integer"} for name in "ab"}
    project.write("s.json", json.dumps({"properties": numbers, "required": ["a", "b"]}))
    replies = [{"a": "x", "b": "x"}, {"a": 1}, {"a": 1, "b": 1}]
    if language == "xml":
        inner = ("".join(f"<{k}>{v}</{k}>" for k, v in each.items()) for each in replies)
        replies = [f"<r>{each}</r>" for each in inner]
    step = f"{{id: s, prompt: Go on, schema: s.{'xsd' if language == 'xml' else 'json'}}}"
    project.output(f"steps: [{step}]", model=project.replies(s=replies))
    with Server(project.folder) as server:
        found = server.get("/api/viewer/repairs").json()["fields"]
    assert [(each["field"][-1], each["repairs"]) for each in found] == [("b", 2), ("a", 1)]


def test_a_review_is_queued_made_once_and_undone(project):
    project.workflow(f"steps: [{{id: a, prompt: Count it, schema: {COUNT}, votes: 2}}]")
    run_id = project.run(model=project.replies(a=[{"n": 1}, {"n": 2}])).run_id
    url = f"/api/viewer/runs/{run_id}/form"
    with Server(project.folder) as server:

        def state():
            [point] = server.get("/api/viewer/trends").json()["steps"][0]["points"]
            return len(server.get("/api/viewer/queue").json()["tasks"]), point["corrected"]

        body = {"value": {"n": 3}, "version": server.get(f"{url}?path=a").json()["version"]}
        assert state() == (1, 0)
        made = server.post(f"{url}?path=a", json=body).json()
        assert (state(), server.post(f"{url}?path=a", json=body).status_code) == ((0, 1), 409)
        assert server.post(f"{url}/undo?path=a", json=made).status_code == 200
        assert state() == (1, 0)
        assert server.get(f"{url[:-4]}picture?path=a&digest=/etc/hosts").status_code == 404
    assert project.sql("SELECT count(*) FROM reviews") == [(1,)]


def test_a_task_is_shown_with_the_documents_that_it_was_asked_about(project):
    turned = pdfium.PdfDocument(INVOICES / "inbox/01-text.pdf")
    turned[0].set_rotation(270)
    turned.save(project.folder / "a.pdf")
    project.write("b.txt", "Another text. " * 30)
    asking = {
        "back": {"for_each": "docs | reverse | list", "prompt": "{{ item.text }}"},
        "topic": {"for_each": "['Total']", "prompt": "{{ docs[0].text }}"},
        "both": {"prompt": "{{ docs[0].text }} {{ docs[1].text }}"},
        "cut": {"prompt": "Read {{ docs[1].text[:300] }}"},
    }
    steps = [{"id": "docs", "for_each": "['a.pdf', 'b.txt']", "read": "{{ item }}"}]
    steps += [{"id": k, "predecessor": "docs", "schema": "text", **v} for k, v in asking.items()]
    project.workflow(f"steps: {json.dumps(steps)}")
    url = f"/api/viewer/runs/{project.run(model='command:cat').run_id}"
    with Server(project.folder) as server:
        shown = [
            server.get(f"{url}/form", params={"path": path}).json()["source"]
            for path in ("back[0]", "topic[0]", "both", "cut")
        ]
        lines = server.get(f"{url}/picture/lines", params=shown[1]["files"][0]).json()
        project.write("a.pdf", "another")
        assert "has changed" in server.get(f"{url}/picture", params=shown[1]["files"][0]).text
    assert [(each["text"][:7], *(file["name"] for file in each["files"])) for each in shown] == [
        ("Another", "b.txt"),
        ("Estrela", "a.pdf"),
        ("Estrela", "a.pdf", "b.txt"),
        ("Another", "b.txt"),
    ]
    assert {line["turn"] for line in lines} == {270}
