"""The grammar of an XML shape.

Every token starts with a tag and takes the white space or text after it, up to the next `<`. The
greedy lexer of llguidance then always stops in the right place, and it reads white space for one
token, not for each element that may come next.
"""

from dataclasses import dataclass
from functools import cache

from gatepost.contracts.grammar.automata import InexpressibleError, both
from gatepost.contracts.grammar.builder import MOST_INDENT, Builder
from gatepost.contracts.grammar.escapes import xml_attribute, xml_text
from gatepost.contracts.grammar.expression import (
    ANY_TEXT,
    EMPTY,
    NEVER,
    Expr,
    alt,
    literal,
    opt,
    repeat,
    seq,
    token,
)
from gatepost.contracts.grammar.patterns import pattern
from gatepost.contracts.grammar.values import may_contain
from gatepost.contracts.markup import NIL, XSI, attribute_names, declarations, value_declarations
from gatepost.contracts.shape import Element, Leaf, ListOf, Node, Particle, Record, Shape, Wildcard

_SPACE = pattern(rf"( |\r?\n[ \t]{{0,{MOST_INDENT}}})?")
_PROLOG = token("prolog", pattern(r'<\?xml version="1\.0"( encoding="(UTF|utf)-8")?\?>\n?'))
_SELF_CLOSING = pattern(" ?/>")
_XSI_DECLARATION = f' xmlns:xsi="{XSI}"'
# Up to so many may come in any order. The grammar doubles with each one.
_MOST_REORDERED_ATTRIBUTES = 4
_MOST_REORDERED_CHILDREN = 6


@dataclass(frozen=True)
class _Scope:
    namespace: str
    gap: Expr
    """What may follow a tag: white space, or in mixed content text."""


class XmlBuilder(Builder):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self._contents: dict[tuple[Record, _Scope], Expr] = {}

    def document(self) -> Expr:
        roots = [self._element(root, _Scope("", opt("\n")), "") for root in self.shape.elements]
        return seq(opt(_PROLOG), alt(*roots))

    def any_document(self) -> Expr:
        names = [(root.name, declarations(root, "")) for root in self.shape.elements]
        text = xml_text(ANY_TEXT)
        forms = [seq(f"<{name}{declared}>", text, f"</{name}>") for name, declared in names]
        return token("document", alt(*forms) if forms else "<document/>")

    def _element(self, element: Element, scope: _Scope, parent: str) -> Expr:
        place = f"{parent}/{element.name}".lstrip("/")
        forms = self.options(element.node, place)
        key = (element.name, element.namespace, element.nillable, element.xsi_type, scope, *forms)
        if not any(map(_has_children, forms)):
            return self._simple(element, forms, scope, place)
        return self.rule(key, element.name, lambda: self._complex(element, forms, scope, place))

    def _simple(self, element: Element, forms: list[Node], scope: _Scope, place: str) -> Expr:
        """An element without children is one token."""
        by_attributes: dict[Expr, list[Expr]] = {}
        for form in forms:
            by_attributes.setdefault(self._attributes(form, place), []).append(
                self._text(form, place)
            )
        endings = []
        for attributes, texts in by_attributes.items():
            text = xml_text(alt(*texts))
            full = seq(">", text, f"</{element.name}>")
            endings.append(seq(attributes, alt(full, NEVER if text.shortest else _SELF_CLOSING)))
            endings.append(_nil(element, attributes))
        return token(element.name, _start(element, scope), alt(*endings), scope.gap)

    def _complex(self, element: Element, forms: list[Node], scope: _Scope, place: str) -> Expr:
        name, start, options = element.name, _start(element, scope), []
        for form in forms:
            attributes = self._attributes(form, place)
            if isinstance(form, Record) and _has_children(form):
                gap = xml_text(ANY_TEXT) if form.text_key else _SPACE
                content = self._content(form, _Scope(element.namespace, gap), place)
                empty = not content.shortest
            else:
                gap, content = xml_text(self._text(form, place)), EMPTY
                empty = not gap.shortest
            opening = token(f"{name} start", start, attributes, ">", gap)
            options.append(seq(opening, content, token(f"{name} end", f"</{name}>", scope.gap)))
            alone = alt(
                seq(attributes, _SELF_CLOSING if empty else NEVER), _nil(element, attributes)
            )
            options.append(token(f"{name} empty", start, alone, scope.gap))
        return alt(*options)

    def _content(self, record: Record, scope: _Scope, place: str) -> Expr:
        if (record, scope) not in self._contents and record.content:
            self._contents[record, scope] = self._particle(record.content, scope, place)
        return self._contents[record, scope]

    def _particle(self, particle: Particle, scope: _Scope, place: str) -> Expr:
        if particle.max_occurs == 0:
            return EMPTY
        if isinstance(particle, Element):
            once = self._element(particle, scope, place)
        elif isinstance(particle, Wildcard):
            once = alt(*(self._element(filler, scope, place) for filler in particle.fillers))
        else:
            parts = [self._particle(part, scope, place) for part in particle.particles]
            if particle.kind == "all":
                once = _any_order(parts, _MOST_REORDERED_CHILDREN)
            else:
                once = alt(*parts) if particle.kind == "choice" else seq(*parts)
        return repeat(once, particle.min_occurs, particle.max_occurs)

    def _attributes(self, node: Node, place: str) -> Expr:
        if not isinstance(node, Record):
            return literal(value_declarations(self.shape, node))
        parts = []
        for attribute, name in zip(node.attributes, attribute_names(node), strict=True):
            value = xml_attribute(self._value(attribute.node, f"{place}/@{attribute.name}"))
            parts.append(repeat(seq(f" {name}=", value), attribute.required, 1))
        return seq(
            value_declarations(self.shape, node), _any_order(parts, _MOST_REORDERED_ATTRIBUTES)
        )

    def _value(self, node: Node, place: str) -> Expr:
        return alt(*(self._text(form, place) for form in self.options(node, place)))

    def _text(self, form: Node, place: str) -> Expr:
        match form:
            case Leaf():
                return self.texts(form, place)
            case ListOf():
                return self._list(form, place)
            case Record(text_key=None):
                return EMPTY
            case Record(text_key=str(key), content=None):
                return self._value(form.fields[key].node, place)
        return ANY_TEXT

    def _list(self, node: ListOf, place: str) -> Expr:
        text = self._words(node, place)
        for source in node.patterns:
            try:
                text = both(text, pattern(source))
            except InexpressibleError:
                self.note(place, f"pattern {source}")
        return text

    def _words(self, node: ListOf, place: str) -> Expr:
        if node.leading:  # One value of an enumeration.
            first, *others = (self._value(item, place) for item in node.leading)
            return seq(first, *(seq(" ", other) for other in others))
        word = self._value(node.item, place)
        if not word.shortest or any(may_contain(word, space) for space in " \t\n\r"):
            try:
                word = both(word, pattern(r"\S+"))
            except InexpressibleError:
                self.note(place, "no white space inside an item")
        most = None if node.max_items is None else node.max_items - 1
        words = seq(word, repeat(seq(" ", word), max(node.min_items - 1, 0), most))
        return words if node.min_items else opt(words)


def _has_children(node: Node) -> bool:
    content = node.content if isinstance(node, Record) else None
    return bool(content and (content.particles or content.kind == "choice"))


def _start(element: Element, scope: _Scope) -> str:
    return f"<{element.name}{declarations(element, scope.namespace)}"


def _nil(element: Element, attributes: Expr) -> Expr:
    if not element.nillable:
        return NEVER
    return seq("" if element.xsi_type else _XSI_DECLARATION, f" {NIL}", attributes, _SELF_CLOSING)


def _any_order(parts: list[Expr], most: int) -> Expr:
    if not 1 < len(parts) <= most:
        return seq(*parts)

    @cache
    def remaining(left: tuple[Expr, ...]) -> Expr:
        options = [
            seq(_present(p), remaining(left[:i] + left[i + 1 :])) for i, p in enumerate(left)
        ]
        return alt(*options, NEVER if any(part.shortest for part in left) else EMPTY)

    return remaining(tuple(part for part in parts if part is not EMPTY))


def _present(part: Expr) -> Expr:
    return repeat(part.parts[0], 1, part.most) if part.kind == "repeat" and not part.least else part
