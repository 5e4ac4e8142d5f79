"""Data groups children by name; this puts them back in an order that the content model takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gatepost.contracts.shape import Group, Particle
from gatepost.contracts.xsd.content import Term, may_be_empty, most

Takes = Callable[[Term], list[str]]
"""The keys whose elements may stand at a term."""


@dataclass
class _Place:
    keys: list[str]
    taken: list[str]
    room: float


def arrange(content: Group | None, counts: Mapping[str, int], takes: Takes) -> list[str]:
    """Each key as often as it counts. What fits nowhere comes last, for the validator to name."""
    plan = _Plan(counts, takes)
    if content:
        plan.open(content)
    return plan.order()


class _Plan:
    """Gives each place its minimum first, so that no early place starves a later one."""

    def __init__(self, counts: Mapping[str, int], takes: Takes) -> None:
        self._left = Counter(counts)
        self._room: dict[str, float] = dict.fromkeys(counts, 0)
        self._takes = takes
        self._keys: dict[Particle, list[str]] = {}
        self._places: list[_Place] = []

    def open(self, particle: Particle) -> None:
        if not isinstance(particle, Group):
            self._open_place(particle)
            return
        rounds = 0
        while rounds < most(particle):
            is_due = rounds < particle.min_occurs
            if not (is_due or self._homeless(particle)):
                return
            before = len(self._places)
            for part in self._choose(particle) if particle.kind == "choice" else particle.particles:
                self.open(part)
            if len(self._places) == before:
                return
            rounds += 1

    def order(self) -> list[str]:
        order = []
        for place in self._places:
            self._fill(place, place.room)
            order += place.taken
        rest = +self._left
        ends = {key: index for index, key in enumerate(order)}
        result = []
        for index, key in enumerate(order):
            result += [key] * (1 + (rest.pop(key, 0) if ends[key] == index else 0))
        return result + list(rest.elements())

    def _open_place(self, term: Term) -> None:
        if keys := [key for key in self._keys_of(term) if self._left[key]]:
            place = _Place(keys, [], most(term))
            # A place that several keys share is not counted on, unless it is without end.
            is_shared = len(keys) > 1 and term.max_occurs is not None
            self._fill(place, most(term) if is_shared else term.min_occurs)
            for key in keys:
                self._room[key] += place.room
            self._places.append(place)

    def _fill(self, place: _Place, wanted: float) -> None:
        for key in place.keys:
            count = int(min(self._left[key], wanted))
            place.taken += [key] * count
            self._left[key] -= count
            place.room -= count
            wanted -= count

    def _keys_of(self, particle: Particle) -> list[str]:
        if particle not in self._keys:
            if isinstance(particle, Group):
                keys = [key for part in particle.particles for key in self._keys_of(part)]
            else:
                keys = [key for key in self._takes(particle) if key in self._room]
            self._keys[particle] = list(dict.fromkeys(keys))
        return self._keys[particle]

    def _homeless(self, particle: Particle) -> int:
        return sum(self._left[key] > self._room[key] for key in self._keys_of(particle))

    def _can_fill(self, particle: Particle) -> bool:
        if may_be_empty(particle):
            return True
        if isinstance(particle, Group):
            test = any if particle.kind == "choice" else all
            return test(self._can_fill(part) for part in particle.particles)
        return sum(self._left[key] for key in self._keys_of(particle)) >= particle.min_occurs

    def _choose(self, choice: Group) -> list[Particle]:
        def merit(part: Particle) -> tuple[bool, bool, int]:
            homeless = self._homeless(part)
            return homeless > 0, self._can_fill(part), homeless

        return [max(choice.particles, key=merit)] if choice.particles else []
