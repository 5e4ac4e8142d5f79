"""The `loop` node. It is a workflow that lists its items, and then repeats a body."""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from gatepost.data.limits import ITEMS
from gatepost.data.yaml import Keys
from gatepost.workflows.compiled import Action, EvaluationError, History, Names, Step, Uses, Value
from gatepost.workflows.ripline.children import WAVE, child, with_inputs
from gatepost.workflows.ripline.edges import require_unique_ids
from gatepost.workflows.ripline.expressions import Computed
from gatepost.workflows.ripline.keys import Loop
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.state import EACH, Level, Spot, State, history_in, results
from gatepost.workflows.ripline.values import UNDEFINED, as_printed, as_string, member

BodySteps = Callable[[Level, Keys], list[Step]]
_WAVE_WIDTH = 3


class LoopCompiler:
    def __init__(
        self, reading: Reading, at: Keys, node: Loop, spot: Spot, steps: BodySteps
    ) -> None:
        self._reading = reading
        self._at = at
        self._node = node
        self._spot = spot
        self._body_steps = steps
        self._collection = reading.expression((*at, "collection"), node.collection)
        self._most = node.max_iterations if node.mode == "sequential" else None

    def compile(self) -> Action:
        reading, node, at = self._reading, self._node, self._at
        if not (node.body.nodes or node.body.pipeline_id):
            raise reading.source.fault((*at, "body"), "a body needs `nodes` or a `pipelineId`")
        require_unique_ids(reading, (*at, "body", "nodes"), node.body.nodes)
        self._warn()
        items = reading.part(at, "items", Value(self._spot.below(1).computed(self._items)))
        steps, output = self._in_turn() if node.shares_artifacts else self._in_waves()
        return Uses(reading.workflow([items, *steps], Computed(output)), Computed(lambda _: {}))

    def _warn(self) -> None:
        reading, node, body = self._reading, self._node, (*self._at, "body")
        for key in ("entry", "edges"):
            reading.ignore(body, key, "a body's nodes run in the order in which they are listed")
        if node.shares_artifacts:
            reading.ignore(body, "pipelineId", "a sequential loop runs its `nodes`")
        else:
            reading.ignore(self._at, "exitCondition", "it is for a sequential loop of `nodes`")
        if node.mode == "parallel":
            reading.ignore(self._at, "maxIterations", "a parallel loop takes every item")

    def _items(self, state: State) -> list[Any]:
        items = self._collection.evaluate(state.scope())
        if not isinstance(items, list):
            found = as_printed(items)[:60] or "nothing"
            raise EvaluationError(
                f"the collection {self._collection} must be an array, not {found}"
            )
        if len(items := items[: self._most]) > ITEMS.value:
            raise EvaluationError(ITEMS.refusal(f"the collection, with {len(items):,} items,"))
        return items

    def _repeating(self, step_id: str, action: Action, over: str, source: str) -> Step:
        """Each round gives its `index`, and says whether it is the `last`."""
        return self._reading.part(
            self._at,
            step_id,
            action,
            after=(over,),
            when=Computed(lambda names: history_in(names).value(over), "there are items"),
            until=Computed(lambda names: names["output"]["last"], source),
            max_iterations=self._most or ITEMS.value,
        )

    def _body(self, depth: int) -> tuple[list[Step], Spot]:
        level = Level(self._node.body.nodes, self._spot.below(depth))
        return self._body_steps(level, (*self._at, "body", "nodes")), Spot(level, len(level.nodes))

    def _in_turn(self) -> tuple[list[Step], Callable[[Names], Any]]:
        text = self._node.exit_condition
        leaves = self._reading.expression((*self._at, "exitCondition"), text) if text else None
        steps, end = self._body(2)

        def begin(names: Names) -> dict[str, Any]:
            items, index = history_in(names).value("items"), _next_index(names)
            return {"index": index, "item": items[index], "last": index + 1 == len(items)}

        def finish(state: State) -> dict[str, Any]:
            given = state.history.inputs
            last = bool(leaves and leaves.evaluate(state.scope(), "truth")) or given["last"]
            return {"index": given["index"], "last": last, "result": state.result()}

        def gather(names: Names) -> list[Any]:
            final = history_in(names).value(EACH)
            return results(history_in(names), final["index"] + 1 if final else 0)

        body = Uses(self._reading.workflow(steps, end.computed(finish)), Computed(begin))
        return [self._repeating(EACH, body, "items", text or "no item is left")], gather

    def _in_waves(self) -> tuple[list[Step], Callable[[Names], Any]]:
        reading, at = self._reading, self._at
        items = Computed(lambda names: names["inputs"]["items"], "the wave's items")
        each = reading.part(at, EACH, self._one_item(), for_each=items)

        def begin(names: Names) -> dict[str, Any]:
            history, index = history_in(names), _next_index(names)
            waves, items = history.value("waves"), history.value("items")
            wave = [{"index": i, "id": _id_of(items, i), "item": items[i]} for i in waves[index]]
            return {"index": index, "items": wave, "last": index + 1 == len(waves)}

        def finish(names: Names) -> dict[str, Any]:
            given = names["inputs"]
            done = [
                {"index": item["index"], "id": item["id"], "result": self._result(value)}
                for item, value in zip(given["items"], history_in(names).value(EACH), strict=True)
            ]
            return {"index": given["index"], "last": given["last"], "done": done}

        def gather(names: Names) -> list[Any]:
            history = history_in(names)
            return [each["result"] for each in _done(history, len(history.value("waves")))]

        wave = Uses(reading.workflow([each], Computed(finish)), Computed(begin))
        waves = reading.part(at, "waves", Value(Computed(self._waves)), after=("items",))
        return [waves, self._repeating(WAVE, wave, "waves", "no wave is left")], gather

    def _one_item(self) -> Action:
        node = self._node
        if not node.child:
            steps, end = self._body(3)
            body = self._reading.workflow(steps, end.computed(State.result))
            return Uses(body, Computed(lambda names: names["item"]))

        def inputs(names: Names) -> dict[str, Any]:
            history, item, wave = history_in(names), names["item"]["item"], names["inputs"]["index"]
            about = {
                "index": names["item"]["index"],
                "item": item,
                "parentNodeId": node.id,
                "waveIndex": wave,
                "priorResults": _done(history.outer, wave),
            }
            state = self._spot.below(2).state(history)
            return with_inputs(state, {node.item_var: item, "__loop": about})

        return child(self._reading, (*self._at, "body"), node.child, Computed(inputs))

    def _result(self, value: Any) -> Any:
        node = self._node
        if not node.child:
            return value
        if node.body.nodes and node.body.nodes[-1].id in value:
            return value[node.body.nodes[-1].id]
        return next(iter(value.values())) if len(value) == 1 else value

    def _waves(self, names: Names) -> list[list[int]]:
        node, history = self._node, history_in(names)
        items = history.value("items")
        if node.mode == "sequential":
            return [[index] for index in range(len(items))]
        asked = member(self._spot.below(1).state(history).inputs, "maxParallelStories")
        width = int(asked) if as_string(asked).isdecimal() else 0
        return _waves(items, node.depends_on_field, node.max_concurrency or width or _WAVE_WIDTH)


def _next_index(names: Names) -> int:
    return int(names["previous"]["index"]) + 1 if names["previous"] else 0


def _done(loop: History, waves: int) -> list[dict[str, Any]]:
    done = (each for n in range(waves) for each in loop.value(WAVE, round=n + 1)["done"])
    return sorted(done, key=lambda each: each["index"])


def _id_of(items: list[Any], index: int) -> str:
    own = member(items[index], "id")
    return as_string(index if own is None or own is UNDEFINED else own)


def _waves(items: list[Any], field: str, width: int) -> list[list[int]]:
    index_of = {_id_of(items, index): index for index in range(len(items))}
    graph: TopologicalSorter[int] = TopologicalSorter()
    for index, item in enumerate(items):
        needed = member(item, field)
        ids = [as_string(each) for each in needed] if isinstance(needed, list) else []
        if unknown := [each for each in ids if each not in index_of]:
            raise EvaluationError(
                f'item "{_id_of(items, index)}" depends on the unknown "{unknown[0]}"'
            )
        graph.add(index, *(index_of[each] for each in ids))
    try:
        graph.prepare()
    except CycleError as error:
        cycle = " -> ".join(_id_of(items, index) for index in error.args[1])
        raise EvaluationError(f"the items depend on each other in a cycle: {cycle}") from None
    waves = []
    while ready := sorted(graph.get_ready()):
        waves += [ready[start : start + width] for start in range(0, len(ready), width)]
        graph.done(*ready)
    return waves
