"""Input past each stated limit is refused by name, in a process capped in memory and CPU time."""

import resource
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

MIB = 1024 * 1024
XSD = '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="a"/></schema>'
LAUGHS = "".join(f"      a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (300 * MIB, 300 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def assert_refused(project, limit, *arguments):
    ran = project.cli(*arguments, preexec_fn=cap)
    assert ran.status in (1, 2)
    assert f"GATEPOST_MAX_{limit}" in ran.out + ran.err


@pytest.mark.parametrize(
    ("limit", "arguments"),
    [
        ("REPLY_BYTES", ["validate", "any.json", "huge.yml"]),
        ("REPLY_BYTES", ["run", "--input", "huge.yml"]),
        ("WORKFLOW_BYTES", ["run", "huge.yml"]),
    ],
)
def test_a_file_larger_than_memory_is_refused(project, limit, arguments):
    project.write("any.json", "{}")
    project.workflow("steps: [{id: a, value: 1}]")
    with (project.folder / "huge.yml").open("wb") as file:
        file.truncate(1024 * MIB)
    assert_refused(project, limit, *arguments)


@pytest.mark.parametrize(("schema", "opening"), [("any.json", "["), ("any.xsd", "<a>")])
def test_millions_of_levels_are_refused(project, schema, opening):
    project.write(schema, XSD if schema.endswith(".xsd") else "{}")
    project.write("reply", opening * 5_000_000)
    assert_refused(project, "DEPTH", "validate", schema, "reply")


def test_a_schema_nested_thousands_deep_is_refused(project):
    project.write("deep.xsd", XSD.replace("<element", "<sequence>" * 3000 + "<element"))
    project.write("reply", "<a/>")
    assert_refused(project, "DEPTH", "validate", "deep.xsd", "reply")


@pytest.mark.parametrize(
    ("limit", "step"),
    [
        ("REPLY_BYTES", "script: 'yes'"),
        ("DEPTH", "value: " + "[" * 500_000),
        ("WORKFLOW_BYTES", f"value:\n      a0: &a0 ha\n{LAUGHS}"),
        ("ITEMS", "value: 1\n    for_each: '[0] * 1000000'"),
        ("ITEMS", "value: 1\n    for_each: range(1000000000)"),
    ],
    ids=["endless output", "nesting", "aliases", "list", "range"],
)
def test_a_workflow_past_a_limit_is_refused(project, limit, step):
    project.workflow(f"steps:\n  - id: a\n    {step}")
    assert_refused(project, limit, "run")


def test_a_range_may_be_as_long_as_the_limit_is_set(project, monkeypatch):
    monkeypatch.setenv("GATEPOST_MAX_ITEMS", "100001")
    assert project.output("steps: [{id: a, value: '{{ range(100001) | length }}'}]") == 100_001
    assert (
        "GATEPOST_MAX_ITEMS" in project.run("steps: [{id: a, value: '{{ range(100002) }}'}]").error
    )
