"""What a grammar has no operator for: two regular expressions at once, and bounds on length."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from heapq import nlargest
from math import inf, isqrt

from gatepost.contracts.grammar import charsets
from gatepost.contracts.grammar.charsets import Ranges
from gatepost.contracts.grammar.expression import (
    ANY,
    ANY_TEXT,
    EMPTY,
    NEVER,
    Expr,
    alt,
    characters,
    literal,
    repeat,
    seq,
    walk,
)

_MOST_WORK = 30_000
_LONGEST_CHAIN = 300
"""An intersection nests once for each character, and llguidance reads it on the native stack."""
_MOST_INNER_LOOPS = 3
_MOST_READINGS = 32
_PROBED_LENGTH = 40
_ACCEPT = -1

_State = frozenset[Expr]
"""What may still follow, after some text."""


class InexpressibleError(Exception):
    """A rule cannot be written as a grammar, or not as one of reasonable size."""


def matches(expr: Expr, text: str) -> bool:
    states = {expr}
    for character in text:
        states = {
            rest for s in states for first, rest in _steps(s) if charsets.has(first, character)
        }
    return any(not state.shortest for state in states)


@lru_cache(maxsize=256)
def is_tangled(expr: Expr) -> bool:
    """Whether loops within loops read one text in so many ways that llguidance may give up."""
    loops: dict[Expr, int] = {}
    inner: dict[Expr, int] = {}
    for part in walk(expr):
        is_loop = part.kind == "repeat" and part.most != 1
        loops[part] = is_loop + sum(loops[each] for each in part.parts)
        inner[part] = sum((loops if is_loop else inner)[each] for each in part.parts)
    if inner[expr] <= _MOST_INNER_LOOPS:
        return False
    states = [frozenset([expr])]
    for _ in range(_PROBED_LENGTH):
        targets = dict.fromkeys(target for state in states for _, target in _moves(state))
        states = nlargest(3, targets, key=len)
        if states and len(states[0]) > _MOST_READINGS:
            return True
    return False


@lru_cache(maxsize=256)
def both(first: Expr, second: Expr) -> Expr:
    """What both expressions match: their product automaton, turned back into an expression."""
    states, depths = [(frozenset([first]), frozenset([second]))], [0]
    numbers = {states[0]: 0}
    edges: list[dict[int, Expr]] = []
    work = 0
    for (left, right), depth in zip(states, depths, strict=True):  # Both grow as they are read.
        work += len(left) + len(right) + len(_moves(left)) + len(_moves(right))
        if work > _MOST_WORK or depth > _LONGEST_CHAIN:
            raise InexpressibleError
        edges.append({})
        for shared, target in _joint_moves(left, right):
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
                depths.append(depth + 1)
            edges[-1][numbers[target]] = characters(shared)
        if not (_lengths(left)[0] or _lengths(right)[0]):
            edges[-1][_ACCEPT] = EMPTY
    return _eliminate_states(edges)


def _joint_moves(left: _State, right: _State) -> Iterator[tuple[Ranges, tuple[_State, _State]]]:
    for ours, a in _moves(left):
        for theirs, b in _moves(right):
            can_agree = _lengths(a)[0] <= _lengths(b)[1] and _lengths(b)[0] <= _lengths(a)[1]
            if can_agree and (shared := charsets.common(ours, theirs)):
                yield shared, (a, b)


@lru_cache(maxsize=8192)
def _lengths(state: _State) -> tuple[int, float]:
    return min(expr.shortest for expr in state), max(expr.longest for expr in state)


@lru_cache(maxsize=8192)
def _moves(state: _State) -> list[tuple[Ranges, _State]]:
    """The next state for each of some disjoint sets of characters.

    llguidance fails on a choice that has one text twice, which determinism rules out.
    """
    rests: dict[Ranges, set[Expr]] = defaultdict(set)
    for expr in state:
        for first, rest in _steps(expr):
            rests[first].add(rest)
    blocks: list[tuple[Ranges, _State]] = [(charsets.UNICODE, frozenset())]
    for first, more in rests.items():
        inside = [(charsets.common(ranges, first), target | more) for ranges, target in blocks]
        outside = [(charsets.without(ranges, first), target) for ranges, target in blocks]
        blocks = [block for block in inside + outside if block[0]]
    merged: dict[_State, Ranges] = defaultdict(tuple)
    for ranges, target in blocks:
        simplest = frozenset([ANY_TEXT]) if ANY_TEXT in target else target
        merged[simplest] = charsets.union(merged[simplest], ranges)
    return sorted((ranges, target) for target, ranges in merged.items() if target)


def _eliminate_states(edges: list[dict[int, Expr]]) -> Expr:
    sources: dict[int, set[int]] = defaultdict(set)
    for state, targets in enumerate(edges):
        for target in targets:
            sources[target].add(state)
    work = 0
    for state in reversed(range(len(edges))):
        loop = repeat(edges[state].pop(state, NEVER))
        edges[state] = {target: seq(loop, path) for target, path in edges[state].items()}
        for source in sorted(s for s in sources[state] if s < state):
            way_in = edges[source].pop(state)
            for target, way_out in edges[state].items():
                edges[source][target] = alt(edges[source].get(target, NEVER), seq(way_in, way_out))
                sources[target].add(source)
            if (work := work + len(edges[state])) > _MOST_WORK:
                raise InexpressibleError
    return edges[0].get(_ACCEPT, NEVER)


@lru_cache(maxsize=8192)
def _steps(expr: Expr) -> tuple[tuple[Ranges, Expr], ...]:
    """Each set of first characters, with what must follow it (Antimirov's derivatives)."""
    found: list[tuple[Ranges, Expr]] = []
    if expr.kind == "literal" and expr.text:
        found.append((charsets.of(expr.text[0]), literal(expr.text[1:])))
    elif expr.kind == "characters":
        found.append((expr.ranges, EMPTY))
    elif expr.kind == "choice":
        found += [step for part in expr.parts for step in _steps(part)]
    elif expr.kind == "repeat":
        again = repeat(expr.parts[0], max(expr.least - 1, 0), expr.most and expr.most - 1)
        found += [(first, seq(rest, again)) for first, rest in _steps(expr.parts[0])]
    elif expr.kind == "sequence":
        for place, part in enumerate(expr.parts):
            later = seq(*expr.parts[place + 1 :])
            found += [(first, seq(rest, later)) for first, rest in _steps(part)]
            if part.shortest:
                break
    return tuple(dict.fromkeys(found))


def of_length(expr: Expr, least: int, most: int | None) -> Expr:
    """The matches whose length is within the bounds: all of them if that is affordable."""
    limit = inf if most is None else most
    with suppress(InexpressibleError):
        return _fit(expr, least, limit, exactly=True)
    if (least if most is None else min(most, expr.longest)) < _LONGEST_CHAIN:
        with suppress(InexpressibleError):
            return both(expr, repeat(ANY, least, most))
    if (narrowed := _fit(expr, least, limit, exactly=False)) is NEVER:
        raise InexpressibleError
    return narrowed


@lru_cache(maxsize=4096)
def _fit(expr: Expr, least: int, most: float, *, exactly: bool) -> Expr:
    """Meet the bounds by changing counts. Unless `exactly`, parts get fixed shares of the room."""
    if least <= expr.shortest and expr.longest <= most:
        return expr
    if expr.longest < least or most < max(least, expr.shortest):
        return NEVER
    if expr.kind == "choice":
        return alt(*(_fit(part, least, most, exactly=exactly) for part in expr.parts))
    if expr.kind == "repeat":
        return _fit_repeat(expr, least, most, exactly)
    flexible = sum(part.shortest < part.longest for part in expr.parts)
    if exactly and flexible > 1:
        raise InexpressibleError
    missing, room, fitted = max(least - expr.shortest, 0), most - expr.shortest, {}
    for place, part in sorted(enumerate(expr.parts), key=lambda pair: pair[1].longest):
        share = 0.0
        if part.shortest < part.longest:
            share = min(part.longest - part.shortest, inf if room == inf else room // flexible)
            room, flexible = inf if room == inf else room - share, flexible - 1
        forced = int(min(missing, share))
        missing -= forced
        fitted[place] = _fit(part, part.shortest + forced, part.shortest + share, exactly=exactly)
    return NEVER if missing else seq(*(fitted[place] for place in sorted(fitted)))


def _fit_repeat(expr: Expr, least: int, most: float, exactly: bool) -> Expr:
    item = expr.parts[0]
    if expr.most == 1:
        return alt(_fit(item, least, most, exactly=exactly), NEVER if least else EMPTY)
    if item.shortest < item.longest:
        if exactly:
            raise InexpressibleError
        width = inf if most == inf else min(isqrt(int(most)), most // max(expr.least, 1))
        item = _fit(item, min(least, 1), max(width, item.shortest), exactly=False)
    if item is NEVER or item is EMPTY:
        return NEVER
    fewest = max(expr.least, -(-least // item.shortest) if least else 0)
    count = min(expr.most or inf, inf if most == inf else most // item.longest)
    return repeat(item, fewest, None if count == inf else int(count))
