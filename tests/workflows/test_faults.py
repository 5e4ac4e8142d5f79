"""A fault in a workflow's files is named with its place and a remedy, before anything runs."""

import pytest

import gatepost

FAULTS = {
    "tab": ("steps:\n\t- id: a", 3, "spaces, not tabs"),
    "open quote": ("steps:\n  - id: a\n    script: 'echo\n", 4, "missing quote"),
    "bare template": ("steps:\n  - id: a\n    value: {{ inputs }}", 4, "must be in quotes"),
    "bare template and text": ("steps:\n  - id: a\n    value: {{ inputs }} x", 4, "in quotes"),
    "key twice": ("steps:\n  - id: a\n    value: 1\n    value: 2", 5, "given twice"),
    "misspelt key": ("steps:\n  - id: a\n    value: 1\n    shema: x", 5, 'did you mean "schema"'),
    "misspelt top key": ("modle: x\nsteps: [{id: a, value: 1}]", 2, 'did you mean "model"'),
    "misspelt inner key": ("budget: {cals: 1}\nsteps: [{id: a, value: 1}]", 2, '"calls"'),
    "another tool's key": ("steps:\n  - {id: a, value: 1, needs: b}", 3, '"predecessor"'),
    "blank gate": ("steps:\n  - id: a\n    value: 1\n    schema:", 5, "`schema` is blank"),
    "wrong type": ("steps:\n  - {id: a, value: 1, attempts: x}", 3, "must be a whole number"),
    "out of range": ("steps:\n  - {id: a, value: 1, timeout: 0}", 3, "greater than 0"),
    "not a step": ("steps:\n  - a", 3, "each entry of `steps` must be a map"),
    "no steps": ("description: x", 1, "`steps` is missing"),
    "no id": ("steps:\n  - value: 1", 3, "`id` is missing"),
    "no kind": ("steps:\n  - id: a", 3, "one of prompt, script"),
    "two kinds": ("steps:\n  - id: a\n    script: x\n    value: 1", 5, "script and value"),
    "same id": ("steps:\n  - {id: a-b, value: 1}\n  - {id: a_b, value: 1}", 4, "collides"),
    "reserved id": ("steps:\n  - {id: item, value: 1}", 3, "reserved"),
    "id with a slash": ("steps:\n  - {id: a/b, value: 1}", 3, "only letters"),
    "unknown predecessor": (
        "steps:\n  - {id: fetch, value: 1}\n  - {id: b, value: 1, predecessor: fech}",
        4,
        'did you mean "fetch"',
    ),
    "cycle": (
        "steps:\n  - {id: a, value: 1, predecessor: b}\n  - {id: b, value: 1, predecessor: a}",
        3,
        "cycle: a -> b -> a",
    ),
    "prompt without schema": ("steps:\n  - {id: a, prompt: Say hi}", 3, "`schema: text`"),
    "missing prompt": ("steps:\n  - {id: a, prompt: a.md, schema: text}", 3, "a.md: no such file"),
    "missing schema": ("steps:\n  - id: a\n    value: 1\n    schema: a.xsd", 5, "a.xsd"),
    "invalid schema": ("steps:\n  - id: a\n    value: 1\n    schema: {type: strnig}", 5, "strnig"),
    "root without an XSD": ("steps:\n  - {id: a, value: 1, root: x}", 3, ".xsd"),
    "model on a script": ("steps:\n  - {id: a, script: x, model: 'openai:x'}", 3, "do nothing"),
    "env on a value": ("steps:\n  - {id: a, value: 1, env: {A: b}}", 3, "runs no script"),
    "unknown backend": ("model: opnai:x\nsteps: [{id: a, value: 1}]", 2, '"openai"'),
    "broken template": ("steps:\n  - id: a\n    value: |\n      x\n      {{ 1 + }}", 6, "template"),
    "unknown filter": ("steps:\n  - {id: a, value: '{{ 1 | nope }}'}", 3, "nope"),
    "include": ("steps:\n  - {id: a, value: '{% include \"x\" %}'}", 3, "another file"),
    "broken expression": ("steps:\n  - {id: a, value: 1, for_each: a b}", 3, 'unexpected "b"'),
    "missing module": ("steps:\n  - {id: a, python: 'nowhere:f'}", 3, "nowhere.py"),
    "missing function": ("steps:\n  - {id: a, python: 'json:lods'}", 3, '"loads"'),
    "function without an argument": ("steps:\n  - {id: a, python: 'uuid:uuid4'}", 3, "one arg"),
    "python tag": ("steps:\n  - {id: a, value: !!python/name:os.getcwd ''}", 3, "tag"),
    "infinity": ("steps:\n  - {id: a, value: .inf}", 3, "not a value that JSON has"),
}


@pytest.mark.parametrize(("text", "line", "remedy"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_file_line_and_remedy(project, text, line, remedy):
    with pytest.raises(gatepost.UsageError) as raised:
        project.run(text)
    assert str(raised.value).startswith(f"workflow.yml:{line}: ")
    assert remedy in str(raised.value)
    assert not (project.folder / ".gatepost").exists()


def test_the_faults_of_all_steps_are_listed_together(project):
    with pytest.raises(gatepost.WorkflowError) as raised:
        project.run("""
            steps:
              - {id: a, prompt: a.md, schema: text}
              - {id: b, value: 1, predecessor: c}
              - {id: d, value: 1, schema: d.json}
        """)
    assert [line.split(":")[1] for line in str(raised.value).splitlines()] == ["3", "4", "5"]


def test_a_fault_in_a_prompt_file_has_that_files_line(project):
    project.write("a.md", "One\nTwo {% if %}\n")
    with pytest.raises(gatepost.WorkflowError, match=r"^a\.md:2: broken template"):
        project.run("steps: [{id: a, prompt: a.md, schema: text}]")


def test_a_script_without_its_run_bit_is_refused_with_the_command_that_mends_it(project):
    project.write("go.sh", "#!/bin/sh\necho hi\n")
    with pytest.raises(gatepost.WorkflowError, match=r"workflow.yml:2: .*`chmod \+x go.sh`"):
        project.run("steps: [{id: a, script: ./go.sh now}]")
    (project.folder / "go.sh").chmod(0o755)
    assert project.output() == "hi"


def test_a_file_that_is_not_utf8_is_refused_at_its_line(project):
    (project.folder / "workflow.yml").write_bytes("workflow: a\ndescription: é".encode("latin-1"))
    with pytest.raises(gatepost.UsageError, match=r"workflow.yml:2: .*save it as UTF-8"):
        project.run()


def test_aliases_count_at_their_expanded_size(project):
    levels = [f"      l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    text = "\n".join(["steps:\n  - id: a\n    value:\n      l0: &l0 lol", *levels])
    with pytest.raises(gatepost.UsageError, match="GATEPOST_MAX_WORKFLOW_BYTES"):
        project.run(text)


@pytest.mark.parametrize("value", ["[" * 250 + "]" * 250, "[" * 2000 + "]" * 2000, "&a [*a]"])
def test_a_file_nested_too_deeply_is_refused(project, value):
    with pytest.raises(gatepost.UsageError, match="GATEPOST_MAX_DEPTH"):
        project.run(f"steps:\n  - id: a\n    value: {value}")


def test_a_limit_can_be_adjusted(project, monkeypatch):
    monkeypatch.setenv("GATEPOST_MAX_WORKFLOW_BYTES", "20")
    with pytest.raises(gatepost.UsageError, match="limit of 20 bytes"):
        project.run("steps: [{id: a, value: 1}]")


def test_anchors_and_merges_work(project):
    assert project.output("""
        steps:
          - &first {id: a, value: [yes, 2026-01-31, 0x10]}
          - {<<: *first, id: b}
    """) == ["yes", "2026-01-31", 16]


def test_files_read_the_same_with_a_bom_and_crlf(project):
    files = {
        "workflow.yml": (
            "workflow: café\nsteps:\n  - id: a\n    prompt: my prompt.md\n    schema: a b.json\n"
            "  - id: b\n    predecessor: a\n    script: |\n      echo é\n      cat\n"
        ),
        "my prompt.md": "Crème\n{{ inputs.text }}{{ inputs.n }}\n",
        "a b.json": '{"enum":\n["brûlée"]}\n',
        "inputs.json": '{"n":\n1}\n',
        "text.txt": "one\ntwo\n",
    }
    model = project.replies(a=['"brûlée"'])
    outputs = []
    for bom, line_end in (("", "\n"), ("\ufeff", "\r\n")):
        for name, text in files.items():
            (project.folder / name).write_bytes((bom + text.replace("\n", line_end)).encode())
        arguments = ("--input", "inputs.json", "-i", "text=@text.txt", "--model", model)
        outputs.append(project.cli("run", *arguments).out)
    assert outputs == ['é\n{"inputs": {"n": 1, "text": "one\\ntwo\\n"}, "a": "brûlée"}\n'] * 2
    clean, saved_on_windows = project.prompts()
    assert clean == saved_on_windows
    assert "Crème\none\ntwo\n1" in clean
