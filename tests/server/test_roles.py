"""Tokens, what their roles allow, and the names that answers bear."""

import asyncio
import getpass
import os
import re
from types import SimpleNamespace

import httpx2
import pytest
from fastapi.routing import iter_route_contexts
from prometheus_client.parser import text_string_to_metric_families
from support.model_server import ModelServer
from support.project import wait_until
from support.server import Server
from support.team import ROLES, add_tokens, bearing, correct, doubted_batch, results, rows_of, take

from gatepost.server.app import build_app

PUBLIC = {"/", "/docs", "/openapi.json", "/healthz", "/static/{path}"}
DECIDING = re.compile(r"/(answer|form|form/undo|edits|queue/take|queue/release)$")
ASKS = "steps: [{id: ok, human: Go?}]"
USER = "X-Forwarded-User"


def roles_for(method, path):
    """State the rules a second time, by the kind of route. A new POST is an operator's."""
    if path.startswith("/v1/") or path == "/api/validate":
        return {"operator", "proxy"}
    if method == "GET" or path.endswith(("/form/check", "/source/places", "/source/readings")):
        return {"viewer", "reviewer", "operator"}
    return {"reviewer", "operator"} if DECIDING.search(path) else {"operator"}


def test_every_route_admits_the_roles_that_it_should_and_no_other(project):
    tokens = add_tokens(project, **{role: role for role in ROLES})
    callers = {role: bearing(token) for role, token in tokens.items()}
    callers |= {"nobody": {}, "stranger": bearing("gatepost_0"), "--token": bearing("sesame")}
    routes = [
        (method, route.path_format)
        for route in iter_route_contexts(build_app(SimpleNamespace()).routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    ]
    assert len(routes) > 55
    with Server(project.folder, "--token", "sesame") as server:
        for method, path in routes:
            url = re.sub(r"\{\w+\}", "none", path)
            got = {
                caller: server.client.request(method, url, headers=headers).status_code
                for caller, headers in callers.items()
            }
            refusals = {caller: status for caller, status in got.items() if status in (401, 403)}
            expected = dict.fromkeys(set(ROLES) - roles_for(method, path), 403)
            expected |= {"nobody": 401, "stranger": 401}
            assert refusals == ({} if path in PUBLIC else expected), (method, path)
            assert max(got.values()) < 500, (method, path)


def test_a_route_that_no_rule_names_is_refused():
    app = build_app(SimpleNamespace())
    app.add_api_route("/api/new", lambda: "reached")

    async def get():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
            return await client.get("http://localhost/api/new")

    response = asyncio.run(get())
    assert response.status_code == 403
    assert response.json()["error"] == "no role is allowed GET /api/new"


def test_tokens_are_added_listed_and_removed(project):
    token = project.cli("token", "add", "clerk 1", "--role", "reviewer").out.strip()
    again = project.cli("token", "add", "clerk 1", "--role", "operator")
    assert (again.status, "has a token already" in again.err) == (2, True)
    [listed] = project.cli("token", "list", "--json").json["tokens"]
    assert listed == {"name": "clerk 1", "role": "reviewer", "created": listed["created"]}
    mistaken = project.cli("token", "remove", token)
    assert (mistaken.status, token in mistaken.err) == (2, False)
    assert "printable" in project.cli("token", "add", "a\nb", "--role", "viewer").err
    assert "that was the last" in project.cli("token", "remove", "clerk 1").err
    assert "no token is named" in project.cli("token", "remove", "clerk 1").err


def test_the_first_token_closes_a_server_and_a_removed_one_stops_at_once(project):
    project.workflow("steps: [{id: a, script: cat pipe}]")
    os.mkfifo(project.folder / "pipe")
    with Server(project.folder) as server:
        run_id = server.start("test")
        headers = bearing(add_tokens(project, clerk="viewer")["clerk"])
        assert server.get("/api/runs").status_code == 401
        with server.client.stream("GET", f"/api/runs/{run_id}/events", headers=headers) as stream:
            lines = stream.iter_lines()
            assert next(lines) == "id: 1"
            project.cli("token", "remove", "clerk")
            assert server.get("/api/runs", headers=headers).status_code == 401
            assert server.get("/api/runs").status_code == 401
            list(lines)
        # The stream has ended before its run.
        assert project.sql("SELECT status FROM runs") == [("running",)]
        (project.folder / "pipe").write_text("go")


def test_answers_and_reviews_bear_the_name_and_no_token_is_kept(project):
    batch = doubted_batch(project, 3)
    project.write("asks.yml", f"workflow: asks\n{ASKS}")
    tokens = add_tokens(project, clerk="reviewer", auditor="reviewer", app="proxy")
    with (
        ModelServer("hello") as model,
        Server(project.folder, "--token", "open-sesame") as server,
        Server(project.folder, "-m", "openai:m", "--base-url", model.url) as proxy,
    ):
        clerk, auditor, app = map(bearing, tokens.values())
        server.client.headers.update(bearing("open-sesame"))
        first, _, third = (
            {"run_id": row["_run"], "path": "count"}
            for row in results(server, tokens["clerk"], batch)
        )
        table = server.get(f"/api/viewer/batches/{batch}/results.csv", headers=auditor).text
        edited = table.replace("box 1,1,", "box 1,8,").replace("box 1,2,", "box 1,8,")
        server.post("/api/viewer/edits?name=a.csv", content=edited, headers=auditor)
        made = correct(server, clerk, first, {"n": 6}).json()
        undo = f"/api/viewer/runs/{first['run_id']}/form/undo?path=count"
        for other in (auditor, {}):
            refused = server.post(undo, json=made, headers=other)
            assert refused.status_code == 409
            assert "only clerk can undo this review" in refused.json()["error"]
        assert server.get(undo.replace("/undo", "")).json()["reviewer"] == "clerk"
        server.post(undo, json=made, headers=clerk)
        assert project.sql("SELECT author FROM reviews WHERE withdrawn > 0") == [("clerk",)]
        correct(server, clerk, first, {"n": 7})
        correct(server, {}, third, {"n": 9})
        rows = results(server, tokens["clerk"], batch)
        assert [(row["n"], row["_reviewed_by"]) for row in rows] == [
            (7, "clerk"),
            (8, "auditor"),
            (9, getpass.getuser()),
        ]
        run_id = server.settled(server.start("asks"))["run_id"]
        server.post(f"/api/runs/{run_id}/steps/ok/answer", json={"approve": True}, headers=clerk)
        assert project.sql("SELECT name FROM tries WHERE kind = 'answer'") == [("clerk",)]

        chat = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
        reply = proxy.post("/v1/chat/completions", json=chat, headers=app)
        wait_until(lambda: server.get(f"/api/runs/{reply.headers['Gatepost-Run']}").is_success)
        kept = project.stored() + str(project.sql("SELECT * FROM tokens")) + server.log + proxy.log
        kept += server.get("/metrics").text
    assert [each for each in (*tokens.values(), "open-sesame") if each in kept] == []


def test_a_user_header_is_believed_only_with_the_sign_in_proxys_token(project):
    batch = doubted_batch(project, 1)
    tokens = add_tokens(project, door="proxy", app="proxy", clerk="reviewer", admin="operator")
    with Server(project.folder, "--user-header", USER, "--user-header-from", "door") as server:

        def who(token, *names):
            headers = [*bearing(tokens.get(token, token)).items(), *((USER, n) for n in names)]
            response = server.get("/api/me", headers=[*headers, ("Host", "review.example")])
            found = response.json()
            return (found["name"], found["role"]) if response.is_success else response.status_code

        assert who("door", "réviseur".encode()) == ("réviseur", "reviewer")
        assert who("door", "admin") == ("admin", "operator")
        assert who("clerk", "admin") == ("clerk", "reviewer")
        assert (who("none", "admin"), who("app", "admin")) == (401, 403)
        assert [who("door", *names) for names in ([], [""], [b"\xff"], ["a", "b"])] == [403] * 4

        [row] = rows_of(take(server, tokens["clerk"]))
        correct(server, bearing(tokens["door"], **{USER: "temp@example.org"}), row, {"n": 5})
        assert results(server, tokens["clerk"], batch)[0]["_reviewed_by"] == "temp@example.org"


@pytest.mark.parametrize(
    ("proxies", "advice"), [([], "--role proxy"), (["a", "b"], "--user-header-from")]
)
def test_a_user_header_needs_one_token_to_be_believed_with(project, proxies, advice):
    add_tokens(project, **dict.fromkeys(proxies, "proxy"))
    ran = project.cli("serve", "--token", "sesame", "--user-header", USER)
    assert (ran.status, advice in ran.err) == (2, True)


def test_a_token_that_is_given_for_its_name_is_not_repeated(project):
    token = add_tokens(project, door="proxy")["door"]
    ran = project.cli("serve", "--user-header", USER, "--user-header-from", token)
    assert (ran.status, "not a token" in ran.err, token in ran.err) == (2, True, False)


def test_health_and_metrics_tell_how_the_server_stands(project):
    doubted_batch(project, 3)
    token = add_tokens(project, clerk="reviewer")["clerk"]
    with Server(project.folder) as server:
        version = project.cli("--version").out.split()[-1]
        assert server.get("/healthz").json() == {"status": "ok", "version": version}
        correct(server, bearing(token), rows_of(take(server, token))[0], {"n": 5})
        server.post("/api/workflows/test/runs", headers=bearing(token))
        text = server.get("/metrics", headers=bearing(token)).text
    found = {
        (sample.name.removeprefix("gatepost_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    expected = {
        ("build_info", version): 1,
        ("journal_up",): 1,
        ("runs", "succeeded", "test"): 3,
        ("reviews", "corrected", "test"): 1,
        ("review_queue",): 2,
        ("model_tasks", "count", "test"): 3,
        ("http_requests_total", "POST", "/api/workflows/{name}/runs", "403"): 1,
        ("http_response_seconds_count", "GET", "/healthz"): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
