"""Each node becomes one step. They form a chain, and a `when` holds the rules of the edges."""

from dataclasses import replace
from typing import Any, assert_never

from gatepost.contracts import fingerprint_of
from gatepost.data.digest import digest
from gatepost.data.yaml import Keys
from gatepost.workflows.compiled import Action, EvaluationError, Human, Step, Uses, Value, Workflow
from gatepost.workflows.ripline import children, keys
from gatepost.workflows.ripline.agents import AgentCompiler
from gatepost.workflows.ripline.edges import PORT, Graph
from gatepost.workflows.ripline.expressions import Computed
from gatepost.workflows.ripline.loops import LoopCompiler
from gatepost.workflows.ripline.needs import Needs
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.settings import Settings
from gatepost.workflows.ripline.shell import compile_shell
from gatepost.workflows.ripline.state import Level, Spot, State, visible_to
from gatepost.workflows.ripline.values import as_data

_NO_BEARING = ("name", "description", "metadata", "contracts", "retry", "timeoutSeconds")
"""The keys that do not decide a node's result."""


class PipelineCompiler:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._settings = Settings(reading.source.folder)
        self._graph = Graph(reading)

    def compile(self) -> Workflow:
        reading, settings, pipeline = self._reading, self._settings, self._reading.pipeline
        reading.note_container(())
        reading.ignore((), "retry", "a failed run goes on with `gatepost resume`")
        if pipeline.queue != "default":
            reading.ignore((), "queue", "a run starts at once")
        level = Level(self._graph.order)
        index_of = {node.id: index for index, node in enumerate(pipeline.nodes)}
        steps = self._chain(level, [("nodes", index_of[node.id]) for node in level.nodes])
        reading.source.raise_faults()
        return reading.workflow(
            steps,
            Spot(level, len(level.nodes)).computed(State.outputs, "outputs"),
            description=pipeline.description or pipeline.name or "",
            input=reading.contract(("contracts", "input"), pipeline.contracts.input),
            output_contract=reading.contract(("contracts", "output"), pipeline.contracts.output),
            models=settings.general_runner,
            warnings=tuple(dict.fromkeys(reading.source.warnings)),
            isolation=reading.isolation,
            profiles=settings.profiles,
            default_profile=settings.default_profile,
        )

    def _body(self, level: Level, at: Keys) -> list[Step]:
        for index, node in enumerate(level.nodes):
            if not isinstance(node, keys.Agent | keys.Transform):
                fate = "sets no output" if isinstance(node, keys.Output) else "runs here"
                message = f'Ripline skips the {node.type} node "{node.id}" in a loop; it {fate}'
                self._reading.warn((*at, index), message)
        return self._chain(level, [(*at, index) for index in range(len(level.nodes))])

    def _chain(self, level: Level, places: list[Keys]) -> list[Step]:
        steps: list[Step] = []
        for position, (node, at) in enumerate(zip(level.nodes, places, strict=True)):
            with self._reading.source.reporting():
                step = self._step(at, Spot(level, position, visible_to(node)))
                steps.append(replace(step, after=tuple(before.id for before in steps[-1:])))
        return steps

    def _step(self, at: Keys, spot: Spot) -> Step:
        reading, node = self._reading, spot.node
        fields = self._fields(at, node, spot)
        contract = reading.contract((*at, "contracts", "output"), node.contracts.output)
        if isinstance(node, keys.Checkpoint) and contract:
            reading.ignore((*at, "contracts"), "output", "a checkpoint has no artifact")
            contract = None
        if isinstance(fields["action"], Uses | Human):
            reading.ignore(at, "retry", "set it on the nodes that do the work")
        elif node.retry:
            fields |= {"restarts": node.retry.max_attempts - 1, "pause": node.retry.delay_ms / 1000}
        written = {key: each for key, each in reading.written(at).items() if key not in _NO_BEARING}
        return Step(
            id=node.id,
            description=node.description or node.name,
            place=reading.source.place(at),
            join=True,
            when=self._guard(at, spot),
            contract=contract,
            tolerant=not spot.level.owner and self._graph.has_handler(node.id),
            work_digest=digest(written),
            gate_digest=digest(contract and fingerprint_of(contract)),
            **fields,
        )

    def _guard(self, at: Keys, spot: Spot) -> Computed | None:
        node, schema = spot.node, spot.node.contracts.input
        rule = "" if spot.level.owner else self._graph.rule(node.id)
        needs = Needs(self._reading, (*at, "contracts", "input"), schema, spot) if schema else None

        def admits(state: State) -> bool:
            if rule and not self._graph.leads_to(node.id, state):
                return False
            if needs:
                needs.require(state)
            return True

        return (
            replace(spot, visible=None).computed(admits, rule or "true") if rule or needs else None
        )

    def _fields(self, at: Keys, node: keys.Node, spot: Spot) -> dict[str, Any]:
        reading, action = self._reading, None
        match node:
            case keys.Agent():
                return AgentCompiler(reading, self._settings, at, node).compile(spot)
            case keys.Shell():
                return compile_shell(reading, at, node, spot)
            case keys.Loop():
                action = LoopCompiler(reading, at, node, spot, self._body).compile()
            case keys.Enqueue():
                action = children.compile_enqueue(reading, at, node, spot)
            case keys.RunPipeline():
                action = children.compile_run_pipeline(reading, at, node, spot)
            case keys.Checkpoint():
                reading.ignore(at, "resumeKey", "whoever may answer the run may approve it")
                question = node.reason or "Go on?"
                action = Human(Computed(lambda _: question), approval=True)
            case _:
                action = self._value(at, node, spot)
        return {"action": action}

    def _value(
        self,
        at: Keys,
        node: keys.Input
        | keys.Output
        | keys.Data
        | keys.Transform
        | keys.Switch
        | keys.CollectChildren,
        spot: Spot,
    ) -> Action:
        match node:
            case keys.Input():
                return Value(spot.computed(lambda state: as_data(state.input_of(node))))
            case keys.Output():
                return Value(spot.computed(lambda state: as_data(state.source_of(node))))
            case keys.Data():
                return Value(Computed(lambda _: node.value))
            case keys.CollectChildren():
                return Value(spot.computed(children.collect_children))
            case keys.Transform():
                code = self._reading.expression((*at, "expression"), node.expression)
                return Value(spot.computed(lambda state: code.evaluate(state.scope())))
            case keys.Switch():
                code = self._reading.expression((*at, "expression"), node.expression)
                return Value(
                    spot.computed(lambda s: _port(node, code.evaluate(s.scope(), "string")))
                )
            case _:
                assert_never(node)


def _port(node: keys.Switch, key: str) -> dict[str, str]:
    port = key if key in node.cases else node.default
    if port is None:
        cases = ", ".join(node.cases)
        raise EvaluationError(f'"{key[:60]}" matches none of the cases {cases}; add a `default`')
    return {PORT: port}
