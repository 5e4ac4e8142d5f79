"""The expression tree that both dialects are printed from.

Build nodes with the functions here. They simplify, and they return the same object for the same
expression, so a tree is a graph whose shared parts are printed once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Literal
from weakref import WeakValueDictionary

from gatepost.contracts.grammar import charsets
from gatepost.contracts.grammar.charsets import Ranges

Kind = Literal["literal", "characters", "sequence", "choice", "repeat", "token", "call"]

_MOST_REPEATS = 50_000
"""Higher upper bounds are lowered to this. A model's reply ends long before."""


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Expr:
    kind: Kind
    parts: tuple[Expr, ...]
    text: str
    """A literal's text, a token's label or the name of the rule to call."""
    ranges: Ranges
    least: int
    most: int | None
    shortest: int
    longest: float
    """The bounds of a match's length. A call counts as at least one character."""


_known: WeakValueDictionary[object, Expr] = WeakValueDictionary()


def _node(
    kind: Kind,
    shortest: int,
    longest: float,
    parts: tuple[Expr, ...] = (),
    text: str = "",
    ranges: Ranges = (),
    counts: tuple[int, int | None] = (1, 1),
) -> Expr:
    key = (kind, parts, text, ranges, counts)
    if (node := _known.get(key)) is None:
        node = _known[key] = Expr(kind, parts, text, ranges, *counts, shortest, longest)
    return node


def literal(text: str) -> Expr:
    return _node("literal", len(text), len(text), text=text)


EMPTY = literal("")
NEVER = _node("choice", 1, 0)


def characters(ranges: Ranges) -> Expr:
    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return literal(chr(ranges[0][0]))
    return _node("characters", 1, 1, ranges=ranges) if ranges else NEVER


ANY = characters(charsets.UNICODE)


def _parts(items: Iterable[Expr | str]) -> list[Expr]:
    return [literal(item) if isinstance(item, str) else item for item in items]


def seq(*items: Expr | str) -> Expr:
    parts = tuple(part for part in _parts(items) if part is not EMPTY)
    if NEVER in parts:
        return NEVER
    if len(parts) < 2:
        return parts[0] if parts else EMPTY
    return _node("sequence", sum(p.shortest for p in parts), sum(p.longest for p in parts), parts)


def alt(*items: Expr | str) -> Expr:
    parts = tuple(part for part in dict.fromkeys(_parts(items)) if part is not NEVER)
    if len(parts) < 2:
        return parts[0] if parts else NEVER
    if EMPTY in parts:
        return opt(alt(*(part for part in parts if part is not EMPTY)))
    return _node("choice", min(p.shortest for p in parts), max(p.longest for p in parts), parts)


def opt(*items: Expr | str) -> Expr:
    return repeat(seq(*items), 0, 1)


def repeat(item: Expr, least: int = 0, most: int | None = None) -> Expr:
    if most is not None:
        most = min(most, _MOST_REPEATS)
    if least > (_MOST_REPEATS if most is None else most):
        return NEVER
    if most == 0 or item is EMPTY or item is NEVER:
        return NEVER if least and item is NEVER else EMPTY
    if most == 1 and (least or not item.shortest):
        return item
    if not item.shortest:
        least = 0
        if most is None:  # llama.cpp takes a loop that can match nothing for left recursion.
            item = _under_a_star(item)
    longest = item.longest * (inf if most is None else most)
    return _node("repeat", item.shortest * least, longest, (item,), counts=(least, most))


def _under_a_star(expr: Expr) -> Expr:
    """An expression that never matches nothing, and repeats to the same: `(a? b*)*` is `(a|b)*`."""
    return expr if expr.shortest else alt(*map(_under_a_star, expr.parts))


ANY_TEXT = repeat(ANY)


def token(label: str, *items: Expr | str) -> Expr:
    """One lexeme of llguidance. It holds no call and never matches nothing.

    That lexer takes the longest match and does not go back. So where two tokens may come next,
    a match of one must not be the start of a match of the other.
    """
    body = seq(*items)
    return body if body is NEVER else _node("token", body.shortest, body.longest, (body,), label)


def call(name: str) -> Expr:
    """A rule, which may be recursive and never matches nothing."""
    return _node("call", 1, inf, text=name)


def walk(*roots: Expr) -> Iterator[Expr]:
    """Each node once, parts first. Trees may be deeper than Python's stack."""
    seen: set[Expr] = set()
    waiting = [(root, False) for root in roots]
    while waiting:
        expr, ready = waiting.pop()
        if ready:
            yield expr
        elif expr not in seen:
            seen.add(expr)
            waiting.append((expr, True))
            waiting += [(part, False) for part in expr.parts]


def rewrite(root: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The same tree with `change` applied to each literal, set of characters and call."""
    done: dict[Expr, Expr] = {}
    for expr in walk(root):
        parts = [done[part] for part in expr.parts]
        match expr.kind:
            case "sequence":
                done[expr] = seq(*parts)
            case "choice":
                done[expr] = alt(*parts)
            case "repeat":
                done[expr] = repeat(parts[0], expr.least, expr.most)
            case "token":
                done[expr] = token(expr.text, *parts)
            case _:
                done[expr] = change(expr)
    return done[root]
