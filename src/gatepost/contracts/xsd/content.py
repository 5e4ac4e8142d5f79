"""Questions about a content model: how often a child may occur, and which particle takes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gatepost.contracts.shape import Element, Group, Particle, Wildcard
from gatepost.contracts.xsd.names import tag_of

Term = Element | Wildcard
_Frame = tuple[Particle, int, bool]
"""A particle, its occurrences so far, and whether it may come in any order (`xs:all`)."""
_Stack = tuple[_Frame, ...]
"""What is still to come, nearest first."""
State = tuple[_Stack, ...]


def most(particle: Particle) -> float:
    return math.inf if particle.max_occurs is None else particle.max_occurs


def tag(element: Element) -> str:
    return tag_of(element.namespace, element.name)


def terms(particle: Particle | None) -> Iterator[Term]:
    if isinstance(particle, Group):
        for part in particle.particles:
            yield from terms(part)
    elif particle:
        yield particle


def may_be_empty(particle: Particle) -> bool:
    if not particle.min_occurs or not isinstance(particle, Group):
        return not particle.min_occurs
    test = any if particle.kind == "choice" else all
    return test(may_be_empty(part) for part in particle.particles)


def occurrences(particle: Particle | None) -> dict[str, tuple[int, float]]:
    """The fewest and the most times that each declared tag occurs."""
    if isinstance(particle, Element):
        return {tag(particle): (particle.min_occurs, most(particle))}
    if not isinstance(particle, Group):
        return {}
    found: dict[str, list[tuple[int, float]]] = {}
    for part in particle.particles:
        for name, span in occurrences(part).items():
            found.setdefault(name, []).append(span)
    result = {}
    for name, spans in found.items():
        lows, highs = zip(*spans, strict=True)
        low, high = sum(lows), sum(highs)
        if particle.kind == "choice":
            low, high = min(lows) if len(spans) == len(particle.particles) else 0, max(highs)
        result[name] = (low * particle.min_occurs, high * most(particle))
    return result


class Matcher:
    """Walks a content model one child at a time."""

    def __init__(self, content: Group | None, wildcards: Mapping[Wildcard, Any]) -> None:
        self._start: State = (((content, 0, False),) if content else (),)
        self._wildcards = wildcards

    def takes(self, term: Term, name: str) -> bool:
        if isinstance(term, Element):
            return tag(term) == name
        return bool(self._wildcards[term].is_matching(name))

    def assign(self, tags: list[str]) -> list[Term] | None:
        """The term that takes each child, if the content is whole and valid."""
        taken, state = self.run(tags)
        may_end = any(all(_is_satisfied(frame) for frame in stack) for stack in state)
        return taken if may_end and len(taken) == len(tags) else None

    def run(self, tags: list[str], *, lenient: bool = False) -> tuple[list[Term], State]:
        """The terms up to the first child that fits nowhere. `lenient` makes all optional."""
        state, taken = self._start, []
        known: dict[tuple[State, str], tuple[Term, State] | None] = {}
        for name in tags:
            if (state, name) not in known:
                known[state, name] = self._step(state, name, lenient)
            if (step := known[state, name]) is None:
                break
            taken.append(step[0])
            state = step[1]
        return taken, state

    def _step(self, state: State, name: str, lenient: bool) -> tuple[Term, State] | None:
        def wanted(term: Term) -> bool:
            return self.takes(term, name)

        moves = [move for stack in state for move in _moves(stack, wanted, lenient)]
        moves = [move for move in moves if isinstance(move[0], Element)] or moves
        return (moves[0][0], _roomiest([stack for _, stack in moves])) if moves else None


def _roomiest(stacks: list[_Stack]) -> State:
    """Counted groups can be read in very many ways. Past a minimum, a lower count loses nothing."""
    if len(stacks) == 1:
        return tuple(stacks)
    rivals: dict[object, list[_Stack]] = {}
    for stack in sorted(dict.fromkeys(stacks), key=lambda stack: sum(frame[1] for frame in stack)):
        due = tuple((frame[0], _is_satisfied(frame) or -frame[1]) for frame in stack)
        kept = rivals.setdefault(due, [])
        if not any(all(a[1] <= b[1] for a, b in zip(k, stack, strict=True)) for k in kept):
            kept.append(stack)
    best = {stack for kept in rivals.values() for stack in kept}
    return tuple(stack for stack in dict.fromkeys(stacks) if stack in best)


def expected(state: State) -> list[Term]:
    return [term for stack in state for term, _ in _moves(stack, lambda _: True, lenient=False)]


def _is_satisfied(frame: _Frame) -> bool:
    particle, count, _ = frame
    return count >= particle.min_occurs or may_be_empty(particle)


def _moves(
    stack: _Stack, wanted: Callable[[Term], bool], lenient: bool
) -> Iterator[tuple[Term, _Stack]]:
    """Each wanted term that may come next, with what would be left to come."""
    for index, (particle, count, unordered) in enumerate(stack):
        if count < most(particle):
            # Past its minimum, the count of an unbounded particle no longer matters.
            seen = count + 1 if particle.max_occurs else min(count + 1, particle.min_occurs)
            for term, inner in _entries(particle, wanted, lenient):
                passed = stack[:index] if unordered else ()
                yield term, (*inner, *passed, (particle, seen, unordered), *stack[index + 1 :])
        if not (lenient or unordered or _is_satisfied(stack[index])):
            return


def _entries(
    particle: Particle, wanted: Callable[[Term], bool], lenient: bool
) -> Iterator[tuple[Term, _Stack]]:
    """The moves that begin one more occurrence of a particle."""
    if not isinstance(particle, Group):
        if wanted(particle):
            yield particle, ()
    elif particle.kind == "choice":
        for part in particle.particles:
            yield from _moves(((part, 0, False),), wanted, lenient)
    else:
        frames = tuple((part, 0, particle.kind == "all") for part in particle.particles)
        yield from _moves(frames, wanted, lenient)
