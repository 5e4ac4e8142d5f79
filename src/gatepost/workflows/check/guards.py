"""What a condition proves about the values that it reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from jinja2 import nodes

from gatepost.workflows.check.types import Fields, Scalar, Type

Path = tuple[Any, ...]
"""A name and the keys read from it, as in `plan.tasks[0]`."""


def path_of(node: nodes.Node | None) -> Path | None:
    match node:
        case nodes.Name():
            return (node.name,)
        case nodes.Getattr() if base := path_of(node.node):
            return (*base, node.attr)
        case nodes.Getitem(arg=nodes.Const() as key) if base := path_of(node.node):
            return (*base, key.value)
        case nodes.Getitem() if (base := path_of(node.node)) and (index := path_of(node.arg)):
            return (*base, index)
    return None


def spelled(path: Path | None) -> str:
    if not path:
        return "this value"

    def step(key: Any) -> str:
        if isinstance(key, tuple):
            return f"[{spelled(key)}]"
        return f".{key}" if isinstance(key, str) else f"[{key}]"

    return f"{path[0]}{''.join(map(step, path[1:]))}"


@dataclass(frozen=True)
class Facts:
    present: frozenset[Path] = frozenset()
    equal: frozenset[tuple[Path, Any]] = frozenset()
    unequal: frozenset[tuple[Path, Any]] = frozenset()

    def __or__(self, other: Facts) -> Facts:
        return Facts(
            self.present | other.present, self.equal | other.equal, self.unequal | other.unequal
        )

    def __and__(self, other: Facts) -> Facts:
        return Facts(
            self.present & other.present, self.equal & other.equal, self.unequal & other.unequal
        )

    def narrow(self, type_: Type, path: Path | None) -> Type:
        """Less the branches of a union that a test of their tag has ruled out."""
        kept = [f for f in type_ if not isinstance(f, Fields) or self._allows(f, path)]
        return tuple(kept) or type_

    def _allows(self, form: Fields, path: Path | None) -> bool:
        for tested, value in self.equal:
            tags = _tags(form, tested[-1]) if tested[:-1] == path else None
            if tags is not None and value not in tags:
                return False
        for tested, _ in self.unequal:
            tags = _tags(form, tested[-1]) if tested[:-1] == path else None
            if tags and all((tested, tag) in self.unequal for tag in tags):
                return False
        return True


def _tags(form: Fields, key: Any) -> list[Any] | None:
    if key not in form.members:
        return [] if form.closed else None
    tags: list[Any] = []
    for option in form.members[key]():
        if not isinstance(option, Scalar) or option.values is None:
            return None
        tags += option.values
    return tags


def facts_if(node: nodes.Node | None, outcome: bool) -> Facts:
    """What holds wherever the condition has come out that way."""
    match node:
        case nodes.Not():
            return facts_if(node.node, not outcome)
        case nodes.And() | nodes.Or():
            left, right = facts_if(node.left, outcome), facts_if(node.right, outcome)
            return left | right if isinstance(node, nodes.And) == outcome else left & right
        case nodes.Test(name="undefined" | "none"):
            return Facts() if outcome else _present(node.node)
        case nodes.Test():
            return _present(node.node) if outcome else Facts()
        case nodes.Compare(ops=[operand]):
            return _compared(node.expr, operand, outcome)
    path = path_of(node)
    if not outcome and path and path[0] == "errors":
        return Facts(frozenset([path[1:2]]))
    return _present(node) if outcome else Facts()


def _compared(left: nodes.Expr, operand: nodes.Operand, outcome: bool) -> Facts:
    right, affirmed = operand.expr, outcome != (operand.op in ("ne", "notin"))
    if operand.op in ("in", "notin") and isinstance(left, nodes.Const):
        return _present(nodes.Getitem(right, left, "load")) if affirmed else Facts()
    if operand.op in ("eq", "ne") and isinstance(right, nodes.Const) and (path := path_of(left)):
        test = frozenset([(path, right.value)])
        facts = Facts(equal=test) if affirmed else Facts(unequal=test)
        return facts | _present(left) if affirmed != (right.value is None) else facts
    return _present(left) | _present(right) if affirmed else Facts()


def _present(node: nodes.Node | None) -> Facts:
    while isinstance(node, nodes.Filter):
        node = node.node
    path = path_of(node) or ()
    return Facts(frozenset(path[:length] for length in range(1, len(path) + 1)))
