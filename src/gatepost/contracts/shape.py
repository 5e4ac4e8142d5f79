"""The neutral graph that XSD and JSON Schema both translate into.

The outline, the grammars, the static check and the mapping between XML and data read it.
The verdict never does: that comes from the real validator.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

Language = Literal["xml", "json"]
Bound = int | Decimal | str
"""A number, or the XSD spelling of a date, time or duration."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Node:
    description: str = ""
    unexpressed: tuple[str, ...] = ()
    """Rules of the schema that this node does not hold, such as `uniqueItems` or `xs:assert`."""
    approximate: bool = False
    """Valid data may be built otherwise than this node says.

    A grammar narrows to the node; the static check lets anything pass.
    """


@dataclass(frozen=True, kw_only=True, eq=False)
class Leaf(_Node):
    """A single value, such as a string or a number, with the limits that the schema sets on it."""

    kind: Literal["string", "integer", "number", "boolean", "null"]
    format: str | None = None
    """The nearest built-in XSD type (`date`, `token`, `double`), or the JSON Schema `format`."""
    values: tuple[Any, ...] | None = None
    """The enumeration, as data. A fixed value is an enumeration of one."""
    patterns: tuple[str, ...] = ()
    """All must hold. Each is in its language's dialect: anchored in XSD, searched in JSON."""
    min_length: int = 0
    max_length: int | None = None
    minimum: Bound | None = None
    maximum: Bound | None = None
    exclusive_minimum: bool = False
    exclusive_maximum: bool = False
    multiple_of: int | Decimal | None = None
    total_digits: int | None = None
    fraction_digits: int | None = None
    white_space: Literal["preserve", "replace", "collapse"] = "preserve"
    excerpt_of: str | None = None
    """A source that the text must be a passage of. No schema sets it; it steers decoding."""

    @property
    def is_free_text(self) -> bool:
        is_plain = self.format in (None, "string", "normalizedString", "token")
        return self.kind == "string" and is_plain and not (self.values or self.patterns)


@dataclass(frozen=True, kw_only=True, eq=False)
class ListOf(_Node):
    """A JSON array, an XML element that may repeat, or the words of an `xs:list`."""

    item: Node
    leading: tuple[Node, ...] = ()
    """Items with a shape of their own, by position; `item` covers those after them."""
    min_items: int = 0
    max_items: int | None = None
    patterns: tuple[str, ...] = ()
    """The pattern facets of an `xs:list`. All must hold for its whole text."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Record(_Node):
    """A value with named fields: a JSON object, or an XML element with attributes or children.

    `attributes`, `content` and `text_key` say how the fields are written as XML.
    """

    fields: Mapping[str, Field] = field(default_factory=dict)
    """The data view, by key. In XML it covers attributes, children and `text`."""
    rest: Node | None = None
    """What undeclared keys may hold; None when there can be none."""
    rest_is_declared: bool = True
    """False where a JSON Schema allows other keys only by saying nothing about them."""
    keyed: tuple[tuple[Leaf, Node], ...] = ()
    """Where undeclared keys are restricted: each form of key, with its part of `rest`."""
    attributes: tuple[Attribute, ...] = ()
    content: Group | None = None
    """The order of the XML children."""
    text_key: str | None = None
    """The field that holds simple content, or, beside `content`, mixed text."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice(_Node):
    """A value that may take one of several forms, as in `anyOf`. With none, nothing is valid."""

    options: tuple[Node, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Anything(_Node):
    """A value that the schema leaves open: any JSON value, or `xs:anyType`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Ref(_Node):
    """Stands for the node of that name in `Shape.definitions`; `Shape.resolve` looks it up.

    A type that contains itself always does so through one.
    """

    name: str


Node = Leaf | ListOf | Record | Choice | Anything | Ref


@dataclass(frozen=True, kw_only=True, eq=False)
class Field:
    """What one key of a `Record` holds, and whether it must be there."""

    node: Node
    required: bool
    """The key is in every valid value. An XML element that may repeat always is, as a list."""
    description: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Named:
    key: str
    """Its field in the record."""
    name: str
    namespace: str = ""
    node: Node
    """The content of one occurrence."""
    description: str = ""

    @property
    def tag(self) -> str:
        """As lxml spells it."""
        return f"{{{self.namespace}}}{self.name}" if self.namespace else self.name


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribute(_Named):
    required: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Element(_Named):
    """The declaration of an XML element: its name, its content and how often it occurs."""

    min_occurs: int = 1
    max_occurs: int | None = 1
    nillable: bool = False
    xsi_type: tuple[str, str] | None = None
    """Namespace and name of the type to state, where the declared type is abstract."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Wildcard:
    fillers: tuple[Element, ...]
    """Some elements that are sure to be valid here; there may be others."""
    min_occurs: int = 1
    max_occurs: int | None = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Group:
    """The children that an XML element may have: in order, one of them, or all in any order.

    Groups nest. A substitution group appears as a `choice` of its members.
    """

    kind: Literal["sequence", "choice", "all"]
    particles: tuple[Particle, ...]
    min_occurs: int = 1
    max_occurs: int | None = 1


Particle = Element | Wildcard | Group


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape:
    """What a contract's documents look like, in the same terms for XSD and JSON Schema.

    It is a graph of nodes that starts at `root`. Get a contract's with `shape_of`.
    """

    language: Language
    root: Node
    """The shape of a verdict's value."""
    definitions: Mapping[str, Node] = field(default_factory=dict)
    elements: tuple[Element, ...] = ()
    """The elements that may be the root of an XML document."""

    def resolve(self, node: Node) -> Node:
        """Follow references to the node that they stand for."""
        while isinstance(node, Ref):
            node = self.definitions[node.name]
        return node
