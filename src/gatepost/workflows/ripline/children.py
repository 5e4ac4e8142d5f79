"""The nodes that run other pipelines: `enqueue`, `run_pipeline` and `collect_children`."""

from collections.abc import Callable, Iterator
from typing import Any

from gatepost.data.yaml import Keys
from gatepost.workflows.compiled import Action, EvaluationError, History, Names, Uses, Value
from gatepost.workflows.ripline.expressions import PLACEHOLDER, Code, Computed
from gatepost.workflows.ripline.keys import Enqueue, Loop, Node, RunPipeline
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.state import EACH, Spot, State, history_in
from gatepost.workflows.ripline.values import as_data, follow

WAVE = "wave"
_RUN = "run"


def child(reading: Reading, at: Keys, pipeline_id: str, inputs: Computed) -> Action:
    """One that cannot be found fails when the run comes to it."""
    found = reading.find_child(pipeline_id)
    if not isinstance(found, str):
        return Uses(found, inputs)
    reading.warn((*at, "pipelineId"), f"`pipelineId` will fail its node: {found}")

    def fail(_: Names) -> None:
        raise EvaluationError(found)

    return Value(Computed(fail))


def with_inputs(state: State, added: dict[str, Any]) -> dict[str, Any]:
    return (state.inputs if isinstance(state.inputs, dict) else {}) | added


def compile_run_pipeline(reading: Reading, at: Keys, node: RunPipeline, spot: Spot) -> Action:
    mapping = {
        name: _mapped(reading, (*at, "inputMapping", name), text, spot)
        for name, text in (node.input_mapping or {}).items()
    }

    def inputs(state: State) -> Any:
        return {name: read(state) for name, read in mapping.items()} if mapping else state.inputs

    return child(reading, at, node.pipeline_id, spot.computed(inputs))


def _mapped(reading: Reading, keys: Keys, text: str, spot: Spot) -> Callable[[State], Any]:
    if text in spot.possible():
        return lambda state: as_data(state.artifacts.get(text))
    if not PLACEHOLDER.search(text):
        code = reading.expression(keys, text)
        return lambda state: code.evaluate(state.scope_by_name())
    template = reading.template(keys, text, spot)
    match template.parts:
        case ("", Code() as whole, ""):
            return lambda state: whole.evaluate(state.scope_by_name())
    return lambda state: template.render(state.scope_by_name())


def compile_enqueue(reading: Reading, at: Keys, node: Enqueue, spot: Spot) -> Action:
    """Each child is wrapped in a workflow that tolerates its failure, and reports on it."""
    given = Computed(
        lambda names: with_inputs(spot.below(2).state(history_in(names)), names["inputs"])
    )
    action = child(reading, at, node.pipeline_id, given)
    if not isinstance(action, Uses):
        return action
    one = reading.workflow([reading.part(at, _RUN, action, tolerant=True)], Computed(_report))
    each = reading.part(
        at,
        EACH,
        Uses(one, Computed(lambda names: names["item"])),
        for_each=spot.below(1).computed(lambda state: _shares(node, state), node.tasks_source),
        width=1,
    )
    ids = Computed(lambda names: {"enqueued": [r["id"] for r in history_in(names).value(EACH)]})
    return Uses(reading.workflow([each], ids), Computed(lambda _: {}))


def _shares(node: Enqueue, state: State) -> list[dict[str, Any]]:
    """What each child gets beside its parent's inputs."""
    tasks = state.artifacts.get(node.tasks_source)
    if not isinstance(tasks, list) or not all(
        isinstance(follow(task, [key]), str) for task in tasks for key in ("id", "title")
    ):
        raise EvaluationError(
            f'the artifact "{node.tasks_source}" must be a list of tasks, '
            "each with a string `id` and `title`; see `tasksSource`"
        )
    return [{"tasks": tasks}] if node.mode == "batch" else [{"task": task} for task in tasks]


def _report(names: Names) -> dict[str, Any]:
    history = history_in(names)
    report = {"id": history.inside(_RUN).path}
    if task := history.inputs.get("task"):
        report["taskId"] = task["id"]
    if history.succeeded(_RUN):
        return report | {"status": "completed", "outputs": history.value(_RUN)}
    return report | {"status": "errored", "error": history.error(_RUN)}


def collect_children(state: State) -> dict[str, Any]:
    reports = [report for node in state.before for report in _reports(node, state.history)]
    errored = sum(report["status"] == "errored" for report in reports)
    summary = {"completed": len(reports) - errored, "errored": errored, "total": len(reports)}
    return {"childResults": reports, "summary": summary}


def _reports(node: Node, history: History) -> Iterator[dict[str, Any]]:
    if not history.succeeded(node.id):
        return
    inside = history.inside(node.id)
    if isinstance(node, Enqueue):
        yield from inside.value(EACH)
    elif isinstance(node, RunPipeline) and node.mode == "child":
        yield {"id": inside.path, "status": "completed", "outputs": history.value(node.id)}
    elif isinstance(node, Loop) and node.shares_artifacts:
        for index in range(len(history.value(node.id))):
            for inner in node.body.nodes:
                yield from _reports(inner, inside.inside(EACH, round=index + 1))
    elif isinstance(node, Loop) and node.child:
        for number in range(1, len(inside.value("waves")) + 1):
            wave = inside.inside(WAVE, round=number)
            for item, outputs in enumerate(wave.value(EACH)):
                path, task_id = wave.inside(EACH, item=item).path, wave.inputs["items"][item]["id"]
                yield {"id": path, "taskId": task_id, "status": "completed", "outputs": outputs}
