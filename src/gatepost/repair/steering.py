"""Changed copies of a shape, which steer decoding. The verdict never reads them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from gatepost.contracts.shape import Choice, Element, Group, Leaf, ListOf, Node, Record, Shape
from gatepost.repair.quotes import EACH, Quote, QuotePath

MOST_MARKED = 16
"""Free to omit, a small model skips ahead, so it must write each optional value or the marker.

In a record with more optional values than this, that would cost too many tokens.
"""


def with_quote(shape: Shape, quote: Quote) -> Shape:
    """The text at the quote's path can only be a passage. Other uses of its type are untouched."""

    @cache
    def steer(original: Node, path: QuotePath) -> Node:
        match shape.resolve(original):
            case Choice() as choice:
                return replace(choice, options=tuple(steer(o, path) for o in forms(shape, choice)))
            case Leaf(kind="string") as leaf if not path:
                return replace(leaf, excerpt_of=quote.source)
            case ListOf() as items if path[:1] == (EACH,):
                leading = tuple(steer(item, path[1:]) for item in items.leading)
                return replace(items, item=steer(items.item, path[1:]), leading=leading)
            case Record() as record if path and path[0] in record.fields:
                return inside(record, path[0], path[1:])
        return original

    def inside(record: Record, key: str, path: QuotePath) -> Record:
        field = record.fields[key]

        def child(element: Element) -> Element:
            if element.key != key:
                return element
            repeats = isinstance(field.node, ListOf) and field.node is not element.node
            return replace(element, node=steer(element.node, path[1:] if repeats else path))

        return replace(
            record,
            fields={**record.fields, key: replace(field, node=steer(field.node, path))},
            attributes=tuple(
                replace(a, node=steer(a.node, path)) if a.key == key else a
                for a in record.attributes
            ),
            content=record.content and map_elements(record.content, child),
        )

    roots = tuple(replace(root, node=steer(root.node, quote.path)) for root in shape.elements)
    return replace(shape, root=steer(shape.root, quote.path), elements=roots)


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


def forms(shape: Shape, *nodes: Node) -> list[Node]:
    """What the nodes may be, with references followed and choices flattened."""
    seen: dict[Node, None] = {}
    waiting = list(reversed(nodes))
    while waiting:
        if (node := shape.resolve(waiting.pop())) not in seen:
            seen[node] = None
            waiting += reversed(node.options) if isinstance(node, Choice) else ()
    return [node for node in seen if not isinstance(node, Choice)]
