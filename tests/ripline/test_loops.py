import pytest
from support.pipelines import agent, data, js, needing, node, run, sh, values, warnings, write

TASKS = [{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]


def loop(collection, *nodes, id="l", **keys):
    return node(id, "loop", collection=collection, **{"body": {"nodes": nodes}} | keys)


def test_iterations_share_artifacts_which_stay_afterwards():
    found = values(
        data("sum", 10),
        loop(
            "[1, 2, 3, 4]",
            js("add", "artifacts.sum + loop.n", assigns="sum"),
            js("last", "[loop.i, artifacts.sum, loop.results.length]"),
            itemVar="n",
            indexVar="i",
            maxIterations=3,
        ),
        js("after", "artifacts"),
    )
    assert found["l"] == [[0, 11, 0], [1, 13, 1], [2, 16, 2]]
    assert found["after"] == {"sum": 16, "l": found["l"], "last": [2, 16, 2]}


def test_the_exit_condition_is_tested_after_each_iteration():
    leaves = "artifacts.t > 1 && loop.results.length == 2"
    assert values(loop("[1, 2, 3]", js("t", "loop.item"), exitCondition=leaves))["l"] == [1, 2]


def test_loops_may_be_empty_nested_or_without_a_result():
    assert values(loop("[]", js("t", "1")))["l"] == []
    assert values(loop("[1]", js("t", "1", assigns="k")))["l"] == [None]
    inner = loop("artifacts.loop.item", js("t", "loop.item * 2"), id="inner")
    found = values(loop("[[1, 2], [3], []]", inner), js("after", "artifacts.t"))
    assert found == {"l": [[2, 4], [6], []], "after": 6}
    assert "must be an array" in run(loop("inputs", js("t", "1"))).error


def test_contracts_apply_inside_a_loop(project):
    asked = agent("a", "Do {{loop.item}}.", contracts={"output": needing(n={"type": "integer"})})
    model = project.replies(a=['{"n": 1}', '{"n": "two"}', '{"n": 2}'])
    record = run(loop("['x', 'y']", asked), model=model)
    assert [each["n"] for each in record.steps["l"].value] == [1, 2]
    assert record.usage.calls == 3
    assert "Do y." in project.prompts()[1]


def child(*nodes):
    write(*nodes, node("out", "output", source=nodes[-1]["id"]), id="child")


def parallel(**keys):
    return loop("inputs.items", mode="parallel", body={"pipelineId": "child"}, **keys)


def test_a_parallel_loop_runs_waves_of_children():
    child(js("t", "[inputs.item.id, inputs.__loop.waveIndex, inputs.__loop.priorResults.length]"))
    items = [{"id": "a", "dependsOn": ["c"]}, {"id": "b"}, {"id": "c"}, {"id": "d"}]
    found = values(
        parallel(maxConcurrency=2), node("c", "collect_children"), inputs={"items": items}
    )
    assert found["l"] == [["a", 2, 3], ["b", 0, 0], ["c", 0, 0], ["d", 1, 2]]
    assert found["c"]["summary"] == {"completed": 4, "errored": 0, "total": 4}


def test_the_items_of_a_wave_run_side_by_side():
    meet = sh(
        "s", ": > {{loop.item}}; until [ -e a -a -e b ]; do sleep 0.01; done", timeoutSeconds=30
    )
    assert values(loop("['a', 'b']", meet, js("t", "loop.index"), mode="parallel"))["l"] == [0, 1]


@pytest.mark.parametrize(
    ("items", "fault"),
    [
        ([{"id": "a", "dependsOn": ["z"]}], 'unknown "z"'),
        ([{"id": "a", "dependsOn": ["a"]}], "cycle"),
        ([{"id": "a"}], "status 1"),
    ],
)
def test_a_parallel_loop_fails_on_bad_dependencies_and_in_its_last_wave(items, fault):
    child(sh("s", "false"))
    assert fault in run(parallel(), inputs={"items": items}).error


@pytest.mark.parametrize(("failing", "completed"), [("b", 1), ("*", 0)])
def test_enqueued_children_are_collected_even_if_they_fail(failing, completed):
    child(sh("s", f"case {{{{task.id}}}} in {failing}) false;; esac"), js("t", "inputs.k"))
    enqueue = node("e", "enqueue", pipelineId="child")
    found = values(data("tasks", TASKS), enqueue, node("c", "collect_children"), inputs={"k": 5})
    first, second = found["c"]["childResults"]
    assert found["e"] == {"enqueued": [first["id"], second["id"]]}
    assert found["c"]["summary"] == {"completed": completed, "errored": 2 - completed, "total": 2}
    assert (second["taskId"], second["status"]) == ("b", "errored")
    assert first.get("outputs") == ({"out": 5} if completed else None)


def test_a_batch_is_one_child_and_tasks_must_be_tasks():
    child(js("t", "inputs.tasks.length"))
    nodes = [node("e", "enqueue", pipelineId="child", mode="batch"), node("c", "collect_children")]
    [only] = values(data("tasks", TASKS), *nodes)["c"]["childResults"]
    assert only["outputs"] == {"out": 2}
    assert "list of tasks" in run(data("tasks", [{"id": 1}]), *nodes).error


def test_run_pipeline_maps_inputs_and_gives_the_outputs():
    child(node("i", "input"))
    mapping = {"whole": "a-b", "part": "inputs.k", "text": "k={{k}}"}
    call = node("r", "run_pipeline", pipelineId="child", inputMapping=mapping)
    found = values(data("a-b", [1]), call, inputs={"k": 2})
    assert found["r"] == {"out": {"whole": [1], "part": 2, "text": "k=2"}}


@pytest.mark.parametrize(("name", "fault"), [("gone", "no pipeline"), ("p", "itself")])
def test_a_child_that_cannot_be_loaded_fails_only_when_reached(name, fault):
    call = node("r", "run_pipeline", pipelineId=name)
    assert fault in warnings(call)
    assert fault in run(call).error
