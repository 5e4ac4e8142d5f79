"""Walking a shape, and making changed copies of one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from gatepost.contracts.shape import Choice, Element, Group, ListOf, Node, Record, Shape


def map_records(shape: Shape, change: Callable[[Record], Record]) -> Shape:
    """`change` gets each record once, after the records inside it."""

    @cache
    def visit(node: Node) -> Node:
        match node:
            case Choice():
                return replace(node, options=tuple(map(visit, node.options)))
            case ListOf():
                return replace(node, item=visit(node.item), leading=tuple(map(visit, node.leading)))
            case Record():
                visited = replace(
                    node,
                    fields={k: replace(f, node=visit(f.node)) for k, f in node.fields.items()},
                    rest=node.rest and visit(node.rest),
                    keyed=tuple((key, visit(value)) for key, value in node.keyed),
                    content=node.content and map_elements(node.content, element),
                )
                return change(visited)
        return node

    def element(one: Element) -> Element:
        return replace(one, node=visit(one.node))

    return replace(
        shape,
        root=visit(shape.root),
        definitions={name: visit(node) for name, node in shape.definitions.items()},
        elements=tuple(map(element, shape.elements)),
    )


def map_elements(group: Group, change: Callable[[Element], Element]) -> Group:
    particles = [
        map_elements(p, change)
        if isinstance(p, Group)
        else change(p)
        if isinstance(p, Element)
        else p
        for p in group.particles
    ]
    return replace(group, particles=tuple(particles))


def elements_of(group: Group | None) -> Iterator[Element]:
    for particle in group.particles if group else ():
        if isinstance(particle, Element):
            yield particle
        elif isinstance(particle, Group):
            yield from elements_of(particle)


def alternatives(shape: Shape, *nodes: Node) -> list[Node]:
    """What the nodes may be, with references followed and choices flattened."""
    seen: dict[Node, None] = {}
    waiting = list(reversed(nodes))
    while waiting:
        if (node := shape.resolve(waiting.pop())) not in seen:
            seen[node] = None
            waiting += reversed(node.options) if isinstance(node, Choice) else ()
    return [node for node in seen if not isinstance(node, Choice)]
