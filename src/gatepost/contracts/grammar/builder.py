"""What the XML and the JSON grammar share: rules, and notes of what is left to the validator."""

import re
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from gatepost.contracts.grammar.expression import NEVER, Expr, call, rewrite, walk
from gatepost.contracts.grammar.values import Value
from gatepost.contracts.shape import Choice, Leaf, Node, Ref, Shape

ROOT = "root"
MOST_INDENT = 64
_LONGEST_PLACE = 200


@dataclass(frozen=True)
class Grammar:
    rules: dict[str, Expr]
    unenforced: list[str]


class Builder(ABC):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._calls: dict[object, Expr] = {}
        self._labels: Counter[str] = Counter()
        self._waiting: deque[tuple[str, Callable[[], Expr]]] = deque()
        self._values: dict[Leaf, Value] = {}
        self._notes: dict[str, None] = {}

    @abstractmethod
    def document(self) -> Expr:
        """The body of the root rule."""

    @abstractmethod
    def any_document(self) -> Expr:
        """The body of the root rule when no valid document can be built."""

    def build(self) -> Grammar:
        rules = self._complete(self.document())
        if ROOT not in rules:
            self.note("", "everything, since the grammar can build no valid document")
            rules = self._complete(self.any_document())
        return Grammar(rules, list(self._notes))

    def rule(self, key: object, label: str, body: Callable[[], Expr]) -> Expr:
        """A call of the rule for `key`. Bodies are built later, so types can recur and nest."""
        if key not in self._calls:
            stem = slug(label)
            self._labels[stem] += 1
            name = f"{stem}-{self._labels[stem]}"
            self._calls[key] = call(name)
            self._waiting.append((name, body))
        return self._calls[key]

    def note(self, place: str, *rules: str) -> None:
        if len(place) > _LONGEST_PLACE:
            place = f"...{place[-_LONGEST_PLACE:]}"
        for rule in rules:
            self._notes[f"{place or 'the document'}: {rule}"] = None

    def options(self, node: Node, place: str) -> list[Node]:
        """The node's forms, with references followed and choices flattened."""
        forms: list[Node] = []
        seen, waiting = set(), [node]
        while waiting:
            if (node := waiting.pop()) in seen:
                continue
            seen.add(node)
            self.note(place, *node.unexpressed)
            if isinstance(node, Ref):
                waiting.append(self.shape.definitions[node.name])
            elif isinstance(node, Choice):
                waiting += reversed(node.options)
            else:
                forms.append(node)
        # A union's facets may rule out a whole member.
        return [f for f in forms if not (isinstance(f, Leaf) and self._read(f).clashes)] or forms

    def texts(self, leaf: Leaf, place: str) -> Expr:
        self.note(place, *self._read(leaf).unenforced)
        return self._read(leaf).texts

    def _read(self, leaf: Leaf) -> Value:
        if leaf not in self._values:
            self._values[leaf] = Value(leaf, self.shape.language)
        return self._values[leaf]

    def _complete(self, root: Expr) -> dict[str, Expr]:
        rules = {ROOT: root}
        while self._waiting:
            name, body = self._waiting.popleft()
            rules[name] = body()
        self._calls.clear()
        return _without_dead_ends(rules)


def slug(label: str) -> str:
    """A name that both dialects take."""
    return "-".join(re.findall("[a-z][a-z0-9]*", label.lower()))[:40].strip("-") or "part"


def _without_dead_ends(rules: dict[str, Expr]) -> dict[str, Expr]:
    """Drop the rules that can never be finished, so that a model is not led into one."""
    users: dict[Expr, list[Expr]] = {}
    needed: dict[Expr, int] = {}
    for expr in walk(*rules.values()):
        parts = {rules[expr.text]} if expr.kind == "call" else set(expr.parts)
        needed[expr] = 1 if expr.kind == "choice" else len(parts) * bool(expr.least)
        for part in parts:
            users.setdefault(part, []).append(expr)
    finished = [expr for expr, count in needed.items() if not count]
    for expr in finished:  # Grows as it is read.
        for user in users.get(expr, ()):
            needed[user] -= 1
            if not needed[user]:
                finished.append(user)
    dead = {call(name) for name, body in rules.items() if needed[body] > 0}
    if not dead:
        return rules
    return {
        name: rewrite(body, lambda expr: NEVER if expr in dead else expr)
        for name, body in rules.items()
        if call(name) not in dead
    }
