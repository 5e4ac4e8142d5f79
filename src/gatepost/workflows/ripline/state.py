"""What a node sees. Artifacts are not stored as such: each is read from the step that made it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gatepost.workflows.compiled import HISTORY, History, Names
from gatepost.workflows.ripline.expressions import Computed, Scope
from gatepost.workflows.ripline.keys import Input, Loop, Node, Output
from gatepost.workflows.ripline.values import UNDEFINED, Environment, as_data, follow

EACH = "each"
"""The id of the step that repeats, inside a loop or an `enqueue`."""
_ERROR = "__error"


@dataclass(frozen=True, eq=False)
class Level:
    """The nodes of a pipeline or of a loop's body, in the order in which they run."""

    nodes: Sequence[Node]
    owner: Spot | None = None
    """For a body: its loop's spot, as seen from inside the body."""

    @cached_property
    def writers(self) -> dict[str, list[int]]:
        """For each artifact, the positions of the nodes that may make it."""
        found: dict[str, list[int]] = {}
        for position, node in enumerate(self.nodes):
            for key in _made_by(node):
                found.setdefault(key, []).append(position)
        return found

    @property
    def loop(self) -> Loop:
        assert self.owner
        assert isinstance(self.owner.node, Loop)
        return self.owner.node


def _made_by(node: Node) -> Iterator[str]:
    if node.artifact:
        yield node.artifact
    if isinstance(node, Loop) and node.shares_artifacts:
        for inner in node.body.nodes:
            yield from _made_by(inner)


@dataclass(frozen=True)
class Spot:
    """A position in a level. The one past the last node sees all that the level has made."""

    level: Level
    position: int
    visible: frozenset[str] | None = None
    """The artifacts that an input contract lets through."""
    depth: int = 0
    """How many workflows down from the level the asking step is."""

    @property
    def node(self) -> Node:
        return self.level.nodes[self.position]

    def below(self, depth: int) -> Spot:
        return replace(self, depth=self.depth + depth)

    def state(self, history: History) -> State:
        for _ in range(self.depth):
            history = history.outer
        return State(self, history)

    def computed(self, function: Callable[[State], Any], source: str = "") -> Computed:
        return Computed(lambda names: function(self.state(history_in(names))), source)

    def possible(self) -> list[str]:
        """The artifacts that may exist here."""
        level = self.level
        repeats = bool(level.owner and level.loop.shares_artifacts)
        keys = [key for key, at in level.writers.items() if repeats or at[0] < self.position]
        keys = [*level.owner.possible(), *keys, "loop"] if level.owner else [*keys, _ERROR]
        return [key for key in dict.fromkeys(keys) if self.visible is None or key in self.visible]


def history_in(names: Names) -> History:
    history: History = names[HISTORY]
    return history


class _OnDemand(Mapping[str, Any]):
    """`read` raises `KeyError` for a key that turns out to be absent."""

    def __init__(self, keys: Callable[[], Sequence[str]], read: Callable[[str], Any]) -> None:
        self._keys = keys
        self._read = read

    def __getitem__(self, key: str) -> Any:
        return self._read(key)

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._keys() if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class State:
    def __init__(self, spot: Spot, history: History) -> None:
        self.history = history
        self._spot = spot
        self._level = level = spot.level
        self._outer = level.owner.state(history) if level.owner else None

    @property
    def inputs(self) -> Any:
        return self._outer.inputs if self._outer else self.history.inputs

    @property
    def artifacts(self) -> Mapping[str, Any]:
        return _OnDemand(self._spot.possible, self._artifact)

    @property
    def before(self) -> Sequence[Node]:
        return self._level.nodes[: self._spot.position]

    def scope(self) -> Scope:
        """For a transform, a switch and a loop."""
        loop = self.artifacts.get("loop", UNDEFINED)
        return self._fixed_names() | {"loop": loop}

    def scope_by_name(self) -> Scope:
        """For a template, which also reads artifacts and inputs by their bare names."""
        inputs = self.inputs if isinstance(self.inputs, dict) else {}
        fixed = self._fixed_names() | {"run": {"inputs": self.inputs}}
        layers: list[Any] = [{"env": fixed["env"]}, self.artifacts, inputs, fixed]
        return ChainMap(*layers)

    def scope_of_edges(self) -> Scope:
        fixed = self._fixed_names()
        # Node's `process` is a global, so an artifact of that name hides it.
        last = {"process": fixed.pop("process")}
        layers: list[Any] = [fixed, self.artifacts, last]
        return ChainMap(*layers)

    def _fixed_names(self) -> dict[str, Any]:
        env = Environment()
        return {
            "inputs": self.inputs,
            "artifacts": self.artifacts,
            "env": env,
            "process": {"env": env},
        }

    def outputs(self) -> dict[str, Any]:
        outputs: dict[str, Any] = {}
        for position, node in enumerate(self.before):
            if isinstance(node, Output) and self.history.succeeded(node.id):
                there = State(Spot(self._level, position, visible_to(node)), self.history)
                value, path = there.source_of(node), node.path or node.id
                if node.merge and isinstance(value, dict) and isinstance(outputs.get(path), dict):
                    value = outputs[path] | value
                outputs[path] = value
        return dict(as_data(outputs))

    def source_of(self, node: Output) -> Any:
        return self.artifacts.get(node.source or node.id, UNDEFINED)

    def input_of(self, node: Input) -> Any:
        return follow(self.inputs, node.path.split(".") if node.path else ())

    def _artifact(self, key: str) -> Any:
        visible, level = self._spot.visible, self._level
        if key == "loop" and self._outer:
            return self._loop()
        if visible is not None and key not in visible:
            raise KeyError(key)
        if key == _ERROR and not self._outer:
            return self._last_error()
        for state in self._latest_first() if key in level.writers else ():
            if found := state._made_here(key):
                return found[0]
        if self._outer is None:
            raise KeyError(key)
        return self._outer._artifact(key)

    def _latest_first(self) -> Iterator[State]:
        yield self
        if self._outer and self._level.loop.shares_artifacts:
            yield from _iterations(self._level, self.history.outer, self.history.inputs["index"])

    def _made_here(self, key: str) -> tuple[Any] | None:
        for position in reversed(self._level.writers.get(key, ())):
            node = self._level.nodes[position]
            if position >= self._spot.position or not self.history.succeeded(node.id):
                continue
            if key == node.artifact:
                value = self.history.value(node.id)
                # JSON has no `undefined`, so the journal cannot tell it from null.
                return (
                    self.input_of(node) if isinstance(node, Input) and value is None else value,
                )
            assert isinstance(node, Loop)
            body = Level(node.body.nodes, Spot(self._level, position, depth=2))
            count = len(self.history.value(node.id))
            for iteration in _iterations(body, self.history.inside(node.id), count):
                if found := iteration._made_here(key):
                    return found
        return None

    def _last_error(self) -> dict[str, Any]:
        for node in reversed(self.before):
            if (message := self.history.error(node.id)) is not None:
                return {"message": message, "nodeId": node.id, "stack": message}
        raise KeyError(_ERROR)

    def _loop(self) -> Mapping[str, Any]:
        loop, given = self._level.loop, self.history.inputs
        index = given["index"]
        known = {loop.item_var: given["item"], loop.index_var or "index": index, "index": index}

        def read(key: str) -> Any:
            if key != "results":
                return known[key]
            done = results(self.history.outer, index) if loop.shares_artifacts else []
            if self._spot.position == len(self._level.nodes):
                done.append(self.result())
            return done

        return _OnDemand(lambda: [*known, "results"], read)

    def result(self) -> Any:
        """Of a body that has run."""
        last = self._level.nodes[-1]
        made = self._made_here(last.id)
        return as_data(made[0]) if made else None


def _iterations(body: Level, loop: History, count: int) -> Iterator[State]:
    """The end of each of the first `count` iterations, the latest first."""
    for number in range(count, 0, -1):
        yield State(Spot(body, len(body.nodes)), loop.inside(EACH, round=number))


def results(loop: History, count: int) -> list[Any]:
    return [loop.value(EACH, round=number)["result"] for number in range(1, count + 1)]


def visible_to(node: Node) -> frozenset[str] | None:
    properties = (node.contracts.input or {}).get("properties")
    return frozenset(properties) if isinstance(properties, dict) else None
