"""From xmlschema's components to the shape, each type once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from gatepost.contracts.shape import (
    Anything,
    Attribute,
    Choice,
    Element,
    Field,
    Group,
    Leaf,
    ListOf,
    Node,
    Particle,
    Record,
    Ref,
    Shape,
    Wildcard,
)
from gatepost.contracts.xsd import content
from gatepost.contracts.xsd.model import (
    ANY_TYPE,
    TEXT_KEY,
    TYPE_KEY,
    Complex,
    Model,
    Slot,
    may_stand_in,
)
from gatepost.contracts.xsd.names import XS, local_of, namespace_of, tag_of
from gatepost.contracts.xsd.simple import TEXT, Simple, SimpleTypes, documentation, only

_NULL = Leaf(kind="null")
_ANYTHING = Anything()
_MOST_FILLERS = 3
_ANY_TYPE_TAG = tag_of(XS, "anyType")


def translate(schema: Any, roots: list[str]) -> Model:
    return _Translator(schema).model(roots)


class _Translator:
    def __init__(self, schema: Any) -> None:
        maps = schema.maps
        self._globals = {tag: e for tag, e in maps.elements.items() if not _is_standard(e)}
        self._named = {
            tag: source
            for tag, source in maps.types.items()
            if not _is_standard(source) or source.is_simple() or tag == _ANY_TYPE_TAG
        }
        self._simple = SimpleTypes()
        self._types: dict[Any, Simple | Complex] = {}
        self._alternatives: dict[Any, Simple | Complex] = {}
        self._refs: dict[tuple[Complex, bool, Any], Ref] = {}
        self._pending: list[tuple[Complex, bool, Any]] = []
        self._definitions: dict[str, Node] = {}
        self._names: Counter[str] = Counter()
        self._fillers: dict[Any, tuple[Element, ...]] = {}
        self._derived: dict[Any, list[Any]] = defaultdict(list)
        for source in self._named.values():
            for base in _bases(source):
                self._derived[base].append(source)
        self._identities: dict[Any, list[str]] = defaultdict(list)
        for identity in maps.identities.values():
            rule = f"xs:{local_of(identity.elem.tag)} {identity.local_name}"
            self._identities[identity.parent.type].append(rule)

    def model(self, tags: list[str]) -> Model:
        sources = [self._globals[tag] for tag in tags if tag in self._globals]
        roots = [e for source in sources for e in self._elements(source, source.local_name)]
        self._finish()
        shape = Shape(
            language="xml",
            root=_data_node(roots),
            definitions=dict(self._definitions),
            elements=tuple(roots),
        )
        # What follows is reached only through a wildcard or `xsi:type`.
        elements = {tag: self._slot(source, "") for tag, source in self._globals.items()}
        named = {tag: self._type(source) for tag, source in self._named.items()}
        self._finish()
        return Model(
            shape=shape,
            elements=elements,
            named_types=named,
            sources=self._named,
            alternatives=self._alternatives,
        )

    def _finish(self) -> None:
        """A work list, since a chain of types may be longer than Python's stack."""
        while self._pending:
            variant = self._pending.pop()
            self._definitions[self._refs[variant].name] = self._record(*variant)

    def _type(self, source: Any) -> Simple | Complex:
        if source.name == _ANY_TYPE_TAG:
            return ANY_TYPE
        if source not in self._types:
            if source.is_simple() or _is_only_text(source):
                self._types[source] = self._simple.of(source)
            else:
                self._types[source] = kind = Complex(source=source)
                self._ref(kind, stated=False, fixed=None)
        return self._types[source]

    def _ref(self, kind: Complex, *, stated: bool, fixed: Any) -> Ref:
        """A type has a record of its own where `xsi:type` is stated or an element fixes it."""
        variant = (kind, stated, fixed)
        if variant not in self._refs:
            name = kind.source.local_name or getattr(kind.source.parent, "local_name", "type")
            self._names[name] += 1
            number = self._names[name]
            self._refs[variant] = Ref(name=name if number == 1 else f"{name}~{number}")
            self._pending.append(variant)
        return self._refs[variant]

    def _slot(self, source: Any, key: str) -> Slot:
        for alternative in getattr(source, "alternatives", ()):
            self._alternatives[alternative.type] = self._type(alternative.type)
        return Slot(
            key=key,
            type=self._type(source.type),
            nillable=getattr(source, "nillable", False),
            default=source.default if source.fixed is None else source.fixed,
            fixed=source.fixed,
            source=source,
        )

    def _node(self, source: Any, declaration: Any) -> Node:
        kind = self._type(source)
        fixed = declaration if declaration.fixed is not None else None
        if isinstance(kind, Complex) and kind is not ANY_TYPE:
            return self._ref(kind, stated=source is not declaration.type, fixed=fixed)
        if isinstance(kind, Complex):
            return _text_node(TEXT, fixed) if fixed is not None else _ANYTHING
        node = _text_node(kind, fixed)
        if rules := _assertions(source):
            return replace(node, unexpressed=(*node.unexpressed, *rules))
        return node

    def _elements(self, source: Any, key: str) -> list[Element]:
        """One element, or one for each type that may stand in for an abstract one."""
        types = [source.type]
        if source.type.abstract:
            types = [t for t in self._derived[source.type] if may_stand_in(t, source)]
        elements = [
            Element(
                key=key,
                name=source.local_name,
                namespace=namespace_of(source.name),
                node=self._node(kind, source),
                description=documentation(source) or documentation(source.ref),
                nillable=source.nillable and source.fixed is None,
                xsi_type=(kind.target_namespace, kind.local_name) if source.type.abstract else None,
            )
            for kind in types
        ]
        if getattr(source, "alternatives", None):
            return [replace(element, node=_undecided(element.node)) for element in elements]
        return elements

    def _record(self, kind: Complex, stated: bool, fixed: Any) -> Record:
        source = kind.source
        group = None if _has_simple_content(source) else source.content
        declarations = {e.name: e for e in _declarations(group)}
        keys = _keys(list(declarations), set(), "")
        kind.wildcards = {}  # Each variant of a type makes its own particles.
        particles = None if group is None else self._group(group, keys, kind)
        kind.content = None if particles is None or _is_empty(particles) else particles
        kind.text = self._simple.of(source) if group is None or source.mixed else None
        kind.text_key = "#text" if TEXT_KEY in keys.values() else TEXT_KEY
        kind.any_attribute = source.attributes.get(None)
        if source.open_content and source.open_content.mode != "none":
            kind.open_content = source.open_content.any_element
        taken = {*keys.values(), *([kind.text_key] if kind.text else [])}
        attributes = tuple(self._attributes(kind, taken))

        fields = {}
        if stated:
            fields[TYPE_KEY] = Field(node=Leaf(kind="string", values=(source.name,)), required=True)
        for a in attributes:
            fields[a.key] = Field(node=a.node, required=a.required, description=a.description)
        fields |= self._children(kind, declarations)
        if kind.text:
            fields[kind.text_key] = Field(node=_text_node(kind.text, fixed), required=True)
        is_open = kind.wildcards or kind.takes_any_child or kind.any_attribute is not None
        return Record(
            description=documentation(source),
            unexpressed=(*self._identities[source], *_assertions(source)),
            approximate=bool(self._derived[source]) and not stated,
            fields=fields,
            rest=_ANYTHING if is_open else None,
            attributes=attributes,
            content=kind.content if fixed is None else None,
            text_key=kind.text_key if kind.text else None,
        )

    def _attributes(self, kind: Complex, taken: set[str]) -> Iterator[Attribute]:
        declared = kind.source.attributes.items()
        sources = {tag: source for tag, source in declared if tag and source.use != "prohibited"}
        for tag, key in _keys(list(sources), taken, "@").items():
            source = sources[tag]
            kind.attributes[tag] = slot = self._slot(source, key)
            slot.required = source.use == "required"
            yield Attribute(
                key=key,
                name=local_of(tag),
                namespace=namespace_of(tag),
                node=self._node(source.type, source),
                description=documentation(source) or documentation(source.ref),
                required=slot.required,
            )

    def _children(self, kind: Complex, declarations: dict[str, Any]) -> dict[str, Field]:
        uses = defaultdict(list)
        for term in content.terms(kind.content):
            if isinstance(term, Element):
                uses[content.tag(term)].append(term)
        fields = {}
        for tag, (fewest, most) in content.occurrences(kind.content).items():
            first = uses[tag][0]
            kind.children[tag] = slot = self._slot(declarations[tag], first.key)
            slot.many = most > 1
            slot.nillable = any(use.nillable for use in uses[tag])
            node = _data_node(uses[tag])
            if slot.many:
                limit = most if isinstance(most, int) else None
                node = ListOf(item=node, min_items=fewest, max_items=limit)
            required = slot.many or fewest > 0
            fields[slot.key] = Field(node=node, required=required, description=first.description)
        return fields

    def _group(self, source: Any, keys: dict[str, str], owner: Complex) -> Group:
        parts: list[Particle] = []
        for part in _parts(source):
            particle = self._particle(part, keys, owner)
            if isinstance(particle, Group) and _dissolves(particle, source.model):
                parts += particle.particles
            else:
                parts.append(particle)
        # Nothing satisfies a choice that must be made and has no option.
        is_impossible = source.model == "choice" and not len(source) and source.min_occurs
        kind: Any = source.model if parts or is_impossible else "sequence"
        return Group(kind=kind, particles=tuple(parts), **_occurs(source))

    def _particle(self, source: Any, keys: dict[str, str], owner: Complex) -> Particle:
        if hasattr(source, "model"):
            return self._group(source, keys, owner)
        if hasattr(source, "process_contents"):
            wildcard = Wildcard(fillers=self._fill(source), **_occurs(source))
            owner.wildcards[wildcard] = source
            return wildcard
        options = [
            e for member in _members(source) for e in self._elements(member, keys[member.name])
        ]
        if len(options) == 1:
            return replace(options[0], **_occurs(source))
        return Group(kind="choice", particles=tuple(options), **_occurs(source))

    def _fill(self, wildcard: Any) -> tuple[Element, ...]:
        if wildcard not in self._fillers:
            self._fillers[wildcard] = tuple(islice(self._candidates(wildcard), _MOST_FILLERS))
        return self._fillers[wildcard]

    def _candidates(self, wildcard: Any) -> Iterator[Element]:
        if wildcard.process_contents == "strict":
            allowed = [e for t, e in self._globals.items() if wildcard.is_matching(t)]
            for source in sorted(allowed, key=lambda element: element.type.is_complex()):
                yield from [] if source.abstract else self._elements(source, source.name)
            return
        listed = sorted(uri for uri in wildcard.namespace if not uri.startswith("##"))
        for namespace in ("", *listed, "urn:example:other"):
            tag = tag_of(namespace, "extra")
            if wildcard.is_matching(tag) and tag not in self._globals:
                yield Element(key=tag, name="extra", namespace=namespace, node=TEXT.node)
                return


def _is_standard(component: Any) -> bool:
    return namespace_of(component.name) == XS and component.schema.meta_schema is None


def _bases(source: Any) -> Iterator[Any]:
    while (source := source.base_type) is not None:
        yield source


def _has_simple_content(source: Any) -> bool:
    return not hasattr(source.content, "model")


def _is_only_text(source: Any) -> bool:
    if any(tag is None or use.use != "prohibited" for tag, use in source.attributes.items()):
        return False
    if _has_simple_content(source):
        return True
    return source.mixed and not source.open_content and not list(source.content.iter_elements())


def _assertions(source: Any) -> list[str]:
    return [f"xs:assert {rule.path}" for rule in getattr(source, "assertions", ())]


def _undecided(node: Node) -> Node:
    return Choice(options=(node,), approximate=True, unexpressed=("xs:alternative",))


def _text_node(simple: Simple, fixed: Any) -> Node:
    return simple.node if fixed is None else only(simple, [fixed.fixed], fixed.namespaces)


def _data_node(uses: list[Element]) -> Node:
    options = list(dict.fromkeys(use.node for use in uses))
    if any(use.nillable for use in uses):
        options.append(_NULL)
    return options[0] if len(options) == 1 else Choice(options=tuple(options))


def _occurs(source: Any) -> dict[str, Any]:
    return {"min_occurs": source.min_occurs, "max_occurs": source.max_occurs}


def _parts(group: Any) -> list[Any]:
    return [part for part in group if part.max_occurs != 0] if group.max_occurs != 0 else []


def _is_empty(group: Group) -> bool:
    return not group.particles and group.kind != "choice"


def _dissolves(inner: Group, outer_kind: str) -> bool:
    """Whether a group's particles can take its place, as after an extension or a reference."""
    if not inner.particles:
        return inner.kind == "sequence" and outer_kind != "choice"
    is_once = inner.min_occurs == inner.max_occurs == 1
    return is_once and (inner.kind == outer_kind or len(inner.particles) == 1)


def _declarations(group: Any) -> Iterator[Any]:
    for part in [] if group is None else _parts(group):
        if hasattr(part, "model"):
            yield from _declarations(part)
        elif not hasattr(part, "process_contents"):
            yield from _members(part)


def _members(element: Any) -> list[Any]:
    """The element and its substitution group, less the abstract and the blocked."""
    members = [e for e in element.iter_substitutes() if not e.type.is_blocked(element)]
    members.sort(key=lambda member: member.name)
    return members if element.abstract else [element, *members]


def _keys(tags: list[str], taken: set[str], mark: str) -> dict[str, str]:
    """Local names. A namesake from another namespace goes by its tag, and a clash gets a mark."""
    keys: dict[str, str] = {}
    bare = {tag for tag in tags if not namespace_of(tag)}
    for tag in tags:
        local = local_of(tag)
        key = tag if local in bare else local
        bare.add(local)
        keys[tag] = mark + key if key in taken else key
    return keys
