"""Why an element's children do not fit its content model: all reasons, not only the first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from gatepost.contracts import wording
from gatepost.contracts.shape import Element, Group, Particle
from gatepost.contracts.verdict import Keys
from gatepost.contracts.xsd import content
from gatepost.contracts.xsd.model import Complex
from gatepost.contracts.xsd.names import local_of, namespace_of


class ChildFault(NamedTuple):
    child: int | None
    """The index of the child at fault; None for the parent."""
    rule: str
    message: str
    missing: Keys = ()
    """The key of what the parent lacks, if it is one element in particular."""


_MOST_SUGGESTIONS = 20
"""Looking for a close name is slow, and a flood of unknown names is not a slip of the pen."""


def wrong_namespace(kind: str, found: str, wanted: str) -> str:
    was, should_be = namespace_of(found), namespace_of(wanted)
    place = f'the namespace "{wording.shorten(was, 200)}"' if was else "no namespace"
    remedy = f'add xmlns="{should_be}"' if kind == "element" and not was else f'use "{should_be}"'
    if not should_be:
        remedy = 'use none (xmlns="")' if kind == "element" else "remove its prefix"
    return f'the {kind} "{local_of(found)}" is in {place}; {remedy}'


class Children:
    """What one type expects of its children."""

    def __init__(self, kind: Complex) -> None:
        self._kind = kind
        self._by_name = {local_of(tag): tag for tag in reversed(kind.children)}
        self._unknown: dict[str, str] = {}
        self._diagnoses: dict[tuple[str, ...], list[ChildFault]] = {}

    def meant(self, tag: str) -> str | None:
        """The tag that a child stands for, if only its namespace is wrong; None if unknown."""
        if tag in self._kind.children or self._kind.wildcards_for(tag):
            return tag
        return self._by_name.get(local_of(tag))

    def unknown(self, tag: str) -> str:
        if tag not in self._unknown:
            names = list(reversed(self._by_name)) if len(self._unknown) < _MOST_SUGGESTIONS else []
            self._unknown[tag] = wording.unknown("element", local_of(tag), names)
            if self._kind.wildcards and not names:
                self._unknown[tag] += f", or use {self._names(self._kind.content)}"
        return self._unknown[tag]

    def faults(self, tags: tuple[str, ...]) -> list[ChildFault]:
        """The faults in the number and order of children that each have some place here."""
        if tags not in self._diagnoses:
            fits = self._kind.matcher.assign(list(tags)) is not None
            self._diagnoses[tags] = [] if fits else self._diagnose(tags)
        return self._diagnoses[tags]

    @cached_property
    def _most(self) -> dict[str, float]:
        spans = content.occurrences(self._kind.content)
        return {t: top for t, (_, top) in spans.items() if not self._kind.wildcards_for(t)}

    def _diagnose(self, tags: tuple[str, ...]) -> list[ChildFault]:
        counts, seen = Counter(tags), Counter[str]()
        faults: list[ChildFault] = []
        kept = []
        for index, tag in enumerate(tags):
            seen[tag] += 1
            limit = self._most.get(tag, len(tags))
            if seen[tag] <= limit:
                kept.append(index)
            elif seen[tag] == limit + 1:
                message = _miscounted(tag, counts[tag], "most", limit)
                faults.append(ChildFault(index, "maxItems", message))
        if self._kind.content:
            faults += dict.fromkeys(self._lacking(self._kind.content, counts))
        is_sequence = self._kind.content and self._kind.content.kind == "sequence"
        if is_sequence and not any(fault.rule == "oneOf" for fault in faults):
            faults += self._out_of_order(tags, kept)
        return faults or [self._first_misfit(tags)]

    def _lacking(self, particle: Particle, counts: Counter[str]) -> Iterator[ChildFault]:
        if isinstance(particle, Element):
            count = counts[content.tag(particle)]
            if not count and particle.min_occurs == 1:
                yield _lack(particle, "required", wording.missing("element", particle.name))
            elif count < particle.min_occurs:
                message = _miscounted(particle.name, count, "least", particle.min_occurs)
                yield _lack(particle, "minItems", message)
        elif not self._is_used(particle, counts) and content.may_be_empty(particle):
            return
        elif isinstance(particle, Group) and particle.kind != "choice":
            for part in particle.particles:
                yield from self._lacking(part, counts)
        elif not self._is_used(particle, counts):
            yield _lack(particle, "required", f"an element is missing; add {self._names(particle)}")
        elif isinstance(particle, Group):
            yield from self._lacking_in_choice(particle, counts)

    def _lacking_in_choice(self, choice: Group, counts: Counter[str]) -> Iterator[ChildFault]:
        used = {p: tags for p in choice.particles if (tags := self._tags_in(p, counts))}
        best = max(used, key=lambda part: len(used[part]))
        rivals = {tag for tags in used.values() for tag in tags} - set(used[best])
        # A tag that the model also has elsewhere, or that may repeat, proves no conflict.
        once = {t: n for t, (_, n) in content.occurrences(choice).items() if n == self._most.get(t)}
        mine = [tag for tag in used[best] if tag in once]
        if choice.max_occurs == 1 and mine and (clash := sorted(rivals & once.keys())):
            if all(once[tag] == 1 for tag in (mine[0], clash[0])):
                pair = f'"{local_of(mine[0])}" and "{local_of(clash[0])}"'
                message = f"{pair} cannot both be given; use {self._names(choice)}"
                yield ChildFault(None, "oneOf", message)
        elif not rivals:
            faults = [list(self._lacking(p, counts)) for p in used if used[p] == used[best]]
            yield from min(faults, key=len)

    def _tags_in(self, particle: Particle, counts: Counter[str]) -> list[str]:
        terms = list(content.terms(particle))
        return [tag for tag in counts if any(self._kind.matcher.takes(t, tag) for t in terms)]

    def _is_used(self, particle: Particle, counts: Counter[str]) -> bool:
        return bool(self._tags_in(particle, counts))

    def _out_of_order(self, tags: tuple[str, ...], kept: list[int]) -> list[ChildFault]:
        taken, _ = self._kind.matcher.run([tags[index] for index in kept], lenient=True)
        if len(taken) == len(kept) or self._kind.wildcards:
            return []
        index = kept[len(taken)]
        order = wording.shorten(self._order(self._kind.content), 1000)
        return [
            ChildFault(index, "order", f'"{local_of(tags[index])}" is out of order; use {order}')
        ]

    def _first_misfit(self, tags: tuple[str, ...]) -> ChildFault:
        taken, state = self._kind.matcher.run(list(tags))
        following = content.expected(state)
        options = Group(kind="choice", particles=tuple(following))
        names = self._names(options)
        if len(taken) == len(tags):
            return _lack(options, "required", f"an element is missing at the end; add {names}")
        remedy = f"what comes here is {names}" if following else "remove it"
        message = f'"{local_of(tags[len(taken)])}" is out of place; {remedy}'
        return ChildFault(len(taken), "order", message)

    def _names(self, particle: Particle | None) -> str:
        names = list(dict.fromkeys(self._order(term) for term in content.terms(particle)))
        if not names:
            return "one that the schema allows, though it has none"
        return names[0] if len(names) == 1 else f"one of {wording.listing(names)}"

    def _order(self, particle: Particle | None, *, nested: bool = False) -> str:
        if isinstance(particle, Group):
            parts = [self._order(part, nested=True) for part in particle.particles]
            text = (" or " if particle.kind == "choice" else ", ").join(parts)
            return f"({text})" if nested else f"the order {text}"
        if isinstance(particle, Element):
            return particle.name
        return "nothing" if particle is None else _wildcard(self._kind.wildcards[particle])


def _lack(particle: Particle, rule: str, message: str) -> ChildFault:
    keys = {term.key if isinstance(term, Element) else "" for term in content.terms(particle)}
    return ChildFault(None, rule, message, tuple(keys) if len(keys) == 1 and all(keys) else ())


def _wildcard(source: Any) -> str:
    kind = "a declared element" if source.process_contents == "strict" else "an element"
    if "##any" in source.namespace:
        return kind
    if "##other" in source.namespace or not source.namespace:
        return f"{kind} from another namespace"
    places = (f'"{uri}"' if uri else "no namespace" for uri in sorted(source.namespace))
    return f"{kind} in {' or '.join(places)}"


def _miscounted(tag: str, count: int, end: str, limit: float) -> str:
    times = wording.counted(count, "time")
    return f'the element "{local_of(tag)}" occurs {times}; use at {end} {int(limit):,}'
