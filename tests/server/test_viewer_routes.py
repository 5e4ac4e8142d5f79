from urllib.parse import quote

import pytest
from support.project import Project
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
    refused += [f"{base}/{route}={text}" for route in ("task?path", "question?path", "parts?only")]
    for url in refused:
        assert 400 <= served.get(url).status_code < 500, url
    assert served.get(f"{base}/parts?path={text}").json()["parts"] == []
