import pytest
from support.model_server import ModelServer
from support.schemas import COUNT, INVOICE, INVOICE_XSD


@pytest.fixture(autouse=True)
def schemas(project):
    project.write("invoice.xsd", INVOICE_XSD)
    project.write("count.yaml", COUNT)


def test_validate_prints_the_document_alone_and_notes_its_fixes(project):
    ran = project.cli("validate", "invoice.xsd", stdin=f"Here:\n```xml\n{INVOICE}\n```")
    assert (ran.status, ran.out) == (0, f"{INVOICE}\n")
    assert ran.err.startswith("note: ")


def test_validate_places_each_violation_in_the_file(project):
    project.write("reply.txt", 'Here:\n{"n": "1"}')
    ran = project.cli("validate", "count.yaml", "reply.txt")
    assert (ran.status, ran.out) == (1, "")
    assert ran.err.startswith("reply.txt:2:")


@pytest.mark.parametrize(
    ("arguments", "status", "value"),
    [(["count.yaml"], 0, {"n": 1}), (["count.yaml", "--strict"], 1, None), (["gone.xsd"], 2, None)],
)
def test_validate_json_always_has_the_verdicts_fields(project, arguments, status, value):
    ran = project.cli("validate", *arguments, "--json", stdin="{n: 1}")
    assert (ran.status, ran.json["ok"], ran.json["value"]) == (status, status == 0, value)
    assert ran.json.keys() >= {"text", "violations", "fixes"}


def test_ask_adds_stdin_to_the_prompt_and_repairs(project):
    with ModelServer("two", '{"n": 2}') as server:
        model = ("--model", "openai:test", "--base-url", server.url)
        ran = project.cli("ask", "Count these", "--schema", "count.yaml", *model, stdin="ant bee")
    assert (ran.status, ran.json) == (0, {"n": 2})
    assert "Count these\n\nant bee" in server.requests[0].prompt


def test_ask_fails_with_the_last_violations(project):
    model = project.replies(ask=['{"n": "x"}'])
    ran = project.cli("ask", "Go", "-s", "count.yaml", "-m", model, "--max-retries", 0, "--json")
    assert (ran.status, ran.json["violations"][0]["path"]) == (1, "n")
