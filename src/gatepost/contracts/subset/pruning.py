"""A shape that has some parts, and whatever the schema requires around them."""

from dataclasses import replace

from gatepost.contracts.shape import (
    Choice,
    Element,
    Group,
    ListOf,
    Node,
    Particle,
    Record,
    Ref,
    Shape,
)
from gatepost.contracts.shape_walk import elements_of
from gatepost.contracts.subset.paths import NOTHING, PathTree, records_in
from gatepost.contracts.xsd.content import may_be_empty

_LEAST = "{least}"
"""Before a definition's name, as a namespace is: its version with only what is required."""


def pruned(shape: Shape, wanted: PathTree | None, known: PathTree = NOTHING) -> Shape | None:
    """With what is `wanted`, which by default is all, and without what is `known`.

    None if what is known leaves nothing.
    """
    pruner = _Pruner(shape)
    if (root := pruner.node(shape.root, wanted, known)) is None:
        return None
    elements = tuple(replace(element, node=root) for element in shape.elements)
    return _with_used_definitions(
        replace(shape, root=root, elements=elements, definitions=pruner.definitions)
    )


class _Pruner:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.definitions = dict(shape.definitions)
        self._done: dict[tuple[Node, PathTree | None, PathTree], Node | None] = {}

    def node(self, node: Node, wanted: PathTree | None, known: PathTree) -> Node | None:
        if known.path:
            return None
        if wanted and wanted.path and not self._is_text(node):
            wanted = None
        if wanted is None and not known.below:
            return node
        if (key := (node, wanted, known)) not in self._done:
            self._done[key] = self._prune(node, wanted, known)
        return self._done[key]

    def _is_text(self, node: Node) -> bool:
        """Who asks for an id does not mean its seven optional attributes."""
        records = records_in(self._shape, node)
        return bool(records) and all(each.text_key and not each.content for each in records)

    def _prune(self, node: Node, wanted: PathTree | None, known: PathTree) -> Node | None:
        match node:
            case Ref() if wanted is NOTHING and not known.below:
                return self._least(node)
            case Ref():
                inner = self.node(self._shape.resolve(node), wanted, known)
                return inner and replace(inner, description=node.description or inner.description)
            case ListOf():
                item = self.node(node.item, wanted, known)
                leading = tuple(self.node(each, wanted, known) or each for each in node.leading)
                return item and replace(node, item=item, leading=leading)
            case Choice():
                fitting = [each for each in node.options if self._holds(each, wanted, known)]
                options = [self.node(each, wanted, known) for each in fitting or node.options]
                left = tuple(filter(None, options))
                return replace(node, options=left) if left else None
            case Record():
                return self._record(node, wanted, known)
        return node

    def _least(self, reference: Ref) -> Ref:
        """Under a name, since a type may require itself in one branch of a choice."""
        if (name := _LEAST + reference.name) not in self.definitions:
            whole = self.definitions[name] = self.definitions[reference.name]
            self.definitions[name] = self.node(whole, NOTHING, NOTHING) or whole
        return replace(reference, name=name)

    def _holds(self, option: Node, *trees: PathTree | None) -> bool:
        """Null, and whatever else has no fields, stays an option beside the records that do."""
        records = records_in(self._shape, option)
        keys = {key for tree in trees if tree for key in tree.below}
        return not records or None in trees or any(keys & each.fields.keys() for each in records)

    def _record(self, record: Record, wanted: PathTree | None, known: PathTree) -> Record | None:
        def member(key: str, node: Node) -> Node | None:
            inner = wanted and wanted.below.get(key, NOTHING)
            return self.node(node, inner, known.below.get(key, NOTHING))

        def is_asked(key: str) -> bool:
            return wanted is None or key in wanted.below

        def particle(part: Particle, is_due: bool) -> Particle | None:
            if not (names_any(part) or (is_due and not may_be_empty(part))):
                return None
            if isinstance(part, Element):
                node = member(part.key, part.node)
                return replace(part, node=node) if node else None
            if not isinstance(part, Group):
                return part
            parts = part.particles
            if part.kind == "choice" and part.max_occurs == 1:
                # A known value has chosen its branch.
                parts = tuple(p for p in parts if known.below.keys() & _keys(p)) or parts
            if part.kind == "choice":
                parts = tuple(filter(names_any, parts)) or parts
            kept = tuple(filter(None, (particle(each, True) for each in parts)))
            return replace(part, particles=kept) if kept else None

        def names_any(part: Particle) -> bool:
            return wanted is None or any(map(is_asked, _keys(part)))

        content = record.content and particle(record.content, True)
        assert content is None or isinstance(content, Group)
        children, kept = _keys(record.content), _keys(content)
        fields = {
            key: replace(field, node=node)
            for key, field in record.fields.items()
            if (key in kept if key in children else field.required or is_asked(key))
            and (node := member(key, field.node))
        }
        if known.below and not fields:
            return None
        attributes = tuple(each for each in record.attributes if each.key in fields)
        text_key = record.text_key if record.text_key in fields else None
        record = replace(
            record, fields=fields, attributes=attributes, content=content, text_key=text_key
        )
        return replace(record, rest=None, keyed=()) if wanted and fields else record


def _keys(particle: Particle | None) -> set[str]:
    if isinstance(particle, Element):
        return {particle.key}
    return {each.key for each in elements_of(particle)} if isinstance(particle, Group) else set()


def _with_used_definitions(shape: Shape) -> Shape:
    """An industry's schema has thousands, and each changed copy of a shape walks them all."""
    seen, waiting = set(), [shape.root]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += _inside(shape, node)
    names = {node.name for node in seen if isinstance(node, Ref)}
    return replace(shape, definitions={k: v for k, v in shape.definitions.items() if k in names})


def _inside(shape: Shape, node: Node) -> list[Node]:
    match node:
        case Ref():
            return [shape.definitions[node.name]]
        case Choice():
            return list(node.options)
        case ListOf():
            return [*node.leading, node.item]
        case Record():
            fields = (field.node for field in node.fields.values())
            others = filter(None, [node.rest, *(value for _, value in node.keyed)])
            return [*fields, *others, *_in_content(node.content)]
    return []


def _in_content(particle: Particle | None) -> list[Node]:
    if isinstance(particle, Group):
        return [node for part in particle.particles for node in _in_content(part)]
    elements = [particle] if isinstance(particle, Element) else getattr(particle, "fillers", ())
    return [element.node for element in elements]
