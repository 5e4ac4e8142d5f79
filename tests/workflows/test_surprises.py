"""What would go wrong in silence is a warning of both `check` and `run`."""

from pathlib import Path

import pytest

from gatepost.workflows import check_workflow, load_unchecked, load_workflow

EXAMPLES = Path(__file__).parents[2] / "examples"
PROMPT = "schema: text\nprompt: "
ENV = "script: x\nenv:\n  A: "


def warnings(project, keys):
    path = project.workflow("steps:\n  - id: a\n    " + keys.replace("\n", "\n    "))
    found = [(f.place, f.message) for f in check_workflow(load_unchecked(path)).findings]
    assert [(w.place, w.message) for w in load_workflow(path).warnings] == found
    return [message for _, message in found]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (PROMPT + "Sum up ticket #{{ inputs.n }} now", 'drops "#{{ inputs.n }} now"'),
        (PROMPT + "Count the # of words", "drops"),
        (PROMPT + "Use headings like ## Summary", "drops"),
        (PROMPT + "Go on\nsystem: You moderate #general", "drops"),
        ('script: echo "a # b"', "drops"),
        ("script: gh issue view #41", "drops"),
        ("human: Ship order # {{ inputs.n }}", "drops"),
        ("human: Is C # fine?", "drops"),
        ("value: 1\nchecks:\n  - assert: true\n    message: See rule #4", "drops"),
        ("value:\n  colour: #fff", 'drops "#fff"'),
        (ENV + "Room #4", "drops"),
        (PROMPT + "Sum up ticket # 41 briefly", "drops"),
        ("human: Is the invoice # correct?", "drops"),
        ("script: notify --channel #general", "drops"),
        ("script: gh issue view #{{ inputs.n }}", "drops"),
        ("value: {sha: 1234e56}", "reads 1234e56 as"),
        (ENV + "01067", "reads 01067 as 1067"),
        (ENV + "0x1F", "reads 0x1F as 31"),
        (ENV + "1e3", "reads 1e3 as 1E+3"),
        (ENV + "1_000", "reads 1_000 as 1000"),
        (ENV + "+4930123", "as 4930123"),
        (ENV + "True", "as true"),
        ("script: x\ncwd: 2024_01", "as 202401"),
        ("value: {zip: [007]}", "reads 007 as 7"),
        (PROMPT + "|\n  Use ${#a[@]}.\n  Never eval.\n  {# later #}", '"{#a[@]}." opens a comment'),
        ("value: 'Title {#top} and ${x#}'", "opens a comment"),
        ("human: '{#each a\n  {# note #}'", "opens a comment"),
        ("human: Go?\ntimeout: 5", "waiting for a person is not timed"),
    ],
)
def test_a_likely_slip_is_a_warning(project, keys, words):
    [message] = warnings(project, keys)
    assert words in message


@pytest.mark.parametrize(
    "keys",
    [
        PROMPT + "Say hello. # a greeting",
        PROMPT + "Say {{ inputs.a }}  # was {{ inputs.b }}",
        PROMPT + "'Sum up ticket #41' #quoted",
        PROMPT + "|\n  Ticket #41\n  {# {{ old }} #}{% raw %}${#a} {# b #}{% endraw %}",
        "schema: text #free\nprompt: Say it in C# # short",
        "script: echo 'a' # it's a start.",
        "script: x\ntimeout: 1_000 #seconds\nwhen: True",
        ENV + "1.10 # the version\n  B: '007'\n  C: 80\n  D: false",
        "value:\n  unit: EUR # 2 decimals\n  mode: fast #or slow",
        "value: 1\ndescription: Turn articles into notes # see docs/notes.md.",
        PROMPT + "Sum up {{ inputs.a }} briefly # TODO: tune this.",
        PROMPT + "Sum it up briefly # Longer ones cost too much.",
        "script: git diff --name-only #list changed files",
        PROMPT + "Go on\nchecks: [{assert: output | trim, message: Say something}]",
        "value: [1e3, 0.5, 0, 1_000]",
        "human: Go?\ntimeout: 5\nchecks: [{script: x}]",
    ],
)
def test_ordinary_comments_and_numbers_are_no_warning(project, keys):
    assert warnings(project, keys) == []


@pytest.mark.parametrize(
    "file", sorted(EXAMPLES.glob("*/workflow.yml")), ids=lambda f: f.parent.name
)
def test_an_example_has_no_warning(file):
    assert check_workflow(load_unchecked(file)).findings == []


def test_a_run_prints_the_warnings_of_used_workflows_and_schema_files_and_goes_on(project):
    project.write("short.json", '{"type": "string",\n "maxLenght": 3}')
    project.workflow(
        """
        steps:
          - {id: ready, script: echo true}
          - {id: a, predecessor: ready, when: ready, script: echo $V, env: {V: 1.10, W: 01}}
        output: {from: a | default(''), schema: short.json}
        """,
        "inner.yml",
    )
    project.workflow("steps: [{id: a, uses: inner.yml}]")
    ran = project.cli("run")
    places = [line.split(": ")[1] for line in ran.err.splitlines() if line.startswith("warning")]
    assert (ran.status, ran.out.strip()) == (0, "1.10")
    assert places == ["inner.yml:4", "inner.yml:4", "short.json:2"]
    assert 'did you mean "maxLength"' in project.cli("check").err


def test_text_that_only_the_run_can_see_as_a_condition_is_told_once(project, caplog):
    text = "steps: [{id: a, for_each: range(3), when: inputs.dry and inputs.on, value: 1}]"
    assert project.output(text, {"dry": "False", "on": "yes"}) == [1, 1, 1]
    [message] = caplog.messages
    assert 'workflow.yml:2: "False" is text' in message


def test_a_text_input_may_decide_on_a_part_of_a_template(project, caplog):
    text = """
        input: {type: object, properties: {notes: {type: string, default: ""}}, required: [notes]}
        steps: [{id: a, value: "Hi{% if inputs.notes %}, there are notes{% endif %}"}]
        """
    assert check_workflow(load_unchecked(project.workflow(text))).findings == []
    project.output(text, {"notes": "false"})
    assert '"false" is text' in caplog.text
