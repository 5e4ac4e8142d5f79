"""What a run that nobody watches needs: logs, notices, traces, and not starting twice."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.project import wait_until

import gatepost

UNTIL_TOLD = "until test -e go; do sleep 0.02; done"
ASKING = "steps: [{id: approve, human: Well}]"


def test_logs_follow_a_script_as_it_runs_and_keep_its_words(project):
    script = rf"printf 'half\033[2J way\n' >&2; {UNTIL_TOLD}; printf over >&2"
    steps = [{"id": "a", "for_each": "[1]", "script": script}, {"id": "b", "script": "echo b >&2"}]
    project.workflow(f"steps: {json.dumps(steps)}")
    project.start("run")
    wait_until(lambda: "half" in project.cli("logs", "last", "a").out)
    following = project.start("logs", "last", "a[0]", "--follow")
    assert following.stdout.readline().endswith("a[0] running\n")
    assert following.stdout.readline().endswith("a[0] stderr: half\\x1b[2J way\n")
    project.write("go", "")
    assert [line[9:] for line in following.stdout] == ["a[0] stderr: over\n", "a[0] accepted\n"]
    events = project.cli("logs", "last", "b", "--json").json["events"]
    assert [e["message"] for e in events if e["kind"] == "activity"] == ["b"]
    assert 'no step or task "c"' in project.cli("logs", "last", "c").err


def test_logs_hold_no_key_and_no_flood(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up-0123456789abcdef")
    events = []
    script = "echo $OPENAI_API_KEY >&2; yes 0123456789012345678 | head -n 200000 >&2"
    project.run(f"steps: [{{id: a, script: '{script}'}}]", on_event=events.append)
    logged = "".join(event.message for event in events if event.status == "stderr")
    assert key not in logged
    assert 1_000_000 < len(logged) < 1_100_000
    assert "left out" in logged[-100:]


def notices(project):
    records = map(json.loads, project.lines("notices"))
    return [(each["status"], [asked["path"] for asked in each["waiting"]]) for each in records]


def test_notify_tells_of_a_question_at_once_and_once_and_of_the_end(project):
    project.workflow(f"""
        notify: cat >> notices; touch go
        steps:
          - {{id: one, human: Well}}
          - {{id: slow, script: "{UNTIL_TOLD}"}}
          - {{id: two, predecessor: one, human: And now}}
    """)
    project.run()
    gatepost.resume("last")
    assert notices(project) == [("running", ["one"])]
    project.cli("answer", "last", "one", "--approve")
    project.cli("answer", "last", "two", "--reject")
    assert [waiting for _, waiting in notices(project)] == [["one"], ["two"], []]
    assert notices(project)[-1][0] == "failed"


def test_a_failed_notify_is_a_warning(project):
    project.workflow("notify: echo no mail >&2; exit 4\nsteps: [{id: a, value: 1}]")
    ran = project.cli("run")
    assert ran.status == 0
    assert "warning: `notify` failed: the script exited with status 4\n  no mail" in ran.err


def test_an_exclusive_run_gives_way_to_one_that_runs_or_waits(project):
    project.workflow(f"steps: [{{id: a, script: 'touch begun; {UNTIL_TOLD}'}}]")
    project.workflow(ASKING, "asking.yml")

    def listed(status):
        return [
            run["run_id"] for run in project.cli("runs", "--status", status, "--json").json["runs"]
        ]

    first = project.start("run", "--run-id", "first")
    wait_until((project.folder / "begun").exists)
    refused = project.cli("run", "--exclusive")
    assert (refused.status, "run first of test is running" in refused.err) == (2, True)
    assert project.cli("run", "asking.yml", "--exclusive", "--run-id", "asks").status == 3
    assert "is waiting" in project.cli("run", "asking.yml", "--exclusive").err
    assert (listed("running"), listed("waiting")) == (["first"], ["asks"])
    first.kill()
    wait_until(lambda: listed("interrupted") == ["first"])
    project.write("go", "")
    assert project.cli("run", "--exclusive").status == 0
    assert listed("running") == []
    assert "succeeded" in project.cli("runs", "--status", "done").err


def test_a_loop_sees_all_its_earlier_rounds(project):
    step = {"id": "a", "value": "{{ rounds | sum + 1 }}", "until": "rounds | length == 3"}
    assert project.output(f"steps: [{json.dumps(step)}]") == 8
    assert project.cli("check", "--strict").status == 0


@pytest.mark.parametrize("name", ["rounds", "worktrees"])
def test_a_step_with_one_of_the_new_names_keeps_it(project, name):
    loop = f"{{id: b, predecessor: {name}, value: '{{{{ {name} }}}}', until: 'true'}}"
    assert project.output(f"steps: [{{id: {name}, value: 7}}, {loop}]") == 7


def test_contracts_go_by_name(project):
    text = """
        schemas: {count: {type: integer, minimum: 1}}
        steps: [{id: a, value: 0, schema: count}]
    """
    assert "rejected" in project.run(text).error
    with pytest.raises(gatepost.UsageError, match=r'no "cuont".*did you mean "count"'):
        project.run(text.replace("schema: count", "schema: cuont"))


@pytest.fixture
def spans(monkeypatch):
    """What a collector has been sent."""
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                spans.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield spans
        server.shutdown()


@pytest.mark.parametrize("content", ["false", "true"])
def test_a_trace_has_the_run_its_tasks_and_its_calls(project, spans, content):
    project.workflow("steps: [{id: a, for_each: '[1]', prompt: A secret, schema: {type: integer}}]")
    env = os.environ | {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": content}
    assert project.cli("run", "-m", project.replies(a=["seven", "7"]), env=env).status == 0
    names = {span.span_id: span.name.split()[0] for span in spans}
    assert sorted((names[s.span_id], names.get(s.parent_span_id, "")) for s in spans) == [
        ("chat", "task"),
        ("chat", "task"),
        ("invoke_workflow", ""),
        ("task", "invoke_workflow"),
        ("task", "task"),
    ]
    assert ("secret" in str(spans)) == ("seven" in str(spans)) == (content == "true")
