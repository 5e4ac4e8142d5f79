import json
import sys
from pathlib import Path

import pytest
from support.pipelines import agent, data, js, needing, node, run, sh, values, warnings, write

import gatepost

NUMBER = needing(n={"type": "integer"})


def test_inputs_flow_to_outputs_under_flat_keys():
    record = run(
        node("all", "input"),
        node("deep", "input", path="a.b"),
        node("absent", "input", path="a.no"),
        data("more", {"y": 2}),
        node("o1", "output", source="deep", path="r.s"),
        node("o2", "output", source="more", path="r.s", merge=True),
        node("o3", "output", source="absent"),
        node("o4", "output", source="nothing"),
        node("o5", "output", source="all"),
        inputs={"a": {"b": {"x": 1}}},
    )
    assert record.output == {"r.s": {"x": 1, "y": 2}, "o5": {"a": {"b": {"x": 1}}}}


def test_any_text_is_a_node_id():
    ids = ["output", "errors", "a-b", "a_b", "x/y[0]@1", "50%2F", "..", "é f"]
    found = values(*(data(id, id) for id in ids), js("all", "artifacts"), sh("s", "echo {{$.a-b}}"))
    assert list(found) == [*ids, "all", "s"]
    assert found["all"] == {id: id for id in ids}
    assert found["s"]["output"] == "a-b\n"


def test_the_commands_find_a_node_whose_id_looks_like_a_path(project):
    run(data("a/b", 1), data("c", 2))
    forked = project.cli("fork", "last", "--from", "a/b")
    assert (forked.status, "a/b: done" in forked.err) == (0, True)


def test_yaml_is_version_1_2(project):
    project.write(
        "p.yaml",
        """
        id: p
        entry: [s]
        nodes:
          - {id: s, type: switch, expression: inputs.x, cases: {yes: {}, true: {}, 1: {}}}
        """,
    )
    for given, port in [("yes", "yes"), (True, "true"), (1.0, "1")]:
        assert gatepost.run("p.yaml", {"x": given}).steps["s"].value == {"__activePort": port}


def test_a_transform_runs_statements_and_assigns():
    body = "(() => { let sum = 0; for (const n of inputs.ns) sum += n; return `${sum}!` })()"
    found = values(js("t", body, assigns="k"), js("u", "{ k: artifacts.k }"), inputs={"ns": [1, 2]})
    assert found == {"t": "3!", "u": {"k": "3!"}}
    assert values(js("t", "var n = 1; n + 1;")) == {"t": 2}


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("(() => { for (;;); })()", "GATEPOST_MAX_JAVASCRIPT_SECONDS"),
        ("'x'.repeat(1e8).split('')", "GATEPOST_MAX_JAVASCRIPT_BYTES"),
        ("(function f() { f() })()", "stack"),
        ("require('fs')", "require is not defined"),
        ("fetch()", "fetch is not defined"),
        ("(() => { throw new Error('mine') })()", "mine"),
    ],
)
def test_javascript_is_confined(expression, fault, monkeypatch):
    monkeypatch.setenv("GATEPOST_MAX_JAVASCRIPT_SECONDS", "1")
    monkeypatch.setenv("GATEPOST_MAX_JAVASCRIPT_BYTES", "20000000")
    assert fault in run(js("t", expression)).error


def test_only_javascript_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "quickjs", None)
    assert values(js("t", "inputs.a[0]['b-c'].length"), inputs={"a": [{"b-c": "xy"}]}) == {"t": 2}
    with pytest.raises(gatepost.WorkflowError, match=r"p.json:\d+: .*extra `ripline`"):
        run(js("t", "1 + 1"))


@pytest.mark.parametrize(
    "value",
    [None, True, 1.0, 1e21, 1e-7, 0.000001, 12.5, "é\n", [], [1, [None]], {"a": {"b": '"'}}],
)
def test_a_plain_path_prints_as_javascript_does(value):
    command = "printf '%s\\n--' {{v}} {{$.v}} {{(v)}}"
    plain, dotted, engine, _ = values(sh("s", command), inputs={"v": value})["s"]["output"].split(
        "\n--"
    )
    assert plain == dotted == engine


def test_the_environment_is_read_by_name_and_never_stored(project, monkeypatch):
    monkeypatch.setenv("WANTED", "this one")
    monkeypatch.setenv("OTHER", "never-to-be-stored")
    loop = node("l", "loop", collection="[1]", body={"nodes": [js("in", "({env, w: env.WANTED})")]})
    prompt = "{{env.WANTED}} {{env}} {{$}} {{JSON.stringify(process)}}"
    found = values(js("e", "env"), loop, agent("a", prompt), model=project.replies(a=["ok"]))
    assert found["l"] == [{"env": {}, "w": "this one"}]
    assert project.prompts()[0].startswith("this one {} ")
    assert not any(
        b"never-to-be" in file.read_bytes()
        for file in Path(".gatepost").rglob("*")
        if file.is_file()
    )


def test_an_agent_is_repaired_and_keeps_its_fields_beside_its_text(project):
    model = project.replies(a=['{"n": "x"}', 'Here:\n```json\n{"n": 3}\n```'], b=["plain"])
    record = run(
        agent("a", contracts={"output": NUMBER}),
        agent("b", "{{a.n}} {{JSON.parse(a.text).n}} {{topic}} {{run.inputs.topic}} {{a.no}}."),
        inputs={"topic": "t"},
        model=model,
    )
    assert record.steps["a"].value == {"text": '{"n": 3}', "n": 3}
    assert record.steps["a"].calls == 2
    assert record.steps["b"].value == {"text": "plain"}
    assert project.prompts()[-1] == "3 3 t t ."


@pytest.mark.parametrize("placeholder", ["{{nobody}}", "{{inputs.a.b}}", "{{#if x}}y{{/if}}"])
def test_a_template_fault_never_reaches_the_model(project, placeholder):
    record = run(agent("a", placeholder), model=project.replies(a=["x"]))
    assert (record.status, record.usage.calls) == ("failed", 0)


def test_a_changed_contract_gates_a_finished_agent_again(project):
    model = project.replies(a=['{"n": 3}'])
    run(agent("a"), sh("s", "exit 1"), model=model)
    write(agent("a", contracts={"output": needing(n={"maximum": 2})}), sh("s", "echo {{a.n}}"))
    with pytest.raises(gatepost.UsageError, match="contract has changed"):
        gatepost.resume("last")
    write(agent("a", contracts={"output": NUMBER}), sh("s", "echo {{a.n}}"))
    assert gatepost.resume("last").steps["s"].value["output"] == "3\n"


def test_the_pipelines_own_contracts_are_enforced():
    with pytest.raises(gatepost.InputError):
        run(data("d"), contracts={"input": NUMBER})
    record = run(data("d", "x"), node("n", "output", source="d"), contracts={"output": NUMBER})
    assert (record.status, record.output) == ("failed", None)


def test_a_draft_7_schema_needs_no_declaration():
    pair = {"output": {"type": "array", "items": [{"type": "integer"}]}}
    assert run(data("d", [1], contracts=pair)).status == "succeeded"
    assert run(data("d", ["x"], contracts=pair)).status == "failed"


def test_an_input_contract_filters_reaches_the_prompt_and_keeps_the_result(project):
    wanted = {"input": needing(a={"type": "string"}, topic={"type": "string"})}
    nodes = [
        agent("a"),
        data("hidden", "unseen"),
        agent("b", "Sum up.", contracts=wanted),
        js("keys", "Object.keys(artifacts)", contracts={"input": needing(b={"type": "object"})}),
    ]
    assert values(*nodes, model=project.replies(a=["first"], b=["second"]))["keys"] == ["b"]
    assert project.prompts()[-1] == "Sum up.\n\n## a\n\nfirst"
    assert 'not enforced for "topic"' in warnings(*nodes)


@pytest.mark.parametrize(
    ("declared", "status"),
    [
        ({"type": "string", "minLength": 50}, "failed"),
        (needing(n={"maximum": 2}), "failed"),
        (NUMBER | {"additionalProperties": False}, "succeeded"),
        (needing(text={"type": "string"}), "succeeded"),
    ],
)
def test_an_input_contract_is_enforced_for_artifacts(project, declared, status):
    first = agent("a", contracts={"output": NUMBER})
    second = data("b", contracts={"input": needing(a=declared)})
    assert run(first, second, model=project.replies(a=['{"n": 3}'])).steps["b"].status == status


def test_a_shell_node_reports_its_status_and_merged_output():
    found = values(
        sh("a", "echo out; echo err >&2; cat; exit 3", failOnNonZero=False),
        sh("b", "echo noise; echo 'Tests: 2'; echo FAILED"),
    )
    printed = "out\nerr\n"
    assert found["a"] == {"exitCode": 3, "passed": False, "output": printed, "rawOutput": printed}
    assert found["b"]["output"] == "Tests: 2\nFAILED"
    assert "status 1" in run(sh("a", "false; echo on")).error
    assert "timed out" in run(sh("a", "sleep 9", timeoutSeconds=0.05, failOnNonZero=False)).error


AWKWARD = "a  b; echo $(echo c) `echo d` 'e' \"f\" \\ * $HOME\nEOF\n-é"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("printf %s {{v}}", "@"),
        ('printf %s "<{{v}}>"', "<@>"),
        ("printf %s '<{{v}} $x>'", "<@ $x>"),
        ("x=1; cat <<EOF\n'{{v}}' $x\nEOF\nprintf %s {{v}}", "'@' 1\n@"),
        ("cat <<'E-F'\n$x `y` \\{{v}}\nE-F\nprintf %s {{v}}", "$x `y` \\@\n@"),
        ('cat <<-A; cat <<\\B\n\t{{v}}\n\tA\n$"{{v}}\nB', '@\n$"@\n'),
        ('printf %s "$(printf %s {{v}} \'{{v}}\' "{{v}}")"', "@@@"),
        ('printf %s "`printf %s {{v}}`"', "@"),
        ('printf %s "$(case a in a) printf %s {{v}};; esac){{v}}"', "@@"),
        ("printf %s ${no:-{{v}}} \"${no:-'{{v}}'}\"", "@'@'"),
        ("# it's {{n}}\nprintf %s {{v}}", "@"),
        ('printf %s "${{n}}" \\{{n}} $(( ({{n}} + 1) << 1 )) {{v}}', "$4\\410@"),
    ],
)
def test_a_value_stays_data_in_every_quoting_context(command, expected):
    found = values(sh("s", command), inputs={"v": AWKWARD, "n": 4})
    assert found["s"]["rawOutput"] == expected.replace("@", AWKWARD)


def test_arithmetic_takes_only_numbers():
    assert "whole number" in run(sh("s", "echo $(({{v}}))"), inputs={"v": "x=1"}).error


def test_retry_begins_again_after_any_failure(project):
    flaky = 'echo . >> tries; [ "$(cat tries)" != . ]'
    assert run(sh("s", flaky, retry={"maxAttempts": 2, "delayMs": 1})).status == "succeeded"
    assert run(sh("s", "echo . >> all; false", retry={"maxAttempts": 3})).status == "failed"
    assert len(project.lines("all")) == 3
    asked = agent("a", contracts={"output": NUMBER}, retry={"maxAttempts": 2})
    assert values(asked, model=project.replies(a=["no"] * 4 + ['{"n": 1}']))["a"]["n"] == 1


def test_check_warns_of_what_cannot_be_honoured():
    found = warnings(
        agent("a", "{{#if x}}{{else}}{{/if}} {{nobody.text}}", thinking="high", promt="x"),
        node("r", "run_pipeline", pipelineId="gone"),
        container="isolated",
    )
    for named in ("Handlebars", '"nobody"', "`thinking`", '"prompt"?', '"gone"', "`container`"):
        assert named in found
    assert warnings(data("d"), agent("a", "{{d}} {{inputs.x}} {{artifacts.d}}")) == ""


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("nobody.text.trim()", '"nobody"'),
        ("d.n > 1 && 'a b' != pln", '"pln"'),
        ("my-plan.text", 'write artifacts["my-plan"]'),
        ("d.n-1 > parseInt('x y') || new Date() instanceof Date || __error", ""),
        ("d.list.some(x => x.ok)", ""),
        ("typeof maybe", ""),
        ("$.my-plan.text", ""),
    ],
)
def test_check_warns_of_unknown_names_in_code(code, warning):
    made = [data("d"), data("my-plan")]
    edges = [
        {"from": {"node": "d"}, "to": {"node": "my-plan"}},
        {"from": {"node": "my-plan"}, "to": {"node": "a"}, "when": code},
    ]
    in_template = warnings(*made, agent("a", f"{{{{ {code} }}}}"))
    for found in (in_template, warnings(*made, agent("a"), edges=edges)):
        assert warning in found if warning else found == ""


def test_a_path_that_only_starts_like_a_built_in_needs_no_engine(monkeypatch):
    monkeypatch.setitem(sys.modules, "quickjs", None)
    assert values(data("Numbers", [7]), sh("s", "echo {{Numbers[0]}}"))["s"]["output"] == "7\n"


def test_an_artifact_may_be_called_process(monkeypatch):
    monkeypatch.setenv("WORD", "kept")
    edges = [{"from": {"node": "process"}, "to": {"node": "s"}, "when": "process.ok"}]
    shell = sh("s", "echo {{process.env + env.WORD}}")
    found = values(data("process", {"ok": True, "env": "prod"}), shell, edges=edges)
    assert found["s"]["output"] == "prodkept\n"


@pytest.mark.parametrize(
    ("faulty", "fault"),
    [
        (node("x", "exec"), "'exec'"),
        (node("x", "agent"), 'add "prompt"'),
        (js("x", "1 +"), "SyntaxError"),
        (data("d"), "duplicate"),
    ],
)
def test_a_faulty_node_is_refused_with_its_line(faulty, fault):
    with pytest.raises(gatepost.WorkflowError, match=rf"p.json:\d+: .*{fault}"):
        run(data("d"), faulty)


def calls(project):
    return [json.loads(line) for line in project.lines("calls")]


@pytest.mark.usefixtures("stand_ins")
def test_the_runner_picks_the_program(project, monkeypatch):
    named = {"runner": "codex", "systemPrompt": "Be brief."}
    project.write("ripline.config.json", json.dumps({"agents": {"coder": named}}))
    nodes = [
        agent("a", runner="claude-code", model="opus", mode="plan"),
        agent("b", agentId="coder"),
    ]
    assert values(*nodes)["a"] == {"text": "done", "tokenUsage": {"input": 100, "output": 20}}
    claude, codex = calls(project)
    assert {"opus", "Glob,Grep,Read"} <= set(claude["flags"])
    assert codex["flags"][0] == "exec"
    assert "Be brief.\n\nGo." in codex["prompt"]
    monkeypatch.setenv("RIPLINE_DEFAULT_AGENT_RUNNER", "general")
    assert values(*nodes, model=project.replies(a=["x"], b=["y"]))["b"] == {"text": "y"}


@pytest.mark.usefixtures("stand_ins")
def test_the_users_model_beats_every_runner(project, monkeypatch):
    nodes = [agent("a", runner="claude-code", model="opus"), agent("b", runner="codex")]
    replies = project.replies(a=["x"], b=["y"])
    assert values(*nodes, model=replies) == {"a": {"text": "x"}, "b": {"text": "y"}}
    monkeypatch.setenv("RIPLINE_DEFAULT_AGENT_RUNNER", "codex")
    assert values(*nodes, model="command:echo z")["a"]["text"].strip() == "z"
    assert calls(project) == []


@pytest.mark.usefixtures("stand_ins")
def test_a_nodes_model_and_tools_stay_with_their_runner(project, monkeypatch):
    opus = agent("a", runner="claude-code", model="opus")
    for model in ("claude", "claude:haiku", "codex"):
        values(opus, model=model)
    values(agent("b", runner="codex", model="gpt"), model="claude")
    monkeypatch.setenv("RIPLINE_DEFAULT_AGENT_RUNNER", "codex")
    values(opus)
    flags = [call["flags"] for call in calls(project)]
    named = [set(each) & {"opus", "haiku", "gpt"} for each in flags]
    assert named == [{"opus"}, {"haiku"}, set(), set(), set()]
    assert "workspace-write" in " ".join(flags[2])
    assert "Bash(git:*)" in " ".join(flags[3])


@pytest.mark.usefixtures("stand_ins")
def test_skipping_permissions_needs_the_users_opt_in(project, home):
    asking = {"runner": "claude-code", "dangerouslySkipPermissions": True}
    opt_in = '{"claudeCode": {"allowDangerouslySkipPermissions": true}}'
    project.write("ripline.config.json", opt_in)
    values(agent("a", cwd=".", **asking))
    project.write(home / ".ripline/config.json", opt_in)
    values(
        agent("a", **asking),
        agent("b", cwd=".", mode="plan", **asking),
        agent("c", cwd=".", **asking),
    )
    skipped = ["--dangerously-skip-permissions" in call["flags"] for call in calls(project)]
    assert skipped == [False, False, False, True]
